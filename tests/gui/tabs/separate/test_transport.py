"""Listening, through a real PortAudio stream and the private sound server."""

import sys
import time

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from gui.shell.record_dialog import RecordDialog
from gui.tabs.separate.state import SeparateLook
from tests.gui.pulse import RATE_HZ
from tests.gui.recordings import likeness, noises, save_mixture
from tests.gui.user import (
    CTRL,
    click,
    click_mute,
    drag,
    drop,
    leave_unsaved,
    open_sample,
    open_tab,
    press,
    separate,
    shown_dialog,
    wait_until,
)

SOURCES = noises(2, seconds=6)
STRETCH = RATE_HZ // 20


@pytest.fixture
def transport(window, ica, sound_server, tmp_path):
    drop(window, save_mixture(tmp_path / "two.wav", SOURCES))
    separate(window)
    return ica.listening.transport


def at(lanes, seconds):
    return QPointF(lanes.x_at(seconds), lanes.area.center().y())


def locate(piece, track):
    """The frame of `track` at which `piece` fits best, and how alike the two are there."""
    size = 2 * len(track)
    fit = np.fft.irfft(np.fft.rfft(track, size) * np.fft.rfft(piece, size).conj())
    frame = int(np.abs(fit[: len(track) - len(piece)]).argmax())
    return frame, likeness(piece, track[frame : frame + len(piece)])


def listen(capture, seconds):
    """Wait for so much more sound. Returns where the last stretch of it begins."""
    wanted = len(capture.sound) + seconds * RATE_HZ
    wait_until(lambda: len(capture.sound) >= wanted)
    return len(capture.sound) - STRETCH


def falls_silent(capture):
    wait_until(lambda: capture.samples.any() and not capture.samples[-RATE_HZ // 4 :].any())
    return len(capture.sound) < 3 * RATE_HZ


def test_keys_switch_at_the_same_place_and_loudness(window, session, transport, sound_server):
    mixture = session.dataset.values[:, 0]
    with sound_server.capture() as capture:
        press(window, Qt.Key_Space)
        marks = [(listen(capture, 0.2), mixture)]
        for key, track in ((Qt.Key_1, SOURCES[0]), (Qt.Key_2, SOURCES[1]), (Qt.Key_0, mixture)):
            press(window, key)
            marks.append((listen(capture, 0.6), track))
        assert session.playhead.seconds == pytest.approx(len(capture.sound) / RATE_HZ, abs=0.3)
        press(window, Qt.Key_Space)
        assert falls_silent(capture)
        heard = capture.sound
    pieces = [heard[mark : mark + STRETCH] for mark, _ in marks]
    for piece, (mark, track) in zip(pieces, marks, strict=True):
        frame, alike = locate(piece, track)
        assert alike > 0.995
        assert frame == pytest.approx(mark, abs=2)
        assert piece.std() == pytest.approx(pieces[0].std(), rel=0.1)
    levels = heard[960 : len(heard) // 96 * 96 - 960].reshape(-1, 96).std(axis=1) / pieces[0].std()
    assert 0.45 < levels.min() < levels.max() < 1.6


def test_a_click_seeks_and_a_drag_loops(window, session, ica, transport, sound_server):
    lanes = ica.listening.sources
    click(lanes, lanes.boxes[1].topLeft() + QPointF(40, 10))
    click(ica.listening.channels, at(ica.listening.channels, 4))
    assert session.playhead.seconds == pytest.approx(4, abs=0.02)
    with sound_server.capture() as capture:
        click(transport.play)
        listen(capture, 0.2)
        frame, alike = locate(capture.sound[960 : 960 + STRETCH], SOURCES[1])
        assert (frame / RATE_HZ, alike) == pytest.approx((4.02, 1), abs=0.02)
        drag(lanes, [at(lanes, 1.3), at(lanes, 1.1), at(lanes, 1)])
        assert session.looks[SeparateLook].loop_s == pytest.approx((1, 1.3), abs=0.02)
        listen(capture, 1.3)
        pieces = capture.sound[-12 * STRETCH :].reshape(12, STRETCH)
    found = [locate(piece, SOURCES[1]) for piece in pieces]
    times_s = [frame / RATE_HZ for frame, alike in found if alike > 0.99]
    assert len(times_s) >= 7
    assert 0.98 < min(times_s) < max(times_s) < 1.3
    click(lanes, at(lanes, 3))
    assert session.looks[SeparateLook].loop_s is None


def test_muting_leaves_the_rest_on_the_chosen_device(window, ica, transport, sound_server):
    click_mute(ica.listening.sources, 0)
    assert transport.hearing.text().startswith("The rest")
    transport.devices.aboutToShow.emit()
    next(each for each in transport.devices.actions() if each.text() == "spare").trigger()
    with sound_server.capture() as default, sound_server.capture("spare") as spare:
        press(window, Qt.Key_Space)
        mark = listen(spare, 0.2)
        assert locate(spare.sound[mark : mark + STRETCH], SOURCES[1])[1] > 0.995
        assert not default.samples.any()
    transport.devices.aboutToShow.emit()
    assert [each.text() for each in transport.devices.actions() if each.isChecked()] == ["spare"]


LEAVINGS = {
    "tab": lambda window: open_tab(window.workspace.tabs, window.workspace.data),
    "data": lambda window: open_sample(window, "square"),
    "record": lambda window: press(window, Qt.Key_R, CTRL),
    "close": lambda window: window.close() or leave_unsaved(window),
}


@pytest.mark.parametrize("leaving", LEAVINGS)
def test_the_sound_stops(window, transport, sound_server, leaving):
    with sound_server.capture() as capture:
        press(window, Qt.Key_Space)
        listen(capture, 0.1)
        LEAVINGS[leaving](window)
        assert not transport.player.playing
        assert falls_silent(capture)


def test_a_lost_device_is_reported_once(window, transport, sound_server):
    press(window, Qt.Key_Space)
    with sound_server.unplugged():
        wait_until(window.banner.isVisible)
    assert "no longer responds" in window.banner.text.text()
    window.banner.hide()
    for tab in (window.workspace.data, window.workspace.ica):
        open_tab(window.workspace.tabs, tab)
    later_s = time.monotonic() + 0.1
    wait_until(lambda: time.monotonic() > later_s)
    assert not window.banner.isVisible()


@pytest.mark.parametrize("lack", ["PortAudio", "No"])
def test_all_else_works_without_sound(window, session, ica, monkeypatch, lack):
    if lack == "PortAudio":
        monkeypatch.setitem(sys.modules, "sounddevice", None)
    else:
        monkeypatch.setattr("gui.audio.devices._devices", lambda direction: [])
    open_sample(window, "square")
    transport = ica.listening.transport
    press(window, Qt.Key_Space)
    assert lack in window.banner.text.text()
    transport.devices.aboutToShow.emit()
    assert [each.isEnabled() for each in transport.devices.actions()] == [False]
    assert separate(window).amari < 0.02
    click(ica.listening.sources, at(ica.listening.sources, 2))
    assert transport.time.text()[:6] in ("0:01.9", "0:02.0")
    press(window, Qt.Key_R, CTRL)
    dialog = shown_dialog(window, RecordDialog)
    assert lack in dialog.message.text()
    assert not dialog.record.isEnabled()
