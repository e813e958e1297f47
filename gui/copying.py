"""Rows and their scores on the clipboard, for pasting into a spreadsheet."""

import csv
import io
from functools import partial

import numpy as np
from PySide6.QtGui import QGuiApplication

from engine.arrays import Ints
from engine.data.dataset import Categories, number_text
from engine.errors import InputError
from engine.parallel import spans
from engine.progress import Progress
from engine.result import Result
from engine.words import count
from engine.writers.csv_file import Cells, as_text
from engine.writers.tables import TABLES
from gui.session import Session

MOST_SCORES = 1_000_000
CHUNK_CELLS = 20_000


def copy_rows(session: Session) -> None:
    """The selected rows, or all if none is, with the columns of the exported scores."""
    if not (result := session.result):
        return
    chosen = session.selection_mask()[result.rows]
    positions = np.flatnonzero(chosen) if chosen.any() else np.arange(len(chosen))

    def copied(text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        session.announced.emit(f"Copied {count(len(positions), 'row')}.")

    work = partial(_tabbed, result, session.kept, positions)
    session.jobs.start("copy", "Copying the rows", work, copied, session.report)


def _tabbed(result: Result, k: int, positions: Ints, progress: Progress) -> str:
    if result.components.draft:
        raise InputError("Nothing was copied: the layout is still moving.")
    if len(positions) * k > MOST_SCORES:
        raise InputError(
            f"Nothing was copied: the clipboard takes at most {MOST_SCORES:,} scores. "
            "Select fewer rows, or use File > Export as CSV."
        )
    table = TABLES["scores"](result, k, progress.part(0, 0.1))
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(as_text(name) for name, _ in table)
    for span in spans(len(positions), max(CHUNK_CELLS // len(table), 1)):
        progress(0.1 + 0.9 * span.start / len(positions))
        writer.writerows(zip(*(_cells(cells, positions[span]) for _, cells in table), strict=True))
    return text.getvalue()


def _cells(cells: Cells, positions: Ints) -> list[str]:
    if isinstance(cells, Categories):
        return [as_text(cells.names[code]) if code >= 0 else "" for code in cells.codes[positions]]
    return [number_text(each) for each in cells[positions]]
