"""The peak memory of fitting a 4 GB file, from the command line and from the window.

Run as `python -m tests.benchmarks.bigger_than_memory [FILE...]`, on Linux and with a display. It
needs 10 GB of disk, and 5 GB of memory for the fit that the others are compared with.
"""

import argparse
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from platformdirs import user_cache_path

from tests.benchmarks.timing import COMMAND, machine, run

BLOCKS = 40
K = 10
IN_MEMORY = "from engine.data import mapped; mapped.MAPPED_FROM_BYTES = 1 << 60\n" + COMMAND
WINDOW = """
import json, pathlib
from tests.benchmarks.screen import open_window, settle, watch_stalls
with open_window() as window:
    with watch_stalls() as watch:
        window.opener.open_paths([pathlib.Path(sys.argv[1])])
        for _ in range(3):
            settle(window)
    variances = window.session.result.variances.tolist()
    print(json.dumps({"eigenvalues": variances, "stall_ms": watch.worst_ms}))
"""


def blocks(shape):
    """Thirty signals whose deviations fall as 1 / rank, in noise."""
    random = np.random.default_rng(6)
    mixing = random.normal(size=(30, shape[1])) / np.arange(1, 31)[:, None]
    for _ in range(BLOCKS):
        block = random.random((shape[0] // BLOCKS, shape[1]))
        block += random.normal(size=(len(block), 30)) @ mixing
        yield block


def write_npy(path, shape):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for block in blocks(shape):
            block.tofile(file)


def write_hdf5(path, shape, chunks=None):
    with h5py.File(path, "w") as file:
        matrix = file.create_dataset("X", shape, "f8", chunks=chunks)
        for index, block in enumerate(blocks(shape)):
            matrix[index * len(block) : (index + 1) * len(block)] = block


def write_parquet(path, shape):
    schema = pa.schema([(f"m{index}", pa.float64()) for index in range(shape[1])])
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for block in blocks(shape):
            writer.write_table(pa.table(list(block.T.copy()), schema=schema))


WRITERS = {
    "array.npy": write_npy,
    "plain.h5": write_hdf5,
    "chunked.h5": lambda path, shape: write_hdf5(path, shape, chunks=True),
    "table.parquet": write_parquet,
}


def reduce(code, path):
    report = run(code, "reduce", path, "-k", K, "--json", "--out", path.parent / "out")
    scores = pyarrow.csv.read_csv(path.parent / "out/scores.csv").columns[-K:]
    for written in (path.parent / "out").iterdir():
        written.unlink()
    return report | {"scores": np.column_stack(scores)}


def difference(report, reference, key):
    ours, theirs = np.array(report[key]), np.array(reference[key])
    return np.abs(ours - theirs[: len(ours)]).max() / np.abs(theirs).max()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="*", default=list(WRITERS), help=", ".join(WRITERS))
    parser.add_argument("--shape", nargs=2, type=int, default=(2_000_000, 250))
    options = parser.parse_args()
    shape, reference = tuple(options.shape), None
    print(f"{machine()}; {shape[0]:,} x {shape[1]:,}")
    cache = user_cache_path("eigenlens", appauthor=False, ensure_exists=True)
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        for name in options.files:
            WRITERS[name](path := Path(folder, name), shape)
            if reference is None:
                reference = reduce(IN_MEMORY, path)
                print(f"in memory: {reference['mb']:.0f} MB, {reference['s']:.1f} s")
            command, window = reduce(COMMAND, path), run(WINDOW, path)
            off = max(difference(each, reference, "eigenvalues") for each in (command, window))
            print(
                f"{name}, {path.stat().st_size / 1e9:.1f} GB: "
                f"reduce --out {command['mb']:.0f} MB, {command['s']:.1f} s; "
                f"window {window['mb']:.0f} MB, {window['s']:.1f} s, "
                f"longest stall {window['stall_ms']:.0f} ms; eigenvalues differ by {off:.0e}, "
                f"scores by {difference(command, reference, 'scores'):.0e}",
                flush=True,
            )
            path.unlink()


if __name__ == "__main__":
    main()
