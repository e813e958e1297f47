from dataclasses import replace

import numpy as np
import pytest

from gui.audio.player import Cue, Renderer, Request, Track

RATE = 8000
FADE = 80


def steady(level, seconds=1):
    return Track(np.full(seconds * RATE, level, np.float32), RATE, 1.0)


def playing(track, position_s=0.0, loop_s=None):
    return Request(track, Cue(position_s), True, loop_s)


def rendered(requests, block=320, rate_hz=RATE):
    renderer = Renderer(rate_hz)
    return np.concatenate([renderer.render(request, block) for request in requests])


RAMP = Track(np.linspace(-1, 1, RATE, dtype=np.float32), RATE, 1.0)


@pytest.mark.parametrize("block", [7, 320])
def test_no_sequence_of_gestures_makes_a_click(block):
    generator = np.random.default_rng(0)
    request, requests = playing(RAMP), []
    for _ in range(1500):
        gestures = [
            {"track": [RAMP, steady(1), steady(-1), None][generator.integers(4)]},
            {"cue": Cue(generator.choice([0.99, generator.random()]))},
            {"playing": generator.random() < 0.8},
            {"loop_s": tuple(np.sort(1.2 * generator.random(2)))},
            {"loop_s": None},
        ]
        request = replace(request, **gestures[generator.integers(len(gestures))])
        requests += [request] * generator.integers(1, 5)
    output = rendered(requests, block)
    assert np.ptp(output) > 1.9
    assert abs(np.diff(output, prepend=0)).max() < 0.08


def test_a_switch_keeps_the_position_and_leaves_no_gap():
    first = playing(RAMP)
    output = rendered([first, replace(first, track=replace(RAMP, samples=RAMP.samples.copy()))])
    assert output[FADE:] == pytest.approx(RAMP.samples[FADE:640], abs=1e-6)


@pytest.mark.parametrize("stop_s", [0.6, 1.0, 5.0])
def test_a_loop_repeats_to_the_frame(stop_s):
    output = rendered([playing(RAMP, 0.5, (0.5, stop_s))] * 60)
    period = round((min(stop_s, 1) - 0.5) * RATE)
    expected = RAMP.samples[4000 + FADE : 4000 + period - FADE]
    assert np.array_equal(output[3 * period + FADE : 4 * period - FADE], expected)


def test_a_loop_drawn_just_behind_the_renderer_is_still_entered():
    request = playing(RAMP)
    output = rendered([request] * 5 + [replace(request, loop_s=(0.05, 0.15))])
    assert output[-1] == RAMP.samples[400 + 319]


def test_the_run_being_heard_outlasts_two_quick_changes():
    renderer, request = Renderer(RATE), playing(steady(0.5, seconds=9))
    renderer.render(request, 5 * RATE)
    for level in (0.1, 0.2):
        renderer.render(replace(request, track=steady(level, seconds=9)), 320)
    assert renderer.runs[0].output_frame == 0


@pytest.mark.parametrize("rate_hz", [RATE, 44_100])
def test_output_is_finite_and_within_full_scale(rate_hz):
    samples = np.tile(np.float32([0.1, np.nan, np.inf, -np.inf, 3e38, -7, 0.2, 0]), 1000)
    output = rendered([playing(Track(samples, RATE, 4.0))] * 5, rate_hz=rate_hz)
    assert abs(output).max() <= 1
