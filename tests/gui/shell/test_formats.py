"""Files with their own labels, and a folder of parts, dropped on the window."""

from pathlib import Path

import numpy as np
import pandas as pd

from tests.gui.user import drop, save_project

CASES = Path(__file__).parents[2] / "cases"


def test_an_arff_file_opens_and_matlab_tables_are_named(window, session):
    drop(window, CASES / "tables/names.arff")
    assert session.document.dataset.starting_slots.tolist() == [0, 1, 2]
    drop(window, CASES / "arrays/mat73_tables.mat")
    assert "train (MATLAB table)" in window.banner.text.text()


def test_a_folder_of_parts_is_a_table_that_a_project_keeps(window, session, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=list("abc"))
    frame.assign(batch=[1, 2] * 10).to_parquet(tmp_path / "parts", partition_cols=["batch"])
    drop(window, tmp_path / "parts")
    save_project(window, tmp_path / "work.eigenlens")
    drop(window, CASES / "tables/matrix.mtx")
    drop(window, tmp_path / "work.eigenlens")
    assert [column.name for column in session.document.dataset.columns] == [*"abc", "batch"]
