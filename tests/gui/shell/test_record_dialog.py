import numpy as np
import pytest
import soundfile
from PySide6.QtCore import Qt

from gui.shell.record_dialog import RecordDialog
from tests.gui.user import CTRL, answer_file_dialog, click, press, settle, shown_dialog, wait_until


@pytest.fixture
def dialog(window, sound_server):
    press(window, Qt.Key_R, CTRL)
    return shown_dialog(window, RecordDialog)


def test_what_the_meters_show_is_recorded(window, session, ica, dialog, sound_server, tmp_path):
    dialog.channels.setValue(4)
    tones_hz, peaks = np.array([300, 700, 1100]), np.array([0.5, 0.05, 0.005])
    times_s = np.arange(4 * sound_server.rate_hz)[:, None] / sound_server.rate_hz
    with sound_server.feed(peaks * np.sin(2 * np.pi * tones_hz * times_s)):
        wait_until(lambda: dialog.meters[2].value() > 130)
        shown = [meter for meter in dialog.meters if meter.isVisible()]
        assert [meter.value() for meter in shown] == pytest.approx([540, 340, 140, 0], abs=10)
        click(dialog.record, wait=False)
        wait_until(lambda: dialog.time.text() >= "0:00.5")
        click(dialog.record, wait=False)
        settle(window)
    samples, rate_hz = session.dataset.values, session.dataset.signal.rate_hz
    found_hz = np.abs(np.fft.rfft(samples[:, :3], axis=0)).argmax(axis=0) * rate_hz / len(samples)
    assert found_hz == pytest.approx(tones_hz, abs=3)
    assert len(ica.listening.channels.boxes) == 4
    assert "not saved" in window.status.message.text()
    answer_file_dialog(window, tmp_path / "kept")
    assert np.allclose(soundfile.read(tmp_path / "kept.wav")[0], samples, atol=1e-4)


def test_closing_before_recording_opens_nothing(window, dialog):
    click(dialog.close_button, wait=False)
    settle(window)
    assert window.welcome.isVisible()


def test_a_lost_device_is_said_and_the_sound_is_kept(window, session, dialog, sound_server):
    click(dialog.record, wait=False)
    wait_until(lambda: dialog.time.text() >= "0:00.2")
    with sound_server.unplugged():
        wait_until(lambda: "no longer responds" in dialog.message.text())
        dialog.reject()
        settle(window)
    assert session.dataset.n_rows >= 0.2 * session.dataset.signal.rate_hz


def test_reaching_the_limit_is_said(window, dialog, monkeypatch):
    monkeypatch.setattr("gui.audio.recorder.LONGEST_S", 0.2)
    dialog.channels.setValue(1)
    click(dialog.record, wait=False)
    wait_until(lambda: "has stopped" in dialog.message.text())
    assert dialog.time.text() == "0:00.2"
