"""The tables that results export."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.analysis.new_rows import Projected
from engine.analysis.outliers import Outliers, find_outliers
from engine.analysis.reconstruction import rebuild_rows
from engine.analysis.stability import Stability
from engine.core.arrays import Floats, Ints
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Categories, Column, Dataset, Role
from engine.methods.result import Result
from engine.writers.csv_file import Cells, write_csv

if TYPE_CHECKING:  # the window imports this module as it starts
    from engine.trials.latents import Latents

Table = list[tuple[str, Cells]]


def write_latents(latents: "Latents", path: Path, progress: Progress = SILENT) -> None:
    """trial, condition, time_s and the components, for the trials that were fitted."""
    from engine.trials.latents.activity import rows_of

    trials = latents.dataset.trials
    assert trials
    rows = rows_of(trials, latents.kept)
    owners = np.searchsorted(trials.starts, rows, "right") - 1
    columns: list[tuple[str, Cells]] = [
        ("trial", trials.numbers[owners]),
        ("condition", Categories(trials.conditions.codes[owners], trials.conditions.names)),
        ("time_s", trials.times_s[rows]),
        *zip(latents.names, latents.values[rows].T, strict=True),
    ]
    write_csv(path, columns, progress)


def write_rebuilt(result: Result, k: int, path: Path, progress: Progress = SILENT) -> None:
    """CSV in original units: the row number, then labels and measurements in the file's order.

    Measurements that the fit left out, such as constant ones, are copied as they are.
    """
    progress = progress.part(0, 1, "Writing the rebuilt data")
    dataset, rows = result.dataset, result.rows
    rebuilt = rebuild_rows(result, k, progress.part(0, 0.2))
    fitted = dict(zip(result.columns, rebuilt.T, strict=True))
    table: list[tuple[str, Cells]] = []
    for column, role in zip(dataset.columns, result.recipe.roles, strict=True):
        progress(0.2)
        if role == Role.IGNORED:
            continue
        cells = fitted[column.name] if column.name in fitted else _cells(dataset, rows, column)
        table.append((column.name, cells))
    counter, taken = "row", {name.casefold() for name, _ in table}
    while counter in taken:
        counter += "_number"
    write_csv(path, [(counter, rows + 1), *table], progress.part(0.2, 1))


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
    further = result.components.per_column.items()
    loadings = _components(result, result.loadings[:, :k])
    table: Table = [("column", _text(result.columns)), *further, *loadings]
    dataset, taken = result.dataset, {name.casefold() for name, _ in table}
    for annotation in dataset.annotations:
        name, cells = annotation.name, annotation.cells
        while name.casefold() in taken:
            name += "_label"
        taken.add(name.casefold())
        slots = [dataset.slot_of[each] for each in result.columns]
        table.append((name, Categories(cells.codes[slots], cells.names)))
    return table


def _variances(result: Result, k: int, progress: Progress) -> Table:
    """Every computed component, whatever K is, since this is the table that K is chosen from."""
    names = tuple(result.component_name(index) for index in range(result.n_components))
    table: Table = [
        ("component", _text(names)),
        ("eigenvalue" if result.nested else "variance", result.variances),
        ("variance_ratio", result.explained_variance_ratio),
        ("cumulative_ratio", np.minimum(np.cumsum(result.explained_variance_ratio), 1)),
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
    needs |= {"variances": result.has_explained_variance, "scores": result.dataset.has_points}
    needs["outliers"] = result.on_principal and not result.dataset.pairwise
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
            first.append((name, _cells(dataset, rows, column)))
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


def _cells(dataset: Dataset, rows: Ints, column: Column) -> Cells:
    if column.text is None:
        return dataset.numbers(column)[rows]
    return Categories(column.text.codes[rows], column.text.names)


def _probed_axes(result: Result, found: Stability, k: int, progress: Progress) -> Table:
    """A row for every probed axis, as this is a table that K is chosen from."""
    names = tuple(result.component_name(index) for index in range(found.n_axes))
    sizes = [len(group) for group in found.groups]
    counts = progress.each(range(1, found.n_axes + 1))
    angles = [np.median(found.subspace_angles_deg(n_axes)) for n_axes in counts]
    return [
        ("component", _text(names)),
        ("group", np.repeat(np.arange(len(sizes)) + 1, sizes)),
        ("eigenvalue", result.variances[: found.n_axes]),
        ("eigenvalue_low", found.eigenvalue_intervals[0]),
        ("eigenvalue_high", found.eigenvalue_intervals[1]),
        ("axis_angle_deg", np.median(found.axis_angles_deg, axis=0)),
        ("axis_angle_95_deg", np.quantile(found.axis_angles_deg, 0.95, axis=0)),
        ("subspace_angle_deg", np.array(angles)),
    ]


def _loading_intervals(result: Result, found: Stability, k: int, progress: Progress) -> Table:
    table: Table = [("column", _text(result.columns))]
    for index in range(min(k, found.n_axes)):
        progress(index / k)
        name, (low, high) = result.component_name(index), found.loading_intervals(index)
        loadings = result.loadings_on([index])[:, 0]
        table += [(name, loadings), (f"{name}_low", low), (f"{name}_high", high)]
    return table


STABILITY_TABLES: dict[str, Callable[[Result, Stability, int, Progress], Table]] = {
    "stability": _probed_axes,
    "loading_intervals": _loading_intervals,
}


def write_stability(
    name: str, result: Result, found: Stability, k: int, path: Path, progress: Progress = SILENT
) -> None:
    """Write the table `name` of `STABILITY_TABLES` as CSV."""
    table = STABILITY_TABLES[name](result, found, k, progress.part(0, 0.5))
    write_csv(path, table, progress.part(0.5, 1))
