"""A one-line progress bar that appears only on a terminal, and only for slow work."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from engine.progress import SILENT, Progress

WIDTH = 24
REDRAW_S = 0.1


@contextmanager
def progress_bar(stream: TextIO) -> Iterator[Progress]:
    if not stream.isatty():
        yield SILENT
        return
    room = shutil.get_terminal_size().columns - 1
    drawn_at = time.monotonic()

    def draw(fraction: float, message: str, preview: object) -> None:
        nonlocal drawn_at
        if time.monotonic() - drawn_at >= REDRAW_S:
            drawn_at = time.monotonic()
            line = f"[{'#' * round(WIDTH * fraction):-<{WIDTH}}] {fraction:4.0%} {message}"
            print(f"\r{line:<{room}.{room}}", end="", file=stream, flush=True)

    try:
        yield Progress(draw)
    finally:
        print(f"\r{'':<{room}}\r", end="", file=stream, flush=True)
