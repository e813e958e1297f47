import numpy as np
import pytest

from engine.signals.resample import resample, stretch


def tone(frequency_hz, rate_hz):
    return np.sin(2 * np.pi * frequency_hz * np.arange(rate_hz) / rate_hz).astype(np.float32)


@pytest.mark.parametrize(
    ("from_hz", "to_hz"), [(16_000, 44_100), (48_000, 16_000), (44_100, 48_000), (8001, 22_050)]
)
def test_a_tone_keeps_its_pitch_level_and_phase(from_hz, to_hz):
    result = resample(tone(3000, from_hz), from_hz, to_hz)
    assert len(result) == to_hz
    assert abs(result - tone(3000, to_hz))[200:-200].max() < 1e-3


def test_what_the_new_rate_cannot_hold_is_removed_and_not_folded_down():
    assert abs(resample(tone(8100, 48_000), 48_000, 16_000))[200:-200].max() < 1e-3


def test_any_stretch_is_part_of_the_whole_with_silence_around():
    samples = np.random.default_rng(0).normal(size=1000).astype(np.float32)
    whole = resample(samples, 16_000, 44_100)
    assert stretch(samples, 16_000, 44_100, 777, 500) == pytest.approx(whole[777:1277], abs=1e-6)
    assert not stretch(samples, 16_000, 44_100, 5000, 500).any()
