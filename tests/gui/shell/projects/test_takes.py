"""What no file could give again stays until it is saved or dropped."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog

from gui.shell.record_dialog import RecordDialog
from gui.tabs.trajectories.state import bin_again
from tests.gui.shell.projects.test_recovery import copies, crash, renew
from tests.gui.streaming import choose, keep, open_live, start
from tests.gui.user import (
    CTRL,
    SAMPLE_FILES,
    answer,
    answer_file_dialog,
    click,
    drop,
    paste,
    press,
    save_project,
    settle,
    shown_dialog,
    wait_until,
)

CELLS = "a\tb\n1.5\t2\n3.5\t1\n4.5\t7.5"


@pytest.fixture
def noise(sound_server):
    with sound_server.feed(np.random.default_rng(0).uniform(-0.5, 0.5, (400_000, 2))):
        yield


def record(window):
    window.opener.record()
    dialog = shown_dialog(window, RecordDialog)
    click(dialog.record, wait=False)
    wait_until(lambda: dialog.time.text() >= "0:00.5")
    dialog.record.click()


@pytest.fixture
def sound(window, session, wine, noise):
    record(window)
    settle(window)
    shown_dialog(window, QFileDialog).reject()
    window.activateWindow()
    return session.dataset


def undo(window):
    window.menus.named["Undo"].trigger()
    settle(window)


def test_a_recording_outlasts_undo_and_the_next_edit(window, session, sound, new_window):
    undo(window)
    assert window.windowTitle() == "wine.csv • – Eigenlens"
    session.set_k(2)
    undo(window)
    renew(window)
    assert not window.close()
    assert "Recording" in answer(window, "Cancel")
    click(window.takes.open)
    assert session.dataset is sound and window.workspace.ica.isVisible()
    assert not window.takes.isVisible()
    undo(window)
    renew(window)
    crash(window)
    other = new_window()
    click(other.offer.recover)
    assert np.array_equal(other.session.dataset.values, sound.values)


def test_a_recording_outlasts_a_cancelled_opening(window, session, noise):
    record(window)
    session.jobs.cancel()
    settle(window)
    assert session.dataset is None and window.windowTitle() == "Eigenlens •"
    click(window.takes.open)
    assert session.dataset.n_rows >= 0.45 * session.dataset.signal.rate_hz


def test_a_recording_that_is_in_a_wav_file_is_let_go(window, session, wine, noise, tmp_path):
    record(window)
    settle(window)
    answer_file_dialog(window, tmp_path / "kept.wav")
    undo(window)
    assert not (window.project_controller.unsaved or window.takes.isVisible())


def test_trials_lead_back_to_their_sound(window, session, sound, new_window, tmp_path):
    for bin_ms in (10, 20, 25):
        bin_again(session, bin_ms=bin_ms)
        settle(window)
    assert session.dataset.trials and not window.takes.discard.isEnabled()
    click(window.takes.open)
    assert session.dataset is sound
    undo(window)
    save_project(window, tmp_path / "trials.eigenlens")
    assert session.dataset.trials and not window.project_controller.unsaved
    other = new_window()
    drop(other, tmp_path / "trials.eigenlens")
    other.workspace.show_tab("separate")
    settle(other)
    click(other.workspace.ica.content.back)
    assert other.workspace.ica.content.listening.isVisible()
    assert np.array_equal(other.session.dataset.values, sound.values)


def test_start_keeps_the_last_capture(window, session, noise):
    live = open_live(window)
    choose(live, "sound")
    first = start(live)
    place = live.controls.start.mapTo(window, live.controls.start.pos())
    click(live.controls.start)
    assert live.controls.start.mapTo(window, live.controls.start.pos()) == place
    start(live)
    renew(window)
    assert len(copies()) == 2
    click(window.takes.open)
    assert np.array_equal(session.dataset.values, first.dataset().values)


def test_start_keeps_a_simulated_capture_too(window, session):
    live = open_live(window)
    choose(live, "simulation")
    first = start(live)
    click(live.controls.start)
    assert not window.project_controller.unsaved
    start(live)
    click(window.takes.open)
    assert np.array_equal(session.dataset.values, first.dataset().values)


def test_a_capture_that_goes_on_after_it_was_saved_is_unsaved(window, session, noise, tmp_path):
    live = open_live(window)
    choose(live, "sound")
    stream = start(live)
    saved = keep(live)
    save_project(window, tmp_path / "part.eigenlens")
    open_live(window)
    click(live.controls.pause)
    wait_until(lambda: len(stream.capture.ring) > saved.n_rows)
    click(live.controls.start)
    assert window.project_controller.unsaved
    click(window.takes.open)
    assert session.dataset.n_rows > saved.n_rows


def test_recovered_work_outlasts_undo_and_a_second_recovery(window, new_window):
    first = new_window()
    for each, text in ((first, CELLS), (window, CELLS + "\n9.5\t9")):
        QApplication.clipboard().setText(text)
        each.opener.paste()
        settle(each)
        renew(each)
    crash(first)
    crash(window)
    other = new_window()
    drop(other, SAMPLE_FILES / "iris.csv")
    for _ in range(2):
        click(other.offer.recover)
        undo(other)
    renew(other)
    assert other.session.dataset.name == "iris.csv" and len(copies()) == 2
    assert not other.close()
    answer(other, "Don’t Save")
    answer(other, "Cancel")
    assert {each.document.dataset.n_rows for each in other.session.takes} == {3, 4}


def test_pasted_cells_go_only_by_agreement(window, session, wine, tmp_path):
    paste(window, CELLS)
    drop(window, tmp_path / "missing.csv")  # agreed, but nothing took their place
    press(window, Qt.Key_Z, CTRL)
    click(window.takes.discard)
    answer(window, "Cancel")
    assert window.project_controller.unsaved
    click(window.takes.discard)
    answer(window, "Don’t Save")
    renew(window)
    assert not (window.project_controller.unsaved or window.takes.isVisible() or copies())
    session.step(1)
    assert len(session.takes) == 1
    drop(window, SAMPLE_FILES / "iris.csv")
    assert not window.project_controller.unsaved


def test_pasted_cells_read_again_are_the_same_take(window, session):
    paste(window, CELLS)
    window.opener.read_again(session.dataset.provenance, {"header_row": 0})
    settle(window)
    assert session.dataset.provenance.given and len(session.takes) == 1


def test_a_take_is_saved_from_the_bar(window, session, wine, tmp_path):
    paste(window, CELLS)
    undo(window)
    click(window.takes.save)
    answer_file_dialog(window, tmp_path / "cells")
    assert (tmp_path / "cells.eigenlens").exists() and not window.project_controller.unsaved
