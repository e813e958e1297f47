"""From a source of trials to a data set whose rows are time bins."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from engine.core.arrays import Floats, Ints, read_only
from engine.core.errors import InputError
from engine.core.notes import did
from engine.core.options import Option, Options
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, listing
from engine.data.dataset import Categories, Column, Dataset, Role, Trials, numeric_columns
from engine.data.names import unique_names
from engine.trials import settings
from engine.trials.source import Origin, Samples, Spikes, TrialSource, check_size

MAX_BINS = 5_000_000
MAX_VALUES = 100_000_000
# In bins. 0.3 / 0.1 is 2.9999999999999996, and yet a spike at 0.3 s belongs to bin 3.
_SLACK = 1e-6
_LONGEST_OVER_MEDIAN = 1.25
_BLOCK_VALUES = 2_000_000

_REACH_SDS = 4
_BLOCK_ROWS = 256
_LABELS = ("trial", "condition", "time_s")
_LONG_SILENCE_S = 1.0
_MISSED_SPIKES = 100  # so many would come in that time, at the usual rate
_MIN_UNITS = 3
_WIDEST_SMOOTHING_BINS = 1000


@dataclass(frozen=True, eq=False)
class Grid:
    """Bin `k` of a trial starts `offset_s + k * bin_s` after its aligning event.

    trials: (n_kept,) the source's trials that have bins. For each of them, `anchors_s` is the
    event, `edges_s` is where bin 0 starts, `firsts` is its first bin, and `starts` its first row.
    """

    trials: Ints
    anchors_s: Floats
    edges_s: Floats
    firsts: Ints
    starts: Ints
    bin_s: float
    offset_s: float
    notes: tuple[str, ...]

    def bins(self) -> Ints:
        """(n_rows,) each row's bin."""
        shifts = np.repeat(self.firsts - self.starts[:-1], np.diff(self.starts))
        return np.arange(self.starts[-1]) + shifts

    def limits_s(self, trial: int) -> Floats:
        """Where a kept trial's bins start and stop on the source's clock."""
        bins = self.firsts[trial] + np.array([0, self.starts[trial + 1] - self.starts[trial]])
        limits_s: Floats = self.edges_s[trial] + (bins - _SLACK) * self.bin_s
        return limits_s


def lay_grid(
    source: TrialSource,
    event: str | None,
    window_s: tuple[float | None, float | None],
    bin_s: float,
) -> Grid:
    """With no `event`, trials keep the file's own time 0. An open end is the trial's own."""
    notes: list[str] = []
    anchors_s = source.zeros_s if event is None else source.events[event]
    trials = np.flatnonzero(np.isfinite(anchors_s))
    if not len(trials):
        raise InputError(f"No trial has the event {event}. Align to another.")
    if missing := np.delete(source.numbers, trials).tolist():
        notes.append(
            did(f"Left out {count(len(missing), 'trial')} with no {event}: {listing(missing)}.")
        )
    edges_s = anchors_s = anchors_s[trials]
    spans_s = source.spans_s[trials]
    if isinstance(source.data, Samples):
        # A bin holds whole samples, or some bins would get more of them than others.
        step_s = source.data.step_s
        wanted_s, bin_s = bin_s, max(1, round(bin_s / step_s)) * step_s
        if abs(bin_s - wanted_s) > 0.0005:
            notes.append(f"Bins hold whole samples, so they are {bin_s * 1000:g} ms wide.")
        edges_s = spans_s[:, 0] + np.floor((anchors_s - spans_s[:, 0]) / step_s + _SLACK) * step_s
    offset_s = float(np.median(edges_s - anchors_s))

    from_s, to_s = _window(source, spans_s - edges_s[:, None], window_s, event, notes)
    firsts, stops = np.ceil(from_s / bin_s - _SLACK), np.floor(to_s / bin_s + _SLACK)
    has_bins = stops > firsts
    if not has_bins.any():
        low_s, high_s = (spans_s - anchors_s[:, None]).T
        raise InputError(
            f"No whole bin of {bin_s * 1000:,g} ms fits in the window. The trials run from "
            f"{low_s.min() * 1000:,.0f} to {high_s.max() * 1000:,.0f} ms."
        )
    if short := source.numbers[trials[~has_bins]].tolist():
        notes.append(
            did(
                f"Left out {count(len(short), 'trial')} with no whole bin in the window: "
                f"{listing(short)}."
            )
        )
    lengths = (stops - firsts)[has_bins]
    n_bins, n_units = float(lengths.sum()), len(source.unit_names)
    if n_bins > MAX_BINS or n_bins * n_units > MAX_VALUES:
        raise InputError(
            f"That makes {n_bins:,.0f} bins of {count(n_units, 'unit')}, and the limits are "
            f"{MAX_BINS:,} bins and {MAX_VALUES:,} values. Use wider bins or a shorter window."
        )
    rest_s = ((to_s - from_s)[has_bins] - lengths * bin_s).max()
    if rest_s > 10 * _SLACK * bin_s:
        notes.append(
            f"Only whole bins are kept, which leaves out up to {rest_s * 1000:,.4g} ms of a trial."
        )
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.intp)
    kept = (trials[has_bins], anchors_s[has_bins], edges_s[has_bins])
    return Grid(*kept, firsts[has_bins].astype(np.intp), starts, bin_s, offset_s, tuple(notes))


def _window(
    source: TrialSource,
    spans_s: Floats,
    window_s: tuple[float | None, float | None],
    event: str | None,
    notes: list[str],
) -> tuple[Floats, Floats]:
    """Each trial's two ends, where `spans_s` counts from the aligning event."""
    from_s, to_s = window_s
    if from_s is not None and to_s is not None and to_s <= from_s:
        raise InputError(
            f"The window must end after it starts, not run from {from_s * 1000:,.0f} to "
            f"{to_s * 1000:,.0f} ms."
        )
    is_unbroken = isinstance(source.data, Spikes) and source.data.unbroken
    ends = []
    for sign, asked_s, own_s in zip((-1, 1), window_s, spans_s.T, strict=True):
        reach_s = sign * own_s
        if asked_s is not None:
            limit_s = sign * asked_s
            reach_s = np.full_like(reach_s, limit_s) if is_unbroken else reach_s
        else:
            # A few very long waits would otherwise fill most of the picture.
            usual_s, long_s = np.quantile(reach_s, [0.5, 0.9], method="higher")
            limit_s = max(_LONGEST_OVER_MEDIAN * usual_s, long_s, 0.5) if event else np.inf
            if n_cut := int((reach_s > limit_s).sum()):
                notes.append(
                    f"Cut {count(n_cut, 'unusually long trial')} at {sign * limit_s * 1000:,.0f} "
                    "ms. Set the window to see more."
                )
        ends.append(sign * np.minimum(reach_s, limit_s))
    return ends[0], ends[1]


def fill_grid(source: TrialSource, grid: Grid, progress: Progress) -> Floats:
    """(n_rows, n_units) the number of spikes in each bin, or the mean of its samples."""
    values = np.empty((grid.starts[-1], len(source.unit_names)))
    data = source.data
    if isinstance(data, Spikes):
        edges_s = np.repeat(grid.edges_s, np.diff(grid.starts))
        bins = grid.bins()
        lows_s, highs_s = (edges_s + (bins + side - _SLACK) * grid.bin_s for side in (0, 1))
        for unit, times_s in enumerate(progress.each(data.times_s)):
            values[:, unit] = np.searchsorted(times_s, highs_s) - np.searchsorted(times_s, lows_s)
        return values
    width = round(grid.bin_s / data.step_s)
    block_rows = max(1, _BLOCK_VALUES // (width * values.shape[1]))
    for trial in range(len(grid.trials)):
        samples = _binned_samples(source, data, grid, trial).reshape(-1, width, values.shape[1])
        rows = values[grid.starts[trial] : grid.starts[trial + 1]]
        for first in range(0, len(rows), block_rows):
            progress((grid.starts[trial] + first) / len(values))
            block = samples[first : first + block_rows]
            block = np.abs(block) if data.are_sound else block
            rows[first : first + block_rows] = block.sum(axis=1, dtype=np.float64)
    if not data.are_counts:
        values /= width
    return values


def spikes_of(source: TrialSource, grid: Grid, trial: int, units: Ints) -> tuple[Floats, Ints]:
    """A kept trial's spikes, counted from its event, and for each an index into `units`."""
    data, limits_s = source.data, grid.limits_s(trial)
    if isinstance(data, Spikes):
        trains = [data.times_s[unit] for unit in units]
        trains = [train[slice(*np.searchsorted(train, limits_s))] for train in trains]
        rows = np.repeat(np.arange(len(units)), [len(train) for train in trains])
        return np.concatenate(trains) - grid.anchors_s[trial], rows
    counts = _binned_samples(source, data, grid, trial)[:, units]
    samples, rows = np.nonzero(counts)
    repeats = counts[samples, rows].astype(np.intp)
    times_s = grid.offset_s + grid.firsts[trial] * grid.bin_s + (samples + 0.5) * data.step_s
    return np.repeat(times_s, repeats), np.repeat(rows, repeats)


def _binned_samples(source: TrialSource, data: Samples, grid: Grid, trial: int) -> Floats:
    own = int(grid.trials[trial])
    width = round(grid.bin_s / data.step_s)
    zero = round((grid.edges_s[trial] - source.spans_s[own, 0]) / data.step_s)
    first = zero + grid.firsts[trial] * width
    return data.trials[own][first : first + (grid.starts[trial + 1] - grid.starts[trial]) * width]


def smooth(values: Floats, starts: Ints, sd_bins: float, progress: Progress = SILENT) -> Floats:
    """`values` (n_rows, n_units), where trial `i` runs from `starts[i]` up to `starts[i + 1]`.

    The weights add up to one at a trial's ends too, so a steady rate stays steady.
    """
    reach = int(_REACH_SDS * sd_bins + 0.5)
    if reach == 0:
        return values
    smoothed = np.empty_like(values)
    for start, stop in pairwise(starts):
        for first in range(start, stop, _BLOCK_ROWS):
            progress(first / len(values))
            last = min(first + _BLOCK_ROWS, stop)
            low, high = max(start, first - reach), min(stop, last + reach)
            lags = np.arange(first, last)[:, None] - np.arange(low, high)
            weights = np.exp(-0.5 * (lags / sd_bins) ** 2) * (np.abs(lags) <= reach)
            weights /= weights.sum(axis=1, keepdims=True)
            smoothed[first:last] = weights @ values[low:high]
    return smoothed


@dataclass(frozen=True, eq=False)
class Binned:
    """What `Trials.source` holds. `units` (n_kept,) indexes the source's units."""

    origin: Origin
    source: TrialSource
    grid: Grid
    units: Ints
    options: tuple[Option, ...]


def build(name: str, origin: Origin, given: Options, progress: Progress) -> Dataset:
    """The kept units fill the first slots of the values, in order, and `time_s` the last."""
    source = origin.source(given, progress.part(0, 0.3))
    check_size(len(source.numbers), len(source.unit_names))
    options = settings.options_for(source)
    chosen = {option.name: settings.chosen(option, given) for option in options}
    for option, default in (
        (settings.CONDITION, settings.NO_CONDITION),
        (settings.ALIGN, settings.TRIAL_START),
    ):
        # With nothing to choose from, a name that was asked for is still not passed over.
        only = settings.choice(option, [default], default)
        chosen[option.name] = chosen.get(option.name) or settings.chosen(only, given)
    seconds = {key: value / 1000 for key, value in chosen.items() if isinstance(value, int)}
    event = str(chosen["align"]) if chosen["align"] in source.events else None
    grid = lay_grid(
        source, event, (seconds.get("from_ms"), seconds.get("to_ms")), seconds["bin_ms"]
    )
    sd_bins = seconds["smooth_ms"] / grid.bin_s
    if sd_bins > _WIDEST_SMOOTHING_BINS:
        raise InputError(
            f"Smoothing can span at most {_WIDEST_SMOOTHING_BINS:,} bins. Use wider bins."
        )
    binned = fill_grid(source, grid, progress.part(0.3, 0.7, "Binning"))

    notes = [*source.notes, _summary(source, grid, chosen, event), *grid.notes]
    units: Ints = np.arange(binned.shape[1])
    if source.has_spikes:
        rates_hz = (binned.mean(axis=0) / grid.bin_s).round(9)
        if (rates_hz >= 1).sum() < min(_MIN_UNITS, np.count_nonzero(rates_hz)):
            options = (*options[:-1], replace(settings.LEAST_RATE, default=0))
        notes += _silence_notes(binned.sum(axis=1), grid, source.numbers[grid.trials])
        units = _active_units(
            source, rates_hz, int(settings.chosen(options[-1], given) or 0), notes
        )
    times_s = (grid.offset_s + (grid.bins() + 0.5) * grid.bin_s).round(9) + 0.0
    unsmoothed = np.column_stack([binned[:, units], times_s])
    del binned
    if chosen.get("square_root") == "yes":
        np.sqrt(unsmoothed[:, :-1], out=unsmoothed[:, :-1])
    values = smooth(unsmoothed, grid.starts, sd_bins, progress.part(0.7, 1, "Smoothing"))
    values[:, -1] = times_s

    label = settings.conditions_on_offer(source)[str(chosen["condition"])]
    trials = Trials(
        starts=grid.starts,
        numbers=source.numbers[grid.trials],
        conditions=_conditions(label, grid.trials),
        times_s=read_only(times_s),
        bin_s=grid.bin_s,
        events={key: each[grid.trials] - grid.anchors_s for key, each in source.events.items()},
        unsmoothed=read_only(unsmoothed),
        source=Binned(origin, source, grid, units, options),
        options=dict(given),
    )
    columns = _columns(trials, source.names_of(units))
    return Dataset(name, read_only(values), columns, tuple(notes), trials=trials)


def _summary(source: TrialSource, grid: Grid, chosen: Options, event: str | None) -> str:
    steps = [f"in bins of {grid.bin_s * 1000:,g} ms"]
    if event:
        steps.insert(0, f"aligned to {event}")
    if chosen["condition"] in source.labels:
        steps.insert(0, f"grouped by {chosen['condition']}")
    if chosen.get("square_root") == "yes":
        steps.append("square-rooted")
    if chosen["smooth_ms"]:
        steps.append(f"smoothed over {chosen['smooth_ms']:,} ms")
    return f"{count(len(grid.trials), 'trial')}, {listing(steps)}."


def _active_units(source: TrialSource, rates_hz: Floats, least_hz: int, notes: list[str]) -> Ints:
    is_active = (rates_hz >= least_hz) & (rates_hz > 0)
    if not is_active.any():
        raise InputError(
            f"No unit reaches {least_hz} Hz; the fastest has {rates_hz.max():.3g} Hz."
            if rates_hz.any()
            else "There is no spike in the window."
        )
    if quiet := source.names_of(np.flatnonzero(~is_active)):
        why = f"below {least_hz} Hz" if least_hz else "with no spikes"
        notes.append(did(f"Left out {count(len(quiet), 'unit')} {why}: {listing(quiet, 40)}."))
    return np.flatnonzero(is_active)


def _silence_notes(counts: Floats, grid: Grid, numbers: Ints) -> list[str]:
    """`counts` (n_bins,) are of all units together. A file may not say when recording paused."""
    places, starts = np.arange(len(counts)), grid.starts[:-1]
    latest_spike = np.where(counts > 0, places, -1)
    latest_spike[starts] = np.maximum(latest_spike[starts], starts - 1)
    longest = np.maximum.reduceat(places - np.maximum.accumulate(latest_spike), starts)
    is_long = longest * grid.bin_s >= _LONG_SILENCE_S
    suspect = is_long & (longest * counts.mean() >= _MISSED_SPIKES)
    if not suspect.any():
        return []
    return [
        f"No unit fires for {_LONG_SILENCE_S:g} s or more in {count(int(suspect.sum()), 'trial')} "
        f"({listing(numbers[suspect])}), which counts as silence. If recording had paused, "
        "exclude them."
    ]


def _conditions(label: Categories, trials: Ints) -> Categories:
    """Only the conditions that occur; an empty cell becomes one more, at the end."""
    names = (*label.names, "(empty)")
    used, codes = np.unique(label.codes[trials] % len(names), return_inverse=True)
    return Categories(codes, tuple(names[code] for code in used))


def _columns(trials: Trials, unit_names: list[str]) -> tuple[Column, ...]:
    row_trials = np.repeat(np.arange(len(trials)), np.diff(trials.starts))
    numbers = Categories(row_trials, tuple(str(number) for number in trials.numbers))
    conditions = Categories(trials.conditions.codes[row_trials], trials.conditions.names)
    names = unique_names([*_LABELS, *unit_names])[0][len(_LABELS) :]
    return (
        Column("trial", Role.LABEL, "id", text=numbers),
        Column("condition", Role.LABEL, "class", text=conditions),
        Column("time_s", Role.LABEL, "time", slot=len(names)),
        *numeric_columns(names),
    )
