"""Settings made for one version of a table, moved to another, with notes on what could not be."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Ints, read_only
from engine.core.wording import count, listing
from engine.data.dataset import Column, Dataset, Role
from engine.data.recipe import Recipe


def column_in(new: Dataset, old: Dataset, index: int) -> int | None:
    """Where `new` has the column that is at `index` of `old`, by name."""
    name = old.columns[index].name
    return next((at for at, each in enumerate(new.columns) if each.name == name), None)


def carry_roles(
    old: Dataset, roles: tuple[Role, ...], new: Dataset, notes: list[str]
) -> tuple[Role, ...]:
    """Columns are matched by name. Appends to `notes`."""
    before = {column.name: role for column, role in zip(old.columns, roles, strict=True)}
    names = {column.name for column in new.columns}
    wanted = [(column, before.get(column.name, column.role)) for column in new.columns]
    unfit = {each.name for each, role in wanted if role is Role.MEASUREMENT and each.slot is None}
    for what, those in (
        ("Columns that are gone", [name for name in before if name not in names]),
        (
            "New columns, with their usual roles",
            [e.name for e, _ in wanted if e.name not in before],
        ),
        ("No longer numbers, and so out of the fit", sorted(unfit)),
    ):
        if those:
            notes.append(f"{what}: {listing(those)}.")
    return tuple(column.role if column.name in unfit else role for column, role in wanted)


def carry_recipe(old: Dataset, recipe: Recipe, new: Dataset, notes: list[str]) -> Recipe:
    """Appends to `notes`."""
    roles = carry_roles(old, recipe.roles, new, notes)
    excluded = _carry_rows(old, recipe.excluded, new, notes)
    if recipe.flipped:
        notes.append("Flips are not carried over, as the axes are new.")
    return replace(recipe, roles=roles, excluded=read_only(excluded), flipped=frozenset())


def _carry_rows(old: Dataset, rows: Ints, new: Dataset, notes: list[str]) -> Ints:
    """By a label that names each row; failing that, by number if no row seems to have moved."""
    if not len(rows):
        return rows
    if old.trials and new.trials:
        numbers = np.repeat(old.trials.numbers, np.diff(old.trials.starts))[rows]
        notes.append("Excluded trials are matched by number.")
        leaving = np.isin(new.trials.numbers, numbers)
        return np.flatnonzero(np.repeat(leaving, np.diff(new.trials.starts)))
    texts = {each.name: each for each in new.columns if each.text}
    labels = [(each, texts[each.name]) for each in old.columns if each.text and each.name in texts]
    for before, after in labels:
        if before.text and len(before.text.names) == old.n_rows:
            names, cells = _cells(before)[rows], _cells(after)
            notes.append(f"Excluded rows are matched by {before.name}.")
            if gone := sorted(set(names) - set(cells)):
                notes.append(f"Excluded rows that are gone: {listing(gone)}.")
            return np.flatnonzero(np.isin(cells, names))
    if old.n_rows == new.n_rows and all((_cells(a) == _cells(b)).all() for a, b in labels):
        notes.append("Excluded rows are matched by number, as no label names each row.")
        return rows
    notes.append(
        f"The exclusion of {count(len(rows), 'row')} is not carried over: the rows have changed, "
        "and no label names each one."
    )
    return rows[:0]


def _cells(column: Column) -> NDArray[np.str_]:
    assert column.text
    return np.array([*column.text.names, ""])[column.text.codes]
