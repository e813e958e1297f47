import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.signals.trace import Trace


@pytest.mark.parametrize("span_s", [(0, 100), (40, 45), (42.4, 42.6), (42.499, 42.501)])
def test_a_single_click_shows_at_every_zoom(span_s):
    samples = np.zeros(1_600_000, np.float32)
    samples[680_000] = -0.7
    times_s, lows, highs = Trace(samples, 16_000).envelope(*span_s, 500)
    assert len(times_s) < 1000
    assert (lows.min(), highs.max()) == (np.float32(-0.7), 0)
    assert abs(times_s[lows.argmin()] - 42.5) <= (span_s[1] - span_s[0]) / 300


def test_a_sweep_rises_through_the_spectrogram():
    times_s = np.arange(4 * 44_100) / 44_100
    trace = Trace(np.sin(2 * np.pi * 750 * times_s**2), 44_100)
    levels = trace.spectrogram(1, 3, 20, 200)
    found_hz = levels.argmax(axis=0) / (len(levels) - 1) * trace.highest_hz
    assert_allclose(found_hz, 1500 * np.linspace(1.05, 2.95, 20), atol=100)


@pytest.mark.parametrize("length", [1, 2, 100])
def test_short_silence_is_drawable(length):
    trace = Trace(np.zeros(length, np.float32), 16_000)
    assert not trace.spectrogram(0, 1, 10, 50).any()
    assert not trace.envelope(0, 1, 10)[1].any()
