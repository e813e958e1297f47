import numpy as np
import pytest
from scipy.signal import ShortTimeFFT
from scipy.signal.windows import hann

from engine.signals.stft import filtered, short_time_spectra


def test_spectra_match_scipy():
    signals = np.random.default_rng(0).normal(size=(2, 3000))
    ours = short_time_spectra(signals, 256, 64)
    peer = ShortTimeFFT(hann(256, sym=False), 64, 1, phase_shift=None)
    expected = peer.stft(signals, p0=0, p1=ours.shape[2]).swapaxes(0, 1)
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("length", [100, 32_768, 100_001])
def test_a_constant_matrix_mixes_every_block_in_place(length):
    samples = np.random.default_rng(0).normal(size=(length, 2))
    matrix = np.array([[1, 0.5], [-2, 0.25], [0, 1]])
    output = filtered(samples, np.tile(matrix, (129, 1, 1)))
    np.testing.assert_allclose(output, matrix @ samples.T, atol=1e-5)


@pytest.mark.parametrize("delay", [-3, 5])
def test_a_phase_ramp_is_a_delay(delay):
    samples = np.random.default_rng(0).normal(size=(90_000, 1))
    ramp = np.exp(-2j * np.pi * np.fft.rfftfreq(2048) * delay)
    output = filtered(samples, ramp[:, None, None])[0]
    np.testing.assert_allclose(output[9:-9], np.roll(samples[:, 0], delay)[9:-9], atol=1e-3)
