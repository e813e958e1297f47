"""The Data tab: the columns' roles beside the rows as they were read."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gui.model.session import Session
from gui.tabs.data.columns import ColumnsPanel
from gui.tabs.data.preview import PreviewPanel
from gui.tabs.data.reading import ReadingStrip
from gui.tabs.shared.tab import Opening
from gui.widgets.controls import boxed, column
from gui.widgets.layout import Split


class DataTab(QWidget):
    def __init__(self, session: Session, opener: Opening, turn_here: Callable[[], None]) -> None:
        super().__init__()
        self.columns = ColumnsPanel(session)
        self.preview = PreviewPanel(session)
        self.reading = ReadingStrip(session, opener, turn_here)
        rows = column(self.reading, self.preview, spacing=0)
        rows.setStretchFactor(self.preview, 1)
        halves = Split(
            "data across", Qt.Orientation.Horizontal, (self.columns, 520), (boxed(rows), 520)
        )
        halves.setStretchFactor(1, 2)
        self.setLayout(column(halves))
        self.setContentsMargins(8, 4, 8, 8)
