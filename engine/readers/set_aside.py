"""Numeric columns whose values show that they keep the books, and measure nothing.

Taking a measurement for a label changes the answer too, so weaker evidence only raises a question.
`engine.data.roles` has already set aside the columns whose names say what they are.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Floats
from engine.core.notes import did
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.core.wording import listing
from engine.data.checks import Check
from engine.data.dataset import Column, Dataset, Reason, Role
from engine.data.images import with_image_shape
from engine.data.mapped import in_memory, take
from engine.data.names import are_placeholders, words_of
from engine.data.orientation import opens_turned
from engine.data.roles import BESIDE_SPECTRUM
from engine.data.spectra import MIN_COLUMNS

SET_ASIDE = Option(
    "set_aside",
    "Labels by their values",
    "Which numeric columns become labels because they look like counters, times, ids or codes.",
    choices={"clear": "Clear ones", "likely": "Likely ones too", "none": "None"},
)

_KIND = "label-column"
_MIN_ROWS = 10
_SAMPLED_ROWS = 2000
_SAMPLED_CELLS = 250_000
_MAX_SEARCHED = 100  # columns; in a wider table only those at the ends are looked at one by one
_MAX_NAMED = 2000
_ENDS = 5
_CALENDAR = ((1800, 2100), (1, 12), (1, 31), (0, 24), (0, 59))

_CLOCK = {"time", "timestamp", "ts", "date", "epoch", "unix", "utc", "created", "zeit", "temps"}
_CLOCK |= {"s", "ms", "sec", "seconds", "millis", "micros", "clock", "tiempo", "tempo", "время"}
_COUNTER = {"counter", "packet", "seq", "sequence", "index", "idx", "sample", "frame", "tick"}
_COUNTER |= {"record", "scan"}
_FLAG = {"flag", "flags", "qc", "qa"}
_NORTH, _EAST = {"lat", "latitude", "northing"}, {"lon", "long", "lng", "longitude", "easting"}
_NORTH |= {"latitud", "breitengrad", "широта", "위도", "纬度"}
_EAST |= {"longitud", "längengrad", "долгота", "경도", "经度"}
_SURVEY = (
    *("progress", "finished", "responseid", "respondentid", "ipaddress", "lastpage"),
    *("submitdate", "recordeddate", "startlanguage", "userlanguage", "durationinseconds"),
)
_IN_SURVEY = ("status", "duration", "seed", "qrecaptcha", "qrelevantid", "interviewtime")
_PAGE_TIMERS = ("firstclick", "lastclick", "pagesubmit", "clickcount")


class Finding(NamedTuple):
    """`at` counts the measurements. `evidence` is what is seen, in a few words."""

    at: int
    reason: str
    evidence: str
    is_clear: bool = True


def set_aside(dataset: Dataset, choices: Options, progress: Progress) -> Dataset:
    wanted = choices[SET_ASIDE.name]
    measured = [column for column in dataset.columns if column.role is Role.MEASUREMENT]
    if wanted == "none" or len(measured) < 3 or dataset.n_rows < _MIN_ROWS or opens_turned(dataset):
        return dataset
    found: dict[Column, Finding] = {}
    for finding in sorted(_findings(dataset, measured), key=lambda each: not each.is_clear):
        found.setdefault(measured[finding.at], finding)
    if len(measured) - len(found) < 2:  # then these columns are the data
        return dataset
    taken = {column: each for column, each in found.items() if each.is_clear or wanted == "likely"}
    asked = {column: each for column, each in found.items() if column not in taken}
    checks = list(dataset.checks)
    if taken:
        noun, undo = ("a label", "Fit it") if len(taken) == 1 else ("labels", "Fit them")
        text = f"Set aside as {noun}: {_described(taken)}."
        checks.append(Check(_KIND, did(text), True, undo, {SET_ASIDE.name: "none"}))
        columns = tuple(
            replace(each, role=Role.LABEL, reason=taken[each].reason) if each in taken else each
            for each in dataset.columns
        )
        dataset = with_image_shape(replace(dataset, columns=columns))
    if asked:
        text = f"Fitted, but perhaps not measured: {_described(asked)}."
        action = "Make it a label" if len(asked) == 1 else "Make them labels"
        checks.append(Check(_KIND, text, False, action, {SET_ASIDE.name: "likely"}))
    return replace(dataset, checks=tuple(checks))


def _described(found: dict[Column, Finding]) -> str:
    groups: dict[str, list[str]] = {}
    for column, finding in found.items():
        groups.setdefault(finding.evidence, []).append(column.name)
    return "; ".join(f"{listing(names, 4)} ({evidence})" for evidence, names in groups.items())


def _findings(dataset: Dataset, measured: list[Column]) -> Iterator[Finding]:
    values, slots = dataset.values, dataset.starting_slots
    n_rows = min(_SAMPLED_ROWS, max(3 * _MIN_ROWS, _SAMPLED_CELLS // values.shape[1]))
    spread = in_memory(values[:: max(1, len(values) // n_rows)])[:, slots].astype(np.float64)
    spread[np.isinf(spread)] = np.nan
    names = [column.name for column in measured]
    is_bare = are_placeholders([each.name for each in dataset.columns if each.slot is not None])
    yield from _beside_a_spectrum(names, spread) if len(names) > MIN_COLUMNS else ()
    if len(names) <= _MAX_NAMED:
        words = [[] if is_bare else words_of(name) for name in names]
        yield from _likelihoods(words, spread)
        yield from _places_and_flags(words, spread)
        yield from _survey_books(dataset, words)
        yield from _calendar(dataset, measured)
    searched = np.arange(len(names))
    if len(names) > _MAX_SEARCHED:
        searched = np.r_[searched[:_ENDS], searched[-_ENDS:]]
    head = in_memory(values[: 10 * n_rows][:_SAMPLED_ROWS])[:, slots[searched]].astype(np.float64)
    is_discrete = np.count_nonzero(spread % 1 > 0, axis=0) == 0
    tops = np.fmax.reduce(np.abs(spread))
    for at, first in zip(searched.tolist(), head.T, strict=True):
        cells, own = spread[:, at], set() if is_bare else set(words_of(names[at]))
        cells, first = cells[np.isfinite(cells)], first[np.isfinite(first)]
        if len(cells) < 0.9 * len(spread) or len(first) < 0.9 * len(head) or not np.ptp(cells):
            continue
        yield from _counter_or_clock(at, first, cells, own, is_bare)
        if is_discrete[at] and at == 0 and (cells.min() > 10 * np.nanmax(tops[1:], initial=0)):
            yield from _id(cells, is_bare)
        if is_discrete[at] and is_bare:
            yield from _class(at, cells, tops[is_discrete], len(names))


def _counter_or_clock(
    at: int, head: Floats, cells: Floats, words: set[str], is_bare: bool
) -> Iterator[Finding]:
    """`head` has the first rows, and `cells` rows from all over the column."""
    steps, low, high = np.diff(head), cells.min(), cells.max()
    tick, is_clock = np.median(steps), bool(words & _CLOCK)
    rises = bool((np.diff(cells) >= 0).all() and (steps >= 0).all())
    if tick == 1 and (steps == 1).mean() > 0.85 and not (head % 1).any() and not is_clock:
        # A few samples may be lost. A byte wraps at 256, whatever its column is called.
        wraps = not rises and (head[1:][steps < 0] <= head.min() + 2).all()
        is_binary = low == 0 and head.max() in (15, 63, 127, 255, 1023)
        if (wraps and (is_bare or is_binary)) or ((wraps or rises) and words & _COUNTER):
            yield Finding(at, Reason.ROW_COUNTER, "counts the rows")
    is_even = rises and tick > 0 and (np.abs(steps - tick) <= 0.35 * tick).mean() > 0.9
    is_exact = is_even and len(head) >= 3 * _MIN_ROWS and np.std(steps) < 0.05 * tick
    if is_even and (is_clock or (is_bare and (at == 0 or is_exact))):
        yield Finding(at, Reason.TIME, "rises evenly, like a clock")
    elif is_exact:
        yield Finding(at, Reason.TIME, "rises evenly, like a clock", is_clear=False)
    # Seconds to nanoseconds since 1970, from 2001 to 2039.
    if any(1e9 * unit <= low and high < 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9)):
        is_brief = high - low < 0.03 * low
        if is_brief or is_clock:
            yield Finding(at, Reason.TIME, "Unix time stamps", rises or is_clock)
    if low > 19e6 and high < 21e6 and not (cells % 1).any():
        months, days = np.divmod(cells % 10_000, 100)
        if ((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all():
            yield Finding(at, Reason.DATE, "dates like 20240301")


def _calendar(dataset: Dataset, measured: list[Column]) -> Iterator[Finding]:
    """Year, month, day and perhaps hour and minute side by side, which run forwards together."""
    numeric = [each for each in dataset.columns[: 2 * _ENDS] if each.slot is not None]
    slots = np.array([each.slot for each in numeric], np.intp)
    head = take(dataset.values, np.arange(min(dataset.n_rows, _SAMPLED_ROWS)), slots)
    for start in range(len(numeric) - 2):
        stamps = np.zeros(len(head))
        parts: list[Column] = []
        for column, cells, (low, high) in zip(
            numeric[start:], head.T[start:], _CALENDAR, strict=False
        ):
            finer = 100 * stamps + cells
            fits = ((cells >= low) & (cells <= high) & (cells == np.round(cells))).all()
            # Once every row has its own time, what follows is a measurement.
            if not fits or (np.diff(finer) < 0).mean() > 0.02 or np.diff(stamps).all():
                break
            stamps, parts = finer, [*parts, column]
        for column in parts if len(parts) >= 3 else ():
            if column in measured and np.ptp(head[:, numeric.index(column)]):
                yield Finding(measured.index(column), Reason.DATE, "part of a date")


def _id(cells: Floats, is_bare: bool) -> Iterator[Finding]:
    """For a first column of whole numbers that dwarf the rest. Prices are round, and ids not."""
    if cells.min() < 1000 or len(np.unique(cells)) < 0.9 * len(cells):
        return
    digits = np.floor(np.log10(cells))
    is_sorted = (np.diff(cells) > 0).mean() > 0.9
    is_clear = not np.ptp(digits) and digits[0] >= (4 if is_sorted else 6)
    if (cells % 10 == 0).mean() < 0.5 and (is_bare or (is_clear and is_sorted)):
        yield Finding(0, Reason.ID, "long, distinct whole numbers, like ids", is_clear and is_bare)


def _class(at: int, cells: Floats, discrete_tops: Floats, n_columns: int) -> Iterator[Finding]:
    """Codes among measurements of another kind. Rows that come in blocks of them settle it."""
    levels, sizes = np.unique(cells, return_counts=True)
    is_coded = levels[0] in (-1, 0, 1) and levels[-1] <= len(levels) <= len(cells) // 5
    n_alike = ((discrete_tops > 0) & (discrete_tops <= 2 * levels[-1] + 5)).sum()
    if not is_coded or sizes.min() < 3 or n_alike > max(1, n_columns // 8):
        return
    if np.count_nonzero(np.diff(cells)) == len(levels) - 1:
        yield Finding(at, Reason.CLASS, "a few codes in blocks, like classes")
    elif at in (0, n_columns - 1):
        yield Finding(at, Reason.CLASS, "a few codes, like classes", is_clear=False)


def _beside_a_spectrum(names: list[str], spread: Floats) -> Iterator[Finding]:
    """Where each column nearly repeats the last: those named apart, or off the curve's ends."""
    rows = spread[:50]
    middle = rows[:, len(names) // 4 : -len(names) // 4][:, :500]
    middle = middle[np.isfinite(middle).all(axis=1)]
    if len(middle) < _MIN_ROWS // 2:
        return
    middle = middle - middle.mean(axis=0)
    near, far = (np.square(middle[:, lag:] - middle[:, :-lag]).mean() for lag in (1, 5))
    # Items that share one factor are alike too, but no more so when they are neighbours.
    if not near < min(0.1 * np.square(middle).mean(), 0.7 * far):
        return
    forms = ["".join(letter for letter in name if letter.isalpha()) for name in names]
    odd = [at for at, form in enumerate(forms) if form != forms[len(forms) // 2]]
    if not odd:
        jumps = np.nan_to_num(np.abs(np.diff(rows))).mean(axis=0)
        breaks = np.flatnonzero(jumps > 5 * jumps[_ENDS:-_ENDS].max())
        first = breaks[breaks < _ENDS].max(initial=-1) + 1
        last = breaks[breaks >= _ENDS].min(initial=len(jumps)) + 1
        odd = [*range(first), *range(last, len(names))]
    if len(odd) <= 0.2 * len(names):
        yield from (Finding(at, BESIDE_SPECTRUM, "beside a smooth spectrum") for at in odd)


def _likelihoods(words: list[list[str]], spread: Floats) -> Iterator[Finding]:
    """A tracker follows each point's x and y, and perhaps z, with how sure it is, from 0 to 1."""
    low, high = np.fmin.reduce(spread), np.fmax.reduce(spread)
    places = np.flatnonzero((low >= 0) & (high <= 1.05))
    if not any(words):
        periods = {*np.diff(places).tolist()}
        is_tracked = len(places) > 2 and periods in ({3}, {4}) and places[0] >= 2
        if not (is_tracked and (high[np.r_[places - 1, places - 2]] > 10).all()):
            return
    for at in places[places >= 2].tolist():
        before = {*words[at - 2], *words[at - 1]}
        is_axis = bool({"x", "y", "z"} & {*words[at]})
        is_sure = any(
            word.startswith(("lik", "conf", "prob", "score", "vis")) or word in ("p", "c")
            for word in words[at]
        )
        if not any(words) or (is_sure and not is_axis and len(before & {"x", "y", "z"}) > 1):
            yield Finding(at, "likelihood", "from 0 to 1 after each x and y, like likelihoods")


def _places_and_flags(words: list[list[str]], spread: Floats) -> Iterator[Finding]:
    north, east = (
        [at for at, own in enumerate(words) if axis.intersection(own[:1] + own[-1:])]
        for axis in (_NORTH, _EAST)
    )
    for pair in zip(north, east, strict=False):
        is_degrees = not (np.abs(spread[:, pair]) > (90, 360)).any()
        if (is_degrees and (spread[:, pair] % 1 > 0).any()) or "northing" in words[pair[0]]:
            # With little else in the table, the places may be what is studied.
            yield from (Finding(at, "coordinate", "a place", len(words) > 5) for at in pair)
    for at, own in enumerate(words):
        if _FLAG.intersection(own[-1:]) or own[:1] == ["flag"]:
            cells = spread[:, at][np.isfinite(spread[:, at])]
            if not (cells % 1).any() and len(np.unique(cells)) <= min(10, len(cells) // 3):
                yield Finding(at, "flag", "quality flags")


def _survey_books(dataset: Dataset, words: list[list[str]]) -> Iterator[Finding]:
    """Any one of these names could be a measurement; three together are a survey's export."""
    names = ["".join(words_of(column.name)) for column in dataset.columns[:_MAX_SEARCHED]]
    if sum(any(name.startswith(word) for name in names) for word in _SURVEY) < 3:
        return
    for at, name in enumerate(map("".join, words)):
        is_place = name.startswith(("locationlat", "locationlong"))
        if is_place or name.startswith(_SURVEY + _IN_SURVEY) or name.endswith(_PAGE_TIMERS):
            yield Finding(at, "metadata", "a survey's bookkeeping")
