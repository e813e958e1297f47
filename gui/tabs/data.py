"""The Data tab: the columns' roles beside the rows as they were read."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gui.layout import Split
from gui.opener import Opener
from gui.panels.columns import ColumnsPanel
from gui.panels.preview import PreviewPanel
from gui.panels.reading import ReadingStrip
from gui.session import Session
from gui.widgets import boxed, column


class DataTab(QWidget):
    def __init__(self, session: Session, opener: Opener, turn_here: Callable[[], None]) -> None:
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
