"""A table as it was read: rows are samples, and every column is kept."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers
from engine.core.options import Options
from engine.data.censoring import Limits
from engine.data.checks import Check
from engine.data.mapped import in_memory, is_lost
from engine.data.provenance import Provenance


class Role(StrEnum):
    MEASUREMENT = "measurement"
    LABEL = "label"
    IGNORED = "ignored"


class Reason(StrEnum):
    """Those of a column's reasons that the program acts on. Projects hold the values."""

    TIME = "time"
    DATE = "date"
    ID = "id"
    CLASS = "class"
    ROW_NAMES = "row names"
    ROW_COUNTER = "row counter"
    FILE_NAME = "file name"  # each image's path in its folder


class Pairwise(StrEnum):
    """What the cells of a square, symmetric table hold."""

    CORRELATION = "correlation"
    COVARIANCE = "covariance"
    DISTANCE = "distance"


@dataclass(frozen=True, eq=False)
class Categories:
    """Text cells, each stored once. `codes` (n_rows,) indexes `names`; -1 is an empty cell."""

    codes: Ints
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Column:
    """One column of the file: numbers at `slot` of `Dataset.values`, or `text`, or both.

    A numeric column has `text` too where the file's spelling matters, as in the id 007.
    `role` is the one it starts with, and `reason` says why ("text", "year", "row counter").
    """

    name: str
    role: Role = Role.MEASUREMENT
    reason: str = ""
    slot: int | None = None
    text: Categories | None = None


@dataclass(frozen=True, eq=False)
class Annotation:
    """What the file says of each numeric column, as a gene's length. `cells` go by slot."""

    name: str
    cells: Categories


@dataclass(frozen=True, eq=False)
class Truth:
    """The known sources of a simulated mixture.

    `images` (n_sources, n_rows) is each source alone as the first channel gets it. `mixing`
    (n_channels, n_sources) is set if the mixture has no delays.
    """

    names: tuple[str, ...]
    images: Floats
    mixing: Floats | None = None


@dataclass(frozen=True, eq=False)
class Signal:
    """Says that the rows are moments, `rate_hz` a second, and the columns are channels.

    `header` is what it takes to make a changed copy: a file's header, or the party that was mixed.
    """

    rate_hz: float
    audible: bool
    truth: Truth | None = None
    header: object = None


@dataclass(frozen=True, eq=False)
class Trials:
    """Trial `i` has the rows from `starts[i]` up to `starts[i + 1]`; `numbers` are the file's own.

    times_s: (n_rows,) each bin's middle, counted from the aligning event. All trials share one
        grid, `bin_s` apart, but may cover different stretches of it.
    conditions: one code for each trial; none is empty.
    events: for each name, (n_trials,) times on the same clock, NaN where it did not happen.
    unsmoothed: (n_rows, n_slots) the data set's values before smoothing.
    source, options: what was binned and how, so that it can be binned again.
    """

    starts: Ints
    numbers: Ints
    conditions: Categories
    times_s: Floats
    bin_s: float
    events: Mapping[str, Floats]
    unsmoothed: Floats
    source: object
    options: Options

    def __len__(self) -> int:
        return len(self.numbers)

    def rows_of(self, trial: int) -> slice:
        return slice(int(self.starts[trial]), int(self.starts[trial + 1]))


@dataclass(frozen=True, eq=False)
class Cleaning:
    """The sources of a `separation` that were `removed`, counted from 0, from the `raw` recording.

    `roles` and `options` are those of the separation, whose class belongs to `engine.signals`.
    """

    raw: "Dataset"
    separation: Any
    removed: frozenset[int]
    roles: tuple[Role, ...]
    options: Options


@dataclass(frozen=True, eq=False)
class Dataset:
    """`values` (n_rows, n_numeric_columns) is read-only, of any real dtype; NaN marks a gap.

    Row `i` is shown and exported as row number `i + 1`, whatever a fit leaves out.
    Column names are unique. `notes` tell what reading dropped or assumed.
    With an `image_shape`, the columns that start as measurements are a row's pixels, in C order:
    (height, width) for grey, and (height, width, 3) or (3, height, width) for colour.
    Data without `provenance` was made in the app, and cannot be read again.
    `limits` bound the gaps that were written like <0.55.
    With a `cleaning`, sources were removed from this recording, or before it was cut into trials.
    `checks` are what reading did on clear evidence, or asks about.
    If `pairwise`, the rows are no samples: row `i` and slot `i` stand for the same thing.
    `sheets` are the sample sheets whose columns were joined on as its last labels.
    """

    name: str
    values: Numbers
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    signal: Signal | None = None
    trials: Trials | None = None
    image_shape: tuple[int, ...] | None = None
    provenance: Provenance | None = None
    limits: Limits | None = None
    cleaning: Cleaning | None = None
    checks: tuple[Check, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    pairwise: Pairwise | None = None
    sheets: tuple["Dataset", ...] = ()

    @property
    def raw(self) -> "Dataset":
        """A cleaned recording as it was recorded; anything else as it is."""
        return self.cleaning.raw if self.cleaning and self.signal else self

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def has_points(self) -> bool:
        """False for correlations and covariances, whose rows can have no scores."""
        return self.pairwise in (None, Pairwise.DISTANCE)

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        """The role that each column starts with."""
        return tuple(column.role for column in self.columns)

    @cached_property
    def starting_slots(self) -> Ints:
        """`measured_slots` for the starting roles."""
        return self.measured_slots(self.roles)

    def measured_slots(self, roles: tuple[Role, ...]) -> Ints:
        """Where `values` holds the columns that `roles` make measurements."""
        measured = Role.MEASUREMENT
        pairs = zip(self.columns, roles, strict=True)
        slots = [each.slot for each, role in pairs if role == measured and each.slot is not None]
        return np.array(slots, np.intp)

    def cell(self, row: int, column: Column) -> str:
        """One cell as text; empty for a gap."""
        if column.text is not None:
            code = column.text.codes[row]
            return column.text.names[code] if code >= 0 else ""
        return "" if is_lost(self.values) else number_text(self.values[row, column.slot])

    @cached_property
    def slot_of(self) -> Mapping[str, int]:
        """By name, for the numeric columns."""
        return {each.name: each.slot for each in self.columns if each.slot is not None}

    def about(self, name: str) -> list[str]:
        """The annotations of the column called `name`, each as in 'Length: 690'."""
        if not self.annotations or (slot := self.slot_of.get(name)) is None:
            return []
        pairs = ((each, each.cells.codes[slot]) for each in self.annotations)
        return [f"{each.name}: {each.cells.names[code][:80]}" for each, code in pairs if code >= 0]

    def numbers(self, column: Column) -> Numbers:
        """(n_rows,) the cells of a numeric column."""
        return in_memory(self.values[:, column.slot])

    def categories(self, column: Column) -> Categories:
        """The distinct cells of any column."""
        if column.text is not None:
            return column.text
        cells = self.numbers(column)
        levels = np.unique(cells[~np.isnan(cells)])
        codes = np.where(np.isnan(cells), -1, np.searchsorted(levels, cells))
        return Categories(codes, tuple(number_text(level) for level in levels))


def numeric_columns(names: Iterable[str]) -> tuple[Column, ...]:
    """Measurements that fill the first slots, in order."""
    return tuple(Column(name, slot=slot) for slot, name in enumerate(names))


def number_text(value: object) -> str:
    """The shortest text that reads back as `value`; empty for NaN."""
    return "" if value != value else str(value).removesuffix(".0")
