"""Trials from a table with a time column, a column for each channel, and perhaps trials."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.options import Options
from engine.core.progress import Progress
from engine.data.mapped import require_intact
from engine.trials.binning import MAX_VALUES
from engine.trials.clocks import clock_unit
from engine.trials.sampled import are_counts, spans_of, without_gaps
from engine.trials.source import Samples, TrialSource, check_size
from engine.trials.table_columns import Layout

_MAX_TRIED_LABELS = 8
_MAX_STEPS_A_ROW = 20
_OFF_GRID = 0.1


@dataclass(frozen=True, eq=False)
class ChannelTable:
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
        labels = [each for each in labels if each.reason not in ("row counter", "row names")]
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
