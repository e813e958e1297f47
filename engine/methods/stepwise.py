"""For methods that need the whole matrix, and a library that cannot report progress."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from engine.arrays import Floats
from engine.data.matrix import Matrix, Slab
from engine.errors import Cancelled
from engine.parallel import cancellable
from engine.progress import Progress

Value = TypeVar("Value")


def gathered(matrix: Matrix, read: Callable[[slice, slice], Floats], progress: Progress) -> Floats:
    """What `read(rows, columns)` gives for each slab of `matrix`, as one array."""
    whole = np.empty(matrix.shape)

    def fill(slabs: Iterator[Slab]) -> None:
        for slab in slabs:
            whole[slab] = read(*slab)

    matrix.sweep(fill, progress)
    return whole


def in_steps(work: Callable[[Progress], Value], progress: Progress) -> Value:
    """Run `work`, whose steps may be long if they release the GIL.

    Cancelling returns at once, and `work` stops unheeded when it next reports.
    """
    reached, abandoned = 0.0, threading.Event()
    previews: deque[object] = deque(maxlen=1)

    def note(fraction: float, _message: str, preview: object) -> None:
        nonlocal reached
        if abandoned.is_set():
            raise Cancelled
        reached = max(reached, fraction)
        if preview is not None:
            previews.append(preview)

    def pass_on(*_: object) -> None:
        progress(reached, previews.pop() if previews else None)

    try:
        return cancellable(lambda: work(Progress(note)), Progress(pass_on))
    finally:
        abandoned.set()
