"""A simulated delayed reach to eight targets, as spikes in trials or as an endless stream.

The state rests, moves out to a place on a ring that depends on the target, and waits there. At
the movement it rises along an axis that all targets share, and rotates about that axis.
"""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import Floats
from engine.core.notes import About, Note
from engine.core.progress import SILENT
from engine.data.dataset import Categories, Dataset
from engine.trials.binning import build
from engine.trials.source import Spikes, TrialSource

N_TARGETS = 8
N_LATENTS = 3
_TARGET_S = 0.2
_DELAY_S = (0.45, 0.7)
_REACTION_S = (0.18, 0.24)
_REACH_S = 0.6
_RETURN_S = 0.5
_TICK_S = 0.005
_TRIAL_EVERY_S = 3.0
_STREAM_NOISE_HZ = 6.0


class Reaching(NamedTuple):
    """`latents` (n_rows, 3) is the true state at each row of `dataset`."""

    dataset: Dataset
    latents: Floats


class _Reach(NamedTuple):
    """Times count from the trial's start."""

    angle: float
    vigour: float
    go_s: float
    movement_s: float

    @classmethod
    def draw(cls, target: int, random: np.random.Generator) -> "_Reach":
        go_s = _TARGET_S + random.uniform(*_DELAY_S)
        angle = 2 * np.pi * target / N_TARGETS + random.normal(scale=0.04)
        return cls(angle, random.normal(1, 0.04), go_s, go_s + random.uniform(*_REACTION_S))

    def state(self, times_s: Floats) -> Floats:
        """(n_times, 3); it is back at rest `_RETURN_S` after the reach."""
        planned = _ease((times_s - _TARGET_S - 0.04) / 0.35)
        moved = (times_s - self.movement_s + 0.12) / (_REACH_S + 0.12)
        radius = planned * (1 + 0.9 * np.sin(np.pi * _ease(0.8 * moved)) ** 2)
        angle = self.angle + 1.9 * _ease(moved)
        height = 0.5 * planned + 2.6 * _ease(moved)
        left = 1 - _ease((times_s - self.movement_s - _REACH_S) / _RETURN_S)
        state: Floats = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])
        state *= self.vigour * left[:, None]
        return state


def _ease(fraction: Floats) -> Floats:
    fraction = np.clip(fraction, 0, 1)
    return fraction**2 * (3 - 2 * fraction)


class _Population:
    """The root of each unit's rate is linear in the state."""

    def __init__(self, n_units: int, random: np.random.Generator) -> None:
        weights = random.normal(size=(max(n_units, N_LATENTS), N_LATENTS))
        self._weights = (np.linalg.qr(weights)[0] * np.sqrt(len(weights)))[:n_units].T * 1.4
        self._resting = random.uniform(4.5, 6.5, n_units) - 1.2 * self._weights[2]

    def rates_hz(self, states: Floats) -> Floats:
        rates_hz: Floats = np.maximum(self._resting + states @ self._weights, 0.5) ** 2
        return rates_hz


def simulate_reaching(n_trials: int = 160, n_units: int = 50, seed: int = 0) -> Reaching:
    """Poisson spikes, binned with the default options and so aligned to the movement."""
    random = np.random.default_rng(seed)
    population = _Population(n_units, random)
    targets = random.permutation(np.arange(n_trials) % N_TARGETS)
    reaches = [_Reach.draw(target, random) for target in targets]
    starts_s = _TRIAL_EVERY_S * np.arange(n_trials)
    ticks = [np.arange(0, reach.movement_s + _REACH_S, _TICK_S) for reach in reaches]
    states = [reach.state(each + _TICK_S / 2) for reach, each in zip(reaches, ticks, strict=True)]
    clock_s = np.concatenate([start + each for start, each in zip(starts_s, ticks, strict=True)])
    trains = []
    for rates_hz in population.rates_hz(np.concatenate(states)).T:
        times_s = np.repeat(clock_s, random.poisson(rates_hz * _TICK_S))
        trains.append(np.sort(times_s + random.uniform(0, _TICK_S, len(times_s))))
    movements_s = starts_s + [reach.movement_s for reach in reaches]
    directions = tuple(f"{360 * target // N_TARGETS}°" for target in range(N_TARGETS))
    source = TrialSource(
        Spikes(trains),
        [f"unit {number}" for number in range(1, n_units + 1)],
        np.arange(1, n_trials + 1),
        np.column_stack([starts_s, movements_s + _REACH_S]),
        starts_s,
        {"direction": Categories(targets, directions)},
        {
            "target": starts_s + _TARGET_S,
            "go": starts_s + [reach.go_s for reach in reaches],
            "movement": movements_s,
        },
        (
            Note(
                "This data is simulated: spikes during a delayed reach to one of eight targets.",
                About.SIMULATION,
            ),
        ),
    )
    dataset = build("Reaching", source, {}, SILENT)
    trials = dataset.trials
    assert trials
    latents = [
        reach.state(trials.times_s[trials.rows_of(trial)] + reach.movement_s)
        for trial, reach in enumerate(reaches)
    ]
    return Reaching(dataset, np.concatenate(latents))


class ReachingStream:
    """One reach after another, without end, as noisy rates in spikes a second."""

    def __init__(self, n_channels: int = 50, rate_hz: float = 1000.0, seed: int = 0) -> None:
        self.n_channels, self.rate_hz = n_channels, rate_hz
        # Apart, so that the stream is the same however it is cut into pieces.
        self._random, self._noise = np.random.default_rng(seed).spawn(2)
        self._population = _Population(n_channels, self._random)
        self._target = 0
        self._waiting: Floats = np.empty((0, N_LATENTS))

    def next(self, n_samples: int) -> Floats:
        """(n_samples, n_channels)"""
        while len(self._waiting) < n_samples:
            reach = _Reach.draw(self._target, self._random)
            self._target = (self._target + 3) % N_TARGETS
            times_s = np.arange(0, reach.movement_s + _REACH_S + _RETURN_S, 1 / self.rate_hz)
            self._waiting = np.concatenate([self._waiting, reach.state(times_s)])
        states, self._waiting = self._waiting[:n_samples], self._waiting[n_samples:]
        noise = self._noise.normal(scale=_STREAM_NOISE_HZ, size=(n_samples, self.n_channels))
        return self._population.rates_hz(states) + noise
