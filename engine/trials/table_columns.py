"""Finds the columns of a table that say when, which trial and which unit."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.wording import count
from engine.data.dataset import Categories, Column, Dataset, Role
from engine.data.names import words_of
from engine.trials.clocks import names_a_clock, names_an_event

_TRIAL = {"trial", "trials", "epoch", "sweep", "repetition", "rep"}
_UNIT = ({"unit", "units", "neuron", "cell", "cluster"}, {"electrode", "channel"})
_NUMBER = {"id", "ids", "no", "nr", "num", "number", "index", "idx", "name", "spike", "#"}
_MAX_BESIDE_SPIKES = 8
_CALENDAR_FROM = 1e9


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
            notes.append(f"Left out {count(n_lacking, 'row')} with no {names}.")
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
        if column.reason == "date":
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
    clocks = [each for each in short if each.reason == "time" or names_a_clock(each.name)]
    clocks += [each for each in short if each.reason == "date" and each.slot is None]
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
