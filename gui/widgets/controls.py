"""Small controls in the app's one visual language. All of them show text as plain text."""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from gui.model.follow import Follower
from gui.model.session import Session
from gui.model.theme import icon

STRETCH = None
PICKER_TRIM = 36  # pixels of border, padding and arrow
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRED = Qt.AlignmentFlag.AlignCenter
Part = QWidget | QLayout | int | tuple[QWidget | QLayout, int] | None


def as_tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so users' text is escaped and marked as such."""
    return f"<p style='white-space:pre'>{html.escape(text)}</p>"


def as_caption(text: str) -> str:
    """In buttons and menus, a lone ampersand would vanish."""
    return text.replace("&", "&&")


def label(text: str = "", look: str = "", wrap: bool = False, **properties: Any) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap, **properties)
    widget.setProperty("look", look)
    return widget


def leave_number_box() -> None:
    """Apply a number that is being typed, and free the number keys for their shortcuts."""
    if isinstance(box := QApplication.focusWidget(), QAbstractSpinBox):
        box.clearFocus()


def apply_on_enter(box: QAbstractSpinBox) -> None:
    box.setKeyboardTracking(False)
    box.lineEdit().returnPressed.connect(leave_number_box)


def button(text: str, on_click: Callable[[], object], look: str = "", tip: str = "") -> QPushButton:
    widget = QPushButton(as_caption(text))
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.setProperty("look", look)
    widget.clicked.connect(leave_number_box)
    widget.clicked.connect(lambda: on_click())
    return widget


def tool(
    session: Session, icon_name: str, tip: str, on_click: Callable[[], object], **properties: Any
) -> QToolButton:
    widget = QToolButton(**properties)
    widget.setToolTip(tip)
    widget.setIconSize(QSize(18, 18))
    widget.setAccessibleName(tip)
    widget.clicked.connect(lambda: on_click())
    Follower(
        widget,
        session,
        lambda: widget.setIcon(icon(icon_name, session.theme)),
        lambda: session.theme,
    )
    return widget


def slider(name: str, on_change: Callable[[int], object], **properties: Any) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal, **properties)
    widget.setAccessibleName(name)
    widget.valueChanged.connect(on_change)
    return widget


def set_quietly(control: QSlider | QDoubleSpinBox, value: Any) -> None:
    """Show a value that the session already holds, without sending it back."""
    with QSignalBlocker(control):
        control.setValue(value)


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


class Card(QFrame):
    """The rounded surface that a panel stands on."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")

    def stack(self, *parts: Part) -> None:
        self.setLayout(column(*parts, margin=8))


class ElidedLabel(QLabel):
    """One line that shortens itself rather than widen the window."""

    def __init__(self, look: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("look", look)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width()
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class Segmented(QFrame):
    """A choice among a few values, all in sight. `chosen` fires only for the user's clicks."""

    chosen = Signal(object)

    def __init__(
        self,
        captions: Mapping[Any, str],
        tips: Sequence[str] = (),
        on_choice: Callable[[Any], object] | None = None,
    ) -> None:
        super().__init__()
        self.setObjectName("segmented")
        self.buttons: dict[Any, QToolButton] = {}
        self.value: Any = None
        for value, caption in captions.items():
            segment = self.buttons[value] = QToolButton()
            segment.setText(caption)
            segment.setCheckable(True)
            segment.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
            segment.clicked.connect(lambda _=False, value=value: self._click(value))
        for segment, tip in zip(self.buttons.values(), tips, strict=False):
            segment.setToolTip(tip)
        self.setLayout(row(*self.buttons.values(), margin=2, spacing=0))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.set_value(next(iter(captions)))
        if on_choice:
            self.chosen.connect(on_choice)

    def set_value(self, value: object) -> None:
        self.value = value
        for each, segment in self.buttons.items():
            segment.setChecked(each == value)

    def _click(self, value: object) -> None:
        differs = value != self.value
        self.set_value(value)
        if differs:
            self.chosen.emit(value)


class Picker(QComboBox):
    """A drop-down whose width does not depend on its items, of which there may be thousands."""

    def __init__(self, name: str, characters: int, on_pick: Callable[[int], object]) -> None:
        super().__init__(maxVisibleItems=16, minimumContentsLength=characters)
        self.setToolTip(name)
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setIconSize(QSize(0, 0))
        self.activated.connect(on_pick)

    def set_items(self, items: Sequence[str]) -> None:
        self.setModel(QStringListModel(items, self))

    def make_room_for(self, item: str) -> None:
        needed = self.fontMetrics().horizontalAdvance(item) + PICKER_TRIM
        self.setMinimumWidth(max(needed, self.sizeHint().width()))
