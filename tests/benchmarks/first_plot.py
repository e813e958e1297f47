"""From a CSV file to the first plot, against a bare pyarrow read plus the fit.

Run as `python -m tests.benchmarks.first_plot`, with a display.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from PySide6.QtCore import QEventLoop, QTimer

from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.readers import read
from tests.benchmarks.screen import PaintCounter, open_window, settle
from tests.benchmarks.timing import PAUSE_S, best_of, machine, peak_bytes

REPEATS = 7
SHAPES = ((115_000, 10), (1_150_000, 10), (11_800, 100), (118_000, 100))


def write_table(path, n_rows, n_columns):
    random = np.random.default_rng(11)
    groups = random.integers(5, size=n_rows)
    values = random.normal(size=(n_rows, n_columns)) + random.normal(size=(5, n_columns))[groups]
    table = {f"m{index}": cells.round(5) for index, cells in enumerate(values.T)}
    pyarrow.csv.write_csv(pa.table(table | {"group": np.array(list("abcde"))[groups]}), path)


def seconds_to_plot(window, path):
    """Until the projection has been painted with the new file's points."""
    view, before = window.workspace.explore.projection.view, window.session.dataset
    loop, poll, paints = QEventLoop(), QTimer(interval=1), PaintCounter()

    def look():
        if not (view.cloud and view.cloud.result.dataset is not before):
            paints.count = 0
        elif paints.count:
            loop.quit()

    view.viewport().installEventFilter(paints)
    poll.timeout.connect(look)
    poll.start()
    time.sleep(PAUSE_S)
    start = time.perf_counter()
    window.opener.open_paths([path])
    loop.exec()
    seconds = time.perf_counter() - start
    poll.stop()
    for _ in range(2):
        settle(window)
    return seconds


def fit(dataset):
    return reduce(dataset, Recipe(dataset.roles))


def measure(window, path):
    """The least seconds to the plot, and the peak bytes of reading and fitting."""
    (bare_s, _), (read_s, dataset) = best_of(
        REPEATS, partial(pyarrow.csv.read_csv, path), partial(read, path)
    )
    ((fit_s, _),) = best_of(REPEATS, partial(fit, dataset))
    plot_s = min(seconds_to_plot(window, path) for _ in range(REPEATS))
    usual = pa.default_memory_pool()
    pa.set_memory_pool(pool := pa.proxy_memory_pool(usual))
    peak = peak_bytes(lambda: fit(read(path))) + pool.max_memory()
    pa.set_memory_pool(usual)
    POOLS.append(pool)
    print(
        f"{path.stem}, {path.stat().st_size / 1e6:.0f} MB: plotted in {plot_s:.3f} s "
        f"(reading {read_s:.3f}), against pyarrow {bare_s:.3f} + fit {fit_s:.3f}: "
        f"{plot_s / (bare_s + fit_s):.2f}x (target: within 2x); {peak / 1e6:.0f} MB",
        flush=True,
    )
    return np.array([plot_s, peak])


POOLS = []  # a pool must outlive what it allocated


def main():
    print(machine())
    with tempfile.TemporaryDirectory() as folder, open_window() as window:
        figures = []
        for n_rows, n_columns in SHAPES:
            write_table(path := Path(folder, f"{n_rows:,} x {n_columns}.csv"), n_rows, n_columns)
            figures.append(measure(window, path))
            if len(figures) % 2 == 0:
                slower, larger = figures[-1] / figures[-2]
                print(f"ten times the rows: {slower:.1f}x the time, {larger:.1f}x the memory")


if __name__ == "__main__":
    main()
