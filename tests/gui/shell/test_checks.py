"""The bar of checks, with a made-up rule that takes 77 for a gap."""

from pathlib import Path

import numpy as np
import pytest

from engine.data.dataset import Role
from engine.data.recipe import Scale
from engine.project.archive import read_project, write_project
from gui.shell.checks import MAX_HEIGHT
from gui.shell.projects.contents import take_project
from tests.extra_rules import add_rules, table_text
from tests.gui.user import SAMPLE_FILES, click, drop, paste, settle

CASES = Path(__file__).parents[2] / "cases"


@pytest.fixture
def bar(window, monkeypatch):
    add_rules(monkeypatch)
    return window.workspace.checks


def opened(window, tmp_path, text):
    (path := tmp_path / "table.csv").write_text(text)
    drop(window, path)
    return path


def gaps(session):
    return int(np.isnan(session.document.source.values).sum())


def press(line):
    window = line.window()
    click(line.act, wait=False)
    settle(window)


def test_ordinary_data_has_no_bar_and_its_notes_are_folded(window, bar, sidebar):
    drop(window, SAMPLE_FILES / "wine.csv")
    assert not bar.isVisible() and not sidebar.notes.text.isVisible()
    click(sidebar.notes.fold)
    assert sidebar.notes.text.isVisible() and "cultivar" in sidebar.notes.text.text()


def test_a_check_goes_both_ways_and_keeps_the_settings(window, session, bar, tmp_path):
    opened(window, tmp_path, table_text(code=77))
    session.set_role([2], Role.IGNORED)
    session.edit("Exclude", excluded=np.array([8]), scale=Scale.NONE, seed=3)
    settle(window)
    for expected in (0, 1, 0):
        (line,) = [each for each in bar.lines if each.check.kind == "code-77"]
        press(line)
        recipe = session.recipe
        assert gaps(session) == expected and session.result.dataset is session.dataset
        assert (recipe.roles[2], recipe.scale, recipe.seed) == (Role.IGNORED, Scale.NONE, 3)
        assert recipe.excluded.tolist() == [8]
    for expected in (1, 0, 1):
        session.step(-1)
        settle(window)
        assert gaps(session) == expected


def test_pasted_cells_stay_guarded(window, session, bar):
    paste(window, table_text(code=77))
    press(bar.lines[0])
    (take,) = session.takes
    assert gaps(session) == 0 and take.document is session.document
    assert session.document.provenance.pasted == table_text(code=77)


def test_a_dominant_row_is_left_out_and_put_back(window, session, bar, tmp_path):
    opened(window, tmp_path, table_text(far_row=4))
    assert "Row 5 (s4)" in bar.lines[0].text.text()
    for expected in ([4], [], [4]):
        press(*bar.lines)
        assert session.recipe.excluded.tolist() == expected
    session.restore_excluded()
    settle(window)
    assert [each.check.applied for each in bar.lines] == [False]


def test_a_dismissal_is_saved_and_can_be_taken_back(window, bar, new_window, tmp_path):
    opened(window, tmp_path, table_text(far_row=4))
    click(bar.lines[0].dismiss, wait=False)
    settle(window)
    assert not bar.isVisible()
    write_project(path := tmp_path / "work.eigenlens", take_project(window.session, window))
    assert read_project(path).checks == ()
    drop(other := new_window(), path)
    assert not other.workspace.checks.isVisible()
    click(other.workspace.sidebar.notes.dismissed)
    assert other.workspace.checks.isVisible()


def test_many_checks_leave_room_and_questions_come_first(window, bar, monkeypatch, tmp_path):
    add_rules(monkeypatch, range(70, 78))
    rows = "".join(f"\nc{code},{code},1,1,1" for code in range(70, 78))
    opened(window, tmp_path, table_text(far_row=4) + rows)
    assert [each.check.applied for each in bar.lines] == [False, True]
    assert bar.more.text() == "7 more" and bar.height() < 90
    click(bar.more)
    assert len(bar.lines) == 9 and bar.height() <= MAX_HEIGHT
    assert window.minimumSizeHint().height() <= 720


def test_a_turned_table_is_turned_back_and_again(window, session, bar, tmp_path):
    levels = np.random.default_rng(0).lognormal(5, 1, (60, 1))
    cells = levels * np.random.default_rng(1).uniform(0.9, 1.1, (60, 6))
    rows = [f"ENSG{at:011},{','.join(map(str, row))}" for at, row in enumerate(cells)]
    opened(window, tmp_path, "\n".join(["id,a,b,c,d,e,f", *rows]))
    for n_rows in (60, 6, 60):
        press(*(each for each in bar.lines if "transpose" in each.check.change))
        assert session.dataset.n_rows == n_rows


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("code_minus_999.csv", (6, 4), (0, 4)), ("wrapping_counter.txt", (0, 3), (0, 4))],
)
def test_one_click_fits_a_code_or_a_counter(window, session, name, before, after):
    def state():
        return gaps(session), session.recipe.roles.count(Role.MEASUREMENT)

    drop(window, CASES / "tables" / name)
    assert state() == before
    (line,) = window.workspace.checks.lines
    press(line)
    assert state() == after


def test_a_matrix_is_standardised_in_a_mat_file_too(window, session):
    drop(window, CASES / "arrays" / "same_matrix.mat")
    assert session.recipe.scale is Scale.STANDARD


def test_no_tab_squeezes_the_bar(window, bar):
    window.resize(1280, 720)
    drop(window, CASES / "tables" / "correlations.csv")
    for name in ("compare", "stability", "reconstruct"):
        window.workspace.show_tab(name)
        settle(window)
        assert bar.height() == bar.sizeHint().height()
