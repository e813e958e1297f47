"""CSV at full precision that spreadsheets open as it was meant."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.arrays import Numbers
from engine.core.atomic import replacing
from engine.core.progress import Progress
from engine.core.threads import map_in_threads, spans
from engine.data.dataset import Categories
from engine.data.mapped import in_memory

Cells = Numbers | Categories

CHUNK_CELLS = 100_000
CHUNKS_AT_ONCE = 16
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?")


def as_text(cell: str) -> str:
    """`cell`, behind an apostrophe if a spreadsheet would otherwise run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def write_csv(path: Path, columns: Sequence[tuple[str, Cells]], progress: Progress) -> None:
    """Write named columns of equal length. NaN and the code -1 become empty cells."""
    import pyarrow
    import pyarrow.csv

    names = [as_text(name) for name, _ in columns]
    words = [_words(cells, progress.part(0, 0)) for _, cells in columns]
    numbers = [cells.codes if isinstance(cells, Categories) else cells for _, cells in columns]

    def encode(chunk: slice) -> Any:
        arrays = [_array(cells[chunk], text) for cells, text in zip(numbers, words, strict=True)]
        sink = pyarrow.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(include_header=chunk.start == 0)
        pyarrow.csv.write_csv(pyarrow.table(arrays, names=names), sink, options)
        return sink.getvalue()

    chunks = spans(len(numbers[0]), max(CHUNK_CELLS // len(columns), 64))
    with replacing(path) as temporary, temporary.open("wb") as file:
        # Excel needs the mark to read UTF-8; plain ASCII goes without, as R would keep it as text.
        if not all(_is_ascii(name, cells) for name, cells in columns):
            file.write(codecs.BOM_UTF8)
        for batch in spans(len(chunks), CHUNKS_AT_ONCE):
            step = progress.part(batch.start / len(chunks), batch.stop / len(chunks))
            step(0)
            file.writelines(map_in_threads(encode, chunks[batch], step))


def _is_ascii(name: str, cells: Cells) -> bool:
    return all(map(str.isascii, (name, *(cells.names if isinstance(cells, Categories) else ()))))


def _words(cells: Cells, progress: Progress) -> Any:
    """A text column's distinct cells as an Arrow array; None for numbers."""
    import pyarrow

    if not isinstance(cells, Categories):
        return None
    pieces = [pyarrow.array([], pyarrow.large_string())]
    for span in spans(len(cells.names), CHUNK_CELLS // 2):
        progress(0)
        pieces.append(pyarrow.array(list(map(as_text, cells.names[span])), pieces[0].type))
    return pyarrow.concat_arrays(pieces)


def _array(numbers: Numbers, words: Any) -> Any:
    import pyarrow

    if words is not None:
        return words.take(pyarrow.array(numbers, mask=numbers < 0))
    native = np.ascontiguousarray(in_memory(numbers), numbers.dtype.newbyteorder("="))
    return pyarrow.array(native, mask=np.isnan(native))
