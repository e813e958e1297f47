"""CSV, TSV and text separated by spaces, plain or gzipped."""

import gzip
import math
import re
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.options import Options
from engine.core.progress import Progress
from engine.core.threads import cancellable, map_in_threads
from engine.core.wording import count, listing
from engine.data.checks import Check
from engine.data.dataset import Categories, Column, Dataset, Reason
from engine.data.provenance import Provenance
from engine.data.roles import assemble
from engine.readers.choices import (
    DECIMAL,
    ENCODING,
    HEADER_ROW,
    SEPARATOR,
    TABLE,
    TEXT_CHOICES,
    Decisions,
)
from engine.readers.delimited.cells import (
    BlockParser,
    ColumnTypes,
    Part,
    infer_types,
    joined_limits,
    joined_text,
    joined_values,
)
from engine.readers.delimited.encoding import guess_checks, specimen
from engine.readers.delimited.layout import Layout, find_layout
from engine.readers.delimited.regions import chosen_table, cut_out
from engine.readers.delimited.rows import SEPARATORS, NoTable, Split, best_split, mended
from engine.readers.delimited.source import (
    PIECE_BYTES,
    Block,
    decode_as_decided,
    encoding_sample,
    from_line,
    row_blocks,
    row_start,
)
from engine.readers.delimited.spelling import FLAG, SYMBOLS, DecimalMark, decimal_mark, is_date
from engine.readers.delimited.tidy import repair_notes, without_footer
from engine.readers.delimited.triangle import squared

_HEAD_BYTES = 32 << 10
_HEAD_EXTRA_LINES = 5
_TAIL_BYTES = 8 << 10
_EVIDENCE_CELLS = 100
_PREAMBLE = re.compile(rb'(?:(?:"?[!#].*|\r?)\n){1,500}')
_LINE_END = re.compile(r"\r\n?|\n")


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    decisions = Decisions(TEXT_CHOICES, choices)
    size = max(1, path.stat().st_size)
    advice = "Save it as Parquet, NPY or HDF5, which are read block by block."
    require_memory(3 * size, "Reading text whole", advice, (size // 10**6, "MB"))
    pieces = []
    with path.open("rb") as file:
        stream = _unpacked(path, file)
        while piece := stream.read(PIECE_BYTES):
            progress(0.1 * file.tell() / size if file.seekable() else 0)
            pieces.append(piece)
    if not pieces:
        raise InputError("it is empty.")
    given, sample = decisions.text(ENCODING), encoding_sample(pieces)
    from_the_top = pieces[0].startswith(sample)
    encoding = decode_as_decided(pieces, sample, decisions, progress.part(0.1, 0.12))
    with decisions.offered_on_failure():
        dataset = table(path.name, pieces, [], decisions, progress.part(0.12, 1))
    if given:
        return dataset
    # A sample that skips lines begins with one that depends on the codec, and that is shown.
    header_row = int(decisions.used[HEADER_ROW.name] or 0) if from_the_top else 0
    checks = guess_checks(specimen(sample, header_row), encoding)
    return replace(dataset, checks=(*checks, *dataset.checks))


def _unpacked(path: Path, file: BinaryIO) -> BinaryIO | gzip.GzipFile:
    return gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file


def read_string(name: str, text: str, progress: Progress, choices: Options) -> Dataset:
    decisions = Decisions((TABLE, SEPARATOR, DECIMAL, HEADER_ROW), choices)
    starts = range(0, len(text), PIECE_BYTES)
    pieces = [text[start : start + PIECE_BYTES].encode(errors="replace") for start in starts]
    with decisions.offered_on_failure():
        return table(name, pieces, [], decisions, progress)


def first_lines(source: Provenance, encoding: str) -> list[str]:
    """The start of a text, to choose by. There are none if it cannot be read again."""
    if source.pasted is not None:
        return _LINE_END.split(source.pasted[:_HEAD_BYTES])
    head = first_bytes(source)[:_HEAD_BYTES]
    try:
        return _LINE_END.split(head.decode(encoding, "replace")) if head else []
    except UnicodeError:  # a few codecs cannot replace
        return []


def first_bytes(source: Provenance) -> bytes:
    """The start of a file of text; empty if it cannot be read again."""
    (path,) = source.paths
    if not path.is_file():  # a pipe would wait for ever
        return b""
    try:
        with path.open("rb") as file:
            return _unpacked(path, file).read(PIECE_BYTES)
    except (OSError, EOFError, zlib.error):
        return b""


def table(
    name: str, pieces: list[bytes], notes: list[str], decisions: Decisions, progress: Progress
) -> Dataset:
    """The table in pieces of UTF-8 text. What is found on the way goes into `decisions`."""
    blocks = []
    # Popped, so that the text is not held twice.
    for block in row_blocks(pieces.pop(0) for _ in range(len(pieces))):
        progress(0)
        blocks.append(block)
    if all(block.data.isspace() for block in blocks):
        raise NoTable("it is empty.")
    blocks = squared(blocks)
    layout, checks = cancellable(partial(_layout, blocks, decisions), progress.part(0, 0.02))
    body = partial(_body, blocks, layout, decisions.keeps_totals)
    blocks, below, totals = cancellable(body, progress.part(0.02, 0.02))
    parts, spelling = _parsed(blocks, layout, decisions, progress.part(0.02, 0.85))
    types = infer_types(parts, layout, progress.part(0.85, 0.86))
    if not types.numeric:
        raise NoTable("no column holds numbers.")
    notes += [*layout.notes, *below, *repair_notes([part.repairs for part in parts])]
    notes += [*spelling, *types.notes]

    numeric = set(types.numeric)
    slots = [slot for slot, column in enumerate(layout.numeric) if column in numeric]
    values = joined_values(parts, slots, progress.part(0.86, 0.9))
    limits = joined_limits(parts, types.numeric)
    wordy = set(range(len(layout.names))) - numeric - set(types.empty)
    as_text = sorted(wordy | numeric.intersection(layout.coded) | set(types.spelled))
    if not parts[0].text.keys() >= set(as_text):
        parts = _parse(blocks, layout, ".", as_text, progress.part(0.9, 0.94))
    texts = map_in_threads(partial(joined_text, parts), as_text, progress.part(0.94, 0.98))
    columns = _columns(layout, types, dict(zip(as_text, texts, strict=True)))
    if empty := [layout.names[column] for column in types.empty if layout.names[column]]:
        notes.append(f"Left out, having no values at all: {listing(empty)}.")
    dataset = assemble(name, values, columns, notes, progress.part(0.98, 1))
    return replace(
        dataset, provenance=decisions.provenance(), limits=limits, checks=(*checks, *totals)
    )


def _layout(blocks: list[Block], decisions: Decisions) -> tuple[Layout, tuple[Check, ...]]:
    """Where the text holds several tables, `blocks` are cut down to the chosen one."""
    header_row, region = decisions.header_row, None
    checks: list[Check] = []
    try:
        split = _head_split(blocks, decisions, 0)
    except InputError:
        if not header_row:
            raise
    else:
        region, checks = chosen_table(blocks, split, decisions)
    if region and not checks and (header_row or 0) >= (region.stop or math.inf):
        region = None  # the list is what is wanted
    if region:
        region = replace(region, first=header_row or region.first)
        blocks[:] = cut_out(blocks, region, split.separator)
    if region or header_row:
        split = _head_split(blocks, decisions, header_row or 0)
    layout = find_layout(split, header_row)
    if region and not checks:
        if region.first > 1 and not header_row:
            layout.notes.append(f"Skipped {count(region.first - 1, 'line')} above the table.")
        if region.stop:
            layout.notes.append(f"Skipped the list below the data, from line {region.stop:,} on.")
    decisions.used[HEADER_ROW.name] = layout.header[0].line if layout.header else 0
    return layout, tuple(checks)


def _head_split(blocks: list[Block], decisions: Decisions, header_row: int) -> Split:
    """The first rows, from `header_row` on unless that is 0."""
    first_line = header_row or blocks[0].first_line
    blocks = from_line(blocks, first_line)
    data = b"".join(block.data for block in blocks[: _HEAD_EXTRA_LINES + 1])
    preamble = _PREAMBLE.match(data)
    stop = _HEAD_BYTES + (preamble.end() if preamble else 0)
    for _ in range(_HEAD_EXTRA_LINES):
        stop = data.find(b"\n", stop) + 1 or len(data)
    head = data if stop == len(data) else data[: row_start(data, stop) or stop]
    if header_row and not head.strip():
        raise NoTable(f"there is nothing on line {header_row:,} or below it.")
    split = best_split(Block(head, first_line), decisions.text(SEPARATOR), header_row)
    decisions.used[SEPARATOR.name] = next(
        name for name, separator in SEPARATORS.items() if separator == split.separator
    )
    return split


def _body(
    blocks: list[Block], layout: Layout, keeps_totals: bool
) -> tuple[list[Block], list[str], list[Check]]:
    """The blocks that hold the rows of data, and the notes and checks on what stood below them."""
    blocks[:] = from_line(blocks, layout.sample[0].line)
    if len(blocks) > 1 and len(blocks[-1].data) < _TAIL_BYTES:
        blocks[-2:] = [Block(blocks[-2].data + blocks[-1].data, blocks[-2].first_line)]
    last = blocks.pop()
    # Spreadsheets may leave thousands of empty rows below the notes.
    end = len(last.data.rstrip(f"{layout.separator} \r\n".encode()))
    before, tail = last.split(row_start(last.data, max(0, end - _TAIL_BYTES)))
    tail, notes, checks = without_footer(_mended(tail, layout), layout, keeps_totals)
    return [*blocks, before, tail], notes, checks


def _mended(block: Block, layout: Layout) -> Block:
    return mended(block, layout.separator, len(layout.sample[0].cells))


def _parse(
    blocks: list[Block], layout: Layout, mark: str, as_text: list[int], progress: Progress
) -> list[Part]:
    parser = BlockParser(layout, mark, as_text)
    return map_in_threads(lambda block: parser(_mended(block, layout)), blocks, progress)


def _parsed(
    blocks: list[Block], layout: Layout, decisions: Decisions, progress: Progress
) -> tuple[list[Part], list[str]]:
    """The parts, and notes on how their numbers were spelled."""
    as_text = sorted(set(range(len(layout.names))) - set(layout.numeric) | set(layout.coded))
    decide = partial(_decimal_mark, blocks, layout, decisions.text(DECIMAL))
    decimal = cancellable(partial(decide, []), progress.part(0, 0))
    parts = _parse(blocks, layout, decimal.mark, as_text, progress)
    dressed = [some for part in parts for some in part.dressed.values() if some]
    if dressed:
        # The first rows may have held whole numbers only.
        first_mark = decimal.mark
        decimal = cancellable(partial(decide, parts), progress.part(1, 1))
        if decimal.mark != first_mark:
            parts = _parse(blocks, layout, decimal.mark, as_text, progress.part(1, 1))
    decisions.used[DECIMAL.name] = decimal.name
    notes = list(decimal.notes)
    if signed := next((c for some in dressed for c in some if re.search(SYMBOLS, c)), None):
        notes.append(f"Percent and currency signs were ignored, as in {signed}.")
    if flagged := next((c for some in dressed for c in some if re.search(FLAG, c)), None):
        notes.append(f"Flags after numbers were ignored, as in {flagged}.")
    return parts, notes


def _decimal_mark(
    blocks: list[Block], layout: Layout, given: str | None, parts: list[Part]
) -> DecimalMark:
    def evidence(column: int) -> list[str]:
        later = [cell for part in parts for cell in part.dressed.get(column, ())]
        return layout.sample_cells(column) + later[:: 1 + len(later) // _EVIDENCE_CELLS]

    def place(cell: str) -> str:
        pattern = re.compile(rb"(?<![\w.])" + re.escape(cell.encode()) + rb"(?![\w.])")
        found = ((block, pattern.search(block.data)) for block in blocks)
        lines = (block.split(match.start())[1].first_line for block, match in found if match)
        return next((f"on line {line:,}" for line in lines), "in the table")

    return decimal_mark(map(evidence, layout.numeric), layout.separator, given, place)


def _columns(layout: Layout, types: ColumnTypes, texts: dict[int, Categories]) -> list[Column]:
    slots = {column: slot for slot, column in enumerate(types.numeric)}
    coded = set(layout.coded)
    columns = []
    for index, name in enumerate(layout.names):
        slot, text = slots.get(index), texts.get(index)
        if slot is None and text is None:
            continue
        reason = ""
        if slot is None and text and text.names and all(map(is_date, text.names[:100])):
            reason = Reason.DATE
        elif slot is not None and index in coded and 2 * len(coded) <= len(slots):
            reason = Reason.ID
        columns.append(Column(name, reason=reason, slot=slot, text=text))
    return columns
