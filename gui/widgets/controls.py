"""Small controls in the app's one visual language. All of them show text as plain text."""

import html
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSlider,
    QToolButton,
)

from gui.model.follow import Follower
from gui.model.session import Session
from gui.model.theme import icon
from gui.widgets.layout import row

PICKER_TRIM = 36  # pixels of border, padding and arrow
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRED = Qt.AlignmentFlag.AlignCenter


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
