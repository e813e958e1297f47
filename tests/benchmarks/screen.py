"""Measurements of the real window that the benchmarks share."""

import os
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from types import SimpleNamespace

from PySide6.QtCore import QEvent, QEventLoop, QObject, QPoint, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gui.shell.app import set_up
from gui.shell.window import Window


@contextmanager
def open_window(width=1440, height=900):
    """A shown window that leaves the user's settings alone."""
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        os.environ["XDG_DATA_HOME"] = folder
        set_up(QApplication.instance() or QApplication([]))
        window = Window()
        window.resize(width, height)
        window.show()
        QTest.qWaitForWindowExposed(window)
        yield window
        window.close_without_asking()


def settle(window, at_most_ms=600_000):
    """Run the event loop until no job is left and the outcome is painted."""
    loop = QEventLoop()
    poll, limit = QTimer(interval=5), QTimer(interval=at_most_ms)
    poll.timeout.connect(lambda: window.session.jobs.busy or loop.quit())
    limit.timeout.connect(loop.quit)
    poll.start()
    limit.start()
    loop.exec()
    poll.stop()
    QApplication.processEvents()


@contextmanager
def watch_stalls():
    """Gives `seconds` in all, and `worst_ms`, the longest that a 2 ms timer was kept waiting."""
    watch, beats = SimpleNamespace(), [time.perf_counter()]
    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    yield watch
    timer.stop()
    beats.append(time.perf_counter())
    watch.seconds = beats[-1] - beats[0]
    watch.worst_ms = 1000 * max(later - earlier for earlier, later in pairwise(beats))


class PaintCounter(QObject):
    count = 0

    def eventFilter(self, watched, event):
        self.count += event.type() == QEvent.Type.Paint
        return False


def frames_per_second(widget, move, seconds=2.0):
    """How often `move(frame)` can be called, if `widget` is painted after each."""
    counter = PaintCounter()
    widget.installEventFilter(counter)
    frames, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        painted = counter.count
        move(frames)
        while counter.count == painted:
            QApplication.processEvents()
        frames += 1
    widget.removeEventFilter(counter)
    return frames / (time.perf_counter() - start)


def dragging(widget):
    middle = widget.rect().center()
    QTest.mousePress(widget, Qt.MouseButton.LeftButton, pos=middle)
    rate = frames_per_second(
        widget, lambda frame: QTest.mouseMove(widget, middle + QPoint(10 + frame % 40, frame % 7))
    )
    QTest.mouseRelease(widget, Qt.MouseButton.LeftButton, pos=middle)
    return rate
