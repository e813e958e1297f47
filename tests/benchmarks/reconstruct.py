"""The Reconstruct tab's speed: dragging K on faces, and staying responsive on large data.

Run as `python -m tests.benchmarks.reconstruct [FOLDER]`, with a display. Without a folder of
images, it simulates 400 of 112 x 92.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from tests.benchmarks.screen import open_window, settle, watch_stalls
from tests.benchmarks.timing import machine


def simulated(folder, n_rows, *shape):
    random = np.random.default_rng(3)
    values = random.standard_normal((n_rows, np.prod(shape)), np.float32)
    values[:, 1:] += 3 * values[:, :1]
    path = folder / f"{' x '.join(f'{size:,}' for size in (n_rows, *shape))}.npy"
    np.save(path, values.reshape(n_rows, *shape))
    return path


def open_tab(window, path):
    window.opener.open_paths([path])
    settle(window)
    with watch_stalls() as watch:
        window.workspace.tabs.setCurrentWidget(window.workspace.reconstruct)
        settle(window)
    return window.workspace.reconstruct.content, watch.worst_ms


def updates_per_second(tab, seconds=2.0):
    """An update counts once the picture for the new K is painted."""
    slider, view = tab.controls.slider, tab.row.view
    updates, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        k = 1 + 7 * updates % slider.maximum()
        slider.setValue(k)
        while view.tiles[-2].title != f"Rebuilt, K = {k:,}":
            time.sleep(0.0005)
            QApplication.processEvents()
        for _ in range(2):  # one turn for the scene to ask for a paint, and one to paint
            QApplication.processEvents()
        updates += 1
    return updates / (time.perf_counter() - start)


def dragging(window, path):
    tab, stall_ms = open_tab(window, path)
    print(f"{path.name}: the tab opens with a stall of {stall_ms:.0f} ms")
    for page in range(tab.details.count()):
        tab.details.setCurrentIndex(page)
        settle(window)
        rate = updates_per_second(tab)
        print(f"  beside {tab.details.tabText(page)}: {rate:.0f} updates a second (target: 30)")


def responsiveness(window, path):
    tab, stall_ms = open_tab(window, path)
    with watch_stalls() as watch:
        for k in (2, 30, 60):
            for act in (lambda k=k: tab.controls.slider.setValue(k), tab.row.next.click):
                act()
                settle(window)
    print(f"{path.name}: longest stall {max(stall_ms, watch.worst_ms):.0f} ms (target: 100 ms)")


def main():
    print(machine())
    with tempfile.TemporaryDirectory() as name, open_window() as window:
        folder = Path(name)
        dragging(window, Path(sys.argv[1]) if sys.argv[1:] else simulated(folder, 400, 112, 92))
        for shape in ((1_000_000, 100), (200, 100_000), (70_000, 28, 28)):
            responsiveness(window, simulated(folder, *shape))


if __name__ == "__main__":
    main()
