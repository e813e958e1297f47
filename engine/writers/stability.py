"""The tables that a stability probe exports."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from engine.data.dataset import Categories
from engine.progress import SILENT, Progress
from engine.result import Result
from engine.stability import Stability
from engine.writers.csv_file import write_csv
from engine.writers.tables import Table


def _axes(result: Result, found: Stability, k: int, progress: Progress) -> Table:
    """A row for every probed axis, as this is a table that K is chosen from."""
    indices = np.arange(found.n_axes)
    names = tuple(result.component_name(index) for index in range(found.n_axes))
    sizes = [len(group) for group in found.groups]
    spans = []
    for index in range(found.n_axes):
        progress(index / found.n_axes)
        spans.append(np.median(found.subspace_angles_deg(index + 1)))
    return [
        ("component", Categories(indices, names)),
        ("group", np.repeat(np.arange(len(sizes)) + 1, sizes)),
        ("eigenvalue", result.variances[indices]),
        ("eigenvalue_low", found.eigenvalue_intervals[0]),
        ("eigenvalue_high", found.eigenvalue_intervals[1]),
        ("axis_angle_deg", np.median(found.axis_angles_deg, axis=0)),
        ("axis_angle_95_deg", np.quantile(found.axis_angles_deg, 0.95, axis=0)),
        ("subspace_angle_deg", np.array(spans)),
    ]


def _loadings(result: Result, found: Stability, k: int, progress: Progress) -> Table:
    table: Table = [("column", Categories(np.arange(len(result.columns)), result.columns))]
    for index in range(min(k, found.n_axes)):
        progress(index / k)
        name, (low, high) = result.component_name(index), found.loading_intervals(index)
        loadings = result.loadings_on([index])[:, 0]
        table += [(name, loadings), (f"{name}_low", low), (f"{name}_high", high)]
    return table


STABILITY_TABLES: dict[str, Callable[[Result, Stability, int, Progress], Table]] = {
    "stability": _axes,
    "loading_intervals": _loadings,
}


def write_stability(
    name: str, result: Result, found: Stability, k: int, path: Path, progress: Progress = SILENT
) -> None:
    """Write the table `name` of `STABILITY_TABLES` as CSV."""
    table = STABILITY_TABLES[name](result, found, k, progress.part(0, 0.5))
    write_csv(path, table, progress.part(0.5, 1))
