"""Timing and memory measurements that the benchmarks share."""

import os
import platform
import time
import tracemalloc
from itertools import pairwise

from engine.progress import Progress

PAUSE_S = 0.2  # lets the last call's BLAS threads stop spinning


def best_of(repeats, *calls):
    """Each call's least seconds and last value. Calls take turns, so noise falls on all alike."""
    seconds, values = [float("inf")] * len(calls), [None] * len(calls)
    for _ in range(repeats):
        for index, call in enumerate(calls):
            values[index] = None
            time.sleep(PAUSE_S)
            start = time.perf_counter()
            values[index] = call()
            seconds[index] = min(seconds[index], time.perf_counter() - start)
    return list(zip(seconds, values, strict=True))


def peak_bytes(call):
    """The most that Python and NumPy held at once during `call`, its result included."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def longest_silence_s(call):
    """The longest that `call(progress)` went without a chance to be cancelled."""
    moments = [time.perf_counter()]
    call(Progress(lambda *_: moments.append(time.perf_counter())))
    moments.append(time.perf_counter())
    return max(later - earlier for earlier, later in pairwise(moments))


def machine():
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
