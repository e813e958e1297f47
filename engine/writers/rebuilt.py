"""The data rebuilt from K components, as a table."""

from pathlib import Path

from engine.analysis.reconstruction import rebuild_rows
from engine.data.dataset import Categories, Role
from engine.progress import SILENT, Progress
from engine.result import Result
from engine.writers.csv_file import Cells, write_csv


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
        if column.name in fitted:
            table.append((column.name, fitted[column.name]))
        elif column.text is None:
            table.append((column.name, dataset.numbers(column)[rows]))
        else:
            table.append((column.name, Categories(column.text.codes[rows], column.text.names)))
    counter, taken = "row", {name.casefold() for name, _ in table}
    while counter in taken:
        counter += "_number"
    write_csv(path, [(counter, rows + 1), *table], progress.part(0.2, 1))
