"""Which columns start as labels, and why.

A numeric column needs both a telling name (or place) and values that fit it, because taking a
measurement for a label silently changes the answer.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Numbers, read_only
from engine.core.progress import SILENT, Progress
from engine.core.wording import listing
from engine.data.dataset import Column, Dataset, Reason, Role
from engine.data.mapped import in_memory
from engine.data.names import are_placeholders, unique_names, words_of

BESIDE_SPECTRUM = "not part of the spectrum"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID = _words("id uid iid identifier zip zipcode postcode barcode schlüssel fips 번호 연번 순번")
_NUMBERED = _words(
    "sample subject participant patient case record row obs observation trial run serial "
    "specimen respondent animal mouse student frame item plot site station"
)
_NUMBER = _words("number no nr num # index idx code")
_CODE = _words("code código codigo codice kod код 코드")
_CLASS = _words(
    "class label group cluster category cultivar digit species target type sex gender batch "
    "condition treatment cohort diagnosis variety genotype fold replicate 그룹 집단 성별"
)
_AMOUNT = _words("of per n num number count total mean avg average in to at on by size")
_YEAR = _words("year yr jahr année año 연도 년도")
_TIME = _words("time times timestamp datetime elapsed seconds sec zeit temps 시간")
_TIME_UNIT = _words(
    "s sec secs seconds ms msec millis milliseconds us µs ns min minutes h hr hours days stamp "
    "point time in"
)
# These may also name a measurement: a temperature, a duration, a rating, a count of species.
_PERHAPS_TIME = _words("t day days hour hours week minute minutes timepoint")
_PERHAPS_ID = _words("run record case frame")
_PERHAPS_CLASS = _words("condition species")
_CALENDAR = {"month": 12, "day": 31}
_POSITION = re.compile(r"(\D*)(\d+(?:[.,]\d+)?)(\D*(?:-1)?)")

_MIN_COUNTED_ROWS = 8
_MIN_SPECTRUM_COLUMNS = 20
_MAX_CLASSES = 100
_SAMPLED_CELLS = 1_000_000


def assemble(
    name: str,
    values: Numbers,
    columns: Sequence[Column],
    notes: Sequence[str] = (),
    progress: Progress = SILENT,
    guess: bool = True,
) -> Dataset:
    """A data set with unique names and starting roles. An empty column name means it had none.

    A column that comes with a reason stays a label for that reason. Other numeric columns are
    looked at only if `guess`.
    """
    numeric = [column for column in columns if column.slot is not None and not column.reason]
    reasons = _numeric_reasons(values, numeric, columns, progress) if guess else {}
    names, renamed = unique_names([column.name for column in columns])
    finished = []
    for column, unique in zip(columns, names, strict=True):
        reason = column.reason or ("text" if column.slot is None else reasons.get(column, ""))
        role = Role.LABEL if reason else Role.MEASUREMENT
        finished.append(Column(unique, role, reason, column.slot, column.text))
    return Dataset(name, read_only(values), tuple(finished), (*notes, *renamed))


def label_note(dataset: Dataset, roles: tuple[Role, ...]) -> str | None:
    """The sentence on the columns that started as labels and still are; None if there are none."""
    labels = [
        column
        for column, role in zip(dataset.columns, roles, strict=True)
        if role is Role.LABEL and column.role is Role.LABEL
    ]
    if not labels:
        return None
    # Numbers come first: those are the guesses that a user may want to undo.
    labels.sort(key=lambda column: column.slot is None)
    named = listing([f"{column.name} ({column.reason})" for column in labels])
    return f"Kept out of the fit as {'a label' if len(labels) == 1 else 'labels'}: {named}."


def _numeric_reasons(
    values: Numbers, numeric: list[Column], columns: Sequence[Column], progress: Progress
) -> dict[Column, str]:
    if not numeric or len(values) == 0:
        return {}
    reasons = dict.fromkeys(_beside_a_spectrum(numeric), BESIDE_SPECTRUM)
    for index, column in enumerate(numeric):
        progress(index / len(numeric))
        if reason := _reason_by_name(words_of(column.name), values[:, column.slot]):
            reasons[column] = reason
    rest = [column for column in numeric if column not in reasons]
    if rest and _is_time(words_of(rest[0].name), values[:, rest[0].slot]):
        reasons[rest.pop(0)] = Reason.TIME
    first = columns[0]
    headed_but_first = not first.name and all(column.name for column in columns[1:])
    leads = headed_but_first and len(rest) > 1 and first is rest[0]
    if leads and _are_row_names(values[:, first.slot]):
        reasons[rest.pop(0)] = Reason.ROW_NAMES
    counters = [column for column in rest if _counts_rows(values[:, column.slot])]
    if len(counters) == 1 and len(rest) > 2:
        reasons[counters[0]] = Reason.ROW_COUNTER
    if are_placeholders([column.name for column in columns]) and _ends_in_a_class(values):
        reasons[numeric[-1]] = Reason.CLASS
    return reasons


def _reason_by_name(words: list[str], cells: Numbers) -> str:
    if not words:
        return ""
    first, last, alone = words[0], words[-1], len(words) == 1
    is_amount = not _AMOUNT.isdisjoint(words[:-1])
    numbered = len(words) == 2 and first in _NUMBERED | _CLASS - _PERHAPS_CLASS and last in _NUMBER
    joined = alone and last.removesuffix("id") in _NUMBERED and last not in _PERHAPS_ID
    if (last in _ID or first == "id" or numbered or joined) and not is_amount:
        return Reason.ID if _whole_levels(cells).size else ""
    if (alone and last in _NUMBER) or words == ["unnamed", "0"]:
        # "NO" is also a gas, "number" a count, and "index" a score.
        return Reason.ID if _is_consecutive(_whole_levels(cells), len(cells)) else ""
    if not is_amount and not _CODE.isdisjoint((first, last)):
        # Each row has its own, and all are equally long, unlike lines of code.
        levels = _whole_levels(cells)
        if levels.size > max(2, 0.9 * len(cells)) and levels[0] >= 100:
            return "" if np.ptp(np.floor(np.log10(levels))) else Reason.ID
    if not _YEAR.isdisjoint(words) and "per" not in words:
        levels = _whole_levels(cells)
        return "year" if levels.size and levels[0] >= 1500 and levels[-1] <= 2200 else ""
    if alone and last in _CALENDAR:
        levels = _whole_levels(cells)
        return (
            Reason.DATE if levels.size and levels[0] >= 0 and levels[-1] <= _CALENDAR[last] else ""
        )
    if "date" in (first, last) and not is_amount:
        # Serial numbers and 20240301 are large; a flowering date in days is a measurement.
        return (
            Reason.DATE if alone or not (in_memory(cells).astype(np.float64) < 10_000).any() else ""
        )
    if last in _PERHAPS_CLASS and not _has_even_groups(cells):
        return ""
    if last in _CLASS and not is_amount:
        levels = _whole_levels(cells)
        # Codes run 1, 2, 3; a count of species or a target weight does not.
        coded = 0 < levels.size <= _MAX_CLASSES and levels[-1] - levels[0] <= 2 * levels.size
        few = levels.size <= len(cells) // 2 or last in ("class", "label", "group")
        return Reason.CLASS if (coded and few) or 0 < levels.size <= min(5, len(cells) // 4) else ""
    return ""


def _whole_levels(cells: Numbers) -> Numbers:
    """The sorted distinct values, or none if any is not a whole number."""
    levels = np.unique(in_memory(cells)).astype(np.float64)
    levels = levels[np.isfinite(levels)]
    return levels if (levels == np.round(levels)).all() else levels[:0]


def _has_even_groups(cells: Numbers) -> bool:
    cells = in_memory(cells)
    sizes = np.unique(cells[np.isfinite(cells)], return_counts=True)[1]
    return sizes.size > 0 and bool(sizes.min() >= max(3, sizes.mean() / 2))


def _is_consecutive(levels: Numbers, length: int) -> bool:
    return levels.size == length and bool(levels[-1] - levels[0] == length - 1)


def _are_row_names(cells: Numbers) -> bool:
    """Distinct whole numbers, or an index of times or depths that only rises."""
    cells = in_memory(cells)
    return _whole_levels(cells).size == len(cells) or bool((cells[1:] > cells[:-1]).all())


def _counts_rows(cells: Numbers) -> bool:
    if len(cells) < _MIN_COUNTED_ROWS:
        return False
    start, last = map(float, in_memory(cells[:: len(cells) - 1]))
    if start not in (0, 1) or last != start + len(cells) - 1:
        return False
    return bool((in_memory(cells) == np.arange(len(cells)) + start).all())


def _is_time(words: list[str], cells: Numbers) -> bool:
    """Named as a clock, and running like one: forwards, or on an even grid in any row order."""
    if not words or words[0] not in _TIME | _PERHAPS_TIME or set(words[1:]) - _TIME_UNIT:
        return False
    cells = in_memory(cells)
    times = cells[np.isfinite(cells)].astype(np.float64)
    steps = np.diff(np.unique(times))
    if steps.size < 2:
        return False
    even = bool(np.ptp(steps) <= 0.05 * steps.mean())
    forwards = bool((np.diff(times) >= 0).all())
    if words[0] in _PERHAPS_TIME:
        return forwards and even
    return forwards or even or "timestamp" in words


def _beside_a_spectrum(numeric: list[Column]) -> list[Column]:
    """The few columns not named by a position on an axis, such as '900 nm', when the rest are."""
    matches = [_POSITION.fullmatch(column.name) for column in numeric]
    forms = [(match[1], match[3]) if match else None for match in matches]
    form, members = Counter(forms).most_common(1)[0]
    if form is None or members < max(_MIN_SPECTRUM_COLUMNS, 0.8 * len(numeric)):
        return []
    positions = [
        float(match[2].replace(",", "."))
        for match in matches
        if match and (match[1], match[3]) == form
    ]
    if form[0] and min(positions) < 100:  # V1, V2, ... number the variables; X900 is a wavelength
        return []
    return [column for column, own in zip(numeric, forms, strict=True) if own != form]


def _ends_in_a_class(values: Numbers) -> bool:
    """Whether the last of some unnamed columns holds codes unlike anything in the others.

    A rating looks the same, so the groups must be of exactly equal size, as by design, or else
    stand beside dozens of columns of another kind.
    """
    n_rows, n_columns = values.shape
    sample = in_memory(values[:: max(1, values.size // _SAMPLED_CELLS)])
    if n_rows < 30 or n_columns < 3 or not _whole_levels(sample[:, -1]).size:
        return False
    levels, sizes = np.unique(in_memory(values[:, -1]), return_counts=True)
    if levels[0] not in (0, 1) or not 2 <= levels.size <= min(_MAX_CLASSES, n_rows // 10):
        return False
    if not _is_consecutive(_whole_levels(levels), levels.size):
        return False
    if np.ptp(sizes) > 0 and (n_columns < 30 or sizes.min() < sizes.mean() / 4):
        return False
    others = sample[:, :-1]
    same_range = ((others >= 0) & (others <= levels[-1]) & (others == np.round(others))).all(axis=0)
    return not (same_range & ((others != 0).mean(axis=0) > 0.1)).any()
