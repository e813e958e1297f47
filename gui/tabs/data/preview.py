"""The cells as they were read, with filled gaps marked."""

from typing import Any

import numpy as np
from PySide6.QtGui import QColor

from engine.core.wording import number
from engine.data.dataset import Dataset, Role
from gui.model.follow import Follower
from gui.model.session import Session
from gui.widgets.controls import Card, label, row
from gui.widgets.table import ItemRole, TableModel, fit_columns, holds, make_table

MAX_ROWS = 100_000


class PreviewModel(TableModel):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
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

    def cell(self, row: int, column: int, role: int) -> Any:
        dataset, recipe, theme = self._dataset, self._session.recipe, self._session.theme
        if not (dataset and recipe and dataset is self._session.dataset):
            return None
        measured = column and recipe.roles[column - 1] == Role.MEASUREMENT
        if role == ItemRole.DisplayRole:
            if not column:
                return str(row + 1)
            return dataset.cell(row, dataset.columns[column - 1]) or self._filling(row, column - 1)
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
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.model = PreviewModel(session)
        self.table = make_table(self.model, "Preview of the rows")
        self.table.setSelectionMode(self.table.SelectionMode.NoSelection)
        self.key = label(look="caption", wrap=True)
        heading = row(4, label("ROWS", "heading"))
        heading.addStrut(26)
        self.stack(heading, self.table, row(self.key, margin=4))
        Follower(self, session, self._load, lambda: session.dataset)
        Follower(self, session, self.table.viewport().update)

    def _load(self) -> None:
        self.model.load()
        fit_columns(self.table)
        dataset = self._session.dataset
        first = f"The first {MAX_ROWS:,}. " if dataset and dataset.n_rows > MAX_ROWS else ""
        self.key.setText(
            f"{first}Gaps are tinted (≈ is the value filled in); rows left out are pale."
        )
