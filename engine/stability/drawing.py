"""What a resample draws: single rows, whole trials, or blocks of rows that run in time."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.analysis.null_spectrum import within_chance
from engine.analysis.serial import serial_dependence
from engine.arrays import Ints
from engine.errors import InputError
from engine.progress import Progress
from engine.result import Result
from engine.words import count

FEW_UNITS = 30
UNRELATED = (
    "No axis can be read: unrelated series that change as slowly as these give a first component "
    "as large."
)


@dataclass(frozen=True, eq=False)
class Drawing:
    """`units` (n_fit,) number from 0 the rows that are drawn together; None for single rows.

    `doubt` says why no axis may be claimed, however still it holds.
    """

    unit: Literal["row", "group", "block"]
    units: Ints | None
    notes: tuple[str, ...]
    doubt: str = ""


def choose_drawing(
    result: Result, groups: Ints | None, single_rows: bool, progress: Progress
) -> Drawing:
    """The `groups` (n_fit,) or `single_rows` that were asked for, or else what the data need.

    Blocks do not overlap (Carlstein 1986), so they are drawn just as trials are.
    """
    n_rows, trials = len(result.rows), result.dataset.trials
    if groups is not None and not (trials and _are_trials(groups, result.rows, trials.starts)):
        return _in_groups(groups)
    serial = serial_dependence(result, progress.part(0, 0.2))
    if serial is None and groups is not None:
        return _in_groups(groups)
    if serial is None or single_rows:
        alike = ["Neighbouring moments are alike, so resampling them overstates stability."]
        return Drawing("row", None, (*alike * bool(serial), *_few(n_rows, "row")))
    doubt = serial.too_short
    if not doubt and within_chance(result, serial, progress.part(0.2, 1)):
        doubt = UNRELATED
    if serial.by_trial:
        return _in_groups(serial.units, doubt)
    known = result.dataset.signal or trials
    why = "The rows run in time" if known else "Each row resembles the next, as in a time series"
    size = count(round(n_rows / serial.n_units), "row")
    note = f"{why}, so {serial.n_units:,} blocks of about {size} were resampled, each as a whole."
    return Drawing("block", serial.units, (note, *_few(serial.n_units, "block")), doubt)


def _are_trials(groups: Ints, rows: Ints, starts: Ints) -> bool:
    trial_of = np.searchsorted(starts, rows, side="right")
    return np.array_equal(np.diff(groups) != 0, np.diff(trial_of) != 0)


def _in_groups(units: Ints, doubt: str = "") -> Drawing:
    n_units = int(units.max()) + 1
    if n_units < 2:
        raise InputError("Resampling needs at least two groups of rows; there is one.")
    note = f"Resampled {count(n_units, 'group')} of rows, each as a whole."
    return Drawing("group", units, (note, *_few(n_units, "group")), doubt)


def _few(n_units: int, noun: str) -> list[str]:
    rough = f"With only {count(n_units, noun)}, resampling is a rough guide."
    return [rough] * (n_units < FEW_UNITS)
