"""Keeps a widget in step with the session, doing no work while it is hidden."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from gui.model.session import Session

_NEVER_DRAWN = object()


class _ShowWatcher(QObject):
    shown = Signal()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self.shown.emit()
        return False


def on_show(widget: QWidget, act: Callable[[], None]) -> None:
    """One filter serves each widget, because Qt would run several in reverse order."""
    watcher = widget.findChild(_ShowWatcher, options=Qt.FindChildOption.FindDirectChildrenOnly)
    if watcher is None:
        watcher = _ShowWatcher(widget)
        widget.installEventFilter(watcher)
    watcher.shown.connect(act)


class Follower(QObject):
    """Calls `draw` when `widget` is visible and `inputs()` differs from last time.

    Without `inputs`, it draws on every change. Arrays among the inputs go in as `Same(array)`.
    """

    def __init__(
        self,
        widget: QWidget,
        session: Session,
        draw: Callable[[], None],
        inputs: Callable[[], object] = object,
    ) -> None:
        super().__init__(widget)
        self._widget, self._draw, self._inputs = widget, draw, inputs
        self._drawn = _NEVER_DRAWN
        on_show(widget, self.catch_up)
        session.changed.connect(self.catch_up)

    def catch_up(self, even_if_hidden: bool = False) -> None:
        if (even_if_hidden or self._widget.isVisible()) and (
            inputs := self._inputs()
        ) != self._drawn:
            self._drawn = inputs
            self._draw()


class Same:
    """Compares by identity, which is enough for arrays that are never written to."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.value is self.value
