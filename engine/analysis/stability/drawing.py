"""What a resample draws: single rows, whole trials, or blocks of rows that run in time.

The block bootstrap: Carlstein (1986), "The use of subseries values for estimating the variance of a
general statistic from a stationary sequence".
Drawing fewer: Rao and Wu (1988), "Resampling inference with complex survey data".
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.analysis.parallel_analysis import within_chance
from engine.analysis.serial import Serial, serial_dependence
from engine.analysis.stability.replicates import NORMAL_95
from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import count
from engine.methods.result import Result

FEW_UNITS = 30
UNRELATED = (
    "No axis can be read: unrelated series that change as slowly as these give a first component "
    "as large."
)


@dataclass(frozen=True, eq=False)
class Drawing:
    """`units` (n_fit,) number from 0 the rows that are drawn together; None for single rows.

    `doubt` says why no axis may be claimed, however still it holds. If `too_short`, no interval may
    be either. `share` is how many units a resample draws, as a share of their number.
    """

    unit: Literal["row", "group", "block"]
    units: Ints | None
    notes: tuple[str, ...]
    doubt: str = ""
    too_short: bool = False
    share: float = 1.0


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
    size = "about " * bool(n_rows % serial.n_units) + count(round(n_rows / serial.n_units), "row")
    note = f"The rows run as a time series, so {serial.n_units:,} blocks of {size} were resampled."
    notes: tuple[str, ...]
    if serial.too_short:
        notes = (note, "The intervals span all that is possible, and the angles are too small.")
        return Drawing("block", serial.units, notes, doubt, too_short=True)
    notes = (note, *_few(serial.n_units, "block"))
    return Drawing("block", serial.units, notes, doubt, share=_share_to_draw(serial))


def _share_to_draw(serial: Serial) -> float:
    """Blocks vary too little: they are few, and their ends cut the dependence.

    Drawing fewer than there are makes up for both (after Rao and Wu 1988), as far as Student's t.
    """
    from scipy.special import stdtrit

    n_blocks = serial.n_units
    cut = min(serial.memory * n_blocks / len(serial.units), 1) / 2 * (1 - serial.memory**-2)
    return float((1 - cut) * (1 - 1 / n_blocks) * (NORMAL_95 / stdtrit(n_blocks - 1, 0.975)) ** 2)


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
