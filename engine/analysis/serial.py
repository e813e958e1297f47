"""Serial dependence: whether the rows run in time, and how long they stay alike.

Bartlett (1935), "Some aspects of the time-correlation problem in regard to tests of significance".
Hall, Horowitz and Jing (1995), "On blocking rules for the bootstrap with dependent data".

Signals, trials and tables with a clock are known to. Another table does if its variogram rises: if
rows differ less from the next than from those a few further on. Sorting by a group or a column also
makes neighbours alike, but leaves them locally exchangeable, so its part is taken out first.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Bools, Floats, Ints
from engine.core.progress import SILENT, Progress
from engine.core.threads import spans
from engine.data.dataset import Reason, Role
from engine.methods.result import Result

MIN_ROWS = 24
MIN_TRIALS = 8  # fewer are taken as one series, and cut into blocks
LONG_TRIAL = 50  # memories
MIN_BLOCKS = 10
MIN_EFFECTIVE_ROWS = 12
MAX_ROWS = 1 << 15
MAX_TESTED_ROWS = 1 << 13
MAX_COLUMNS = 64
MAX_LABELS = 20
READ_CELLS = 1 << 20
LEADING = 4  # components whose memory sets the length of a block
FAR = 4  # the lag that lag 1 is compared with
IN_MEANS = (0.15, 4.0)  # the rise, and its z, that it takes in means of rows
IN_GROUPS = (0.25, 4.5)  # and in a table sorted by group, whose order is seldom quite random
STEEP = 0.5
WHITENING_FLOOR = 0.5
SORTED = 0.9  # of a sort key's steps go the same way
SHORTEST_RUN = 6  # rows, on average, for a label to count as the groups that a table is sorted by


@dataclass(frozen=True, eq=False)
class Serial:
    """`units` (n_fit,) number from 0 the trials or blocks that are drawn or held out whole.

    `memory` is how many successive rows are worth one independent row. `effective_rows` is the
    number of those in the two slowest leading components, as chance relates only slow with slow.
    `trials` (n_fit,) are set where surrogates must keep trials whole.
    """

    units: Ints
    by_trial: bool
    memory: float = 0.0
    effective_rows: float = np.inf
    trials: Ints | None = None

    @property
    def n_units(self) -> int:
        return int(self.units[-1]) + 1

    @property
    def too_short(self) -> str:
        """Why nothing can be claimed; empty if something can."""
        if self.effective_rows >= MIN_EFFECTIVE_ROWS:
            return ""
        return (
            f"The series is too short to tell: it changes so slowly that its {len(self.units):,} "
            f"rows are worth about {max(int(self.effective_rows), 1)} independent ones. "
            "Chance could make such axes."
        )


def serial_dependence(result: Result, progress: Progress = SILENT) -> Serial | None:
    """None if the rows can be taken as independent."""
    dataset, n_rows = result.dataset, len(result.rows)
    trials = np.zeros(1, np.intp)
    if dataset.trials:
        trial_of = np.searchsorted(dataset.trials.starts, result.rows, side="right")
        trials = np.cumsum(np.sign(np.diff(trial_of, prepend=trial_of[0])))
        if trials[-1] + 1 >= MIN_TRIALS:
            return Serial(trials, by_trial=True, trials=trials)
    if n_rows < MIN_ROWS:
        return None
    known = dataset.signal or dataset.trials or _has_clock(result)
    if not (known or _runs_in_time(result, progress.part(0, 0.5))):
        return None
    memories, of_squares = _memories(result, progress.part(0.5, 1))
    memory = max(memories.max(), of_squares.max())
    # The cube root is the best rate for a variance (Hall, Horowitz and Jing 1995).
    length = max(4 * memory, np.cbrt(n_rows * memory**2))
    n_blocks = max(int(n_rows / length), MIN_BLOCKS)
    pair = np.sqrt(np.prod(np.sort(memories)[-2:]))
    # Smoothing leaves all units noisier at a trial's ends, which matters if trials are short.
    short = trials[-1] >= 2 and n_rows < LONG_TRIAL * memory * (trials[-1] + 1)
    blocks = np.arange(n_rows) * n_blocks // n_rows
    return Serial(blocks, False, float(memory), n_rows / pair, trials if short else None)


def evenly(length: int, most: int) -> Ints:
    """At most `most` equally spaced positions that span `length`."""
    return np.arange(0, length, -(-length // most))


def _views(n_rows: int, most: int) -> list[Ints]:
    """All the rows; or, of many, a stretch for what is quick and a thinned copy for the slow."""
    if n_rows <= most:
        return [np.arange(n_rows)]
    return [np.arange(most) + (n_rows - most) // 2, evenly(n_rows, most)]


def _has_clock(result: Result) -> bool:
    """Whether a column of times ticks evenly, as the durations that a table is sorted by do not."""
    rows = result.rows[:MAX_TESTED_ROWS]
    for column in result.dataset.columns:
        if column.reason == Reason.TIME and column.slot is not None:
            steps = np.diff(result.dataset.values[rows, column.slot].astype(float))
            tick = np.median(steps)
            if np.mean(np.abs(steps - tick) < tick / 4) > SORTED:
                return True
    return False


def _runs_in_time(result: Result, progress: Progress) -> bool:
    data = result.preprocessed.data
    columns = evenly(data.shape[1], MAX_COLUMNS)
    for positions in _views(data.shape[0], MAX_TESTED_ROWS):
        progress(0)
        runs = _label_runs(result, result.rows[positions])
        values, labelled = data.read(positions, columns), runs[-1] > 0
        bar = (_least_rise(values), 3.0)
        key = _sort_key(values, runs)
        while len(values) >= MIN_ROWS:
            runs = np.cumsum(np.append(False, (np.diff(runs) > 0) | _jumps(values)))
            left = _unsorted(values, runs, key)
            if left.size and _variogram_rises(left, runs, *(IN_GROUPS if labelled else bar)):
                return True
            # Means of 4, 16, ... rows bring out a slow drift from under noise.
            end = len(values) // FAR * FAR
            whole = runs[:end:FAR] == runs[FAR - 1 : end : FAR]
            values = values[:end].reshape(-1, FAR, len(columns)).mean(axis=1)[whole]
            runs, bar = runs[:end:FAR][whole], IN_MEANS
    return False


def _least_rise(values: Floats) -> float:
    """A milder rise moves the top eigenvalue of noise by under half of its deviation.

    That deviation shrinks with the columns, of which those that move together count as one.
    """
    values = values - values.mean(axis=0)
    values /= np.linalg.norm(values, axis=0) + 1e-300
    effective_columns = values.shape[1] ** 2 / max(np.sum((values.T @ values) ** 2), 1)
    return float(0.45 / np.cbrt(effective_columns))


def _jumps(values: Floats) -> Bools:
    """(n - 1,) the steps that stand far out, as from one unnamed group to the next."""
    steps = np.diff(values, axis=0)
    steps /= np.abs(steps).mean(axis=0) + 1e-300
    # Whitened, a jump stands out even if it is small beside what the columns share.
    products = steps.T @ steps / len(steps) + WHITENING_FLOOR * np.eye(steps.shape[1])
    sizes = np.einsum("ij,ji->i", steps, np.linalg.solve(products, steps.T))
    low, middle, high = np.quantile(sizes, [0.25, 0.5, 0.75])
    return np.asarray((sizes > middle + 3 * (high - low)) & (middle > 0))


def _sort_key(values: Floats, runs: Ints) -> int | None:
    """The column that the rows are sorted by, within their groups."""
    steps = np.diff(values, axis=0)[np.diff(runs) == 0]
    ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    one_way = np.maximum(ups, downs)
    one_way[one_way < SORTED * (ups + downs)] = 0
    return int(one_way.argmax()) if one_way.any() else None


def _label_runs(result: Result, rows: Ints) -> Ints:
    """(n,) numbers the stretches over which the labels that the table is sorted by stay equal."""
    pairs = zip(result.dataset.columns, result.recipe.roles, strict=True)
    changes = np.zeros(len(rows), bool)
    for column in [column for column, role in pairs if role != Role.MEASUREMENT][:MAX_LABELS]:
        cells = column.text.codes[rows] if column.text else result.dataset.values[rows, column.slot]
        joint = changes | np.append(False, cells[1:] != cells[:-1])
        if (joint.sum() + 1) * SHORTEST_RUN <= len(rows):
            changes = joint
    return np.cumsum(changes)


def _unsorted(values: Floats, runs: Ints, key: int | None) -> Floats:
    """The columns less their groups' means, a smooth trend, and any sort key's part in them."""
    from scipy.special import ndtri

    place = (np.arange(len(values)) + 0.5) / len(values)
    trends = [place, place**2, ndtri(place)]
    if key is not None:
        scaled = values[:, key] / (values[:, key].std() or 1)
        trends += [scaled, scaled**2]
    both, sizes = np.column_stack([*trends, values]), np.bincount(runs)
    both -= (np.add.reduceat(both, np.cumsum(sizes) - sizes) / sizes[:, None])[runs]
    basis, left = both[:, : len(trends)], both[:, len(trends) :]
    varies = (np.diff(values, axis=0)[np.diff(runs) == 0] != 0).any(axis=0)
    left = left - basis @ np.linalg.lstsq(basis, left, rcond=None)[0]
    return np.asarray(left[:, varies & (left.std(axis=0) > 1e-6 * values.std(axis=0))])


def _variogram_rises(values: Floats, runs: Ints, least_rise: float, least_z: float) -> bool:
    """In the columns on average, or steeply in two of them. For AR(1) the rise is about its r.

    The error comes from batches of rows, so the few jumps between unnamed groups cannot pass.
    """
    from scipy.special import stdtrit

    inside = runs[FAR:] == runs[:-FAR]
    if inside.sum() < MIN_ROWS - FAR:
        return False
    far = (values[FAR:] - values[:-FAR])[inside] ** 2
    steps = np.diff(values, axis=0) ** 2
    cap = 4 * far.mean(axis=0) + 1e-300  # outliers count as ordinary large steps
    far = np.minimum(far / cap, 1)
    near = sum(np.minimum(each[inside] / cap, 1) for each in (steps[: 1 - FAR], steps[FAR - 1 :]))
    rises = (far - near / 2) / np.maximum(far.mean(axis=0), 1e-300)
    rises = np.column_stack([rises, rises.mean(axis=1)])
    rise = rises.mean(axis=0)
    batches = np.add.reduceat(rises - rise, np.arange(0, len(rises), 2 * FAR))
    # Few batches may agree by chance, so the error is at least that of independent rows.
    floor = 0.5 * len(rises) / np.append(np.ones(values.shape[1]), values.shape[1])
    z = rise * len(rises) / np.sqrt(np.maximum((batches**2).sum(axis=0), floor))
    steep = (rise[:-1] > STEEP) & (z[:-1] > least_z + 1)
    if rise[-1] < STEEP:  # Student's t, at the level of three deviations
        least_z = max(least_z, stdtrit(len(batches) - 1, 0.9987))
    return bool((rise[-1] > least_rise and z[-1] > least_z) or steep.sum() >= 2)


def _memories(result: Result, progress: Progress) -> tuple[Floats, Floats]:
    """(n_leading,) twice: the rows that are worth one, in the leading scores and their squares.

    For a product of two series that is the sum over lags of their autocorrelations' product
    (Bartlett 1935). Squares also show bursts, as of speech or blinks.
    """
    data, axes = result.preprocessed.data, result.principal.axes[:, :LEADING]
    found = np.ones((2, axes.shape[1]))
    for positions in _views(data.shape[0], MAX_ROWS):
        scores = np.empty((len(positions), axes.shape[1]))
        for span in progress.each(spans(len(positions), max(READ_CELLS // data.shape[1], 1))):
            scores[span] = data.read(positions[span]) @ axes
        sums = [(_first_lobe(scores) ** 2).sum(axis=0), _first_lobe(scores**2).sum(axis=0)]
        memories, stride = 2 * np.array(sums) - 1, positions[1] - positions[0]
        found = np.maximum(found, np.where(memories > 1.5, memories * stride, memories))
    return found[0], found[1]


def _first_lobe(series: Floats) -> Floats:
    """(n, n_series) autocorrelations from lag 0, and zero from the first that is not positive."""
    size = 1 << (2 * len(series) - 1).bit_length()
    power = np.abs(np.fft.rfft(series - series.mean(axis=0), size, axis=0)) ** 2
    lagged = np.fft.irfft(power, axis=0)[: len(series)]
    lagged = lagged * np.logical_and.accumulate(lagged > 0, axis=0)
    return np.asarray(lagged / np.maximum(lagged[0], 1e-300))
