"""Trials as a file holds them, before they are aligned and binned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers
from engine.core.errors import InputError
from engine.core.notes import did
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.dataset import Categories

MAX_TRIALS = 100_000
MAX_UNITS = 20_000
MAX_SPIKES = 100_000_000

_MIN_ZEROS = 0.05
_BLOCK_VALUES = 2_000_000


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


def are_counts(trials: Sequence[Numbers], progress: Progress) -> bool:
    """Small whole numbers that are often 0. A sensor's whole numbers seldom are."""
    zeros = cells = 0
    for index, trial in enumerate(trials):
        for block in np.array_split(trial, 1 + trial.size // _BLOCK_VALUES):
            progress(index / len(trials))
            if block.dtype.kind == "f":
                block = block[np.isfinite(block)]
                if (block != np.round(block)).any():
                    return False
            if block.min(initial=0) < 0 or block.max(initial=0) > 255:
                return False
            zeros += block.size - int(np.count_nonzero(block))
            cells += block.size
    return zeros >= _MIN_ZEROS * cells


def spans_of(trials: Sequence[Numbers], firsts_s: Floats, step_s: float) -> Floats:
    """(n_trials, 2), where `firsts_s` is the middle of each trial's first sample."""
    lengths = np.array([len(trial) for trial in trials])
    return np.column_stack([firsts_s, firsts_s + lengths * step_s]) - step_s / 2


def without_gaps(source: TrialSource, progress: Progress) -> TrialSource:
    """Empty samples at a trial's ends are padding. Other gaps are bridged within the trial."""
    data = source.data
    assert isinstance(data, Samples)
    if all(np.isfinite(trial).all() for trial in data.trials):
        return source
    sizes = np.sum([np.isfinite(trial).sum(axis=0) for trial in data.trials], axis=0)
    if not sizes.any():
        raise InputError("Every value is missing.")
    totals = [trial.sum(axis=0, where=np.isfinite(trial), dtype=float) for trial in data.trials]
    kept = np.flatnonzero(sizes)
    means = np.sum(totals, axis=0)[kept] / sizes[kept]
    trials, spans_s = [], source.spans_s.copy()
    n_bridged = n_absent = n_padded = 0
    for index, whole in enumerate(data.trials):
        rows = np.flatnonzero(np.isfinite(whole).any(axis=1))
        first, stop = (rows[0], rows[-1] + 1) if len(rows) else (0, 0)
        spans_s[index] = spans_s[index, 0] + np.array([first, stop]) * data.step_s
        n_padded += stop - first < len(whole)
        trial = whole[first:stop, kept].astype(np.float64)
        is_known = np.isfinite(trial)
        for unit in np.flatnonzero(~is_known.all(axis=0)):
            progress(index / len(data.trials))
            known, gaps = np.flatnonzero(is_known[:, unit]), np.flatnonzero(~is_known[:, unit])
            if len(known):
                trial[gaps, unit] = np.interp(gaps, known, trial[known, unit])
                n_bridged += len(gaps)
            else:
                trial[:, unit] = means[unit]
                n_absent += 1
        trials.append(trial)
    empty = source.names_of(np.flatnonzero(sizes == 0))
    notes = {
        did(f"Left out {count(len(empty), 'empty channel')}: {listing(empty, 40)}."): len(empty),
        f"Trimmed the empty ends of {count(n_padded, 'trial')}.": n_padded,
        did(f"Filled {count(n_bridged, 'gap')} along a straight line within the trial."): n_bridged,
        f"In {count(n_absent, 'case')} a channel is missing for a whole trial, and is held at "
        "its mean.": n_absent,
    }
    return replace(
        source,
        data=replace(data, trials=trials),
        unit_names=source.names_of(kept),
        spans_s=spans_s,
        notes=(*source.notes, *(note for note, number in notes.items() if number)),
    )


def recording(
    samples: Samples, names: Sequence[str], notes: Sequence[str], first_s: float = 0.0
) -> TrialSource:
    """One long trial."""
    spans_s = spans_of(samples.trials, np.array([first_s]), samples.step_s)
    notes = (*notes, "The recording is one long trial.")
    return TrialSource(samples, names, np.array([1]), spans_s, np.array([first_s]), notes=notes)
