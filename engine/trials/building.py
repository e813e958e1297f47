"""From a source of trials to a data set whose rows are time bins."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from engine.core.arrays import Floats, Ints, read_only
from engine.core.errors import InputError
from engine.core.options import Option, Options
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, listing
from engine.data.dataset import Categories, Column, Dataset, Role, Trials
from engine.data.names import unique_names
from engine.trials import settings
from engine.trials.binning import Grid, fill_grid, lay_grid
from engine.trials.source import Origin, TrialSource, check_size

_REACH_SDS = 4
_BLOCK_ROWS = 256
_LABELS = ("trial", "condition", "time_s")
_LONG_SILENCE_S = 1.0
_MISSED_SPIKES = 100  # so many would come in that time, at the usual rate
_MIN_UNITS = 3
_WIDEST_SMOOTHING_BINS = 1000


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
        notes.append(f"Left out {count(len(quiet), 'unit')} {why}: {listing(quiet, 40)}.")
    return np.flatnonzero(is_active)


def _silence_notes(counts: Floats, grid: Grid, numbers: Ints) -> list[str]:
    """`counts` (n_bins,) are of all units together. A file may not say when recording paused."""
    places = np.arange(len(counts))
    latest_spike = np.where(counts > 0, places, -1)
    latest_spike[grid.starts[:-1]] = np.maximum(
        latest_spike[grid.starts[:-1]], grid.starts[:-1] - 1
    )
    longest = np.maximum.reduceat(places - np.maximum.accumulate(latest_spike), grid.starts[:-1])
    suspect = (longest * grid.bin_s >= _LONG_SILENCE_S) & (
        longest * counts.mean() >= _MISSED_SPIKES
    )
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
        *(Column(name, slot=slot) for slot, name in enumerate(names)),
    )
