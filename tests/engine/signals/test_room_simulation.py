from dataclasses import replace

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.signals.room_simulation import Room, default_room, impulse_responses

RATE = 16_000


@pytest.mark.parametrize("size_m", [(5, 4), (3, 2.5), (9, 6)])
@pytest.mark.parametrize("rt60_s", [0.2, 0.3, 0.6])
def test_echoes_fade_in_the_nominal_time(size_m, rt60_s):
    width, depth = size_m
    speakers = ((0.21 * width, 0.33 * depth), (0.35 * width, 0.81 * depth))
    room = Room(size_m, rt60_s, speakers, ((0.72 * width, 0.58 * depth),))
    energy = (impulse_responses(room, RATE).astype(float) ** 2).sum(axis=(0, 1))
    decay_db = 10 * np.log10(np.cumsum(energy[::-1])[::-1] / energy.sum())
    fitted = np.flatnonzero((decay_db < -5) & (decay_db > -35))
    assert -60 / np.polyfit(fitted / RATE, decay_db[fitted], 1)[0] == pytest.approx(rt60_s, 0.15)


@pytest.mark.parametrize("across_m", [2.0, 2.004, 2.011, 4.9])
def test_the_direct_sound_has_its_fractional_delay_and_falls_with_distance(across_m):
    response = impulse_responses(Room((5, 4), 0, ((1, 2),), ((across_m, 2),)), RATE)[0, 0]
    distance_m = np.hypot(across_m - 1, 0.3)
    frequencies_hz = np.fft.rfftfreq(4096, 1 / RATE)[:1700]
    expected = np.exp(-2j * np.pi * frequencies_hz * distance_m / 343) / distance_m
    assert np.fft.rfft(response, 4096)[:1700] == pytest.approx(expected, rel=0.01)


def test_the_first_echo_comes_from_the_nearest_wall():
    room = Room((10, 10), 0.5, ((0.5, 5),), ((0.5, 5.4),))
    response = abs(impulse_responses(room, RATE)[0, 0])
    assert 35 + response[35:100].argmax() == round(np.linalg.norm([1, 0.4, 0.3]) / 343 * RATE)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rt60_s": 30}, "reverberation time"),
        ({"rt60_s": np.nan}, "reverberation time"),
        ({"size_m": (0, 4)}, "Each side"),
        ({"microphones_m": ()}, "needs a microphone"),
        ({"speakers_m": ((1, 1), (6, 1))}, "Speaker 2 is outside"),
    ],
)
def test_an_impossible_room_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        impulse_responses(replace(default_room(2, 2), **change), RATE)


def test_a_speaker_on_a_microphone_in_a_corner_is_finite():
    assert np.isfinite(impulse_responses(Room((2, 2), 0.1, ((0, 0),), ((0, 0),)), RATE)).all()
