import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from gui.shell.projects import recovery
from gui.shell.record_dialog import RecordDialog
from tests.gui.streaming import choose, keep, open_live, start
from tests.gui.user import (
    answer,
    answer_file_dialog,
    click,
    drop,
    save_project,
    settle,
    shown_dialog,
    wait_until,
)

CRASHING = """
import os, pathlib, signal, sys
import numpy as np
from engine.samples import sample
from gui.shell.projects import recovery
from tests.benchmarks.screen import open_window, settle

folder = pathlib.Path(sys.argv[1])
recovery.recovery_folder, recovery.LOOK_EVERY_MS = lambda: folder, 50
with open_window() as window:
    window.opener.open_sample(sample("wine"))
    settle(window)
    window.session.select(np.array([4, 8]))
    window.session.exclude_selected()
    while not list(folder.glob("*/work.eigenlens")):
        settle(window)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def copies():
    return sorted(recovery.recovery_folder().glob("*/*.eigenlens"))


def renew(window):
    window.recovery.renew()
    settle(window)


def crash(window):
    """Leave the copies as a killed process would."""
    window.recovery._locks.popitem()[1].unlock()


def test_work_is_recovered_after_a_kill(new_window):
    command = [sys.executable, "-c", CRASHING, recovery.recovery_folder()]
    hidden = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    ended = subprocess.run(command, cwd=Path(__file__).parents[4], env=hidden, timeout=60)
    assert ended.returncode == -signal.SIGKILL
    undecided = new_window()
    click(undecided.offer.later)
    undecided.close()
    window = new_window()
    assert "unsaved work on Wine" in window.offer.text.text()
    click(window.offer.recover)
    assert window.session.recipe.excluded.tolist() == [4, 8]
    assert len(window.session.result.rows) == 176
    assert window.project_controller.unsaved and not window.offer.isVisible()
    assert len(copies()) == 1
    window.close()
    answer(window, "Don’t Save")
    assert not list(recovery.recovery_folder().iterdir())


def test_only_unsaved_work_has_a_copy(window, session, wine, new_window, tmp_path):
    renew(window)
    assert not copies()
    session.set_k(2)
    renew(window)
    assert len(copies()) == 1
    assert not new_window().offer.isVisible()  # the first window is still running
    save_project(window, tmp_path / "wine.eigenlens")
    renew(window)
    assert not copies()


def test_a_copy_can_be_discarded(window, session, wine, new_window):
    session.set_k(2)
    renew(window)
    crash(window)
    other = new_window()
    click(other.offer.discard)
    assert not (copies() or other.offer.isVisible())


def test_a_folder_that_cannot_be_written_is_said(window, session, wine, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(recovery, "recovery_folder", lambda: tmp_path / "file" / "recovery")
    session.set_k(2)
    renew(window)
    assert "could not be copied for recovery" in window.banner.text.text()


def test_a_recording_is_safe_while_it_is_made(window, session, new_window, sound_server):
    window.opener.record()
    dialog = shown_dialog(window, RecordDialog)
    with sound_server.feed(np.random.default_rng(0).uniform(-0.5, 0.5, (200_000, 2))):
        click(dialog.record, wait=False)
        wait_until(lambda: dialog.time.text() >= "0:00.5")
        renew(window)
        click(dialog.record, wait=False)
        settle(window)
    shown_dialog(window, QFileDialog).reject()
    assert not window.close()
    assert "Recording" in answer(window, "Cancel")
    crash(window)
    other = new_window()
    click(other.offer.recover)
    recovered = other.session.dataset.values
    assert recovered.any() and len(recovered) >= 0.45 * session.dataset.signal.rate_hz
    assert np.array_equal(recovered, session.dataset.values[: len(recovered)])


@pytest.fixture
def listening(window, sound_server):
    live = open_live(window)
    choose(live, "sound")
    with sound_server.feed(np.random.default_rng(0).uniform(-0.5, 0.5, (200_000, 2))):
        start(live)
        yield live


def test_a_live_capture_is_asked_about(window, listening, new_window, tmp_path):
    assert not window.close()
    assert answer(window, "Save").startswith("Save Capture of")
    settle(window)
    answer_file_dialog(window, tmp_path / "capture")
    assert not window.isVisible()
    other = new_window()
    drop(other, tmp_path / "capture.eigenlens")
    assert np.array_equal(other.session.dataset.values, window.session.dataset.values)


def test_an_opened_capture_is_unsaved_but_a_simulated_one_is_not(window, listening):
    keep(listening)
    assert window.project_controller.unsaved and len(window.session.takes) == 1
    open_live(window)
    click(listening.controls.start)
    choose(listening, "simulation")
    start(listening)
    assert len(window.session.takes) == 1


def test_a_verdict_reached_after_the_last_change_is_recovered(app, new_window, window, wine):
    window.session.set_k(2)
    renew(window)
    for tab in ("stability", "explore"):
        window.workspace.show_tab(tab)
        settle(window)
    renew(window)
    crash(window)
    window = new_window()
    click(window.offer.recover)
    window.menus.named["Copy Methods Paragraph"].trigger()
    assert "K = 2 is a stable choice" in app.clipboard().text()
