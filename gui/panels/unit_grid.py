"""The grid of a self-organising map."""

from PySide6.QtWidgets import QWidget

from gui.panels.export_button import export_button
from gui.session import Session
from gui.views.unit_grid import UnitGridView
from gui.widgets import STRETCH, column, label, row


class UnitGridPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.view = UnitGridView(session)
        self.export = export_button(session, lambda: self.view)
        hint = label("Click or drag over cells to select their rows.", "caption")
        self.setLayout(column(row(hint, STRETCH, self.export), self.view, margin=8))
