"""What widgets hold for themselves, such as a camera or the page in sight, for a project to keep.

The ids of the views and of their choices are in saved projects, and so never change.
"""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QAbstractButton, QComboBox, QTabWidget, QWidget

from gui.model.follow import on_show
from gui.model.session import Session
from gui.widgets.controls import Segmented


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
    session: Session,
    name: str,
    widget: QTabWidget | Segmented | QComboBox | QAbstractButton,
    ids: str = "",
) -> None:
    """Keep a common control, and put it back as a click would. `ids` has a word for each choice."""
    choices = ids.split()

    def get() -> object:
        if isinstance(widget, Segmented):
            return dict(zip(widget.buttons, choices, strict=True))[widget.value]
        if isinstance(widget, QAbstractButton):
            return widget.isChecked()
        return dict(zip(range(widget.count()), choices, strict=True))[widget.currentIndex()]

    def put(value: Any) -> None:
        if isinstance(widget, QAbstractButton):
            if widget.isChecked() != value:
                widget.click()
        elif value in choices:
            choose(widget, choices.index(value))

    def choose(widget: QTabWidget | Segmented | QComboBox, index: int) -> None:
        if isinstance(widget, Segmented):
            if (segment := list(widget.buttons.values())[index]).isVisible():
                segment.click()
        elif isinstance(widget, QComboBox):
            widget.setCurrentIndex(index)
            widget.activated.emit(index)
        elif widget.isTabVisible(index):
            widget.setCurrentIndex(index)

    ViewState(session, widget, name, get, put)
