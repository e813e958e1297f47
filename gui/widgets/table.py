"""What the tables share: their look, and a model that is told its cells one at a time."""

import re
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from engine.core.arrays import Ints
from engine.core.wording import number
from gui.widgets.controls import RIGHT, as_tooltip

Index = QModelIndex | QPersistentModelIndex
ItemRole = Qt.ItemDataRole
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ROOT = QModelIndex()
COLUMN_WIDTH, PADDING = 76, 22
ALWAYS_FITS = 8  # characters
_CELL_MARGINS = 16  # the style sheet's padding, and Qt's own
_NUMBER = re.compile(r"([≈<>] ?)?([-−+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-−+]?\d+)?)( %)?")
_DIGITS = re.compile(r"[-−]?\d+(?:[.,]\d+)*(?:[eE][-−+]?\d+)?")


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
    """A tooltip for a number, which may have been rounded, or for text that may be shortened."""
    if text and (len(text) > ALWAYS_FITS or _NUMBER.fullmatch(text)):
        return as_tooltip(text)
    return None


def with_true_minus(text: str) -> str:
    return text.replace("-", "−") if text == "-inf" or _NUMBER.fullmatch(text) else text


def shortened(text: str, metrics: QFontMetrics, width: int) -> str:
    """`text` within `width` pixels. A number is rounded, and one among words is whole or gone."""
    if metrics.horizontalAdvance(text) <= width:
        return text
    if match := _NUMBER.fullmatch(text):
        before, digits, after = match.groups("")
        value = float(digits.replace("−", "-"))
        for precision in range(12, 0, -1) if np.isfinite(value) else ():
            rounded = before + number(value, precision) + after
            if metrics.horizontalAdvance(rounded) <= width:
                return rounded
        return "…"
    head, _, tail = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, width).partition("…")
    stop, start = len(head), len(text) - len(tail)
    for run in _DIGITS.finditer(text):
        stop = run.start() if run.start() < stop < run.end() else stop
        if run.start() < start < run.end():  # a closing number tells names apart, so try to keep it
            fits = metrics.horizontalAdvance(f"…{text[run.start() :]}") <= width
            stop, start = (0, run.start()) if fits else (stop, run.end())
    return f"{text[:stop]}…{text[start:]}"


class _Shortener(QStyledItemDelegate):
    """Qt would show 480.6 as 4…6."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        has_swatch = option.features & QStyleOptionViewItem.ViewItemFeature.HasDecoration
        swatch = option.decorationSize.width() + 6 if has_swatch else 0
        if option.rect.isValid():  # it is not when Qt asks for the size that the text needs
            room = option.rect.width() - _CELL_MARGINS - swatch
            option.text = shortened(option.text, option.fontMetrics, room)
            option.textElideMode = Qt.TextElideMode.ElideNone


def make_table(model: TableModel, name: str) -> QTableView:
    table = QTableView(wordWrap=False, showGrid=False)
    table.setItemDelegate(_Shortener(table))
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


def fit_columns(table: QTableView, most: int = 60, least: int = 0) -> None:
    """Widths for the first columns, from their names and first cells; Qt's way reads thousands.

    With a `least` width, the other columns take theirs from the last one's name.
    """
    model, metrics = table.model(), table.fontMetrics()
    last = model.headerData(model.columnCount() - 1, Qt.Orientation.Horizontal) if least else ""
    usual = min(metrics.horizontalAdvance(last or "") + PADDING, 2 * least)
    table.horizontalHeader().setDefaultSectionSize(max(COLUMN_WIDTH, least, usual))
    for column in range(min(model.columnCount(), most)):
        texts = [model.headerData(column, Qt.Orientation.Horizontal)]
        rows = {0, model.rowCount() // 2, model.rowCount() - 1} if model.rowCount() else ()
        texts += [model.data(model.index(each, column)) or "" for each in rows]
        swatch = 18 * bool(rows and model.data(model.index(0, column), ItemRole.DecorationRole))
        width = min(max(map(metrics.horizontalAdvance, texts)) + swatch + PADDING, 220)
        table.setColumnWidth(column, max(width, least) if column else width)


def holds(ascending: Ints, value: int) -> bool:
    place = int(np.searchsorted(ascending, value))
    return place < len(ascending) and bool(ascending[place] == value)
