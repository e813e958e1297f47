"""Rows, columns and panels; and the window's size and splitters, kept from one run to the next."""

from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QByteArray, QMargins, QSettings, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLayout,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from gui.model.follow import Follower
from gui.model.session import Session

ACROSS, DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
STRETCH = None
Part = QWidget | QLayout | int | tuple[QWidget | QLayout, int] | None
USUAL_SIZE = (1440, 900)
FRAME = QMargins(4, 40, 4, 4)  # the system's title bar and border are not known until it is shown


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    """Side by side. A number is a gap in pixels; STRETCH or `(part, share)` takes spare room."""
    return _fill(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _fill(QVBoxLayout(), parts, margin, spacing)


def _fill(layout: QBoxLayout, parts: Sequence[Part], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for each in parts:
        part, share = each if isinstance(each, tuple) else (each, 0)
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part, share)
        elif isinstance(part, QWidget):
            layout.addWidget(part, share)
    return layout


def form_grid(lines: Iterable[Sequence[QWidget]], spacing: int) -> QGridLayout:
    """Lines of widgets, `spacing` pixels apart, whose second column takes the spare room."""
    grid = QGridLayout()
    grid.setVerticalSpacing(spacing)
    grid.setColumnStretch(1, 1)
    for line, widgets in enumerate(lines):
        for place, widget in enumerate(widgets):
            grid.addWidget(widget, line, place)
    return grid


def boxed(layout: QLayout, name: str = "") -> QFrame:
    """A frame around `layout`; `name` picks its style, such as "card"."""
    frame = QFrame()
    frame.setObjectName(name)
    frame.setLayout(layout)
    return frame


class Panel(QFrame):
    """Controls or plots that keep in step with the session."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def follow(self, draw: Callable[[], None], inputs: Callable[[], object] = object) -> None:
        Follower(self, self._session, draw, inputs)

    def stack(self, *parts: Part, spacing: int = 6) -> None:
        self.setLayout(column(*parts, margin=8, spacing=spacing))


class Card(Panel):
    """A panel on a rounded surface."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.setObjectName("card")


class Split(QSplitter):
    """Parts with their starting sizes; the first takes most of any new room."""

    def __init__(self, name: str, orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> None:
        super().__init__(orientation, childrenCollapsible=False, handleWidth=8)
        self._key, self._usual = f"layout/{name}", [size for _, size in parts]
        for order, (widget, _) in enumerate(parts):
            self.addWidget(widget)
            self.setStretchFactor(order, 0 if order else 1)
        self.reset()
        if isinstance(saved := QSettings().value(self._key), QByteArray):
            self.restoreState(saved)
        self.splitterMoved.connect(self._remember)

    def reset(self) -> None:
        self.setSizes(self._usual)

    def _remember(self) -> None:
        QSettings().setValue(self._key, self.saveState())


def place_window(window: QWidget) -> None:
    saved = QSettings().value("layout/window")
    if not (isinstance(saved, QByteArray) and window.restoreGeometry(saved)):
        room = window.screen().availableSize().shrunkBy(FRAME)
        window.resize(min(USUAL_SIZE[0], room.width()), min(USUAL_SIZE[1], room.height()))


def remember_window(window: QWidget) -> None:
    QSettings().setValue("layout/window", window.saveGeometry())


def reset_layout(window: QWidget) -> None:
    QSettings().remove("layout")
    for split in window.findChildren(Split):
        split.reset()
