"""What the tabs share: splitters, and a stand-in for a tab that has nothing to draw."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from gui.follow import Follower
from gui.session import CANCELLED, Session
from gui.widgets import STRETCH, boxed, button, column, label, row


def split(orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    """Parts with their starting sizes; the first takes most of any new room."""
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=8)
    for order, (widget, _) in enumerate(parts):
        splitter.addWidget(widget)
        splitter.setStretchFactor(order, 0 if order else 1)
    splitter.setSizes([size for _, size in parts])
    return splitter


class ResultTab(QStackedWidget):
    """Shows `content` while there is a result, and otherwise says why there is none."""

    def __init__(self, session: Session, content: QWidget) -> None:
        super().__init__()
        self._session = session
        self.headline = label(look="title")
        self.message = label(look="muted", wrap=True)
        self.message.setFixedWidth(520)
        for each in (self.headline, self.message):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.retry = button("Fit again", session.refresh)
        middle = (row(STRETCH, each, STRETCH) for each in (self.headline, self.message, self.retry))
        self.addWidget(boxed(column(STRETCH, *middle, STRETCH, spacing=10)))
        self.addWidget(content)
        self.setContentsMargins(8, 4, 8, 8)
        Follower(self, session, self._update, lambda: (bool(session.result), session.problem))

    def _update(self) -> None:
        problem = self._session.problem
        self.headline.setText("Nothing to show yet" if problem else "Fitting…")
        self.message.setText(problem)
        self.retry.setVisible(problem == CANCELLED)
        self.setCurrentIndex(1 if self._session.result else 0)
