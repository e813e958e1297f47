"""The report of an unexpected error, to read and to copy."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from gui.mishaps import report_of
from gui.widgets import STRETCH, button, column, label, row

ADVICE = (
    "Your work is still open, and can be saved. Nothing has been sent anywhere: to have the error "
    "mended, copy this report and add what you were doing."
)


class MishapDialog(QDialog):
    def __init__(self, parent: QWidget, error: BaseException) -> None:
        super().__init__(parent)
        self.setWindowTitle("Error report")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.report = QPlainTextEdit(report_of(error), readOnly=True, tabChangesFocus=True)
        self.report.setAccessibleName("The report")
        self.report.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.copy = button("Copy report", self._copy, "primary")
        buttons = row(STRETCH, button("Close", self.reject), self.copy)
        self.setLayout(
            column(label(ADVICE, wrap=True), self.report, buttons, margin=16, spacing=12)
        )
        self.resize(760, 460)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.report.toPlainText())
        self.copy.setText("Copied")
