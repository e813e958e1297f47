"""Offers the work that a crash left unsaved, one piece at a time."""

from datetime import datetime

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFrame, QSizePolicy

from engine.errors import InputError
from gui.projects.recovery import Recovery
from gui.widgets import button, label, row


class RecoveryBar(QFrame):
    def __init__(self, recovery: Recovery) -> None:
        super().__init__()
        self._recovery = recovery
        self.setObjectName("offer")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.text = label(wrap=True)
        self.recover = button("Recover", self._recover, "primary")
        self.later = button("Later", self.hide, tip="Ask again when Eigenlens next starts")
        self.discard = button("Discard", self._discard)
        content = row(6, self.text, self.recover, self.later, self.discard, margin=8)
        content.setStretchFactor(self.text, 1)
        self.setLayout(content)
        self._offer_next()

    def _offer_next(self) -> None:
        if not self._recovery.orphans:
            self.hide()
            return
        from engine.project.archive import read_title

        orphan = self._recovery.orphans[0]
        try:
            on = f" on {read_title(orphan)}"
        except InputError:  # Recover gives the cause
            on = ""
        when = datetime.fromtimestamp(orphan.stat().st_mtime)
        self.text.setText(
            f"Eigenlens ended unexpectedly. Your unsaved work{on} was kept as it stood on "
            f"{when.day} {when:%B} at {when:%H:%M}."
        )

    def _recover(self) -> None:
        self._recovery.recover(self._recovery.orphans[0], self._offer_next)

    def _discard(self) -> None:
        self._recovery.discard(self._recovery.orphans[0])
        self._offer_next()
        # Or a double click would also discard the next one, unseen.
        self.discard.setEnabled(False)
        wait_ms = QApplication.doubleClickInterval()
        QTimer.singleShot(wait_ms, self, lambda: self.discard.setEnabled(True))
