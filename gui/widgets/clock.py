"""The frame clock that drives everything that moves."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QWidget

from gui.model.follow import on_show

FRAME_MS = 16


class FrameClock(QObject):
    """Calls `tick(elapsed_s)` each frame until it returns False; it rests while hidden."""

    def __init__(self, widget: QWidget, tick: Callable[[float], bool]) -> None:
        super().__init__(widget)
        self._widget, self._tick = widget, tick
        self._last_s = 0.0
        self._timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        on_show(widget, self.start)

    def start(self) -> None:
        if not self._timer.isActive():
            self._last_s = time.perf_counter()
            self._timer.start()

    def _advance(self) -> None:
        now_s = time.perf_counter()
        elapsed_s, self._last_s = now_s - self._last_s, now_s
        if not (self._widget.isVisible() and self._tick(elapsed_s)):
            self._timer.stop()
