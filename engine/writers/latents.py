"""Latents as a table with one row for each time bin."""

from pathlib import Path

import numpy as np

from engine.data.dataset import Categories
from engine.neural.latents import Latents
from engine.neural.latents.activity import rows_of
from engine.progress import SILENT, Progress
from engine.writers.csv_file import Cells, write_csv


def write_latents(latents: Latents, path: Path, progress: Progress = SILENT) -> None:
    """trial, condition, time_s and the components, for the trials that were fitted."""
    trials = latents.dataset.trials
    assert trials
    rows = rows_of(trials, latents.kept)
    owners = np.searchsorted(trials.starts, rows, "right") - 1
    columns: list[tuple[str, Cells]] = [
        ("trial", trials.numbers[owners]),
        ("condition", Categories(trials.conditions.codes[owners], trials.conditions.names)),
        ("time_s", trials.times_s[rows]),
        *zip(latents.names, latents.values[rows].T, strict=True),
    ]
    write_csv(path, columns, progress)
