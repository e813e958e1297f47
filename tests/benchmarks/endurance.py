"""`python -m tests.benchmarks.endurance [ACTIONS [SEED]]`: the monkey, for long."""

import faulthandler
import gc
import sys
import tempfile
import time
from pathlib import Path

import psutil
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from gui.shell.window import Window
from tests.benchmarks.screen import open_window
from tests.gui import pulse
from tests.gui.monkey import Monkey

STAGES = 10
HANG_S = 900


def launch():
    window = Window()
    window.resize(1280, 720)
    window.show()
    window.activateWindow()
    return window


def main(n_actions=5000, seed=1):
    faulthandler.enable()
    server = pulse.running_server()
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    with tempfile.TemporaryDirectory() as folder, open_window() as first:
        first.hide()
        monkey, started = Monkey(launch, Path(folder), seed, server), time.perf_counter()
        try:
            for stage in range(1, STAGES + 1):
                faulthandler.dump_traceback_later(HANG_S, exit=True)
                monkey.run(n_actions // STAGES)
                gc.collect()
                resident_mb = psutil.Process().memory_info().rss / 1e6
                print(
                    f"{stage * n_actions // STAGES:,} actions, "
                    f"{time.perf_counter() - started:.0f} s: "
                    f"{resident_mb:.0f} MB, {len(QApplication.allWidgets()):,} widgets, "
                    f"{len(gc.get_objects()):,} objects",
                    flush=True,
                )
        finally:
            monkey.window.close_without_asking()
        print(dict(monkey.done))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
