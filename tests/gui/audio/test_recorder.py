"""The recorder through a real PortAudio stream, fed by the private sound server."""

import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from gui.audio.devices import SoundError, input_devices
from gui.audio.recorder import Recorder
from tests.gui.pulse import RATE_HZ, wait_until

PEAKS = [0.1, 0.2, 0.4, 0.8]
SOUND = (np.random.default_rng(0).uniform(-1, 1, (RATE_HZ // 2, 4)) * PEAKS).astype(np.float32)


@pytest.fixture
def recorder(sound_server):
    recorder = Recorder(replace(input_devices()[0], rate_hz=RATE_HZ), 4)
    yield recorder
    recorder.close()


def record(recorder, sound_server, samples):
    recorder.start()
    wait_until(lambda: recorder.seconds > 0)
    with sound_server.feed(samples) as is_over:
        wait_until(is_over)
    time.sleep(0.3)
    return recorder.stop()


def test_four_channels_come_back_bit_for_bit(recorder, sound_server):
    taken = record(recorder, sound_server, SOUND)
    assert np.array_equal(taken.values[taken.values.any(axis=1)], SOUND)
    assert (taken.signal.rate_hz, taken.signal.audible, taken.notes) == (RATE_HZ, True, ())
    assert not record(recorder, sound_server, 0 * SOUND).values.any()
    assert taken.values.any()


def test_meters_run_before_recording_and_fall_back(recorder, sound_server):
    recorder.open()
    with sound_server.feed(SOUND) as is_over:
        wait_until(is_over)
    assert recorder.levels == pytest.approx(PEAKS, rel=0.01)
    wait_until(lambda: not recorder.levels.any())
    assert recorder.seconds == 0
    with pytest.raises(SoundError, match="Nothing was recorded"):
        recorder.stop()


def test_clipping_is_noted_by_channel(recorder, sound_server):
    (note,) = record(recorder, sound_server, np.clip(2 * SOUND, -1, 1)).notes
    assert note.startswith("Mic 4 clipped")


def test_lost_blocks_are_noted(recorder):
    recorder.start()
    recorder._keep(bytes(64), 4, None, SimpleNamespace(input_overflow=True))
    assert "lost in 1 place" in recorder.stop().notes[0]


def test_a_look_at_the_take_so_far_does_not_hide_broken_samples(recorder):
    recorder.start()
    block = np.full((4, 4), np.nan, np.float32)
    recorder._keep(block.tobytes(), 4, None, SimpleNamespace(input_overflow=False))
    for taken in (recorder.so_far(), recorder.stop()):
        assert np.isfinite(taken.values).all()
        assert "Silence replaced 16 NaN or infinite samples." in taken.notes


def test_at_the_limit_it_stops_and_keeps_everything(recorder):
    recorder.longest_s = 0.25
    recorder.start()
    wait_until(lambda: not recorder.recording)
    taken = recorder.stop()
    assert taken.n_rows == RATE_HZ // 4
    assert taken.notes == ("Recording stopped at its limit of 0.25 s.",)


def test_a_lost_device_keeps_what_was_recorded(recorder, sound_server):
    recorder.start()
    wait_until(lambda: recorder.seconds > 0.2)
    with sound_server.unplugged():
        wait_until(lambda: not recorder.recording)
        taken = recorder.stop()
    assert taken.n_rows > 0.2 * RATE_HZ
    assert "no longer responds" in taken.notes[0]


def test_more_channels_than_the_device_has_are_refused(sound_server):
    with pytest.raises(SoundError, match="has 2 channels"):
        Recorder(replace(input_devices()[0], channels=2), 3)
