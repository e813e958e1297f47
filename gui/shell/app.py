"""Starts Qt and opens the window."""

import ctypes
import gc
import itertools
import platform
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from gui.model.errors import catch_unexpected
from gui.model.theme import ICONS, set_up_fonts
from gui.shell.startup import start_qt
from gui.shell.window import Window

COLLECT_EVERY_MS = 1000
FULL_COLLECTION_EVERY = 20  # it takes a couple of frames once SciPy is loaded
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
M_ARENA_MAX, MAX_HEAPS = -8, 2


def set_up(app: QApplication) -> None:
    app.setOrganizationName("Eigenlens")
    app.setApplicationName("Eigenlens")
    app.setStyle("Fusion")
    app.setWindowIcon(QIcon(str(ICONS / "app.svg")))
    set_up_fonts(app)
    # Qt calls give up the GIL; by default a busy worker would then keep it for 5 ms each time.
    sys.setswitchinterval(0.0002)
    # Each heap keeps what workers freed in it, which over a long session adds up to 500 MB.
    if GLIBC:
        GLIBC.mallopt(M_ARENA_MAX, MAX_HEAPS)
    # Collecting on a worker thread can destroy Qt objects there, which crashes. What exists by
    # now is frozen, so that a collection is too brief to notice.
    gc.disable()
    gc.freeze()
    collector = QTimer(app, interval=COLLECT_EVERY_MS)
    ticks = itertools.count(1)
    collector.timeout.connect(lambda: _collect(full=not next(ticks) % FULL_COLLECTION_EVERY))
    collector.start()


def _collect(full: bool) -> None:
    gc.collect(2 if full else 1)
    if full and GLIBC:
        threading.Thread(target=GLIBC.malloc_trim, args=(0,), daemon=True).start()


def run(paths: list[Path], on_start: Callable[[Window], None] = lambda _: None) -> int:
    app = start_qt()
    set_up(app)
    catch_unexpected()
    window = Window()
    window.show()
    if paths:
        window.opener.open_paths(paths)
    on_start(window)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    return app.exec()
