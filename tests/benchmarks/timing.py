"""Timing and memory measurements that the benchmarks share."""

import json
import os
import platform
import subprocess
import sys
import time
import tracemalloc
from itertools import pairwise

from engine.core.progress import Progress

PAUSE_S = 0.2  # lets the last call's BLAS threads stop spinning
# Runs in a process of its own, whose last line is its peak resident memory in kB.
PEAK = """
import re, sys
{}
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
COMMAND = "import main; assert not main.main(sys.argv[1:])"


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


def run(code, *arguments):
    """What the process reported, with its seconds and its peak in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-c", PEAK.format(code), *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    *_, report, peak_kb = output.splitlines()
    return json.loads(report) | {"s": time.perf_counter() - start, "mb": int(peak_kb) * 1024e-6}


def machine():
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
