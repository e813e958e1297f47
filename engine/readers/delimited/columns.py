"""From the parsed blocks to whole columns: which are numbers, and what was made missing."""

from collections import Counter
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.core.threads import map_in_threads
from engine.core.wording import count, listing
from engine.data.censoring import Limits
from engine.data.dataset import Categories
from engine.data.names import default_name
from engine.readers.delimited.cells import Part, python_strings
from engine.readers.delimited.layout import Layout
from engine.readers.delimited.spelling import MISSING_TEXT, is_no_reading

_MAX_WORDS = 0.1


@dataclass(frozen=True)
class Verdict:
    """What the whole file says of the columns that looked numeric at its start.

    numeric: those that are. empty: those with nothing in them.
    spelled: whole numbers with a few words among them, such as chromosomes 1 to 22, X and Y.
    """

    numeric: list[int]
    empty: list[int]
    spelled: list[int]
    notes: list[str]


def judge(parts: list[Part], layout: Layout, progress: Progress) -> Verdict:
    strays: dict[int, Counter[str]] = {}
    for index, part in enumerate(parts):
        progress(index / len(parts))
        for column, cells in part.strays.items():
            strays.setdefault(column, Counter()).update(cells)
    numeric: list[int] = []
    empty: list[int] = []
    spelled, wordy = [], []
    for slot, column in enumerate(layout.numeric):
        pieces = (part.values[:, slot] for part in parts)
        if column not in strays:
            is_empty = all(np.isnan(piece).all() for piece in pieces)
            (empty if is_empty else numeric).append(column)
            continue
        progress(slot / len(layout.numeric))
        numbers = np.concatenate([piece[~np.isnan(piece)] for piece in pieces])
        words = sum(size for cell, size in strays[column].items() if not is_no_reading(cell))
        is_whole = bool((numbers == np.round(numbers)).all())
        # Decimals are measurements even among many words; whole numbers may be codes.
        allowed = len(numbers) * (_MAX_WORDS if is_whole else 1)
        if len(numbers) and words <= max(allowed, len(numbers) > 2):
            numeric.append(column)
            if words and is_whole:
                spelled.append(column)
        else:
            wordy.append(column)
    missing = {column: strays[column] for column in sorted(strays.keys() - set(wordy))}
    return Verdict(numeric, empty, spelled, _stray_notes(missing, layout))


def _stray_notes(strays: dict[int, Counter[str]], layout: Layout) -> list[str]:
    if not strays:
        return []
    total = sum(cells.total() for cells in strays.values())
    spellings = sorted({cell for cells in strays.values() for cell in cells})
    where = [
        f"{cells.total():,} in {layout.names[column] or default_name(column)}"
        for column, cells in strays.items()
    ]
    return [
        f"{count(total, 'cell')} with text in place of a number "
        f"({listing([f'“{cell[:20]}”' for cell in spellings], 4)}) "
        f"{'counts' if total == 1 else 'count'} as missing: {listing(where)}."
    ]


def joined_values(parts: list[Part], slots: list[int], progress: Progress) -> Floats:
    """(n_rows, len(slots)), in C order."""
    stops = np.cumsum([len(part.values) for part in parts])
    values = np.empty((stops[-1], len(slots)))

    def copy(index: int) -> None:
        block = parts[index].values
        chosen = block if block.shape[1] == len(slots) else block[:, slots]
        values[stops[index] - len(block) : stops[index]] = chosen

    map_in_threads(copy, range(len(parts)), progress)
    return values


def joined_limits(parts: list[Part], numeric: list[int]) -> Limits | None:
    """The censored cells, for values that hold the file's columns `numeric`."""
    slots = {column: slot for slot, column in enumerate(numeric)}
    starts = np.cumsum([0, *(len(part.values) for part in parts[:-1])], dtype=np.int64)
    pieces = [
        ((start + rows) * len(slots) + slots[column], limits, above)
        for start, part in zip(starts, parts, strict=True)
        for column, (rows, limits, above) in part.censored.items()
        if column in slots
    ]
    return Limits.of(*map(np.concatenate, zip(*pieces, strict=True))) if pieces else None


def joined_text(parts: list[Part], column: int) -> Categories:
    coded = (
        pa.chunked_array([part.text[column] for part in parts]).dictionary_encode().combine_chunks()
    )
    # Each distinct spelling is tidied once.
    tidy = pc.utf8_trim_whitespace(coded.dictionary)
    tidy = pc.if_else(pc.is_in(tidy, pa.array(MISSING_TEXT)), None, tidy)
    if not tidy.equals(coded.dictionary):
        coded = tidy.dictionary_encode().take(coded.indices)
    codes, names = coded.indices.fill_null(-1).to_numpy(), tuple(python_strings(coded.dictionary))
    if pc.all(pc.string_is_ascii(coded.dictionary)).as_py() is not False:
        return Categories(codes, names)
    # macOS stores accents and Hangul in pieces, which would split one group into two.
    known: dict[str, int] = {}
    merged = [known.setdefault(normalize("NFC", name), len(known)) for name in names]
    return Categories(np.array([*merged, -1], np.int32)[codes], tuple(known))
