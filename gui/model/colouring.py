"""Which colour each row gets. It depends on the data set alone, so a refit changes no colour."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PySide6.QtGui import QColor

from engine.core.arrays import Ints, Numbers
from engine.data.dataset import Categories, Column, Dataset, Reason, Role
from engine.data.labels import count_levels, groupings
from gui.model.theme import Theme

# Codes fit in a byte. 0 is kept for "no point here".
NO_VALUE = 255
RAMP_STEPS = 254
MAX_GROUPS = 40  # ten colours in four shapes
MAX_NUMERIC_GROUPS = 10

ColourChoice = int | Literal["auto", "clusters"] | None


@dataclass(frozen=True, eq=False)
class Colouring:
    """`codes` (n_rows,) index `palette()`. It has `groups` (code to name), a `span`, or neither."""

    codes: Ints
    groups: dict[int, str]
    column: int | None = None
    title: str = ""
    span: tuple[float, float] | None = None

    def palette(self, theme: Theme) -> Numbers:
        """(256, 3) red, green and blue for each code."""
        colours = np.empty((256, 3), np.uint8)
        if self.span:
            colours[1:NO_VALUE] = blend(theme.ramp, np.linspace(0, 1, RAMP_STEPS))
        else:
            colours[1:NO_VALUE] = np.resize(channels(theme.groups), (RAMP_STEPS, 3))
        colours[[0, NO_VALUE]] = channels([theme.faint])
        return colours

    def shape(self, code: int, theme: Theme) -> int:
        """Shapes tell groups apart once the colours have run out."""
        return 0 if self.span or code == NO_VALUE else (code - 1) // len(theme.groups)


def channels(colours: Sequence[str]) -> Numbers:
    """(n, 3) red, green and blue."""
    return np.array([(each.red(), each.green(), each.blue()) for each in map(QColor, colours)])


def blend(stops: Sequence[str], positions: Numbers) -> Numbers:
    """(..., 3) colours at `positions`, 0 to 1, along evenly spaced `stops`."""
    places = np.linspace(0, 1, len(stops))
    mixed = [np.interp(positions, places, channel) for channel in channels(stops).T]
    return np.stack(mixed, axis=-1).round().astype(np.uint8)


def colour_clusters(clusters: Column) -> Colouring:
    assert clusters.text
    return Colouring(*_group_codes(clusters.text), title=clusters.name)


def colour_rows(
    dataset: Dataset, roles: Sequence[Role], choice: ColourChoice, clusters: Column | None = None
) -> Colouring:
    if choice == "clusters":
        return colour_clusters(clusters) if clusters else colour_rows(dataset, roles, None)
    index = _best_label(dataset, roles) if choice == "auto" else choice
    if index is None:
        return Colouring(np.ones(dataset.n_rows, np.uint8), {})
    column = dataset.columns[index]
    most = MAX_GROUPS if roles[index] == Role.LABEL else MAX_NUMERIC_GROUPS
    if column.slot is None or count_levels(dataset, column) <= most:
        return Colouring(*_group_codes(dataset.categories(column)), index, column.name)
    cells = dataset.numbers(column).astype(np.float64)
    known = np.isfinite(cells)
    low, high = float(cells[known].min()), float(cells[known].max())
    steps = 1.5 + (cells - low) / (high - low) * (RAMP_STEPS - 1)
    codes = np.where(known, steps, NO_VALUE).astype(np.uint8)
    groups = {} if known.all() else {NO_VALUE: "No value"}
    return Colouring(codes, groups, index, column.name, (low, high))


def _best_label(dataset: Dataset, roles: Sequence[Role]) -> int | None:
    """The likeliest grouping; failing that, a numeric label that does more than count rows."""
    labels = [index for index, role in enumerate(roles) if role == Role.LABEL]
    scales = [
        each
        for each in labels
        if dataset.columns[each].slot is not None
        and dataset.columns[each].reason not in (Reason.ROW_COUNTER, Reason.ID)
    ]
    return next(iter(groupings(dataset, roles, MAX_GROUPS) + scales), None)


def _group_codes(categories: Categories) -> tuple[Ints, dict[int, str]]:
    """Groups in reading order. Past `MAX_GROUPS`, the smallest share one grey entry."""
    names = categories.names
    sizes = np.bincount(categories.codes + 1, minlength=len(names) + 1)
    largest = np.argsort(-sizes[1:], kind="stable")[:MAX_GROUPS].tolist()
    largest.sort(key=lambda each: _reading_order(names[each]))
    code_of = np.full(len(names) + 1, NO_VALUE, np.uint8)
    code_of[largest] = np.arange(1, len(largest) + 1)
    groups = {code: names[each] for code, each in enumerate(largest, 1)}
    if len(names) > MAX_GROUPS:
        groups[NO_VALUE] = f"{len(names) - MAX_GROUPS:,} others"
    elif sizes[0]:
        groups[NO_VALUE] = "No value"
    return code_of[categories.codes], groups


def _reading_order(name: str) -> list[tuple[float, str]]:
    """Puts s2 before s10."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", name.casefold())
    return [(float(part), "") if index % 2 else (0.0, part) for index, part in enumerate(parts)]
