"""How often new replicates are painted while the noise slider is dragged, and the worst stalls."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QObject, QPoint, Qt, QTimer
from PySide6.QtTest import QTest

from tests.benchmarks.screen import open_window, settle, watch_stalls
from tests.benchmarks.timing import machine

MOUSE_MS = 8
DRAG_S = 3.0
LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def open_simulated(window, n_rows, n_columns):
    """100 signals whose deviations fall as 1 / rank, in noise."""
    random = np.random.default_rng(0)
    signals = random.standard_normal((n_rows, 100), np.float32) / np.arange(1, 101, dtype="f4")
    table = signals @ random.standard_normal((100, n_columns), np.float32)
    table += 0.1 * random.standard_normal(table.shape, np.float32)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        np.save(path := Path(folder) / "simulated.npy", table)
        with watch_stalls() as watch:
            window.opener.open_paths([path])
            settle(window)
    return watch.worst_ms


class SizeCounter(QObject):
    """Counts the paints of the fan that show another size of noise than the one before."""

    def __init__(self, fan):
        super().__init__()
        self._fan, self._size, self.count = fan, None, 0
        fan.viewport().installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint and self._fan.probe:
            size = self._fan.probe.stability.perturbation.size
            self.count += size != self._size
            self._size = size
        return False


def updates_per_second(window):
    window.workspace.tabs.setCurrentWidget(window.workspace.stability)
    tab = window.workspace.stability.content
    QTest.mouseClick(tab.controls.kind.buttons["noise"], LEFT)
    slider = tab.controls.amount
    slider.setValue(slider.minimum())
    settle(window)
    counter, loop, start = SizeCounter(tab.fan.view), QEventLoop(), time.perf_counter()

    def move():
        """To the far end and back in two seconds."""
        share = 1 - abs((time.perf_counter() - start) % 2 - 1)
        QTest.mouseMove(slider, QPoint(8 + round(share * (slider.width() - 16)), middle))

    middle, mouse = slider.height() // 2, QTimer(interval=MOUSE_MS)
    mouse.timeout.connect(move)
    QTest.mousePress(slider, LEFT, PLAIN, QPoint(8, middle))
    mouse.start()
    QTimer.singleShot(round(1000 * DRAG_S), loop.quit)
    loop.exec()
    mouse.stop()
    rate = counter.count / (time.perf_counter() - start)
    QTest.mouseRelease(slider, LEFT, PLAIN, QPoint(8, middle))
    settle(window)
    return rate


def stalls_ms(window, seconds_each=2.0):
    """The longest stall in the first seconds after each click."""
    workspace, worst = window.workspace, {}

    def step(name, act):
        with watch_stalls() as watch:
            act()
            settle(window, round(1000 * seconds_each))
        worst[name] = round(watch.worst_ms)

    explore = workspace.explore
    step("Outliers", lambda: explore.details.setCurrentWidget(explore.outliers))
    step("Select", explore.outliers.select.click)
    step("Stability", lambda: workspace.tabs.setCurrentWidget(workspace.stability))
    tab = workspace.stability.content
    switches = (tab.intervals.form, tab.controls.kind, tab.angles.form)
    for switch in switches:
        for button in list(switch.buttons.values())[1:]:
            step(button.text(), button.click)
    return worst


def main():
    print(machine())
    with open_window() as window:
        open_simulated(window, 5_000, 100)
        rate = updates_per_second(window)
        print(f"5,000 x 100, K = {window.session.k}: {rate:.0f} updates/s (target 30)", flush=True)
    for shape in () if "--quick" in sys.argv else ((400, 10_304), (1_000_000, 100)):
        with open_window() as window:
            opening = open_simulated(window, *shape)
            print(f"{shape}: stalls in ms: opening {opening:.0f},", stalls_ms(window), flush=True)


if __name__ == "__main__":
    main()
