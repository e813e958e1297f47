"""Trials from a table, whose columns say when, which trial, and which unit or channel."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.notes import did
from engine.core.options import Options
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.dataset import Categories, Column, Dataset, Reason, Role
from engine.data.mapped import require_intact
from engine.data.names import words_of
from engine.trials.binning import MAX_VALUES
from engine.trials.settings import clock_unit, names_a_clock, names_an_event
from engine.trials.source import (
    Samples,
    Spikes,
    TrialSource,
    are_counts,
    check_size,
    end_to_end,
    spans_of,
    spikes_by_unit,
    without_gaps,
)

_TRIAL = {"trial", "trials", "epoch", "sweep", "repetition", "rep"}
_UNIT = ({"unit", "units", "neuron", "cell", "cluster"}, {"electrode", "channel"})
_NUMBER = {"id", "ids", "no", "nr", "num", "number", "index", "idx", "name", "spike", "#"}
_MAX_BESIDE_SPIKES = 8
_CALENDAR_FROM = 1e9

_VALUES = {"value", "count", "counts", "rate", "spikes"}
_FULL_GRID = 0.8
_STRAY = 0.1
_SPLITTING = {"condition", "cond", "session", "block", "subject", "stimulus", "direction"}
_SLOWEST_HZ = 0.1
# A silence in which this many spikes were due means that the trial was not running.
_TELLING_SPIKES = 12

_MAX_TRIED_LABELS = 8
_MAX_STEPS_A_ROW = 20
_OFF_GRID = 0.1


@dataclass(frozen=True, eq=False)
class Layout:
    """With a `unit` column each row is a spike. `others` are the remaining columns in use."""

    dataset: Dataset
    time: Column
    trial: Column | None
    unit: Column | None
    others: tuple[Column, ...]
    measured: frozenset[Column]
    _cells: dict[Column, Categories] = field(default_factory=dict)

    def cells(self, column: Column) -> Categories:
        """Kept, because every new binning asks again."""
        if column not in self._cells:
            self._cells[column] = self.dataset.categories(column)
        return self._cells[column]

    def times(self, column: Column) -> Floats:
        """(n_rows,) a column of times. Calendar times count from the table's first."""
        return _numbers(self.dataset, column) - self._origin

    @cached_property
    def _origin(self) -> float:
        earliest = float(np.fmin.reduce(_numbers(self.dataset, self.time)))
        return earliest if _CALENDAR_FROM <= earliest < np.inf else 0.0

    def usable_rows(self, notes: list[str]) -> Ints:
        keys = [column for column in (self.trial, self.unit) if column]
        is_usable = np.isfinite(self.times(self.time))
        for column in keys:
            is_usable &= self.cells(column).codes >= 0
        names = " or ".join(column.name for column in (self.time, *keys))
        if not is_usable.any():
            raise InputError(f"Every row lacks {names}.")
        if self._origin:
            notes.append(f"{self.time.name} is counted from its earliest value.")
        if n_lacking := int((~is_usable).sum()):
            notes.append(did(f"Left out {count(n_lacking, 'row')} with no {names}."))
        return np.flatnonzero(is_usable)

    def grouped(self, rows: Ints, keys: Sequence[Column]) -> Ints:
        """For each of `rows`, a code for its cells in `keys`."""
        codes = np.zeros(len(rows), np.intp)
        for column in keys:
            cells = self.cells(column)
            joint = codes * (len(cells.names) + 1) + cells.codes[rows] + 1
            codes = np.unique(joint, return_inverse=True)[1]
        return codes

    def of_trials(
        self, rows: Ints, trials: Ints, unit_s: float, notes: list[str]
    ) -> tuple[Ints, dict[str, Categories], dict[str, Floats]]:
        """The trials' numbers, and the labels and events: columns that no trial changes."""
        firsts = rows[np.unique(trials, return_index=True)[1]]
        numbers = np.arange(1, len(firsts) + 1)
        labels, events = {}, {}
        for column in filter(None, (self.trial, *self.others)):
            is_event = column.slot is not None and names_an_event(column.name)
            if column in self.measured and not (is_event or self.unit):
                continue
            cells = self.cells(column)
            if len(changed := rows[cells.codes[rows] != cells.codes[firsts][trials]]):
                if "condition" in words_of(column.name):
                    notes.append(
                        f"{column.name} changes within a trial, at row {changed[0] + 1:,}, so it "
                        "cannot group the trials."
                    )
                continue
            own = [cells.names[code] for code in cells.codes[firsts] if code >= 0]
            is_whole = all(each.isdecimal() and len(each) < 18 for each in own)
            if column is self.trial and is_whole and len(set(map(int, own))) == len(firsts):
                numbers = np.array([int(each) for each in own])
            elif is_event:
                events[column.name] = self.times(column)[firsts] * unit_s
            else:
                labels[column.name] = Categories(cells.codes[firsts], cells.names)
        return numbers, labels, events


def _numbers(dataset: Dataset, column: Column) -> Floats:
    """Text is read as numbers, or else as ISO dates, which give seconds."""
    if column.slot is not None:
        return dataset.numbers(column).astype(np.float64)
    cells = dataset.categories(column)
    try:
        if column.reason == Reason.DATE:
            with warnings.catch_warnings(action="ignore"):  # that time zones become UTC
                moments = np.array(cells.names, "datetime64[us]")
            levels = moments.astype(np.int64) / 1e6
        else:
            levels = np.array(cells.names, np.float64)
    except ValueError:
        raise InputError(
            f"{column.name} must hold numbers, or dates written like 2024-03-01 14:30:00."
        ) from None
    return np.append(levels, np.nan)[cells.codes]


def find_layout(dataset: Dataset, roles: tuple[Role, ...]) -> Layout | None:
    """From names and roles alone; None without a column of times."""
    pairs = list(zip(dataset.columns, roles, strict=True))
    used = [column for column, role in pairs if role is not Role.IGNORED]
    # Plain text tests first, as there may be 100,000 columns.
    short = [each for each in used if len(used) < 1000 or each.role is Role.LABEL]
    clocks = [each for each in short if each.reason == Reason.TIME or names_a_clock(each.name)]
    clocks += [each for each in short if each.reason == Reason.DATE and each.slot is None]
    if not clocks:
        return None
    time = min(clocks, key=lambda each: each.slot is None)

    def named(words: set[str]) -> Column | None:
        cores = ((each, set(words_of(each.name)) - _NUMBER) for each in short)
        return next((each for each, core in cores if len(core) == 1 and core <= words), None)

    trial = named(_TRIAL)
    measured = {column for column, role in pairs if role is Role.MEASUREMENT} - {time, trial}
    unit = named(_UNIT[0]) or named(_UNIT[1])
    if len(measured) > _MAX_BESIDE_SPIKES:
        unit = None
    if not (unit or measured):
        return None
    others = tuple(each for each in used if each not in (time, trial, unit))
    return Layout(dataset, time, trial, unit, others, frozenset(measured - {unit}))


@dataclass(frozen=True, eq=False)
class SpikeTable:
    """Trials from a table with one row for each spike."""

    layout: Layout

    def source(self, options: Options, progress: Progress) -> TrialSource:
        layout = self.layout
        assert layout.unit
        notes = [*layout.dataset.notes, "Each row was taken as one spike."]
        rows = layout.usable_rows(notes)
        cells = layout.cells(layout.unit)
        used, units = np.unique(cells.codes[rows], return_inverse=True)
        progress(0.2)
        trials = self._trials(rows, notes)
        progress(0.4)
        n_spikes = np.bincount(trials)
        check_size(len(n_spikes), len(used), len(rows))
        self._check_rows_are_spikes(rows, len(used))
        progress(0.5)

        times = layout.times(layout.time)[rows]
        seen = np.full((len(n_spikes), 2), [np.inf, -np.inf])
        np.minimum.at(seen[:, 0], trials, times)
        np.maximum.at(seen[:, 1], trials, times)
        is_slow = len(rows) < _SLOWEST_HZ * len(used) * np.diff(seen).sum()
        unit_s, timing = clock_unit(layout.time.name, bool(is_slow), options, notes)
        numbers, labels, events = layout.of_trials(rows, trials, unit_s, notes)
        spans_s, zeros_s = _spans(seen * unit_s, n_spikes, notes)
        shifts_s = end_to_end(spans_s)
        progress(0.7)
        names = [cells.names[code] for code in used]
        return TrialSource(
            Spikes(spikes_by_unit(times * unit_s + shifts_s[trials], units, len(used))),
            [f"unit {name}" if name.isdecimal() else name for name in names],
            numbers,
            spans_s + shifts_s[:, None],
            zeros_s + shifts_s,
            labels,
            {name: times_s + shifts_s for name, times_s in events.items()},
            tuple(notes),
            timing,
        )

    def _trials(self, rows: Ints, notes: list[str]) -> Ints:
        """Each row's trial. Their numbers may start again in each condition or session."""
        layout = self.layout
        numbered = layout.grouped(rows, [layout.trial] if layout.trial else [])
        keys = [each for each in layout.others if _SPLITTING.intersection(words_of(each.name))]
        if not (layout.trial and keys):
            return numbered
        trials = layout.grouped(rows, [layout.trial, *keys])
        if trials.max() == numbered.max():
            return numbered
        names = listing([key.name for key in keys])
        sizes = np.bincount(trials)[trials]
        is_stray = (sizes < _STRAY * np.median(sizes)) & (sizes < np.bincount(numbered)[numbered])
        if is_stray.any():
            raise InputError(
                f"Row {rows[is_stray][0] + 1:,} differs from the rest of its trial in {names}."
            )
        notes.append(f"Trials of one number are told apart by {names}, and numbered anew.")
        return trials

    def _check_rows_are_spikes(self, rows: Ints, n_units: int) -> None:
        """Not if they hold a value, or if every unit has a row at every time."""
        layout = self.layout
        assert layout.unit
        names = [each.name for each in layout.others if each in layout.measured]
        names = [name for name in names if not names_an_event(name)]
        if not names:
            return
        n_moments = layout.grouped(rows, [*filter(None, [layout.trial]), layout.time]).max() + 1
        is_grid = len(rows) >= _FULL_GRID * n_moments * n_units
        if is_grid or any(_VALUES.intersection(words_of(name)) for name in names):
            raise InputError(
                f"With the column {layout.unit.name}, each row must be one spike, but the rows "
                f"hold {listing(names)}. Give each channel a column of its own, or ignore either "
                f"{layout.unit.name} or those values."
            )


def _spans(seen_s: Floats, n_spikes: Ints, notes: list[str]) -> tuple[Floats, Floats]:
    """Each trial's span and time 0, from its first and last spike."""
    in_order_s = seen_s[np.argsort(seen_s[:, 0])]
    lasting_s = np.maximum(np.diff(seen_s), 0.001)
    if len(seen_s) == 1:
        notes.append("There is only one long trial. Add a trial column to have more.")
    elif (in_order_s[1:, 0] >= in_order_s[:-1, 1]).all() and np.median(n_spikes) > 2:
        notes.append("The clock runs on from trial to trial, so each starts at its first spike.")
        return seen_s, seen_s[:, 0]
    shared_s = np.array([np.floor(seen_s.min() * 10), np.floor(seen_s.max() * 10 + 1e-6) + 1]) / 10
    is_running = np.abs(shared_s - seen_s) * (n_spikes[:, None] - 1) / lasting_s < _TELLING_SPIKES
    if len(seen_s) > 1 and not is_running.all():
        notes.append("Trials that plainly differ in length run from their first to last spike.")
    return np.where(is_running, shared_s, seen_s), np.zeros(len(seen_s))


@dataclass(frozen=True, eq=False)
class ChannelTable:
    """Trials from a table with a time column, a column for each channel, and perhaps trials."""

    layout: Layout

    def source(self, options: Options, progress: Progress) -> TrialSource:
        layout = self.layout
        notes = list(layout.dataset.notes)
        rows = layout.usable_rows(notes)
        unit_s, timing = clock_unit(layout.time.name, False, options, notes)
        rows, trials = self._in_order(rows, notes, progress.part(0, 0.3))
        numbers, labels, events = layout.of_trials(rows, trials, unit_s, notes)
        channels = [c for c in layout.others if c in layout.measured and c.name not in events]
        channels = [channel for channel in channels if channel.slot is not None]
        if not channels:
            raise InputError("No column is left as a channel. Make one a measurement.")
        check_size(len(numbers), len(channels))

        cuts = np.flatnonzero(np.diff(trials)) + 1
        clocks_s = np.split(layout.times(layout.time)[rows] * unit_s, cuts)
        step_s = self._step_s(clocks_s, len(channels))
        slots = np.array([channel.slot for channel in channels])
        matrices, is_uneven = [], False
        for index, (clock_s, own) in enumerate(zip(clocks_s, np.split(rows, cuts), strict=True)):
            progress(0.3 + 0.4 * index / len(clocks_s))
            places = (clock_s - clock_s[0]) / step_s
            is_even = np.abs(places - places.round()).max() <= _OFF_GRID
            is_even &= np.diff(places.round()).all()
            is_uneven |= not is_even
            values = layout.dataset.values[np.ix_(own, slots)]
            require_intact(layout.dataset.values)
            matrices.append(_placed(values, places) if is_even else _resampled(values, places))
        if is_uneven:
            notes.append(f"The times are uneven, so values were read off every {step_s:.4g} s.")
        is_counts = are_counts(matrices, progress.part(0.7, 0.8))
        if is_counts:
            notes.append("The values were taken as counts of spikes.")

        firsts_s = np.array([clock_s[0] for clock_s in clocks_s])
        spans_s = spans_of(matrices, firsts_s, step_s)
        runs_on = len(matrices) > 1 and firsts_s.max() > min(clock[-1] for clock in clocks_s)
        if runs_on:
            notes.append("The trials share no stretch of time, so each is timed from its start.")
        source = TrialSource(
            Samples(matrices, step_s, is_counts),
            [channel.name for channel in channels],
            numbers,
            spans_s,
            firsts_s if runs_on else np.zeros(len(matrices)),
            labels,
            events,
            tuple(notes),
            timing,
        )
        return without_gaps(source, progress.part(0.8, 1))

    def _in_order(self, rows: Ints, notes: list[str], progress: Progress) -> tuple[Ints, Ints]:
        """Rows by trial and time, and their trials. Labels tell apart trials of one number."""
        layout = self.layout
        times = layout.times(layout.time)[rows]
        labels = [each for each in layout.others if each not in layout.measured]
        labels = [
            each for each in labels if each.reason not in (Reason.ROW_COUNTER, Reason.ROW_NAMES)
        ]
        labels = labels[:_MAX_TRIED_LABELS]
        repeated = []
        for extra in ([], *([label] for label in labels), labels):
            progress(0)
            keys = [*extra, *filter(None, [layout.trial])]
            trials = layout.grouped(rows, keys)
            order = np.lexsort((times, trials))
            is_repeat = (np.diff(times[order]) == 0) & (np.diff(trials[order]) == 0)
            repeated += rows[order[1:][is_repeat][:1]].tolist()
            if not is_repeat.any() and (not extra or 2 * trials.max() < len(rows) - 1):
                if extra:
                    notes.append(f"Trials are told apart by {' and '.join(k.name for k in keys)}.")
                elif not keys:
                    notes.append("There is only one long trial. Add a trial column to have more.")
                return rows[order], trials[order]
        raise InputError(
            f"Row {repeated[0] + 1:,} repeats a {layout.time.name} of its trial. Each trial needs "
            "its own number in a column named trial, and each time once."
        )

    def _step_s(self, clocks_s: list[Floats], n_channels: int) -> float:
        name = self.layout.time.name
        steps_s = np.concatenate([np.diff(clock_s) for clock_s in clocks_s])
        if not len(steps_s):
            raise InputError(f"Each trial has only one {name}, so there is no path to follow.")
        # The mean of the usual steps, as times such as 1/120 s are written rounded.
        median_s = np.quantile(steps_s, 0.5, method="lower")
        step_s = float(steps_s[np.abs(steps_s - median_s) < 0.5 * median_s].mean())
        n_steps = steps_s.sum() / step_s
        if n_steps > _MAX_STEPS_A_ROW * len(steps_s) or n_steps * n_channels > MAX_VALUES:
            raise InputError(
                f"{name} has steps of {step_s:.4g} s and of up to {steps_s.max():.4g} s, which "
                f"would take {n_steps:,.0f} rows. Split the table into trials at the long steps."
            )
        return step_s


def _placed(values: Floats, places: Floats) -> Floats:
    """Each row at its place, with gaps where a row is missing."""
    matrix = np.full((round(places[-1]) + 1, values.shape[1]), np.nan)
    matrix[places.round().astype(np.intp)] = values
    return matrix


def _resampled(values: Floats, places: Floats) -> Floats:
    grid = np.arange(round(places[-1]) + 1)
    return np.column_stack([np.interp(grid, places, channel) for channel in values.T])
