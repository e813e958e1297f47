"""Trials from a 3-D array, or from a list of matrices that may differ in length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers
from engine.core.errors import InputError
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.dataset import Categories
from engine.trials import settings
from engine.trials.settings import clock_unit
from engine.trials.source import (
    Samples,
    TrialSource,
    are_counts,
    check_size,
    spans_of,
    without_gaps,
)

_PROBED_SIDE = 100
_MIN_MILLISECOND_SAMPLES = 500


@dataclass(frozen=True, eq=False)
class Stack:
    """`matrices` is a 3-D array or a list of trials, with what lay beside it in the file.

    `labels` and `clocks` count where their length fits. A clock has one vector of times for all
    trials, or one for each. `marks` are events, as (n_trials,) samples from the trial's start.
    """

    matrices: Numbers | Sequence[Numbers]
    labels: Mapping[str, Categories] = field(default_factory=dict)
    clocks: Mapping[str, Sequence[Floats]] = field(default_factory=dict)
    marks: Mapping[str, Floats] = field(default_factory=dict)
    numbers: Ints | None = None
    usual_trial_axis: int = 0

    @property
    def sizes(self) -> list[set[int]]:
        """The lengths that occur along each axis."""
        if isinstance(self.matrices, np.ndarray):
            return [{size} for size in self.matrices.shape]
        return [{len(self.matrices)}, *({m.shape[axis] for m in self.matrices} for axis in (0, 1))]


@dataclass(frozen=True, eq=False)
class Stacks:
    """The arrays of a file that could hold trials; the first is the default."""

    stacks: Mapping[str, Stack]
    notes: tuple[str, ...] = ()

    def source(self, options: Options, progress: Progress) -> TrialSource:
        array = settings.choice(settings.ARRAY, self.stacks, next(iter(self.stacks)))
        name = str(settings.chosen(array, options))
        stack = self.stacks[name]
        axes = _axes_option(stack)
        order = str(settings.chosen(axes, options))
        trial_axis, time_axis, unit_axis = map(order.split(",").index, ("trial", "time", "unit"))
        check_size(max(stack.sizes[trial_axis]), n_units := max(stack.sizes[unit_axis]))
        if isinstance(stack.matrices, np.ndarray):
            trials = list(stack.matrices.transpose(trial_axis, time_axis, unit_axis))
        else:
            trials = [each if time_axis == 1 else each.T for each in stack.matrices]
        notes = [*self.notes, f"Read {name} as {(axes.choices or {})[order]}."]
        if others := [other for other in self.stacks if other != name]:
            notes.append(f"Other arrays that could hold trials: {listing(others)}.")
        is_counts = are_counts(trials, progress.part(0, 0.5))
        if is_counts:
            notes.append("The values were taken as counts of spikes.")
        firsts_s, step_s, timing = _timing(stack, trials, is_counts, options, notes)
        source = TrialSource(
            Samples(trials, step_s, is_counts),
            [f"{'unit' if is_counts else 'channel'} {unit + 1}" for unit in range(n_units)],
            np.arange(1, len(trials) + 1) if stack.numbers is None else stack.numbers,
            spans_of(trials, firsts_s, step_s),
            np.zeros(len(trials)),
            {key: each for key, each in stack.labels.items() if len(each.codes) == len(trials)},
            {
                key: firsts_s + (marks - is_counts / 2) * step_s
                for key, marks in stack.marks.items()
            },
            tuple(notes),
            (*(each for each in (axes, array) if len(each.choices or ()) > 1), *timing),
        )
        return without_gaps(source, progress.part(0.5, 1))


def _timing(
    stack: Stack, trials: list[Numbers], is_counts: bool, given: Options, notes: list[str]
) -> tuple[Floats, float, tuple[Option, ...]]:
    """The time of each trial's first sample, the step, and the options that they depend on."""
    for name, vectors in stack.clocks.items():
        clocks = list(vectors) * len(trials) if len(vectors) == 1 else vectors
        if [len(clock) for clock in clocks] != [len(trial) for trial in trials]:
            continue
        steps = np.concatenate([np.diff(clock) for clock in vectors])
        if not (steps.min() > 0 and np.ptp(steps) <= 0.05 * steps.mean()):
            notes.append(f"{name} does not rise in even steps, so it was not used for the times.")
            continue
        unit_s, options = clock_unit(name, bool(steps.mean() >= 0.5), given, notes)
        firsts_s = np.array([clock[0] for clock in clocks]) * unit_s
        return firsts_s, float(steps.mean()) * unit_s, options
    is_long = np.median([len(trial) for trial in trials]) >= _MIN_MILLISECOND_SAMPLES
    is_binary = is_counts and not any((trial > 1).any() for trial in trials)
    option = replace(settings.STEP, default=1 if is_long or is_binary else 20)
    step_ms = int(settings.chosen(option, given) or 1)
    notes.append(f"The file gives no times, so samples were taken to be {step_ms:,} ms apart.")
    step_s = step_ms / 1000
    return np.full(len(trials), step_s / 2 if is_counts else 0.0), step_s, (option,)


def _axes_option(stack: Stack) -> Option:
    sizes = stack.sizes
    is_list = not isinstance(stack.matrices, np.ndarray)
    orders = [
        order
        for order in permutations(("trial", "time", "unit"))
        if len(sizes[order.index("unit")]) == 1 and (order[0] == "trial" or not is_list)
    ]
    if not orders:
        raise InputError("The trials differ both in their rows and in their columns.")
    roughness = _roughness(stack)
    clocks = {len(each) for vectors in stack.clocks.values() for each in vectors}
    labels = {len(label.codes) for label in stack.labels.values()}

    def merit(order: tuple[str, ...]) -> tuple[float, ...]:
        trial, time = order.index("trial"), order.index("time")
        # Sorted trials resemble their neighbours too, so they must be far smoother to be time.
        rough = roughness[time] * (3 if time == stack.usual_trial_axis else 1)
        return (
            sizes[time] <= clocks,
            sizes[trial] <= labels,
            -round(rough / 0.1) if rough > 0.5 else -rough,
            trial == stack.usual_trial_axis,
            trial != 1,
            max(sizes[time]),
        )

    captions: dict[int | str, str] = {
        ",".join(order): " × ".join(map(_caption, order, sizes)) for order in orders
    }
    return replace(settings.AXES, choices=captions, default=",".join(max(orders, key=merit)))


def _caption(axis: str, sizes: set[int]) -> str:
    return ("up to " if len(sizes) > 1 else "") + count(max(sizes), axis)


def _roughness(stack: Stack) -> list[float]:
    """For each axis, how much neighbours differ, over how much any two slices do."""
    depth, height, width = (min(_PROBED_SIDE, *each) for each in stack.sizes)
    probe = np.array([each[:height, :width] for each in stack.matrices[:depth]], np.float64)
    probe[~np.isfinite(probe)] = 0
    ratios = []
    for axis, length in enumerate(probe.shape):
        spread = 2 * probe.var(axis=axis, ddof=1).mean() if length > 2 else 0
        ratios.append(float((np.diff(probe, axis=axis) ** 2).mean() / spread) if spread else 1.0)
    return ratios
