"""The player through a real PortAudio stream, heard at the private sound server."""

import ctypes
import sys
import threading
import time

import numpy as np
import pytest

from gui.audio.devices import SoundError, input_devices, output_devices, portaudio
from gui.audio.player import Player
from tests.gui.pulse import RATE_HZ, wait_until

FADE = 480


@pytest.fixture
def player(sound_server):
    player = Player()
    yield player
    player.close()


def noise(seconds, seed=0):
    samples = np.random.default_rng(seed).uniform(-0.5, 0.5, round(seconds * RATE_HZ))
    return samples.astype(np.float32)


def tone(seconds, frequency_hz, rate_hz=RATE_HZ):
    return 0.5 * np.cos(2 * np.pi * frequency_hz * np.arange(seconds * rate_hz) / rate_hz)


def finish(player, capture):
    wait_until(lambda: not player.playing)
    capture.wait_for_silence()


def aligned(capture, track):
    """The capture, from the moment at which the track began."""
    heard = capture.samples
    found = np.flatnonzero((heard[:-1] == track[FADE]) & (heard[1:] == track[FADE + 1]))
    return heard[found[0] - FADE :][: len(track)]


def test_the_track_is_heard_at_its_gain_and_stops_at_its_end(player, sound_server):
    track = noise(0.6)
    player.set_track(track, RATE_HZ, 0.5)
    with sound_server.capture() as capture:
        player.play()
        finish(player, capture)
    assert np.array_equal(aligned(capture, track / 2)[FADE:-FADE], track[FADE:-FADE] / 2)
    assert player.position_s == 0.6
    player.play()
    assert player.playing and player.position_s < 0.3


def test_a_switch_goes_on_at_the_same_frame(player, sound_server):
    first, second = noise(1.2), noise(1.2, seed=1)
    player.set_track(first, RATE_HZ, 1)
    with sound_server.capture() as capture:
        player.play()
        wait_until(lambda: player.position_s > 0.2)
        player.set_track(second, RATE_HZ, 1)
        finish(player, capture)
    heard = aligned(capture, first)[FADE:-FADE]
    is_first, is_second = heard == first[FADE:-FADE], heard == second[FADE:-FADE]
    assert is_first[:5000].all() and is_second[-5000:].all()
    assert np.count_nonzero(~is_first & ~is_second) <= FADE


def test_starts_seeks_loop_joins_and_stops_make_no_click(player, sound_server):
    track = tone(3, 53)
    player.set_track(track, RATE_HZ, 1)
    with sound_server.capture() as capture:
        player.play()
        for gesture in (lambda: player.seek(1.234), lambda: player.set_loop((2, 2.11))):
            time.sleep(0.3)
            gesture()
        time.sleep(0.6)
        player.pause()
        finish(player, capture)
    assert len(capture.sound) > RATE_HZ
    assert abs(np.diff(capture.samples)).max() < 2 * abs(np.diff(track)).max()


def test_the_playhead_is_smooth_and_shows_what_is_heard(player, sound_server):
    ramp = np.arange(2 * RATE_HZ) / RATE_HZ / 2
    player.set_track(ramp, RATE_HZ, 1)
    player.set_loop((0.5, 1.0))
    shown, heard = [], []
    with sound_server.capture() as capture:
        player.play()
        wait_until(lambda: player.position_s > 0.55)
        for _ in range(120):
            shown.append(player.position_s)
            heard.append(2 * capture.samples[-1])
            time.sleep(0.01)
    steps = np.diff(shown)
    assert min(shown) >= 0.5 and max(shown) <= 1
    assert np.count_nonzero(steps < 0) >= 2
    assert np.all((steps >= 0) | (steps < -0.25))
    assert np.mean(steps == 0) < 0.1
    assert np.median(abs(np.subtract(shown, heard))) < 0.06


def test_pause_and_seek_show_at_once_and_hold(player):
    player.set_track(noise(3), RATE_HZ, 1)
    player.play()
    wait_until(lambda: player.position_s > 0.1)
    player.seek(2)
    assert 2 <= player.position_s < 2.05
    player.pause()
    paused_s = player.position_s
    time.sleep(0.3)
    assert player.position_s == paused_s and not player.playing
    player.set_track(None, RATE_HZ, 1)
    assert player.position_s == 0


def test_a_device_that_takes_only_48_khz_gets_the_same_tone(player, sound_server, monkeypatch):
    sounddevice, real = portaudio(), portaudio().OutputStream

    def only_48_khz(samplerate, **settings):
        if samplerate != RATE_HZ:
            raise sounddevice.PortAudioError("Invalid sample rate")
        return real(samplerate=samplerate, **settings)

    monkeypatch.setattr(sounddevice, "OutputStream", only_48_khz)
    player.set_track(tone(1, 440, 16_000), 16_000, 1)
    with sound_server.capture() as capture:
        player.play()
        finish(player, capture)
    assert len(capture.sound) == pytest.approx(RATE_HZ, abs=4)
    power = abs(np.fft.rfft(capture.sound[12_000:36_000])) ** 2
    assert power[220] > 0.999_999 * power.sum()


def test_the_chosen_device_gets_the_sound(player, sound_server):
    default, spare = output_devices()
    assert (default.name, spare.name) == ("default", "spare")
    player.set_track(noise(5), RATE_HZ, 1)
    with sound_server.capture("spare") as capture:
        player.play()
        wait_until(lambda: player.position_s > 0.3)
        assert not capture.samples.any()
        player.set_device(spare.index)
        wait_until(lambda: capture.samples.any())
    assert player.playing and player.position_s >= 0.3


def test_no_dropout_while_numpy_works_on_other_threads(player, sound_server):
    track, done = noise(2), threading.Event()

    def work():
        matrix = np.random.default_rng(0).normal(size=(4, 200_000))
        while not done.is_set():
            np.linalg.eigh(np.tanh(matrix) @ matrix.T)

    workers = [threading.Thread(target=work) for _ in range(2)]
    player.set_track(track, RATE_HZ, 1)
    for worker in workers:
        worker.start()
    try:
        with sound_server.capture() as capture:
            player.play()
            finish(player, capture)
    finally:
        done.set()
        for worker in workers:
            worker.join()
    assert player.dropouts == 0
    assert np.array_equal(aligned(capture, track)[FADE:-FADE], track[FADE:-FADE])


def test_a_long_stall_is_counted_as_a_dropout(player):
    player.set_track(noise(5), RATE_HZ, 1)
    player.play()
    wait_until(lambda: player.position_s > 0.3)
    ctypes.PyDLL(None).usleep(700_000)  # sleeps with the GIL held
    wait_until(lambda: player.dropouts > 0)
    assert player.playing


def test_a_lost_device_ends_playback_until_it_is_back(player, sound_server):
    player.set_track(noise(9), RATE_HZ, 1)
    player.play()
    with sound_server.unplugged():
        wait_until(lambda: not player.playing)
        assert "no longer responds" in player.problem
        with pytest.raises(SoundError, match="cannot be opened"):
            player.play()
    player.play()
    assert player.playing and not player.problem


def test_with_no_device_play_explains_and_the_rest_works(player, monkeypatch):
    monkeypatch.setattr(portaudio(), "query_devices", list)
    assert output_devices() == input_devices() == []
    player.set_track(noise(1), RATE_HZ, 1)
    player.seek(0.5)
    with pytest.raises(SoundError, match="No sound output"):
        player.play()
    assert (player.playing, player.position_s) == (False, 0.5)


def test_with_no_portaudio_play_names_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    player = Player()
    player.set_track(noise(1), RATE_HZ, 1)
    with pytest.raises(SoundError, match="libportaudio2"):
        player.play()
    assert not player.playing
