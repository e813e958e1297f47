"""Trials as a file holds them, before they are aligned and binned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers
from engine.core.errors import InputError
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.data.dataset import Categories

MAX_TRIALS = 100_000
MAX_UNITS = 20_000
MAX_SPIKES = 100_000_000


@dataclass(frozen=True, eq=False)
class Spikes:
    """One unit's spikes, `times_s[unit]`, are in order on one clock that all trials share.

    On an `unbroken` clock the time between trials was recorded too, so a window may reach into it.
    """

    times_s: Sequence[Floats]
    unbroken: bool = False


@dataclass(frozen=True, eq=False)
class Samples:
    """`trials[i]` is (n_samples, n_units), `step_s` apart, and fills that trial's span.

    `are_counts` of spikes are added up in a bin, and all else is averaged: for sound, its size.
    """

    trials: Sequence[Numbers]
    step_s: float
    are_counts: bool = False
    are_sound: bool = False


@dataclass(frozen=True, eq=False)
class TrialSource:
    """All times are on the clock of `data`.

    spans_s: (n_trials, 2) where each trial starts and stops.
    zeros_s: (n_trials,) the file's own time 0 of each trial.
    labels: for each name, a code for each trial. events: for each name, (n_trials,) or NaN.
    options: those that decided how the file was understood, with the defaults for this file.
    """

    data: Spikes | Samples
    unit_names: Sequence[str]
    numbers: Ints
    spans_s: Floats
    zeros_s: Floats
    labels: Mapping[str, Categories] = field(default_factory=dict)
    events: Mapping[str, Floats] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()

    @property
    def has_spikes(self) -> bool:
        return isinstance(self.data, Spikes) or self.data.are_counts

    def names_of(self, units: Ints) -> list[str]:
        return [self.unit_names[unit] for unit in units.tolist()]

    def source(self, options: Options, progress: Progress) -> "TrialSource":
        return self


class Origin(Protocol):
    """Something that can be understood as trials, perhaps in more ways than one."""

    def source(self, options: Options, progress: Progress) -> TrialSource: ...


def check_size(n_trials: int, n_units: int, n_spikes: int = 0) -> None:
    for number, most, things in (
        (n_trials, MAX_TRIALS, "trials"),
        (n_units, MAX_UNITS, "units or channels"),
        (n_spikes, MAX_SPIKES, "spikes"),
    ):
        if number > most:
            raise InputError(f"There are {number:,} {things}, and at most {most:,} can be used.")


def spikes_by_unit(times_s: Floats, units: Ints, n_units: int) -> list[Floats]:
    """Each unit's times in order, from spikes in any order."""
    order = np.argsort(units.astype(np.int16), kind="stable")
    ends = np.cumsum(np.bincount(units, minlength=n_units))
    return [np.sort(times_s[each]) for each in np.split(order, ends[:-1])]


def end_to_end(spans_s: Floats) -> Floats:
    """(n_trials,) shifts that put trials with clocks of their own on one clock, well apart."""
    room_s = np.ceil(spans_s[:, 1] - spans_s[:, 0]) + 2
    shifts_s: Floats = np.cumsum(room_s) - room_s - np.floor(spans_s[:, 0])
    return shifts_s
