"""Bytes in any supported encoding, as blocks of UTF-8 that end where rows end."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.readers.choices import ENCODING, Decisions
from engine.readers.delimited.encoding import codec_caption, codec_name, likely_encoding

PIECE_BYTES = 1 << 20  # stays in the cache while it is parsed
_SAMPLE_BYTES = 16 << 10
_MAX_LINES_IN_A_CELL = 200
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
NOT_TEXT = "it is not text, or its encoding must be chosen. Save the table as CSV in UTF-8."


@dataclass(frozen=True)
class Block:
    """Whole rows of UTF-8 text. `first_line` is the file's line number, counted from 1."""

    data: bytes
    first_line: int

    def split(self, offset: int) -> tuple["Block", "Block"]:
        before = self.data[:offset]
        after = Block(self.data[offset:], self.first_line + occurrences(before, b"\n"))
        return Block(before, self.first_line), after


def decode_as_decided(
    pieces: list[bytes], sample: bytes, decisions: Decisions, progress: Progress
) -> str:
    """`decode` from the codec that was given, or else guessed from `sample`. Returns that codec."""
    given = decisions.text(ENCODING)
    encoding = likely_encoding(sample) if given is None else codec_name(given)
    decisions.used[ENCODING.name] = encoding
    with decisions.offered_on_failure():
        if encoding is None:
            raise InputError(NOT_TEXT)
        decode(pieces, encoding, progress)
    return encoding


def decode(pieces: list[bytes], encoding: str, progress: Progress) -> None:
    """Turn the pieces into UTF-8, in place."""
    decoder = codecs.getincrementaldecoder(encoding)()
    for index, piece in enumerate(progress.each(pieces)):
        if encoding == "utf-8" and piece.isascii() and not decoder.getstate()[0]:
            continue
        try:
            pieces[index] = decoder.decode(piece, index == len(pieces) - 1).encode()
        except UnicodeError as error:
            good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = 1 + sum(occurrences(each, b"\n") for each in [*pieces[:index], good])
            raise InputError(f"line {line:,} is not {codec_caption(encoding)} text.") from None
    pieces[0] = pieces[0].removeprefix(codecs.BOM_UTF8)
    if _CONTROL.search(pieces[0], 0, _SAMPLE_BYTES):
        raise InputError(NOT_TEXT)
    pieces[:] = [piece.replace(b"\0", b"") for piece in pieces]  # padding of fixed-width exports


def encoding_sample(pieces: list[bytes]) -> bytes:
    """Whole lines from the first that is not ASCII; a large file would hold the GIL too long."""
    piece = next((each for each in pieces if not each.isascii()), pieces[0])
    if len(piece) <= _SAMPLE_BYTES:
        return piece
    first = int(np.argmax(np.frombuffer(piece, np.uint8) > 127))
    start = piece.rfind(b"\n", 0, first) + 1
    line_end = re.compile(rb"[\r\n]").search(piece, first + _SAMPLE_BYTES)
    stop = line_end.end() if line_end else piece.rfind(b"\n", first) + 1 or len(piece)
    if b"\0" in piece[start:stop]:  # UTF-16 comes in pairs of bytes
        start, stop = start + start % 2, stop + stop % 2
    return piece[start:stop]


def row_blocks(pieces: Iterable[bytes]) -> Iterator[Block]:
    """Blocks in which every line ends in LF or CRLF, bar perhaps the very last."""
    rest = Block(b"", 1)
    for piece in pieces:
        data = rest.data + piece
        if data.find(b"\r", 0, _SAMPLE_BYTES) >= 0 or b"\n" not in data:
            data = _without_lone_returns(data)
        block, rest = Block(data, rest.first_line).split(row_start(data, len(data)))
        if block.data:
            yield block
    if last := rest.data.rstrip(b"\x1a"):  # DOS ends a file with Ctrl-Z
        yield Block(last.replace(b"\r", b"\n"), rest.first_line)


def from_line(blocks: list[Block], line: int) -> list[Block]:
    """The blocks from the start of `line` on. Past the end, that is one empty block."""
    first = max(index for index, block in enumerate(blocks) if block.first_line <= line)
    block, offset = blocks[first], 0
    for _ in range(line - block.first_line):
        offset = block.data.find(b"\n", offset) + 1 or len(block.data)
    return [block.split(offset)[1], *blocks[first + 1 :]]


def _without_lone_returns(data: bytes) -> bytes:
    codes = np.frombuffer(data, np.uint8)
    lone = np.flatnonzero((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n")))
    if not lone.size:
        return data
    codes = codes.copy()
    codes[lone] = ord("\n")
    return codes.tobytes()


def row_start(data: bytes, offset: int) -> int:
    """The last place at or before `offset` where a line starts outside quotes."""
    nearest = start = data.rfind(b"\n", 0, offset) + 1
    quotes = occurrences(data, b'"', start)
    for _ in range(_MAX_LINES_IN_A_CELL):
        if quotes % 2 == 0:
            return start
        previous = data.rfind(b"\n", 0, start - 1) + 1
        quotes -= data.count(b'"', previous, start)
        start = previous
    return nearest  # the odd quote is an inch mark, not the start of a cell


def occurrences(data: bytes, character: bytes, stop: int | None = None) -> int:
    """Like `bytes.count`, but several times faster and without the GIL."""
    if character not in data:
        return 0
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[:stop] == ord(character)))


def single_spaced(data: bytes) -> bytes:
    """Runs of blanks outside quotes as one space, and none at either end of a line."""
    codes = np.frombuffer(data, np.uint8)
    blank = (codes == ord(" ")) | (codes == ord("\t")) | (codes == ord("\r"))
    if b'"' in data:
        blank &= ~np.logical_xor.accumulate(codes == ord('"'))
    spare = blank.copy()
    spare[1:] &= blank[:-1] | (codes[:-1] == ord("\n"))
    if b"\t" in data or b"\r" in data:
        codes = np.where(blank, np.uint8(ord(" ")), codes)
    if spare.any():
        codes, blank = codes[~spare], blank[~spare]
    blank[:-1] &= codes[1:] == ord("\n")
    return (codes[~blank] if blank.any() else codes).tobytes()
