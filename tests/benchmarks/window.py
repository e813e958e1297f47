"""The window's speed: launching, moving a million points, and staying responsive.

Run as `python -m tests.benchmarks.window`, with a display.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyqtgraph as pg
from PySide6.QtTest import QTest

from tests.benchmarks.screen import dragging, frames_per_second, open_window, settle, watch_stalls
from tests.benchmarks.timing import best_of, machine

FIRST_PAINT = """
import os
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication

class Exit(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            QTimer.singleShot(0, lambda: os._exit(0))
        return False

run_loop = QApplication.exec
def exec_until_painted(app):
    watcher = Exit()
    app.installEventFilter(watcher)
    run_loop()
QApplication.exec = exec_until_painted
"""
OURS = "import main; main.main([])"
BARE = "import pyqtgraph as pg; app = pg.mkQApp(); w = pg.PlotWidget(); w.show(); app.exec()"


def launch_seconds():
    """Ours, and a bare window's."""

    def starter(code):
        return lambda: subprocess.run([sys.executable, "-c", FIRST_PAINT + code], check=True)

    (ours, _), (bare, _) = best_of(7, starter(OURS), starter(BARE))
    return ours, bare


def launch():
    ours, bare = launch_seconds()
    print(f"launch: {ours:.2f} s against {bare:.2f} s, {ours / bare:.2f}x (target: within 1.5x)")


def write_inputs(folder):
    random = np.random.default_rng(11)
    groups = random.integers(5, size=1_000_000)
    crowd = random.normal(size=(len(groups), 10)) + 1.5 * random.normal(size=(5, 10))[groups]
    table = {f"m{index}": values.round(5) for index, values in enumerate(crowd.T)}
    table["group"] = np.array(list("abcde"))[groups]
    pyarrow.csv.write_csv(pa.table(table), folder / "1,000,000 x 10.csv")
    for n_rows, n_columns in ((1_000_000, 100), (10_000, 5_000), (400, 10_304), (5_000, 10)):
        signals = random.normal(size=(n_rows, 30)) / np.arange(1, 31)
        values = signals @ random.normal(size=(30, n_columns))
        values += 0.1 * random.standard_normal(values.shape, np.float32)
        np.save(folder / f"{n_rows:,} x {n_columns:,}.npy", values)
    crowd[:200_000][random.random((200_000, 10)) < 0.05] = np.nan
    np.save(folder / "200,000 x 10 with gaps.npy", crowd[:200_000])


def responsiveness(window, folder):
    for path in sorted(folder.iterdir()):
        with watch_stalls() as watch:
            window.opener.open_paths([path])
            settle(window)
        print(
            f"{path.name}: plotted in {watch.seconds:.2f} s, longest stall {watch.worst_ms:.0f} ms"
        )


def cancelling(window, folder):
    worst_s = 0.0
    for path in sorted(folder.iterdir()):
        for delay_ms in (50, 200, 500):
            window.opener.open_paths([path])
            settle(window, at_most_ms=delay_ms)
            start = time.perf_counter()
            window.status.cancel.click()
            window.session.jobs.shut_down()
            worst_s = max(worst_s, time.perf_counter() - start)
    print(f"cancel: the work has stopped within {worst_s:.2f} s (target: 0.3 s)")


def drawing(window, path):
    window.opener.open_paths([path])
    settle(window)
    view = window.workspace.explore.projection.view
    panning = dragging(view.viewport())
    window.session.show(three_d=True)
    view.reset_view()
    QTest.qWait(800)
    orbiting = dragging(view.viewport())
    peer = pg.PlotWidget()
    peer.addItem(pg.ScatterPlotItem(*window.session.result.scores[:, :2].T, size=3, pen=None))
    peer.resize(view.size())
    peer.show()
    QTest.qWaitForWindowExposed(peer)
    box = peer.getViewBox()
    theirs = frames_per_second(
        peer.viewport(), lambda frame: box.translateBy(x=0.01 * (-1) ** frame)
    )
    peer.close()
    print(
        f"{path.name}, {view.width()} x {view.height()} pixels: panning {panning:.0f} and orbiting "
        f"{orbiting:.0f} frames a second against {theirs:.1f}, "
        f"{min(panning, orbiting) / theirs:.1f}x"
    )


def main():
    print(machine())
    with tempfile.TemporaryDirectory() as name, open_window() as window:
        launch()
        folder = Path(name)
        write_inputs(folder)
        responsiveness(window, folder)
        cancelling(window, folder)
        drawing(window, folder / "1,000,000 x 10.csv")
        drawing(window, folder / "5,000 x 10.npy")


if __name__ == "__main__":
    main()
