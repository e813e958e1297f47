"""The files in tests/projects were saved by released versions. They are never saved again."""

import json
from dataclasses import MISSING, is_dataclass
from pathlib import Path

import numpy as np
import pytest

from engine.project.codec import class_at, stored_fields
from gui.projects.contents import TYPES
from gui.separating import separation_of
from gui.trajectories import bin_again, fitting_latents
from tests.gui.user import drop, settle, wait_until

FOLDER = Path(__file__).parents[2] / "projects"
RELEASED = json.loads((FOLDER / "fields.json").read_text())


@pytest.mark.parametrize("name", sorted(TYPES.keys() | RELEASED.keys()))
def test_what_was_once_stored_can_still_be_built(name):
    """A new class goes into fields.json. A field that is new must have a default."""
    kind, released = class_at(TYPES[name]), set(RELEASED[name])
    if not is_dataclass(kind):
        assert released <= {member.value for member in kind}
        return
    fields = stored_fields(kind)
    needed = {each.name for each in fields if each.default is each.default_factory is MISSING}
    assert needed <= released <= {each.name for each in fields}


def test_a_table_of_version_1(window, session, explore, view):
    drop(window, FOLDER / "1-table.eigenlens")
    result = session.result
    assert (result.dataset.name, len(result.rows), session.k) == ("Penguins", 340, 3)
    assert session.recipe.excluded.tolist() == [7, 9] and session.recipe.flipped == {1}
    assert session.recipe.max_gaps == 100  # that version kept every column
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
