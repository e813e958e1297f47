"""What reading wide text and workbooks costs: `python -m tests.benchmarks.reading`. Needs Linux."""

import tempfile
import time
from functools import partial
from pathlib import Path

from engine.readers import read
from tests.benchmarks import peers
from tests.benchmarks.inputs import write_csv, write_xlsx
from tests.benchmarks.timing import COMMAND, machine, run
from tests.benchmarks.wide_text import VARIANTS, write_wide

REDUCE = f"{COMMAND}; print('{{}}')"


def least_seconds(*calls, repeats=5):
    """Each call's least CPU time and wall time. Calls take turns, so noise falls on all alike."""
    least = [(float("inf"), float("inf"))] * len(calls)
    for _ in range(repeats):
        for index, call in enumerate(calls):
            cpu, wall = time.process_time(), time.perf_counter()
            call()
            spent = time.process_time() - cpu, time.perf_counter() - wall
            least[index] = tuple(map(min, least[index], spent))
    return least


def main():
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        text, book = Path(folder, "table.csv"), Path(folder, "table.xlsx")
        for variant in VARIANTS:
            write_wide(text, variant)
            ((cpu, wall),) = least_seconds(partial(read, text), repeats=2)
            whole = run(REDUCE, "reduce", text)
            print(
                f"CSV 20 x 50,000, {variant}: read in {wall:.2f} s ({cpu:.2f} s of CPU); "
                f"reduce takes {whole['s']:.1f} s and {whole['mb']:.0f} MB"
            )
        write_csv(text, 300_000)
        ((cpu, wall),) = least_seconds(partial(read, text))
        print(f"CSV 300,000 x 24: read in {wall:.2f} s ({cpu:.2f} s of CPU)")
        for n_rows in (3_000, 30_000):
            write_xlsx(book, n_rows)
            (cpu, wall), bare = least_seconds(partial(read, book), peers.xlsx(book))
            print(
                f"XLSX {n_rows:,} x 24: read in {wall:.3f} s, {wall / bare[1]:.2f} times "
                f"fastexcel's {bare[1]:.3f} s ({cpu / bare[0]:.2f} times its CPU)"
            )


if __name__ == "__main__":
    main()
