"""The foot of the window, which shows work in progress, and the banner for errors."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy, QStatusBar

from gui.session import Session
from gui.widgets import ElidedLabel, boxed, button, label, row, tool

POLL_MS = 100
MESSAGE_MS = 8000


class StatusBar(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__(sizeGripEnabled=False)
        self._jobs = session.jobs
        self.message = ElidedLabel("muted")
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setFixedWidth(180)
        self.step = label()
        self.cancel = button("Cancel", self._jobs.cancel, "link")
        self._work = boxed(row(self.bar, self.step, self.cancel, spacing=10))
        self._work.hide()
        content = row(8, self._work, self.message)
        content.addStrut(26)
        self.addWidget(boxed(content), 1)
        # Work that ends before the first poll never flashes a bar.
        self._poll = QTimer(self, interval=POLL_MS)
        self._poll.timeout.connect(self._show_progress)
        self._fade = QTimer(self, interval=MESSAGE_MS, singleShot=True)
        self._fade.timeout.connect(self.message.clear)
        self._jobs.changed.connect(self._watch)
        session.announced.connect(self._announce)

    def _announce(self, text: str) -> None:
        self.message.setText(text)
        self._fade.start()

    def _watch(self) -> None:
        if not self._jobs.shown:
            self._poll.stop()
            self._work.hide()
        elif not self._poll.isActive():
            self._poll.start()

    def _show_progress(self) -> None:
        for job in self._jobs.shown[-1:]:
            self.bar.setValue(round(1000 * job.fraction))
            self.step.setText(f"{job.step or job.title}…")
            self._work.show()


class Banner(QFrame):
    """An error that stays until it is dismissed or something else is opened."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setLayout(row(6, self.text, tool(session, "close", "Dismiss", self.hide), margin=8))
        self.hide()
        session.failed.connect(self._tell)

    def _tell(self, text: str) -> None:
        self.text.setText(text)
        self.show()
