"""Remembers, apart from the app's own list, the data that no file could give again."""

from pathlib import Path

import numpy as np
import soundfile

from engine.core.errors import InputError
from engine.project.archive import read_project
from gui.shell.projects.recovery import Recovery
from tests.gui.user import settle


def forms_of(document):
    """The data sets that the window can go back to from `document`."""
    uncut = document.before_trials
    return [document.source, *([uncut[0].raw] if uncut else [])]


def forms_of_take(take):
    try:
        return forms_of(take.document) if take.document else [take.collect(None)]
    except InputError:  # nothing has arrived yet
        return []


def forms_in(path):
    return forms_of(read_project(path))


def _starts_with(values, samples):
    start = values[: len(samples)]
    return start.shape == samples.shape and np.allclose(start, samples, atol=1e-4)


def holds(datasets, piece):
    if isinstance(piece, str):
        return any(each.provenance and each.provenance.pasted == piece for each in datasets)
    return any(_starts_with(each.values, piece) for each in datasets)


class Witness:
    """`pieces` are pasted texts, and the first samples of sounds, neither saved nor given up."""

    def __init__(self):
        self.pieces, self.n_checked = [], 0

    def release(self, datasets):
        self.pieces = [each for each in self.pieces if not holds(datasets, each)]

    def hear(self, announcement):
        """A piece counts as saved only if the file really has it."""
        path = Path(announcement.removeprefix("Saved ").partition(". ")[0])
        if not (self.pieces and announcement.startswith("Saved ") and path.is_file()):
            return
        if path.suffix == ".eigenlens":
            self.release(forms_in(path))
        elif path.suffix == ".wav":
            sound = soundfile.read(path, always_2d=True)[0]
            self.pieces = [
                each
                for each in self.pieces
                if isinstance(each, str) or not _starts_with(sound, each)
            ]

    def check(self, window):
        """Each piece is in sight or one click away, marked as unsaved, and in a recovery copy."""
        if not self.pieces:
            return
        session, recovery = window.session, window.recovery
        copied = [form for path in renewed_copies(recovery, window) for form in forms_in(path)]
        offered = [form for path in recovery.orphans for form in forms_in(path)]
        reachable = forms_of(session.document) if session.document else []
        listed = window.takes._listed if window.takes.isVisible() else []
        for take in (*listed, *(each for each in session.takes if each.arriving)):
            reachable += forms_of_take(take)
        for piece in self.pieces:
            self.n_checked += 1
            if not holds(offered, piece):
                assert holds(reachable, piece), "there is no way back to unsaved data"
                assert holds(copied, piece), "unsaved data has no recovery copy"
                assert window.project_controller.unsaved and "•" in window.windowTitle()


def renewed_copies(recovery: Recovery, window):
    """As they stand once the recovery's timer has had its turn."""
    settle(window)
    recovery._rests.clear()
    recovery.renew()
    settle(window)
    return list(recovery._folder.glob("[!.]*.eigenlens")) if recovery._folder else []
