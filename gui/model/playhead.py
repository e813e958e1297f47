"""The moment that every view of time points at. It stands outside undo."""

from PySide6.QtCore import QObject, Signal


class Playhead(QObject):
    """`moved` is for views. To whatever is playing, `sought` says jump and `halted` says pause."""

    moved = Signal()
    sought = Signal(float)
    halted = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.seconds = 0.0

    def advance_to(self, seconds: float) -> None:
        self.seconds = seconds
        self.moved.emit()

    def seek(self, seconds: float) -> None:
        self.sought.emit(seconds)
        self.advance_to(seconds)
