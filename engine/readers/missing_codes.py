"""Numbers that stand for a gap, such as -999 among temperatures or 9 among genotypes.

A code lies well outside its column's other values, and repeats. So do a saturated pixel and the
zeros among counts, so it must also look chosen by a person, or be out of all proportion.
"""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Bools, Floats, Ints, Numbers
from engine.core.errors import InputError
from engine.core.notes import did
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.checks import Check
from engine.data.dataset import Dataset, Reason
from engine.data.mapped import from_rows, in_memory, is_mapped

MISSING = Option(
    "missing",
    "Missing-value codes",
    "The numbers that stand for a gap, as in -999,-200; none; or likely, for doubtful ones too.",
    free_text=True,
)

_KIND = "missing-code"
_SAMPLED_CELLS = 500_000
_MIN_ROWS = 8
_MAX_ODD_CODES = 8
_NINES = [10**digits - less for digits in range(1, 10) for less in (1, 2, 3)]
_NINES += [10**digits - less for digits in range(2, 7) for less in (0.1, 0.01)]
_NINES += [int(digit * length) for digit in "78" for length in range(2, 6)]
_CUSTOMARY = np.array([*_NINES, *(-code for code in _NINES), -999.25, -32767, -32768])
_SATURATED = (255, 1023, 4095, 16383, 65535)
# Distances from a column's other values, in units of their range.
_OUTSIDE, _APART, _FAR, _REMOTE, _ABSURD = 0.3, 0.75, 2, 10, 100

Places = dict[float, Bools]
"""For each code, (n_judged,) the columns in which it is a gap."""


def blank_codes(dataset: Dataset, choices: Options, progress: Progress) -> Dataset:
    given = str(choices[MISSING.name] or "").strip().lower()
    # The 9th subject and class 99 are no gaps.
    naming = {*Reason, "year"}
    judged = [e for e in dataset.columns if e.slot is not None and e.reason not in naming]
    if given == "none" or not judged or not dataset.n_rows:
        return dataset
    slots = np.array([column.slot for column in judged], np.intp)
    doubtful: Places = {}
    if given in ("", "likely"):
        sample = _sample(dataset.values, slots)
        places, doubtful = _find(sample)
        if given:
            places, doubtful = places | doubtful, {}
    else:
        places = {code: np.ones(len(slots), bool) for code in _parse(given)}
    checks = []
    if places:
        values, n_gaps = _blanked(dataset.values, slots, places, progress)
        if n_gaps.any():
            names = listing([judged[at].name for at in np.flatnonzero(n_gaps)], 3)
            why = "as you asked" if given else "being far outside the other values"
            text = f"Read {_spell(places)} as missing, {why}: "
            text += f"{count(int(n_gaps.sum()), 'cell')} of {names}."
            checks.append(Check(_KIND, did(text), True, "Keep as numbers", {MISSING.name: "none"}))
            dataset = replace(dataset, values=values)
    if doubtful:
        seen = np.any([(sample == code).any(axis=0) & at for code, at in doubtful.items()], axis=0)
        names = listing([judged[at].name for at in np.flatnonzero(seen)], 3)
        text = f"In {names}, {_spell(doubtful)} may mean missing, being outside the other values."
        # A listed code is a gap in every column, which is wrong if some hold it as a value.
        both = places | doubtful
        is_shared = any((sample[:, ~at] == code).any() for code, at in both.items())
        wanted = "likely" if is_shared else ",".join(_text(code) for code in both)
        checks.append(Check(_KIND, text, False, "Read as missing", {MISSING.name: wanted}))
    return replace(dataset, checks=(*dataset.checks, *checks))


def _parse(text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace("−", "-").split(",")]
    except ValueError:
        raise InputError(
            f"--missing takes numbers, as in -999,-200, or none or likely, not {text!r}."
        ) from None


def _text(code: float) -> str:
    return str(code).removesuffix(".0")


def _spell(places: Places) -> str:
    return listing([_text(code) for code in sorted(places)])


def _sample(values: Numbers, slots: Ints) -> Floats:
    """Evenly spread rows, each column sorted with its gaps last."""
    step = max(1, min(values.size // _SAMPLED_CELLS, len(values) // (2 * _MIN_ROWS)))
    rows = in_memory(values[::step])
    if step > 1 and not is_mapped(values):  # so that a rare code is seen, if only once
        rows = np.vstack([rows, np.fmin.reduce(values), np.fmax.reduce(values)])
    sample = rows[:, slots].astype(_with_gaps(values), copy=False)
    sample[np.isinf(sample)] = np.nan
    sample.sort(axis=0)
    return sample


def _with_gaps(values: Numbers) -> np.dtype[np.floating]:
    return np.result_type(values.dtype, np.float32)


def _candidates(sample: Floats) -> tuple[list[float], list[float]]:
    """The customary codes in the columns that end in one, and other repeated, lonely extremes."""
    low, high = sample[0], np.fmax.reduce(sample)
    known = _CUSTOMARY.astype(sample.dtype)
    ending = sample[:, np.isin(low, known) | np.isin(high, known)]
    customary = _CUSTOMARY[np.isin(known, ending)].tolist()
    odd = []
    for end, sign in ((low, -1), (high, 1)):
        is_repeated = ((sample == end).sum(axis=0) > 1) & (end == np.round(end)) & (end != 0)
        cells, end = sample[:, is_repeated], end[is_repeated]
        others = np.where(cells == end, np.nan, sign * cells)
        near, far = np.fmax.reduce(others), np.fmin.reduce(others)
        is_lonely = (sign * end - near) / (_REMOTE if sign > 0 else _FAR) > near - far
        odd += end[(is_lonely & (near > far)) | ((end < 0) & (near <= 0) & (sign < 0))].tolist()
    levels, sizes = np.unique([e for e in odd if e not in known], return_counts=True)
    commonest = levels[np.argsort(-sizes)[:_MAX_ODD_CODES]].tolist()
    return customary, [code for code in commonest if code not in _SATURATED]


class _Others:
    """(n_judged,) each: what the sorted columns of `sample` hold besides `codes`."""

    def __init__(self, sample: Floats, codes: list[float]) -> None:
        cells = np.where(np.isin(sample, np.array(codes, sample.dtype)), np.nan, sample)
        self.low = np.fmin.reduce(cells).astype(float)
        self.high = np.fmax.reduce(cells).astype(float)
        self.n_lowest = (cells == self.low).sum(axis=0)
        is_new = np.vstack([np.ones_like(sample[0], bool), sample[1:] != sample[:-1]])
        self.n_levels = (is_new & ~np.isnan(cells)).sum(axis=0)
        self.is_whole = np.count_nonzero(cells % 1 > 0, axis=0) == 0
        is_unbroken = self.is_whole & (self.n_levels == self.high - self.low + 1)
        self.is_scale = is_unbroken & (self.high <= 10)  # ratings, genotypes

    def distance(self, code: float) -> Floats:
        beyond = np.maximum(code - self.high, self.low - code)
        distance: Floats = beyond / np.maximum(self.high - self.low, self.is_whole)
        return distance

    def admit(self, value: float, at: Bools) -> None:
        self.low[at], self.high[at] = np.fmin(self.low[at], value), np.fmax(self.high[at], value)


@np.errstate(all="ignore")
def _find(sample: Floats) -> tuple[Places, Places]:
    """The clear codes and the doubtful ones, in sorted columns."""
    customary, odd = _candidates(sample)
    if len(sample) < _MIN_ROWS:  # among so few, any value may look far
        customary, odd = [code for code in customary if code <= -99 or code > 900], []
    if not (codes := sorted(customary + odd, key=abs)):
        return {}, {}
    others = _Others(sample, codes)
    clear: Places = {}
    doubtful: Places = {}
    for code in codes:
        sizes, distance = (sample == code).sum(axis=0), others.distance(code)
        outside = (distance > _OUTSIDE) | _has_wrong_sign(code, sizes, others)
        shown = sizes * (outside & (others.n_levels > 1))
        is_clear = is_likely = False
        if code < 0 and (code < -9 or shown.sum() > 0.75 * sizes.sum()):
            is_clear, is_likely = _judge_negative(code, shown, others)
        elif code > 0 and code in customary:
            follows = code - 1 in clear
            is_clear, is_likely = _judge_nines(code, shown, others, sample, follows)
        if code in odd and abs(code) >= 99:
            varied = shown * (others.n_levels >= _MIN_ROWS)
            is_clear |= varied[distance > _ABSURD].sum() > 1
            is_likely |= varied[distance > _REMOTE].sum() > 2
        # Heavy tails reach a short code by chance, but not twice in one column.
        is_chance = abs(code) < 900 and shown.max() < 2 and not shown[others.is_scale].any()
        if (is_clear or is_likely) and not is_chance:
            (clear if is_clear else doubtful)[code] = outside
        else:
            others.admit(code, (sizes > 0) & ~outside)
    # 98 for "refused" comes with 99 for "not known", however rare it is.
    for code in customary:
        if code not in clear and any(abs(other - code) <= 2 for other in clear):
            apart = others.distance(code) >= _APART
            if (sample[:, apart] == code).any():
                clear[code] = apart
                doubtful.pop(code, None)
    return clear, doubtful


def _has_wrong_sign(code: float, sizes: Ints, others: _Others) -> Bools:
    """The only negative value, unless it is just the tail of numbers that run a little below 0."""
    is_heap = (sizes > 2 * others.n_lowest) & (others.high - others.low > 6)
    wrong: Bools = (code < 0) & (others.low >= 0) & ((code <= -7) | is_heap)
    return wrong


def _judge_negative(code: float, shown: Ints, others: _Others) -> tuple[bool, bool]:
    """Whether it is clearly a code, and whether likely. `shown` counts it where it is outside."""
    distance, is_customary = others.distance(code), code in _CUSTOMARY
    signed = _has_wrong_sign(code, shown, others)
    # Ratings that start at 1 do not skip 0 on their way to -1.
    rated = others.is_scale & (others.low > 0) & (others.n_levels > 2)
    if is_customary or code % 100 == 0:
        n_far = shown[(distance > _FAR) | (signed & is_customary)].sum()
        return n_far > 1, shown[signed].sum() > 2 or (n_far > 0 and code < -90)
    is_clear = shown[signed & (distance > _APART)].sum() > 2
    is_clear |= np.count_nonzero(shown[rated]) > 1 and shown[rated].sum() > 4
    # -1 among 0, 1 and 2 is a gap in genotypes, but a loss in copy numbers.
    n_genotypes = np.count_nonzero(shown[others.is_scale & (others.high == 2)])
    is_typed = code == -1 and n_genotypes > max(10, len(shown) / 3)
    return is_clear, bool(is_typed or shown[signed | rated].sum() > 2)


def _judge_nines(
    code: float, shown: Ints, others: _Others, sample: Floats, follows: bool
) -> tuple[bool, bool]:
    """As `_judge_negative`, for 9, 98, 999.9 and the like, which `follows` a code or not."""
    distance = others.distance(code)
    on_scales = shown * (others.is_scale & (code - others.high > 1))
    # Prices end in .99 too.
    is_possible = code > 9 and (code % 1 == 0 or others.n_levels >= _MIN_ROWS)
    apart = np.maximum(on_scales, shown * (is_possible & (distance >= _APART)))
    n_apart, n_all = apart.sum(), (sample == code).sum()
    # Among skewed counts a lone 9 is chance, and 11, 12 and 13 are about as common.
    if n_apart <= ((sample >= code + 2) & (sample <= code + 4)).sum() or 4 * n_apart <= n_all:
        return False, False
    n_far = apart[is_possible & (distance > _FAR)].sum()
    n_scales = np.count_nonzero(on_scales) + np.count_nonzero(on_scales[distance >= _APART])
    # The top of a scale that is seldom used has its neighbour below in other columns.
    n_below = 0 if follows else (sample[:, others.high < 2 * code] == code - 1).sum()
    is_clear = n_far > 1 or (n_scales > 2 and n_apart > max(n_all / 2, 3 * n_below + 4))
    is_heap = apart[distance >= _APART].max(initial=0) > 2 or n_apart > 3 * n_below + 4
    return bool(is_clear), is_heap or (n_far > 0 and code > 900)


def _blanked(
    values: Numbers, slots: Ints, places: Places, progress: Progress
) -> tuple[Numbers, Ints]:
    """A copy of `values` with gaps for the codes, and (n_judged,) how many each column got."""
    n_gaps, dtype = np.zeros(values.shape[1], np.int64), _with_gaps(values)
    masks = {code: np.isin(np.arange(values.shape[1]), slots[at]) for code, at in places.items()}

    def rows_at(rows: slice) -> Numbers:
        block = in_memory(values[rows]).astype(dtype)
        for code, mask in masks.items():
            found = (block == code) & mask
            n_gaps[:] += found.sum(axis=0)
            block[found] = np.nan
        return block

    shape = (len(values), values.shape[1])
    blanked = from_rows(shape, dtype, rows_at, progress, is_mapped(values))
    blanked.flags.writeable = False
    return blanked, n_gaps[slots]
