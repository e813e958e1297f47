"""Running steps on every core while the caller keeps reporting progress."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from engine.core.progress import Progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_threads(
    step: Callable[[_Item], _Result], items: Iterable[_Item], progress: Progress
) -> list[_Result]:
    """Results in the order of `items`. Cancelling does not wait for the steps under way."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        futures = [pool.submit(step, item) for item in items]
        for index, future in enumerate(futures):
            progress(index / len(futures))
            while wait([future], timeout=0.05).not_done:
                progress(index / len(futures))
            future.result()
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_thread(step: Callable[[], _Result], progress: Progress) -> _Result:
    """One step that cannot report progress itself, made cancellable."""
    return in_threads(lambda _: step(), [None], progress)[0]
