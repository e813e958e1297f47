"""Save changed values as a copy of the EDF or BDF file that they came from."""

from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from pathlib import Path

import numpy as np

from engine.core.arrays import Numbers
from engine.core.atomic import replacing
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.wording import listing
from engine.data.dataset import Dataset
from engine.signals.edf_file import (
    RANGE_FIELDS,
    RECORD_COUNT,
    Channel,
    EdfFile,
    field_place,
    sample_bytes,
)

FIELD_WIDTH = 8


def edf_suffix(dataset: Dataset) -> str | None:
    """'.edf' or '.bdf', whichever `write_edf` would write; None if it came from neither."""
    file = dataset.signal.header if dataset.signal else None
    return file.suffix if isinstance(file, EdfFile) else None


def write_edf(
    path: Path, dataset: Dataset, values: Numbers, progress: Progress = SILENT
) -> tuple[str, ...]:
    """Write `values` (n_rows, n_slots) in place of the data set's own, and return any notes.

    Triggers, annotations, and channels that are unchanged or were not read keep their bytes.
    """
    file = dataset.signal.header if dataset.signal else None
    if not isinstance(file, EdfFile):
        raise InputError(f"{dataset.name} is not an EDF or BDF file, so it cannot be saved as one.")
    if path.suffix.lower() != file.suffix:
        raise InputError(f"A copy of {dataset.name} needs a name that ends in {file.suffix}.")
    if values.shape != dataset.values.shape:
        raise ValueError(f"The values are {values.shape}, not {dataset.values.shape}.")
    progress = progress.part(0, 1, f"Writing {path.name}")
    header, width = bytearray(file.header), sample_bytes(file.header)
    header[RECORD_COUNT] = _field(str(len(file.records)))
    changed = {
        slot: _with_room(file.shown[slot], low, high, header, width)
        for slot, low, high in _changed_ranges(file, dataset.values, values, progress.part(0, 0.3))
    }
    with replacing(path) as temporary, temporary.open("wb") as stream:
        stream.write(header)
        for records, rows in file.blocks():
            progress(0.3 + 0.7 * records.start / len(file.records))
            block = file.records[records].copy()
            for slot, channel in changed.items():
                stored = _stored(values[rows, slot], channel).astype("<i4")
                cells = stored.view(np.uint8).reshape(-1, 4)[:, :width]
                block[:, channel.place] = cells.reshape(len(block), -1)
            stream.write(block.data)
    widened = [each.label for slot, each in changed.items() if each is not file.shown[slot]]
    if not widened:
        return ()
    return (f"The range of {listing(widened)} was widened, so that no value is clipped.",)


def _changed_ranges(
    file: EdfFile, before: Numbers, after: Numbers, progress: Progress
) -> list[tuple[int, float, float]]:
    """The slot, and the least and greatest value, of each channel that has to be rewritten."""
    differs = np.zeros(len(file.shown), np.bool_)
    low, high = np.full(len(differs), np.inf), np.full(len(differs), -np.inf)
    for _, rows in file.blocks():
        progress(rows.start / len(after))
        block = after[rows]
        differs |= (block != before[rows]).any(axis=0)
        low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
    slots = [slot for slot, each in enumerate(file.shown) if not each.holds_triggers]
    return [(slot, float(low[slot]), float(high[slot])) for slot in slots if differs[slot]]


def _stored(physical: Numbers, channel: Channel) -> Numbers:
    return np.rint((physical.astype(np.float64) - channel.offset) / channel.gain)


def _with_room(channel: Channel, low: float, high: float, header: bytearray, width: int) -> Channel:
    """The channel if its range holds `low` to `high`. Else a wider one, entered in `header`."""
    if not -1e7 + 1 < low <= high < 1e8 - 1:
        raise InputError(f"{channel.label} has values that are missing or too large for the file.")
    top = 2 ** (8 * width - 1) - 1
    ends = _stored(np.array([low, high]), channel)
    if max(min(channel.digital), -top - 1) <= ends.min() and ends.max() <= min(
        max(channel.digital), top
    ):
        return channel
    low, high = min(low, *channel.physical), max(high, *channel.physical)
    texts = (_fitted(low, ROUND_FLOOR), _fitted(high, ROUND_CEILING), str(-top - 1), str(top))
    for name, text in zip(RANGE_FIELDS, texts, strict=True):
        header[field_place(header, name, channel.index)] = _field(text)
    return replace(channel, physical=(float(texts[0]), float(texts[1])), digital=(-top - 1, top))


def _fitted(number: float, rounding: str) -> str:
    """`number` with as many decimals as a field has room for."""
    places = (Decimal(10) ** -decimals for decimals in reversed(range(FIELD_WIDTH - 1)))
    texts = (f"{Decimal(str(number)).quantize(place, rounding):f}" for place in places)
    for text in texts:
        if len(text) <= FIELD_WIDTH:
            return text
    raise InputError(f"A range that reaches {number:g} is too large for the file.")


def _field(text: str) -> bytes:
    return text.ljust(FIELD_WIDTH).encode("ascii")
