import numpy as np
import pytest

from engine.project.archive import read_project
from gui.shell.projects.contents import take_project
from gui.tabs.separate.state import separation_of
from gui.tabs.trajectories.state import bin_again, fitting_latents
from tests.gui.user import drop, settle, wait_until
from tests.projects.shown import FOLDER, RELEASED, assert_shows_its_numbers
from tests.same import assert_same


def with_sets(views):
    return {key: frozenset(at) if key.endswith("hidden") else at for key, at in views.items()}


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_project_is_shown_with_nothing_refitted(window, session, path, monkeypatch):
    saved = read_project(path)
    fits = [
        "engine.tasks.separate.separate",
        "engine.tasks.trajectories.fit_latents",
    ]
    for fit in [*fits, "engine.tasks.reduce.reduce"] if saved.result or any(saved.judged) else fits:
        monkeypatch.setattr(fit, lambda *_, **__: pytest.fail("It was fitted again."))
    drop(window, path)
    assert not window.banner.isVisible()
    wait_until(lambda: "tab" not in session.saved_views)
    settle(window)
    shown = take_project(session, window)
    assert_shows_its_numbers(shown, path)
    assert_same({key: shown.views[key] for key in saved.views}, with_sets(saved.views))


def test_a_table_of_version_1(window, session, explore, view):
    drop(window, FOLDER / "1-table.eigenlens")
    result = session.result
    assert (result.dataset.name, len(result.rows), session.k) == ("Penguins", 340, 3)
    assert session.recipe.excluded.tolist() == [7, 9] and session.recipe.flipped == {1}
    assert session.recipe.steps["max_gaps"] == 100  # that version kept every column
    assert session.selected.tolist() == list(range(20, 40))
    assert session.display.three_d and session.display.ellipses
    measured = result.dataset.values[result.rows][:, result.dataset.starting_slots]
    assert np.allclose(result.variances, np.linalg.eigvalsh(np.corrcoef(measured.T))[::-1])
    wait_until(lambda: view.camera.zoom == 1.25)
    assert explore.outliers.isVisible()


def test_a_recording_of_version_1(window, session):
    drop(window, FOLDER / "1-sound.eigenlens")
    assert window.workspace.ica.content.scores.isVisible()
    found, truth = separation_of(session), session.dataset.signal.truth
    match = np.abs(np.corrcoef(found.sources, truth.images)[:2, 2:])
    assert (match.max(axis=0) > 0.99).all() and session.document.muted == {1}


def test_trials_of_version_1(window, session):
    drop(window, FOLDER / "1-trials.eigenlens")
    assert window.workspace.trajectories.isVisible() and session.playhead.seconds == 0.2
    latents = fitting_latents(session).ready
    assert (latents.method, len(latents.kept), len(session.dataset.trials)) == ("fa", 11, 12)
    rows = session.dataset.n_rows
    bin_again(session, bin_ms=100)
    settle(window)
    assert session.dataset.n_rows == pytest.approx(rows / 2, abs=12)
