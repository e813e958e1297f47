"""Trials from a table with one row for each spike."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.options import Options
from engine.core.progress import Progress
from engine.core.wording import listing
from engine.data.names import words_of
from engine.trials.clocks import clock_unit, names_an_event
from engine.trials.source import Spikes, TrialSource, check_size, end_to_end, spikes_by_unit
from engine.trials.table_columns import Layout

_VALUES = {"value", "count", "counts", "rate", "spikes"}
_FULL_GRID = 0.8
_STRAY = 0.1
_SPLITTING = {"condition", "cond", "session", "block", "subject", "stimulus", "direction"}
_SLOWEST_HZ = 0.1
# A silence in which this many spikes were due means that the trial was not running.
_TELLING_SPIKES = 12


@dataclass(frozen=True, eq=False)
class SpikeTable:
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
