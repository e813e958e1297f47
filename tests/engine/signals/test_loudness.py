import numpy as np
import pytest

from engine.signals.loudness import headroom, listening_gains


def noise(level, seed=0):
    return (level * np.random.default_rng(seed).normal(size=100_000)).astype(np.float32)


def test_headroom_is_one_gain_that_never_raises():
    assert headroom([noise(0.01)]) == headroom([]) == 1
    loud = np.float32([[0.5, -3], [np.nan, 1]])
    gain = headroom([noise(0.01), loud])
    assert gain == pytest.approx(1 / 3, rel=1e-5)
    assert np.nanmax(abs(gain * loud)) <= 1


def test_tracks_become_equally_loud_and_none_clips():
    tracks = [noise(0.02), noise(5, seed=1), noise(0.3, seed=2) ** 3]
    heard = [gain * track for gain, track in zip(listening_gains(tracks), tracks, strict=True)]
    assert heard[0].std() == pytest.approx(heard[1].std(), rel=0.01)
    assert heard[2].std() == pytest.approx(heard[0].std(), rel=0.05)
    assert max(abs(track).max() for track in heard) <= 1


def test_pauses_do_not_count_towards_loudness():
    talker = noise(0.1)
    talker[30_000:] *= 1e-3
    steady, pausing = listening_gains([noise(0.1), talker])
    assert pausing == pytest.approx(steady, rel=0.05)


def test_silence_and_rounding_noise_are_not_blown_up():
    speech, silence, residue = listening_gains([noise(0.1), noise(0), noise(1e-6)])
    assert silence == residue == speech
    assert listening_gains([noise(1e-8), noise(0)[:0]]) == [1, 1]


def test_one_click_does_not_make_the_other_tracks_faint():
    clicked = noise(0.002)
    clicked[500] = 1
    clean_gain, clicked_gain = listening_gains([noise(0.002), clicked])
    assert clean_gain == listening_gains([noise(0.002)])[0]
    assert clicked_gain <= 1
