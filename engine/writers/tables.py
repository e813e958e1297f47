"""The tables that a result exports."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Categories, Column, Role
from engine.progress import SILENT, Progress
from engine.result import Result
from engine.writers.csv_file import Cells, write_csv

Table = list[tuple[str, Cells]]


def _scores(result: Result, k: int, progress: Progress) -> Table:
    """The file's row number, the labels, a mark on filled rows if any, then the components."""
    first: Table = [("row", result.rows + 1)]
    last = _components(result, result.scores_for(k, progress))
    if len(result.filled_rows):
        last.insert(0, ("filled", np.isin(result.rows, result.filled_rows).astype(np.int8)))
    taken = {name.casefold() for name, _ in first + last}
    for column, role in zip(result.dataset.columns, result.recipe.roles, strict=True):
        if role == Role.LABEL:
            name = column.name
            while name.casefold() in taken:
                name += "_label"
            taken.add(name.casefold())
            first.append((name, _label_cells(result, column)))
    return first + last


def _axes(result: Result, k: int, progress: Progress) -> Table:
    return [("column", _text(result.columns)), *_components(result, result.axes[:, :k])]


def _loadings(result: Result, k: int, progress: Progress) -> Table:
    return [("column", _text(result.columns)), *_components(result, result.loadings[:, :k])]


def _variances(result: Result, k: int, progress: Progress) -> Table:
    """Every computed component, whatever K is, since this is the table that K is chosen from."""
    names = tuple(result.component_name(index) for index in range(result.n_components))
    table: Table = [
        ("component", _text(names)),
        ("eigenvalue" if result.nested else "variance", result.variances),
        ("variance_ratio", result.variance_ratio),
        ("cumulative_ratio", np.minimum(np.cumsum(result.variance_ratio), 1)),
    ]
    if not result.converged:
        table.append(("note", _text(("did not converge",) * len(names))))
    return table


TABLES: dict[str, Callable[[Result, int, Progress], Table]] = {
    "scores": _scores,
    "axes": _axes,
    "loadings": _loadings,
    "variances": _variances,
}


def write_table(name: str, result: Result, k: int, path: Path, progress: Progress = SILENT) -> None:
    """Write the table `name` of `TABLES`, for the first `k` components, as CSV."""
    progress = progress.part(0, 1, f"Writing the {name}")
    write_csv(path, TABLES[name](result, k, progress.part(0, 0.1)), progress.part(0.1, 1))


def _components(result: Result, values: Floats) -> Table:
    mark = "" if result.converged else " (did not converge)"
    return [(result.component_name(index) + mark, column) for index, column in enumerate(values.T)]


def _text(cells: tuple[str, ...]) -> Categories:
    return Categories(np.arange(len(cells)), cells)


def _label_cells(result: Result, column: Column) -> Cells:
    if column.text is None:
        return result.dataset.values[:, column.slot][result.rows]
    return Categories(column.text.codes[result.rows], column.text.names)
