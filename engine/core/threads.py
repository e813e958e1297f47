"""All the engine's work on threads.

`in_threads` shares arithmetic among the cores, with BLAS held at one thread, which beats BLAS's own
threads on blocks. `map_in_threads` is for calls that cannot report progress: the caller waits and
reports for them. `cancellable` and `in_steps` are its cases for one call.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from engine.core.errors import Cancelled
from engine.core.progress import Progress

Task = TypeVar("Task")
Value = TypeVar("Value")

MAX_THREADS = 8  # each thread has its own accumulator, and memory is the limit past this
POLL_S = 0.03


class _BlasLimit:
    """The limit is process-wide, so overlapping jobs share it: first in sets, last out restores."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._controller: Any = None
        self._limit: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if self._controller is None:
                from threadpoolctl import ThreadpoolController

                self._controller = ThreadpoolController()
            if self._holders == 0:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limit.restore_original_limits()


single_threaded_blas = _BlasLimit().held


def thread_count() -> int:
    """One for each core that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, MAX_THREADS)


def spans(length: int, step: int) -> list[slice]:
    """Slices of at most `step` that cover `length`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def even_spans(length: int, step: int) -> list[slice]:
    """Like `spans`, but shortened so that every thread gets as much as the others."""
    if length <= step:
        return spans(length, step)
    rounds = math.ceil(length / (step * thread_count()))
    return spans(length, math.ceil(length / (rounds * thread_count())))


def in_threads(
    work: Callable[[Iterator[Task]], Value], tasks: Sequence[Task], progress: Progress
) -> list[Value]:
    """Deal `tasks` to one call of `work` per core, and return what each call returned.

    The deal is fixed, so sums come out the same on every run. An error or a cancellation in one
    thread stops the others at their next task.
    """
    n_workers = max(1, min(thread_count(), len(tasks)))
    stopped = threading.Event()
    reporting = threading.Lock()
    started = 0

    def deal(worker: int) -> Iterator[Task]:
        nonlocal started
        for task in tasks[worker::n_workers]:
            if stopped.is_set():
                return
            with reporting:
                progress(started / len(tasks))
                started += 1
            yield task

    def run(worker: int) -> Value:
        try:
            return work(deal(worker))
        except BaseException:
            stopped.set()
            raise

    if n_workers == 1:
        return [run(0)]
    with single_threaded_blas(), ThreadPoolExecutor(n_workers - 1) as pool:
        others = [pool.submit(run, worker) for worker in range(1, n_workers)]
        return [run(0), *(other.result() for other in others)]


def map_in_threads(
    call: Callable[[Task], Value], tasks: Sequence[Task], progress: Progress
) -> list[Value]:
    """The value for each task, in order. If cancelled, the calls under way finish unheeded."""
    pool = ThreadPoolExecutor(thread_count())
    values: list[Value] = []
    try:
        for future in [pool.submit(call, task) for task in tasks]:
            if values:
                progress(len(values) / len(tasks))
            while not wait([future], POLL_S).done:
                progress(len(values) / len(tasks))
            values.append(future.result())
        return values
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def cancellable(call: Callable[[], Value], progress: Progress) -> Value:
    """Run one long call that releases the GIL."""
    return map_in_threads(lambda _: call(), [None], progress)[0]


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
