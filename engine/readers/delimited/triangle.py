"""A lower triangle typed without a header, whose lines no usual width describes."""

from dataclasses import replace
from itertools import pairwise

from engine.readers.delimited.source import Block

_MIN_LINES = 4
_START_BYTES = 1000
_SEPARATORS = (b"\t", b";", b",", None)  # None is any run of spaces


def squared(blocks: list[Block]) -> list[Block]:
    """If every line has one more cell than the one before, gaps fill them all to one width."""
    start = b"".join(each.data[:_START_BYTES] for each in blocks[:2]).splitlines()[:_MIN_LINES]
    for separator in _SEPARATORS:
        if not _climbs(start, separator):
            continue
        lines = b"".join(each.data for each in blocks).rstrip().splitlines()
        if _climbs(lines, separator):
            gap = (separator or b" ") + b"NA"
            filled = (line + gap * (len(lines) - at) + b"\n" for at, line in enumerate(lines, 1))
            return [replace(blocks[0], data=b"".join(filled))]
    return blocks


def _climbs(lines: list[bytes], separator: bytes | None) -> bool:
    widths = [len(line.split(separator)) for line in lines]
    return len(widths) >= _MIN_LINES and all(b == a + 1 for a, b in pairwise(widths))
