"""How rows and columns are named to the user."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Ints
from engine.core.wording import count, number
from engine.data.dataset import Column, Dataset, Reason, Role
from engine.methods.result import Result

MAX_LABELS = 6


def label_columns(dataset: Dataset, roles: Sequence[Role]) -> list[Column]:
    return [
        column for column, role in zip(dataset.columns, roles, strict=True) if role == Role.LABEL
    ]


def naming_column(dataset: Dataset, roles: Sequence[Role]) -> Column | None:
    """The label that best tells rows apart, if any is close to unique."""
    labels = label_columns(dataset, roles)
    texts = (each for each in labels if each.text and len(each.text.names) >= 0.8 * dataset.n_rows)
    return next(texts, None) or next((each for each in labels if each.reason == Reason.ID), None)


def row_name(dataset: Dataset, naming: Column | None, row: int) -> str:
    return (naming and dataset.cell(row, naming)) or str(row + 1)


def row_summary(
    dataset: Dataset, roles: Sequence[Role], row: int, coloured_by: int | None
) -> list[str]:
    """The row's number, and a line each for its name, its colour and its first labels."""
    colour = None if coloured_by is None else dataset.columns[coloured_by]
    columns = dict.fromkeys([naming_column(dataset, roles), colour, *label_columns(dataset, roles)])
    cells = ((each.name, dataset.cell(row, each)) for each in columns if each)
    lines = [f"{name}: {cell[:80]}" for name, cell in cells if cell]
    return [f"Row {row + 1:,}", *lines[:MAX_LABELS]]


def describe_loadings(result: Result, column: int, components: Sequence[int]) -> str:
    name = result.columns[column]
    loadings = zip(components, result.loadings_on(components)[column], strict=True)
    values = (f"{result.component_name(index)} {number(value)}" for index, value in loadings)
    return "\n".join([name, *values, *result.dataset.about(name)[:MAX_LABELS]])


def trials_holding(dataset: Dataset, rows: Ints) -> Ints:
    """The trials that have any of the ascending `rows`."""
    assert dataset.trials
    return np.flatnonzero(np.diff(np.searchsorted(rows, dataset.trials.starts)))


def describe_rows(dataset: Dataset, rows: Ints, kind: str = "") -> str:
    """'3 rows', or '2 trials' if the rows are whole trials."""
    if dataset.trials and len(rows):
        touched = trials_holding(dataset, rows)
        if np.diff(dataset.trials.starts)[touched].sum() == len(rows):
            return count(len(touched), f"{kind}trial")
    return count(len(rows), f"{kind}row")
