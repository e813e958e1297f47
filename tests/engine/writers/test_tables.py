import codecs
import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.data.dataset import Categories, Column, Dataset, Role
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.writers import csv_file
from engine.writers.tables import write_table
from tests.engine.tables import correlated, fit


@pytest.fixture
def export(tmp_path):
    def export(name, result, k):
        write_table(name, result, k, tmp_path / "out.csv")
        with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        return header, np.array(rows)

    return export


def labelled(cells, names=("name",), **settings):
    text = Categories(np.arange(len(cells)), tuple(cells))
    labels = [Column(name, Role.LABEL, "text", text=text) for name in names]
    numbers = [Column("=x", slot=0), Column("y", slot=1)]
    dataset = Dataset("table", correlated(len(cells), 2), (*labels, *numbers))
    return reduce(dataset, Recipe(dataset.roles, **settings))


def test_labels_stay_with_their_rows_when_one_is_dropped(export):
    result = labelled("abcde", excluded=np.array([1]))
    header, rows = export("scores", result, 2)
    assert header == ["row", "name", "PC1", "PC2"]
    assert rows[:, :2].tolist() == [["1", "a"], ["3", "c"], ["4", "d"], ["5", "e"]]
    expected = result.transform(result.dataset.values[[0, 2, 3, 4]], 2)
    assert_allclose(rows[:, 2:].astype(float), expected)


def test_labels_stay_text(export, tmp_path):
    plain = ["<b>x</b>", 'a,"b"\nc', "서울", "007", "-1.5", "-"]
    formulas = ["=1+1", "+A1", "-1+1", "@x", " =1", "\t1"]
    result = labelled(plain + formulas)
    assert export("scores", result, 1)[1][:, 1].tolist() == plain + [f"'{f}" for f in formulas]
    assert (tmp_path / "out.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert export("axes", result, 1)[1][:, 0].tolist() == ["'=x", "y"]


def test_headers_are_unique(export):
    header, _ = export("scores", labelled("abc", names=("row", "PC1", "row_label")), 1)
    assert header == ["row", "row_label", "PC1_label", "row_label_label", "PC1"]


def test_filled_rows_are_marked_and_a_gap_in_a_label_is_empty(export):
    values = correlated(9, 4)
    values[:, 0] = 2007
    values[2, 0] = values[4, 1] = np.nan
    dataset = fit(values).dataset
    header, rows = export("scores", reduce(dataset, Recipe((Role.LABEL, *dataset.roles[1:]))), 1)
    assert header == ["row", "c0", "filled", "PC1"]
    assert rows[2:5, 1:3].tolist() == [["", "0"], ["2007", "0"], ["2007", "1"]]


@pytest.mark.parametrize("name", ["scores", "axes", "loadings"])
def test_numbers_come_back_to_the_bit_and_in_order(export, monkeypatch, name):
    monkeypatch.setattr(csv_file, "CHUNK_CELLS", 10)
    result = fit(correlated(3000, 5), flipped=frozenset({0}))
    assert_array_equal(
        export(name, result, 3)[1][:, 1:].astype(float), getattr(result, name)[:, :3]
    )


def test_variances_cover_every_component(export):
    result = fit(correlated(30, 4))
    header, rows = export("variances", result, 1)
    assert header == ["component", "eigenvalue", "variance_ratio", "cumulative_ratio"]
    assert_array_equal(rows[:, 1].astype(float), result.variances)
    assert float(rows[-1, 3]) == pytest.approx(1)


@pytest.mark.parametrize("where", ["header", "cells", "nowhere"])
def test_excel_is_told_of_korean_wherever_it_stands(tmp_path, where):
    """Without the mark Excel assumes the system's code page. Only one may be written."""
    name, cell = ("구" if where == "header" else "name"), ("강남" if where == "cells" else "x")
    write_table("scores", labelled([cell] * 40_000, names=(name,)), 1, tmp_path / "out.csv")
    content = (tmp_path / "out.csv").read_bytes()
    assert content.count(codecs.BOM_UTF8) == content.startswith(codecs.BOM_UTF8)
    assert content.startswith(codecs.BOM_UTF8) == (where != "nowhere")
    header, first = content.decode("utf-8-sig").splitlines()[:2]
    assert header == f'"row","{name}","PC1"'
    assert first.startswith(f'1,"{cell}",')
