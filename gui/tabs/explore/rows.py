"""The fitted rows as a table of labels and scores, sharing the selection."""

import csv
import io
from functools import lru_cache, partial
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QObject,
    QSignalBlocker,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QGuiApplication, QKeySequence, QMouseEvent, QShortcut
from PySide6.QtWidgets import QCheckBox

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.threads import spans
from engine.core.wording import count, number
from engine.data.dataset import Categories, Column, number_text
from engine.methods.result import Result
from engine.writers.csv_file import Cells, as_text
from engine.writers.tables import TABLES
from gui.model.colouring import Colouring
from gui.model.descriptions import label_columns
from gui.model.follow import Same
from gui.model.session import Session
from gui.widgets.controls import button, label
from gui.widgets.layout import STRETCH, Panel, row
from gui.widgets.table import ItemRole, TableModel, fit_columns, holds, make_table
from gui.widgets.view_state import keep_control

MAX_SCORES = 1_000_000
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
    if len(positions) * k > MAX_SCORES:
        raise InputError(
            f"Nothing was copied: the clipboard takes at most {MAX_SCORES:,} scores. "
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


class RowsModel(TableModel):
    """Row number, labels, then the K scores. `rows` are the data set's rows on show."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.rows: Ints = np.empty(0, np.intp)
        self._result: Result | None = None
        self._colouring: Colouring | None = None
        self._labels: list[Column] = []
        self._palette = np.empty(0)
        self._k = 0
        self._scores = lru_cache(maxsize=200)(self._project)

    def load(self, rows: Ints) -> None:
        session = self._session
        self.rows, self._result, self._colouring = rows, session.result, session.colouring
        self._palette = self._colouring.palette(session.theme) if self._colouring else np.empty(0)
        self._scores.cache_clear()
        result = session.result
        self._labels = label_columns(result.dataset, result.recipe.roles) if result else []
        if result and result.cluster_column:
            self._labels.append(result.cluster_column)
        self._k = session.kept
        self.reshape(len(rows), 1 + len(self._labels) + session.kept)

    def _project(self, row: int) -> Floats:
        """Large fits hold only their first scores; the rest are found for the rows in sight."""
        assert self._result
        position = np.searchsorted(self._result.rows, [row])
        if self._k <= self._result.scores.shape[1]:
            return np.asarray(self._result.scores[position[0]])
        return np.asarray(
            self._result.place(self._result.preprocessed.data.read(position), self._k)[0]
        )

    def heading(self, column: int) -> tuple[str, bool]:
        if column == 0 or not self._result:
            return "Row", False
        if column <= len(self._labels):
            return self._labels[column - 1].name, False
        return self._result.component_name(column - 1 - len(self._labels)), True

    def cell(self, row: int, column: int, role: int) -> Any:
        if not self._result:
            return None
        own = int(self.rows[row])
        if role == ItemRole.BackgroundRole and holds(self._session.selected, own):
            return QColor(self._session.theme.accent_soft)
        if role == ItemRole.DecorationRole and column == 0 and self._colouring:
            return QColor(*self._palette[self._colouring.codes[own]].tolist())
        if role != ItemRole.DisplayRole:
            return None
        if column == 0:
            return f"{own + 1}{' *' if holds(self._result.filled_rows, own) else ''}"
        if column <= len(self._labels):
            return self._result.dataset.cell(own, self._labels[column - 1])
        score = self._scores(own)[column - 1 - len(self._labels)]
        variance = self._result.variances[column - 1 - len(self._labels)]
        decimals = 3 - int(np.log10(variance or 1) // 2)
        if -4 < decimals < 8:
            return f"{score:.{max(decimals, 0)}f}".replace("-", "−")
        return number(score, 4)


class RowsPanel(Panel):
    """The model paints the selection: Qt's own list of ranges would choke on a large lasso."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._own_selection: Ints | None = None
        self._selecting = False
        self.model = RowsModel(session)
        self.table = make_table(self.model, "Rows")
        self.table.setIconSize(QSize(9, 9))
        self.table.selectionModel().selectionChanged.connect(self._selected_here)
        self.table.viewport().installEventFilter(self)
        self.only_selected = QCheckBox("Selected only")
        self.only_selected.toggled.connect(self._load)
        keep_control(session, "explore.selected-rows-only", self.only_selected)
        self.footnote = label(look="muted")
        copy = partial(copy_rows, session)
        self.copy = button("Copy", copy, "link", "Copy the selected rows, or all of them (Ctrl+C)")
        keys = QShortcut(QKeySequence.StandardKey.Copy, self.table)
        keys.setContext(Qt.ShortcutContext.WidgetShortcut)
        keys.activated.connect(copy)
        top = row(4, self.only_selected, STRETCH, self.footnote, self.copy)
        self.stack(top, self.table)
        self.follow(
            self._load, lambda: (session.result, session.kept, session.colouring, session.theme)
        )
        self.follow(self._selected_elsewhere, lambda: Same(session.selected))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Tell Qt of a selected row as it is Ctrl+clicked, so that the click takes it out."""
        if (
            isinstance(event, QMouseEvent)
            and event.type() == QEvent.Type.MouseButtonPress
            and event.modifiers() & Qt.KeyboardModifier.ControlModifier
        ):
            index = self.table.indexAt(event.position().toPoint())
            if index.isValid() and holds(self._session.selected, self.model.rows[index.row()]):
                flags = QItemSelectionModel.SelectionFlag
                with QSignalBlocker(self.table.selectionModel()):
                    self.table.selectionModel().select(index, flags.Select | flags.Rows)
        return False

    def _load(self) -> None:
        result = self._session.result
        rows = result.rows if result else np.empty(0, np.intp)
        if self.only_selected.isChecked():
            rows = rows[self._session.selection_mask()[rows]]
        with QSignalBlocker(self.table.selectionModel()):
            self.table.clearSelection()
        self._own_selection = None
        self.model.load(rows)
        self.footnote.setText("* a gap was filled" if result and len(result.filled_rows) else "")
        fit_columns(self.table, most=20)
        self.table.viewport().update()

    def _selected_here(self, added: QItemSelection, removed: QItemSelection) -> None:
        mask = self._session.selection_mask()
        extend = QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ControlModifier
        if not (extend or self._session.selected is self._own_selection):
            mask[:] = False
        for ranges, chosen in ((removed, False), (added, True)):
            for each in ranges.toList():
                mask[self.model.rows[each.top() : each.bottom() + 1]] = chosen
        self._selecting = True
        self._session.select(np.flatnonzero(mask))
        self._selecting, self._own_selection = False, self._session.selected

    def _selected_elsewhere(self) -> None:
        selected = self._session.selected
        if not self._selecting:
            self._load()
            if len(selected):
                first = int(np.searchsorted(self.model.rows, selected[0]))
                self.table.scrollTo(self.model.index(first, 0))
        self.table.viewport().update()
