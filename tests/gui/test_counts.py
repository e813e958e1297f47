"""Simulated counts and their sample sheet, from the drop to the project and the command."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PySide6.QtWidgets import QApplication

from engine.project.archive import read_project
from engine.report.methods import methods_paragraph
from gui.shell.checks import ChecksBar, act_on, checks_of
from main import main
from tests.gui.user import answer_file_dialog, click, drop, pick, save_project, settle

COUNTS = Path(__file__).parents[1] / "cases/tables/counts.csv"
SHEET = COUNTS.with_name("counts_samples.csv")


def parts_the_groups(session):
    return abs(np.corrcoef(session.result.scores[:, 0], np.arange(8) > 3)[0, 1]) > 0.99


def legend(window):
    window.session.colouring  # noqa: B018
    settle(window)
    return list(window.session.colouring.groups.values())


def copied(window, what):
    window.menus.named[f"Copy as {what}"].trigger()
    return QApplication.clipboard().text()


@pytest.mark.parametrize("how", ["drop", "menu", "together", "sheet first"])
def test_the_sheet_colours_the_counts(window, session, how):
    drop(window, *{"together": (COUNTS, SHEET), "sheet first": (SHEET, COUNTS)}.get(how, [COUNTS]))
    if how == "drop":
        drop(window, SHEET)
    elif how == "menu":
        window.menus.named["Add Labels from a File…"].trigger()
        answer_file_dialog(window, SHEET)
    assert parts_the_groups(session)
    assert legend(window) == ["ctl", "trt"]
    if how in ("drop", "menu"):
        session.step(-1)
        settle(window)
        assert parts_the_groups(session) and not legend(window)


def test_a_table_without_the_ids_opens(window, session, tmp_path):
    drop(window, COUNTS)
    (other := tmp_path / "other.csv").write_text("id,g,x,y\na,u,1.5,2\nb,v,2.5,1\nc,u,0.5,7\n")
    drop(window, other)
    assert session.dataset.name == "other.csv"


def test_one_click_gives_the_data_as_they_are_and_one_more_the_preset(window, session, sidebar):
    drop(window, COUNTS, SHEET)
    assert sidebar.fit.steps.chain.text() == "Median ratio → VST → Top 500"
    for prepared in (False, True):
        lines = window.findChild(ChecksBar).lines
        click(next(each for each in lines if each.check.kind == "raw-counts").act)
        assert parts_the_groups(session) == sidebar.fit.steps.chain.isVisible() == prepared
        assert legend(window) == ["ctl", "trt"]


@pytest.mark.parametrize("change", ["", "transform", "preset"])
def test_the_command_and_the_python_repeat_it(window, session, sidebar, tmp_path, change):
    drop(window, COUNTS, SHEET)
    if change == "transform":
        click(sidebar.fit.steps.fold)
        pick(sidebar.fit.steps.parts["transform"].controls["transform"], "None")
    elif change:
        act_on(session, next(each for each in checks_of(session) if each.kind == "raw-counts"))
    settle(window)
    assert main([*shlex.split(copied(window, "Command"))[1:], "--out", str(tmp_path)]) == 0
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert_allclose(scores["PC1"], session.result.scores[:, 0])
    assert scores["condition"].tolist() == ["ctl"] * 4 + ["trt"] * 4
    exec(copied(window, "Python"), names := {})
    assert_allclose(names["result"].scores[:, 0], scores["PC1"])


def test_a_project_keeps_the_steps_and_the_labels(window, new_window, tmp_path):
    drop(window, COUNTS)
    drop(window, SHEET)
    save_project(window, path := tmp_path / "work.eigenlens")
    drop(later := new_window(), path)
    assert_allclose(later.session.result.scores, window.session.result.scores)
    assert legend(later) == ["ctl", "trt"]
    assert copied(later, "Command") == copied(window, "Command")
    methods = methods_paragraph(read_project(path))
    for part in ("median ratio", "variance-stabilised (Anders", "counts_samples.csv", "not scaled"):
        assert part in methods


@pytest.mark.usefixtures("wine")
def test_a_plain_table_has_the_steps_folded_away(sidebar):
    steps = sidebar.fit.steps
    assert not (steps.folded.isVisible() or steps.chain.isVisible())
