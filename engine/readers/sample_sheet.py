"""A sample sheet. It may hold no number at all, and its cells keep their spelling."""

import csv
import gzip
import io
import zlib
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.join import sheet_of
from engine.data.provenance import Provenance, SourceFile
from engine.readers import module_for, read
from engine.readers.choices import ENCODING, Decisions
from engine.readers.interpret import as_is

MAX_COLUMNS = 2000
_SAMPLED_LINES = 200


def read_sheet(path: Path, progress: Progress) -> Dataset:
    """The rules for measurements do not apply: a sheet is never spread, nor its codes made gaps."""
    readers = {"text": _text_rows, "workbook": _workbook_rows, "parquet": _parquet_rows}
    if not path.is_file() or (module := module_for(path)) not in readers:
        return read(path, progress, as_is())
    try:
        origin = Provenance((SourceFile.at(path),))
        rows = readers[module](path, progress)
        return replace(sheet_of(path.name, *_table(rows), progress), provenance=origin)
    except (InputError, OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"Cannot read {path.name} as labels: {error}") from None


def _text_rows(path: Path, progress: Progress) -> list[list[str]]:
    from engine.readers.delimited.source import decode_as_decided, encoding_sample

    data = path.read_bytes()
    pieces = [gzip.decompress(data) if path.suffix.lower() == ".gz" else data]
    if not pieces[0]:
        return []
    decisions = Decisions((ENCODING,), {})
    decode_as_decided(pieces, encoding_sample(pieces), decisions, progress.part(0, 0))
    lines = io.StringIO(pieces[0].decode(), newline=None).readlines()
    split = partial(csv.reader, skipinitialspace=True)

    def n_even(separator: str) -> int:
        widths = (len(row) for row in split(lines[:_SAMPLED_LINES], delimiter=separator))
        return max(Counter(width for width in widths if width > 1).values(), default=0)

    # Labels hold spaces and commas of their own, so the rarer separators go first.
    evenness = {separator: n_even(separator) for separator in "\t;|, "}
    separator = next(each for each, n in evenness.items() if 2 * n >= max(evenness.values()))
    return list(split(lines, delimiter=separator))


def _workbook_rows(path: Path, progress: Progress) -> list[list[str]]:
    from engine.readers.workbook import first_text

    return list(csv.reader(io.StringIO(first_text(path, progress)), "excel-tab"))


def _parquet_rows(path: Path, _: Progress) -> list[list[str]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            _require_narrow(file.metadata.num_columns)
            table = file.read()
        columns = [each.cast(pa.string()).fill_null("").to_pylist() for each in table.columns]
    except pa.ArrowException:
        raise InputError("it is damaged, or has cells that are no text or number.") from None
    return [table.column_names, *map(list, zip(*columns, strict=True))]


def _require_narrow(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"it has over {MAX_COLUMNS:,} columns.")


def _table(rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows below it. Titles above it fill fewer cells than the rows do."""
    rows = [cells for row in rows if any(cells := [cell.strip() for cell in row])]
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filled)[len(filled) // 2] if filled else 0
    start = next((at for at, n in enumerate(filled) if n >= max(usual - 1, 2)), 0)
    if start and usual == 2 and not rows[start - 1][0]:  # the ids have no heading
        start -= 1
    if len(rows) - start < 2:
        raise InputError("it needs a row of headings, and a row for each id.")
    header, *body = rows[start:]
    width = max(map(len, rows[start:]))
    _require_narrow(width)
    if all(len(row) == len(header) + 1 for row in body):  # R writes none above the row names
        header = ["", *header]
    header, *body = ([*row, *[""] * (width - len(row))] for row in (header, *body))
    return header, body
