"""The tables that a result exports."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from engine.analysis.new_rows import Projected
from engine.analysis.outliers import Outliers, find_outliers
from engine.arrays import Floats, Ints
from engine.data.dataset import Categories, Column, Dataset, Role
from engine.progress import SILENT, Progress
from engine.result import Result
from engine.writers.csv_file import Cells, write_csv

Table = list[tuple[str, Cells]]


def _scores(result: Result, k: int, progress: Progress) -> Table:
    scores = _components(result, result.scores_for(k, progress))
    if grid := result.components.grid:
        scores.insert(0, ("cell", grid.homes + 1))
    if (clusters := result.components.clusters) is not None:
        scores.insert(0, ("cluster", clusters + 1))
    return _by_row(result.dataset, result.recipe.roles, result.rows, result.filled_rows, scores)


def _outliers(result: Result, k: int, progress: Progress) -> Table:
    return _judged_rows(find_outliers(result, progress), result)


def _judged_rows(found: Outliers, result: Result) -> Table:
    distances = _distances(found)
    return _by_row(result.dataset, result.recipe.roles, result.rows, result.filled_rows, distances)


def _axes(result: Result, k: int, progress: Progress) -> Table:
    return [("column", _text(result.columns)), *_components(result, result.axes[:, :k])]


def _loadings(result: Result, k: int, progress: Progress) -> Table:
    further = [(name.lower(), cells) for name, cells in result.components.per_column.items()]
    loadings = _components(result, result.loadings[:, :k])
    return [("column", _text(result.columns)), *further, *loadings]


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
    "outliers": _outliers,
}


def tables_of(result: Result) -> list[str]:
    """Those of `TABLES` that the result holds."""
    needs = {"axes": result.has_axes, "loadings": result.has_axes}
    needs |= {"variances": result.has_shares, "outliers": result.on_principal}
    return [name for name in TABLES if needs.get(name, True)]


def write_table(name: str, result: Result, k: int, path: Path, progress: Progress = SILENT) -> None:
    """Write the table `name` of `TABLES`, for the first `k` components, as CSV."""
    progress = progress.part(0, 1, f"Writing the {name}")
    write_csv(path, TABLES[name](result, k, progress.part(0, 0.1)), progress.part(0.1, 1))


def write_outliers(found: Outliers, result: Result, path: Path, progress: Progress) -> None:
    write_csv(path, _judged_rows(found, result), progress.part(0, 1, "Writing the outliers"))


def write_projected(
    projected: Projected, result: Result, k: int, path: Path, progress: Progress = SILENT
) -> None:
    """Write the new rows' labels, their T² and Q, and their first `k` scores, as CSV."""
    distances = _distances(projected) if result.on_principal else []
    last = [*distances[:3], *_components(result, projected.scores[:, :k]), *distances[3:]]
    table = _by_row(projected.dataset, projected.roles, projected.rows, projected.filled_rows, last)
    write_csv(path, table, progress.part(0, 1, "Writing the projected rows"))


def _by_row(
    dataset: Dataset, roles: tuple[Role, ...], rows: Ints, filled_rows: Ints, last: Table
) -> Table:
    """The file's row number, the labels, a mark on filled rows if any, then `last`."""
    first: Table = [("row", rows + 1)]
    if len(filled_rows):
        last = [("filled", np.isin(rows, filled_rows).astype(np.int8)), *last]
    taken = {name.casefold() for name, _ in first + last}
    for column, role in zip(dataset.columns, roles, strict=True):
        if role == Role.LABEL:
            name = column.name
            while name.casefold() in taken:
                name += "_label"
            taken.add(name.casefold())
            first.append((name, _label_cells(dataset, rows, column)))
    return first + last


def _distances(found: Outliers | Projected) -> Table:
    model = {"outlier_k": found.k, "t2_limit": found.t2_limit, "q_limit": found.q_limit or np.nan}
    table: Table = [("t2", found.t2), ("q", found.q), ("beyond", found.beyond.astype(np.int8))]
    return table + [(name, np.broadcast_to(each, found.t2.shape)) for name, each in model.items()]


def _components(result: Result, values: Floats) -> Table:
    mark = "" if result.converged else " (did not converge)"
    return [(result.component_name(index) + mark, column) for index, column in enumerate(values.T)]


def _text(cells: tuple[str, ...]) -> Categories:
    return Categories(np.arange(len(cells)), cells)


def _label_cells(dataset: Dataset, rows: Ints, column: Column) -> Cells:
    if column.text is None:
        return dataset.numbers(column)[rows]
    return Categories(column.text.codes[rows], column.text.names)
