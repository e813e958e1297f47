"""An EDF or BDF file as stored, so that a changed copy differs only where it was changed.

edfio, which the tests use as a peer, does not serve here. It fails on header fields padded with
NUL, leaves a channel uncalibrated without a word if its digital range has a decimal point, hides
the start times of records, and decodes a BDF file whole, with no progress.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.core.threads import spans

HEADER_BYTES = 256  # for the file, and again for each channel
BLOCK_BYTES = 1 << 20
BDF_MARK = b"\xffBIOSEMI"
RECORD_COUNT = slice(236, 244)
RANGE_FIELDS = ("physical minimum", "physical maximum", "digital minimum", "digital maximum")

# The header holds one field for every channel, then the next field, and so on.
_WIDTHS = {
    "label": 16,
    "transducer": 80,
    "unit": 8,
    **dict.fromkeys(RANGE_FIELDS, 8),
    "prefiltering": 80,
    "sample count": 8,
}
_STARTS = dict(zip(_WIDTHS, accumulate(_WIDTHS.values(), initial=0), strict=False))
_TRIGGER = re.compile(r"(status|trig(ger)?s?|sti(m(ulus)?)?|(event ?)?mark(er)?s?|events?)[\W\d_]*")


@dataclass(frozen=True)
class Channel:
    """`index` counts in the header, and `place` is its bytes within each record.

    `physical` and `digital` are the two ends of the range, in its unit and as stored.
    """

    index: int
    label: str
    unit: str
    physical: tuple[float, float]
    digital: tuple[float, float]
    per_record: int
    place: slice

    @property
    def holds_annotations(self) -> bool:
        return self.label in ("EDF Annotations", "BDF Annotations")

    @property
    def holds_triggers(self) -> bool:
        return _TRIGGER.fullmatch(self.label.lower()) is not None

    @property
    def calibrated(self) -> bool:
        return self.physical[0] != self.physical[1] and self.digital[0] != self.digital[1]

    @property
    def gain(self) -> float:
        """A physical value is `gain` times the stored number, plus `offset`."""
        if not self.calibrated:
            return 1.0
        return (self.physical[1] - self.physical[0]) / (self.digital[1] - self.digital[0])

    @property
    def offset(self) -> float:
        return self.physical[0] - self.gain * self.digital[0] if self.calibrated else 0.0


@dataclass(frozen=True, eq=False)
class EdfFile:
    """`records` is (n_records, bytes). `shown` has the channel for each slot of the data set."""

    header: bytes
    records: NDArray[np.uint8]
    shown: tuple[Channel, ...]

    @property
    def suffix(self) -> str:
        return ".bdf" if self.header.startswith(BDF_MARK) else ".edf"

    def blocks(self) -> list[tuple[slice, slice]]:
        """Runs of records, each with the data set's rows that it holds."""
        n_records, record_bytes = self.records.shape
        size = self.shown[0].per_record
        cuts = spans(n_records, max(1, BLOCK_BYTES // record_bytes))
        return [(cut, slice(cut.start * size, cut.stop * size)) for cut in cuts]

    def stored(self, records: slice, channel: Channel) -> Ints:
        """The channel's whole numbers in these records."""
        width = sample_bytes(self.header)
        cells = self.records[records, channel.place].reshape(-1, width)
        padded = np.zeros((len(cells), 4), np.uint8)
        padded[:, 4 - width :] = cells
        # The shift carries the sign down.
        return np.asarray(padded.view("<i4")[:, 0] >> 8 * (4 - width))


def sample_bytes(header: bytes) -> int:
    return 3 if header.startswith(BDF_MARK) else 2


def field_place(header: bytes | bytearray, name: str, index: int) -> slice:
    """Where the header has the field `name` of the channel `index`."""
    n_channels = len(header) // HEADER_BYTES - 1
    start = HEADER_BYTES + n_channels * _STARTS[name] + index * _WIDTHS[name]
    return slice(start, start + _WIDTHS[name])


def parse_channels(header: bytes) -> Sequence[Channel]:
    channels: list[Channel] = []
    for index in range(len(header) // HEADER_BYTES - 1):
        label, unit = (text_of(header[field_place(header, f, index)]) for f in ("label", "unit"))
        low, high, least, most, size = (
            number_of(header[field_place(header, name, index)], f"{name} of channel {index + 1}")
            for name in (*RANGE_FIELDS, "sample count")
        )
        if size < 0 or not size.is_integer():
            raise InputError(f"its header gives channel {index + 1} {size:g} samples a record.")
        start = channels[-1].place.stop if channels else 0
        place = slice(start, start + int(size) * sample_bytes(header))
        channels.append(Channel(index, label, unit, (low, high), (least, most), int(size), place))
    return channels


def text_of(field: bytes) -> str:
    return field.decode("latin-1").strip(" \0")


def number_of(field: bytes, name: str) -> float:
    try:
        number = float(text_of(field))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"its header is damaged: the {name} is {text_of(field)!r}, not a number.")
    return number
