"""The Data tab: the columns' roles beside the rows as they were read."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gui.panels.columns import ColumnsPanel
from gui.panels.preview import PreviewPanel
from gui.session import Session
from gui.tabs.tab import split
from gui.widgets import column


class DataTab(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.columns = ColumnsPanel(session)
        self.preview = PreviewPanel(session)
        halves = split(Qt.Orientation.Horizontal, (self.columns, 520), (self.preview, 520))
        halves.setStretchFactor(1, 2)
        self.setLayout(column(halves))
        self.setContentsMargins(8, 4, 8, 8)
