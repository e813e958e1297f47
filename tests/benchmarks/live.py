"""A live stream of 256 channels at 1 kHz in the real window: python -m tests.benchmarks.live [s]

It needs a screen (xvfb-run will do) and, for the memory, Linux. The picture orbits throughout.
"""

import os
import sys
import time
from array import array
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer

from tests.benchmarks.screen import open_window
from tests.benchmarks.timing import machine

WARM_UP_S = 3


def run_for(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main(seconds):
    with open_window(1280, 720) as window:
        window.workspace.show_live()
        live = window.workspace.live.content
        live.controls.choice.which.setCurrentIndex(1)
        live.controls.start.click()
        live.spin.click()
        run_for(WARM_UP_S)
        stream, delays_s = live.feed.stream, array("d")
        live.feed.shown.connect(lambda delay_s: delays_s.append(delay_s))
        start_s, n_before, memory_mb = time.monotonic(), stream.history.n_written, [resident_mb()]
        for _ in range(5):
            run_for(seconds / 5)
            memory_mb.append(resident_mb())
        seconds, n_samples = time.monotonic() - start_s, stream.history.n_written - n_before
    delays_ms = 1000 * np.array(delays_s)
    median, high, worst = np.percentile(delays_ms, [50, 99, 100])
    print(f"{machine()}; {len(stream.source.channel_names)} channels for {seconds:.0f} s")
    print(f"Samples a second: {n_samples / seconds:.1f}, with {stream.n_dropped} dropped")
    print(f"Frames with new samples a second: {len(delays_ms) / seconds:.1f}")
    print(f"Arrival to screen, ms: median {median:.0f}, 99 % {high:.0f}, worst {worst:.0f}")
    print(f"Frames over 50 ms: {np.count_nonzero(delays_ms > 50)} of {len(delays_ms)}")
    print("Resident memory at each fifth, MB:", ", ".join(f"{each:.1f}" for each in memory_mb))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 600)
