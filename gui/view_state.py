"""What widgets hold for themselves, such as a camera or the page in sight, for a project to keep.

The names and the captions are in saved projects, so a changed one needs its old form read too.
"""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QAbstractButton, QComboBox, QTabWidget, QWidget

from gui.follow import on_show
from gui.session import Session
from gui.widgets import Segmented


class ViewState(QObject):
    """A saved value is put back once `widget` is in sight and has suited itself to the data."""

    def __init__(
        self,
        session: Session,
        widget: QWidget,
        name: str,
        get: Callable[[], object],
        put: Callable[[Any], object],
    ) -> None:
        super().__init__(widget)
        self._session, self._widget, self._put = session, widget, put
        self.name, self.get = name, get
        on_show(widget, self._soon)
        session.opened.connect(self._soon)

    def _soon(self) -> None:
        QTimer.singleShot(0, self, self._put_back)

    def _put_back(self) -> None:
        if self._widget.isVisible() and self.name in self._session.saved_views:
            self._put(self._session.saved_views.pop(self.name))


def views_of(session: Session, window: QWidget) -> dict[str, object]:
    """Every kept value, with those of an opened project that have not been in sight yet."""
    return {each.name: each.get() for each in window.findChildren(ViewState)} | session.saved_views


def keep_control(
    session: Session, name: str, widget: QTabWidget | Segmented | QComboBox | QAbstractButton
) -> None:
    """Keep a common control by its caption, and put it back as a click would."""

    def get() -> object:
        if isinstance(widget, QTabWidget):
            return widget.tabText(widget.currentIndex())
        if isinstance(widget, Segmented):
            return widget.buttons[widget.value].text()
        return widget.currentText() if isinstance(widget, QComboBox) else widget.isChecked()

    def put(value: Any) -> None:
        if isinstance(widget, QTabWidget):
            for index in range(widget.count()):
                if widget.tabText(index) == value and widget.isTabVisible(index):
                    widget.setCurrentIndex(index)
        elif isinstance(widget, Segmented):
            for segment in widget.buttons.values():
                if segment.text() == value and segment.isVisible():
                    segment.click()
        elif isinstance(widget, QComboBox):
            widget.setCurrentText(value)
            widget.activated.emit(widget.currentIndex())
        elif widget.isChecked() != value:
            widget.click()

    ViewState(session, widget, name, get, put)
