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
_OUTSIDE, _APART, _FAR, _REMOTE, _ABSURD = 0.3, 0.75, 2, 10, 1000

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


@np.errstate(all="ignore")
def _find(sample: Floats) -> tuple[Places, Places]:
    """The clear codes and the doubtful ones, in sorted columns."""
    customary, odd = _candidates(sample)
    if len(sample) < _MIN_ROWS or not (codes := sorted(customary + odd, key=abs)):
        return {}, {}
    sizes = {code: (sample == code).sum(axis=0) for code in codes}
    body = np.where(np.isin(sample, np.array(codes, sample.dtype)), np.nan, sample)
    low, high = np.fmin.reduce(body).astype(float), np.fmax.reduce(body).astype(float)
    n_levels = (~np.isnan(body[1:]) & (sample[1:] != sample[:-1])).sum(axis=0) + ~np.isnan(body[0])
    is_whole = ~(body % 1 > 0).any(axis=0)
    is_scale = is_whole & (n_levels == high - low + 1) & (high <= 10)
    n_lowest = (body == low).sum(axis=0)
    clear: Places = {}
    doubtful: Places = {}
    for code in codes:
        size, width = sizes[code], high - low
        distance = np.maximum(code - high, low - code) / np.maximum(width, is_whole)
        # The only negative value, unless it is just the tail of whole numbers that run below 0.
        wrong_sign = (code < 0) & (low >= 0) & ((code <= -7) | (size > 2 * n_lowest) & (width > 6))
        outside = (distance > _OUTSIDE) | wrong_sign
        evident = outside & (size > 0) & (n_levels > 1)
        is_clear, is_likely = False, False
        if code < 0:
            is_round = code in customary or code % 100 == 0
            far = evident & (distance > (_FAR if is_round else _APART)) & (is_round | wrong_sign)
            signed = evident & wrong_sign
            is_clear = size[far | (signed & (code in customary))].sum() > 1 + (not is_round)
            is_likely = size[signed].sum() > 2 or ((far | signed).any() and is_round and code < -90)
        elif code in customary:
            apart = evident & (distance >= _APART) & (is_scale | (code > 9))
            # Among skewed counts a lone 9 is chance, and 11, 12 and 13 are about as common.
            by_chance = ((sample >= code + 2) & (sample <= code + 4)).sum()
            if (n_apart := size[apart].sum()) > by_chance and 4 * n_apart > size.sum():
                far = apart & (distance > _FAR) & (code > 9)
                on_scales = (apart & is_scale).sum() > 1 and n_apart > 2
                is_clear = size[far].sum() > 1 or (on_scales and 2 * n_apart > size.sum())
                is_likely = n_apart > 2 or (far.any() and code in (99, 999, 9999, 99999, 999.9))
        if code in odd:
            remote = evident & (distance > _REMOTE) & (n_levels >= _MIN_ROWS)
            is_clear |= size[remote & (distance > _ABSURD)].sum() > 1
            is_likely |= size[remote].sum() > 2
        if is_clear or is_likely:
            (clear if is_clear else doubtful)[code] = outside
        else:
            # It is a value, so it widens the range that larger codes are measured against.
            within = (size > 0) & ~outside
            low[within], high[within] = np.fmin(low[within], code), np.fmax(high[within], code)
    # 98 for "refused" comes with 99 for "not known", however rare it is.
    for code in customary:
        kin = [at for other, at in clear.items() if abs(other - code) <= 2]
        apart = np.maximum(code - high, low - code) >= _APART * (high - low)
        if kin and code not in clear and sizes[code][at := kin[0] & apart].any():
            clear[code] = at
            doubtful.pop(code, None)
    return clear, doubtful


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
