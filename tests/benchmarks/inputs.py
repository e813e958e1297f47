"""Simulated files for the whole-app benchmark. Their seed and shapes served for no tuning.

Each writer takes a path and a size: rows, columns, trials or seconds.
"""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import soundfile

from engine.samples.reaching import simulate_reaching

SEED = 8128
N_GROUPS = 7
N_PARTS = 12


def measurements(n_rows, n_columns):
    """Overlapping groups of skewed amounts of sparse parts, in noise. Never negative, for NMF."""
    random = np.random.default_rng(SEED)
    parts = random.gamma(0.5, size=(N_PARTS, n_columns))
    typical = random.uniform(0.3, 2, size=(N_GROUPS, N_PARTS))
    groups = random.integers(N_GROUPS, size=n_rows)
    values = (random.gamma(4, 0.25, size=(n_rows, N_PARTS)) * typical[groups]) @ parts
    values += random.random(values.shape)
    return values.round(4), groups


def _table(n_rows, n_columns):
    values, groups = measurements(n_rows, n_columns)
    columns = {f"m{index}": cells for index, cells in enumerate(values.T)}
    return pa.table(columns | {"group": np.array(list("abcdefg"))[groups]})


def write_csv(path, n_rows):
    pyarrow.csv.write_csv(_table(n_rows, 24), path)


def write_xlsx(path, n_rows):
    from openpyxl import Workbook

    table, book = _table(n_rows, 24), Workbook(write_only=True)
    sheet = book.create_sheet()
    for cells in (table.column_names, *zip(*table.to_pydict().values(), strict=True)):
        sheet.append(cells)
    book.save(path)


def write_parquet(path, n_rows):
    pq.write_table(_table(n_rows, 72), path, use_dictionary=["group"])


def write_wide(path, n_columns):
    np.save(path, measurements(150, n_columns)[0])


def write_spikes(path, n_trials):
    source = simulate_reaching(n_trials, 64, SEED).dataset.trials.source.source
    trains, starts_s = source.data.times_s, source.spans_s[:, 0]
    times_s = np.concatenate(trains)
    trials = np.searchsorted(starts_s, times_s, side="right") - 1
    table = {
        "trial": trials + 1,
        "condition": source.labels["direction"].codes[trials],
        "unit": np.repeat(np.arange(len(trains)), [len(train) for train in trains]),
        "time": (times_s - starts_s[trials]).round(4),
    }
    pyarrow.csv.write_csv(pa.table(table), path)


def _write_voices(path, seconds, in_room):
    from tests.benchmarks.listening import RATE_HZ, recording

    soundfile.write(path, recording(in_room, seconds, n_voices=3, seed=SEED), RATE_HZ)


# kind: (suffix, writer, its size in words)
KINDS = {
    "csv": (".csv", write_csv, "{} x 24"),
    "xlsx": (".xlsx", write_xlsx, "{} x 24"),
    "table": (".parquet", write_parquet, "{} x 72"),
    "wide": (".npy", write_wide, "150 x {}"),
    "spikes": (".csv", write_spikes, "{} trials"),
    "voices": (".wav", lambda path, seconds: _write_voices(path, seconds, False), "{} s"),
    "room": (".wav", lambda path, seconds: _write_voices(path, seconds, True), "{} s"),
}


def input_file(folder, kind, size):
    """Written once, for all the cases that use it."""
    suffix, write, _ = KINDS[kind]
    if not (path := folder / f"{kind} {size}{suffix}").exists():
        write(path, size)
    return path
