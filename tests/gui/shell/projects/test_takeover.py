"""A linked file that has changed takes over its project's settings."""

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from engine.data.dataset import Role
from engine.data.recipe import Scale
from gui.tabs.trajectories.state import bin_again, fitting_latents
from tests.gui.user import answer, as_text, drop, save_project, settle, shown_dialog

NUMBERS = np.random.default_rng(0).normal(size=(5, 30)).round(4)
TABLE = {"name": [f"s{row}" for row in range(30)], **dict(zip("abcde", NUMBERS, strict=True))}


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.project.archive.LINKED_FROM_BYTES", 1)
    return tmp_path / "table.tsv"


@pytest.fixture
def reopen(window, new_window, source):
    """Saves, changes the source, and opens the project. Returns the window and the question."""

    def run(change, choice="Use the Changed Data"):
        path = source.with_name("work.eigenlens")
        settle(window)
        save_project(window, path)
        saved = path.read_bytes()
        change()
        other = new_window()
        drop(other, path)
        said = shown_dialog(other, QMessageBox).informativeText()
        assert "has changed since work.eigenlens was saved" in answer(other, choice)
        settle(other)
        assert path.read_bytes() == saved and other.project_controller.path is None
        return other, said

    return run


def test_columns_and_rows_are_matched_by_name(window, session, source, reopen):
    source.write_text(as_text(TABLE))
    drop(window, source)
    session.set_role([2], Role.IGNORED)
    session.edit("Settings", scale=Scale.NONE, k=2, excluded=np.array([0, 7]))
    session.flip(0)
    session.show(colour_by=2, ellipses=True)
    new = {name: TABLE[name][:0:-1] for name in ("name", "c", "b", "a")}
    new |= {"d": ["low", "high"] * 14 + ["low"], "f": NUMBERS[4, 1:] * 2}
    other, said = reopen(lambda: source.write_text(as_text(new)))
    for words in ("29 rows", "gone: e.", "roles: f.", "fit: d.", "gone: s0.", "Flips"):
        assert words in said
    kept = np.array([new[name] for name in "caf"])[:, np.array(new["name"]) != "s7"]
    variances = np.linalg.eigvalsh(np.cov(kept))[::-1]
    assert other.session.result.components.variances[:3] == pytest.approx(variances)
    assert (
        other.session.k == 2 and other.session.display.ellipses and other.project_controller.unsaved
    )
    assert other.session.dataset.columns[other.session.display.colour_by].name == "b"


@pytest.mark.parametrize(("n_rows", "excluded"), [(30, [3]), (25, [])])
def test_unnamed_rows_carry_over_only_if_as_many(window, session, source, reopen, n_rows, excluded):
    array = source.with_suffix(".npy")
    np.save(array, NUMBERS.T)
    drop(window, array)
    session.edit("Exclude Rows", excluded=np.array([3]))
    other, said = reopen(lambda: np.save(array, 2 * NUMBERS.T[:n_rows]))
    assert other.session.recipe.excluded.tolist() == excluded
    assert ("by number" if excluded else "not carried over") in said


def test_a_transposed_table_is_transposed_again(window, session, source, reopen):
    source.write_text(as_text(TABLE))
    drop(window, source)
    session.toggle_transposed()
    other, _ = reopen(lambda: source.write_text(as_text(TABLE | {"f": NUMBERS[0] * 3})))
    assert other.session.dataset.values == pytest.approx(np.vstack([NUMBERS, NUMBERS[0] * 3]))
    assert np.isfinite(other.session.document.source.values).all()


def test_trials_are_cut_again(window, session, source, reopen):
    def write(n_trials):
        clock = {"trial": np.arange(10 * n_trials) // 10, "time": np.arange(10 * n_trials) % 10}
        source.write_text(as_text(clock | {name: TABLE[name][: 10 * n_trials] for name in "abcd"}))

    write(2)
    drop(window, source)
    bin_again(session)
    other, _ = reopen(lambda: write(3))
    assert len(other.session.dataset.trials) == 3
    assert fitting_latents(other.session).ready.dataset is other.session.dataset


def test_the_offer_can_be_declined(window, source, reopen):
    source.write_text(as_text(TABLE))
    drop(window, source)
    other, _ = reopen(lambda: source.write_text(as_text(TABLE | {"a": NUMBERS[1]})), "Cancel")
    assert other.session.document is None
