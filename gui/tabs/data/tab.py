"""The Data tab: every column with its role, beside the rows as they were read."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractItemModel, QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from engine.core.wording import number
from engine.data.dataset import Column, Dataset, Role
from gui.model.session import Session
from gui.plots.paint import use_fill
from gui.plots.text import MIDDLE, draw_text, use_text
from gui.tabs.data.reading import ReadingStrip
from gui.tabs.data.summaries import Summaries, SummaryHeader, gap_share, in_words
from gui.tabs.shared.tab import Opening
from gui.widgets.controls import as_tooltip, button, label
from gui.widgets.layout import ACROSS, STRETCH, Card, Split, boxed, column, row
from gui.widgets.table import (
    PADDING,
    Index,
    ItemRole,
    TableModel,
    fit_columns,
    holds,
    make_table,
    with_true_minus,
)

NAME, ROLE, CONTENT, GAPS = range(4)
SEGMENT_SHARES = (0.44, 0.25, 0.31)
MAX_ANNOTATIONS = 8
MAX_ROWS = 100_000
NARROWEST_COLUMN = 84  # room for a histogram and its caption
WIDEST_FILL = "≈ −0.0004444"


def allows(column: Column, role: Role) -> bool:
    return column.slot is not None or role != Role.MEASUREMENT


class ColumnsModel(TableModel):
    """`shown` lists the data set's columns that match the filter."""

    def __init__(self, session: Session, summaries: Summaries) -> None:
        super().__init__()
        self._session, self._summaries = session, summaries
        self.shown: list[tuple[int, Column]] = []

    def load(self, wanted: str) -> None:
        columns = self._session.dataset.columns if self._session.dataset else ()
        self.shown = [
            each for each in enumerate(columns) if wanted.casefold() in each[1].name.casefold()
        ]
        self.reshape(0, 4)
        self.reshape(len(self.shown), 4)

    def role_at(self, row: int) -> Role | None:
        recipe = self._session.recipe
        return recipe.roles[self.shown[row][0]] if recipe else None

    def heading(self, column: int) -> tuple[str, bool]:
        return ("Column", "Role", "Holds", "Gaps")[column], column == GAPS

    def cell(self, row: int, column: int, role: int) -> Any:
        position, own = self.shown[row]
        # Asked for in any cell, since the Gaps column is hidden until some are found.
        summary = self._summaries.of(position) if role == ItemRole.DisplayRole else None
        if column == GAPS:
            return gap_share(summary) if summary else None
        dataset = self._session.dataset
        if role == ItemRole.ToolTipRole and dataset and (about := dataset.about(own.name)):
            return as_tooltip("\n".join([own.name, *about]))
        if role == ItemRole.DisplayRole and column != ROLE:
            if column == CONTENT and self._is_left_out(row):
                return "left out"
            return own.name if column == NAME else own.reason or "numbers"
        if role == ItemRole.AccessibleTextRole and column == ROLE:
            return str(self.role_at(row))
        if role == ItemRole.ForegroundRole and column == CONTENT:
            return QColor(self._session.theme.muted)
        return None

    def _is_left_out(self, row: int) -> bool:
        """Whether the fit passed over this measurement, as constant or mostly gaps."""
        result, (position, column) = self._session.result, self.shown[row]
        if result is None or result.dataset is not self._session.dataset:
            return False
        measured = result.recipe.roles[position] == Role.MEASUREMENT
        if result.dataset.pairwise:
            return measured and column.slot not in result.rows
        return measured and column.slot not in result.preprocessed.data.matrix.slots


class RoleSwitch(QStyledItemDelegate):
    """Draws the three roles side by side in a cell, so that one click changes it."""

    def __init__(self, session: Session, model: ColumnsModel) -> None:
        super().__init__(model)
        self._session, self._model = session, model

    @staticmethod
    def segments(cell: QRectF) -> dict[Role, QRectF]:
        track = cell.adjusted(4, 3, -4, -3)
        starts = track.left() + track.width() * np.cumsum((0, *SEGMENT_SHARES))
        return {
            role: QRectF(left, track.top(), right - left, track.height())
            for role, (left, right) in zip(Role, pairwise(starts), strict=True)
        }

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        theme, column = self._session.theme, self._model.shown[index.row()][1]
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        fills = {
            Role.MEASUREMENT: theme.accent,
            Role.LABEL: theme.warning,
            Role.IGNORED: theme.muted,
        }
        for role, segment in self.segments(QRectF(option.rect)).items():
            colour = theme.muted if allows(column, role) else theme.faint
            if role == self._model.role_at(index.row()):
                use_fill(painter, fills[role])
                painter.drawRoundedRect(segment, 5, 5)
                colour = theme.on_accent
            use_text(painter, theme.font(), colour)
            draw_text(
                painter, segment.center().x(), segment.center().y(), role.capitalize(), MIDDLE
            )
        painter.restore()

    def editorEvent(
        self, event: QEvent, model: QAbstractItemModel, option: QStyleOptionViewItem, index: Index
    ) -> bool:
        if not (isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseButtonPress):
            return False
        position, column = self._model.shown[index.row()]
        for role, segment in self.segments(QRectF(option.rect)).items():
            if segment.contains(event.position()) and allows(column, role):
                self._session.set_role([position], role)
        return True


class ColumnsPanel(Card):
    def __init__(self, session: Session, summaries: Summaries) -> None:
        super().__init__(session)
        self._summaries = summaries
        self.model = ColumnsModel(session, summaries)
        self.table = make_table(self.model, "Columns")
        self.table.setItemDelegateForColumn(ROLE, RoleSwitch(session, self.model))
        self.table.verticalHeader().setDefaultSectionSize(28)
        self.filter = QLineEdit(placeholderText="Filter by name", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter the columns by name")
        self.filter.textChanged.connect(self._load)
        self.scope = label(look="muted")
        self.bulk = {role: button(role.capitalize(), partial(self._assign, role)) for role in Role}
        self.table.selectionModel().selectionChanged.connect(self._name_scope)
        top = row(4, label("COLUMNS", "heading"), 12, self.filter)
        self.about = label(look="caption", wrap=True)
        self.about.setContentsMargins(8, 2, 8, 2)
        self.table.selectionModel().currentChanged.connect(self._show_annotations)
        self.stack(top, self.table, self.about, row(4, self.scope, STRETCH, *self.bulk.values()))
        self.follow(self.filter.clear, lambda: session.dataset)
        self.follow(self._load, lambda: session.dataset)
        self.follow(self.table.viewport().update)
        summaries.arrived.connect(self._show_gaps)

    def _show_gaps(self) -> None:
        self.table.setColumnHidden(GAPS, not self._summaries.with_gaps())
        self.table.viewport().update()

    def _load(self) -> None:
        self.model.load(self.filter.text())
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(ROLE, 226)
        header.resizeSection(CONTENT, 84)
        header.resizeSection(GAPS, 76)
        self._name_scope()
        self._show_gaps()
        self._show_annotations()

    def _show_annotations(self) -> None:
        """Those of the current column, or else of the first one listed that has any."""
        dataset, start = self._session.dataset, max(self.table.currentIndex().row(), 0)
        said = ""
        if dataset and dataset.annotations:
            names = (own.name for _, own in self.model.shown[start:] if own.slot is not None)
            name = next(names, "")
            said = " · ".join([name, *dataset.about(name)[:MAX_ANNOTATIONS]])
        self.about.setText(said)
        self.about.setVisible(bool(said))

    def _selected(self) -> list[tuple[int, Column]]:
        ranges = self.table.selectionModel().selection().toList()
        return [
            each for span in ranges for each in self.model.shown[span.top() : span.bottom() + 1]
        ]

    def _name_scope(self) -> None:
        selected, listed = len(self._selected()), len(self.model.shown)
        which = f"the {selected:,} selected" if selected else f"all {listed:,} listed"
        self.scope.setText(f"Set {which} to")

    def _assign(self, role: Role) -> None:
        columns = self._selected() or self.model.shown
        allowed = [position for position, column in columns if allows(column, role)]
        self._session.set_role(allowed, role)
        if len(allowed) < len(columns):
            self._session.announced.emit(
                "Columns of text cannot be measurements; they are unchanged."
            )


class PreviewModel(TableModel):
    def __init__(self, session: Session, summaries: Summaries) -> None:
        super().__init__()
        self._session, self._summaries = session, summaries
        self._dataset: Dataset | None = None

    def load(self) -> None:
        dataset = self._session.dataset
        self.reshape(0, 0)
        self._dataset = dataset
        if dataset:
            self.reshape(min(dataset.n_rows, MAX_ROWS), 1 + len(dataset.columns))

    def heading(self, column: int) -> tuple[str, bool]:
        if not (self._dataset and column):
            return "Row", False
        own = self._dataset.columns[column - 1]
        return own.name, own.slot is not None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = ItemRole.DisplayRole
    ) -> Any:
        if role == ItemRole.ToolTipRole and section and (found := self._summaries.of(section - 1)):
            return as_tooltip(f"{self.heading(section)[0]}\n{in_words(found)}")
        return super().headerData(section, orientation, role)

    def cell(self, row: int, column: int, role: int) -> Any:
        dataset, recipe, theme = self._dataset, self._session.recipe, self._session.theme
        if not (dataset and recipe and dataset is self._session.dataset):
            return None
        measured = column and recipe.roles[column - 1] == Role.MEASUREMENT
        if role == ItemRole.DisplayRole:
            if not column:
                return str(row + 1)
            own = dataset.columns[column - 1]
            text = dataset.cell(row, own) or self._filling(row, column - 1)
            return text if own.slot is None else with_true_minus(text)
        if role == ItemRole.ForegroundRole and not self._fitted(row):
            return QColor(theme.faint)
        if role == ItemRole.ForegroundRole and not measured:
            return QColor(theme.muted)
        if role == ItemRole.BackgroundRole:
            if measured and not dataset.cell(row, dataset.columns[column - 1]):
                return QColor(theme.warning_soft)
            if holds(self._session.selected, row):
                return QColor(theme.accent_soft)
        return None

    def _fitted(self, row: int) -> bool:
        return not self._session.result or holds(self._session.result.rows, row)

    def _filling(self, row: int, column: int) -> str:
        result = self._session.result
        if not (result and holds(result.filled_rows, row)):
            return ""
        name = result.dataset.columns[column].name
        if name not in result.columns:
            return ""
        values = result.measurements(np.searchsorted(result.rows, [row]))
        return f"≈ {number(values[0, result.columns.index(name)], 4)}"


class PreviewPanel(Card):
    def __init__(self, session: Session, summaries: Summaries) -> None:
        super().__init__(session)
        self._summaries = summaries
        self._widened: set[int] = set()
        self.model = PreviewModel(session, summaries)
        self.table = make_table(self.model, "Preview of the rows")
        self.table.setHorizontalHeader(SummaryHeader(session, summaries, self.table))
        self.table.setSelectionMode(self.table.SelectionMode.NoSelection)
        # By whole columns, or the left edge would hide a sign or the leading digits.
        self.table.setHorizontalScrollMode(self.table.ScrollMode.ScrollPerItem)
        self.key = label(look="caption", wrap=True)
        heading = row(4, label("ROWS", "heading"))
        heading.addStrut(26)
        self.stack(heading, self.table, row(self.key, margin=4))
        self.follow(self._load, lambda: session.dataset)
        self.follow(self.table.viewport().update)
        self.follow(self.table.horizontalHeader().viewport().update)
        summaries.arrived.connect(self._make_room_for_fills)

    def _make_room_for_fills(self) -> None:
        """Fills come after the data, in any row. Once is enough: the user may then resize."""
        needed = self.table.fontMetrics().horizontalAdvance(WIDEST_FILL) + PADDING
        for position in self._summaries.with_gaps() - self._widened:
            self._widened.add(position)
            width = self.table.columnWidth(position + 1)
            self.table.setColumnWidth(position + 1, max(width, needed))

    def _load(self) -> None:
        self.model.load()
        if self.model.columnCount():
            fit_columns(self.table, least=NARROWEST_COLUMN)
        self._widened.clear()
        self._make_room_for_fills()
        dataset = self._session.dataset
        first = f"The first {MAX_ROWS:,}. " if dataset and dataset.n_rows > MAX_ROWS else ""
        self.key.setText(
            f"{first}Gaps are tinted (≈ is the value filled in); rows left out are pale."
        )


class DataTab(QWidget):
    def __init__(self, session: Session, opener: Opening, turn_here: Callable[[], None]) -> None:
        super().__init__()
        self.summaries = Summaries(session, self)
        self.columns = ColumnsPanel(session, self.summaries)
        self.preview = PreviewPanel(session, self.summaries)
        self.reading = ReadingStrip(session, opener, turn_here)
        rows = boxed(column(self.reading, (self.preview, 1), spacing=0))
        halves = Split("data across", ACROSS, (self.columns, 520), (rows, 520))
        halves.setStretchFactor(1, 2)
        self.setLayout(column(halves))
        self.setContentsMargins(8, 4, 8, 8)
