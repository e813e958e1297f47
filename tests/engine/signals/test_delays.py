import io

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from engine.signals.rooms import has_delays
from tests.engine.signals.scenes import RATE_HZ, images, mixture, voices

MATRIX = np.array([[1, 0.5], [0.6, 1]]) / 30


def delayed(sources, delay):
    return sources.T + 0.8 * np.roll(sources[::-1].T, delay, axis=0)


@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("n_channels", [2, 5])
def test_one_matrix_has_no_delays(noise, n_channels):
    random = np.random.default_rng(0)
    samples = voices(3).T @ random.uniform(0, 0.03, (3, n_channels))
    assert not has_delays(samples + random.normal(0, noise, samples.shape), RATE_HZ)


@pytest.mark.parametrize("container", ["WAV", "OGG", "MP3"])
def test_coding_adds_no_delays(container):
    file = io.BytesIO()
    soundfile.write(file, voices().T @ MATRIX, RATE_HZ, format=container)
    file.seek(0)
    assert not has_delays(soundfile.read(file)[0], RATE_HZ)


def test_tones_that_share_a_pitch_are_no_delay():
    cycles = np.arange(5 * RATE_HZ) * 220 / RATE_HZ
    assert not has_delays(np.c_[np.sin(4 * np.pi * cycles + 1), cycles % 1] @ MATRIX, RATE_HZ)


@pytest.mark.parametrize("delay", [1, 40, 800])
def test_pure_delays(delay):
    assert has_delays(delayed(voices(), delay), RATE_HZ)


def test_one_sample_at_48_khz():
    assert has_delays(delayed(resample_poly(voices(), 3, 1, axis=1), 1), 48_000)


@pytest.mark.parametrize("gain", [1e-20, 1, 1e20])
def test_a_room_at_any_gain(gain):
    assert has_delays(mixture(images(voices())) * gain, RATE_HZ)


def test_a_room_within_long_silence():
    samples = np.pad(mixture(images(voices())), ((100 * RATE_HZ, 200 * RATE_HZ), (0, 0)))
    assert has_delays(samples, RATE_HZ)


@pytest.mark.parametrize("shape", [(0, 2), (10, 2), (50_000, 1), (50_000, 2), (500_000, 2)])
def test_nothing_has_no_delays(shape):
    assert not has_delays(np.zeros(shape, np.float32), RATE_HZ)
