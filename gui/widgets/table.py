"""What the tables share: their look, and a model that is told its cells one at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QHeaderView, QTableView

from engine.core.arrays import Ints
from gui.widgets.controls import RIGHT, as_tooltip

Index = QModelIndex | QPersistentModelIndex
ItemRole = Qt.ItemDataRole
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ROOT = QModelIndex()
COLUMN_WIDTH, PADDING = 76, 22
ALWAYS_FITS = 8  # characters


class TableModel(QAbstractTableModel):
    """Subclasses answer `cell` and `heading`, and call `reshape` when their content changes."""

    def __init__(self) -> None:
        super().__init__()
        self._shape = (0, 0)

    def cell(self, row: int, column: int, role: int) -> Any:
        """What the cell holds in one of Qt's roles."""

    def heading(self, column: int) -> tuple[str, bool]:
        """The column's name, and whether it holds numbers."""
        return "", False

    def reshape(self, n_rows: int, n_columns: int) -> None:
        if (n_rows, n_columns) != self._shape:
            self.beginResetModel()
            self._shape = (n_rows, n_columns)
            self.endResetModel()
        elif n_rows and n_columns:
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, n_columns - 1)

    def rowCount(self, parent: Index = ROOT) -> int:
        return self._shape[0]

    def columnCount(self, parent: Index = ROOT) -> int:
        return self._shape[1]

    def data(self, index: Index, role: int = ItemRole.DisplayRole) -> Any:
        if role == ItemRole.TextAlignmentRole:
            return self.headerData(index.column(), Qt.Orientation.Horizontal, role)
        if role == ItemRole.ToolTipRole:
            return _in_full(self.data(index))
        return self.cell(index.row(), index.column(), role)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = ItemRole.DisplayRole
    ) -> Any:
        if role == ItemRole.DisplayRole:
            return self.heading(section)[0]
        if role == ItemRole.ToolTipRole:
            return _in_full(self.heading(section)[0])
        if role == ItemRole.TextAlignmentRole:
            return RIGHT if self.heading(section)[1] else LEFT
        return None


def _in_full(text: str | None) -> str | None:
    """A tooltip for text that is long enough to have been shortened."""
    return as_tooltip(text) if text and len(text) > ALWAYS_FITS else None


def make_table(model: TableModel, name: str) -> QTableView:
    table = QTableView(wordWrap=False, showGrid=False)
    table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    table.setTabKeyNavigation(False)
    table.setAccessibleName(name)
    model.setParent(table)
    table.setModel(model)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    table.verticalHeader().hide()
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    table.verticalHeader().setDefaultSectionSize(26)
    table.horizontalHeader().setHighlightSections(False)
    table.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
    table.horizontalHeader().setDefaultSectionSize(COLUMN_WIDTH)
    return table


def fit_columns(
    table: QTableView, most: int = 60, room_for: Mapping[int, str] | None = None
) -> None:
    """Widths for the first columns, from their names and first cells; Qt's way reads thousands.

    `room_for` has, by column, a further text that must fit.
    """
    model, metrics = table.model(), table.fontMetrics()
    room_for = room_for or {}
    least = max(map(metrics.horizontalAdvance, set(room_for.values())), default=0) + PADDING
    table.horizontalHeader().setDefaultSectionSize(max(COLUMN_WIDTH, least))
    for column in range(min(model.columnCount(), most)):
        texts = [model.headerData(column, Qt.Orientation.Horizontal), room_for.get(column, "")]
        rows = {0, model.rowCount() // 2, model.rowCount() - 1} if model.rowCount() else ()
        texts += [model.data(model.index(each, column)) or "" for each in rows]
        swatch = 18 * bool(rows and model.data(model.index(0, column), ItemRole.DecorationRole))
        width = min(max(map(metrics.horizontalAdvance, texts)) + swatch + PADDING, 220)
        table.setColumnWidth(column, width)


def holds(ascending: Ints, value: int) -> bool:
    place = int(np.searchsorted(ascending, value))
    return place < len(ascending) and bool(ascending[place] == value)
