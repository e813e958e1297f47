"""Matrix Market files, made dense. Lists of barcodes and features beside one name its sides."""

import io
import re
from pathlib import Path

import numpy as np
from scipy.io import mminfo, mmread

from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import cancellable
from engine.data.dataset import Dataset
from engine.readers.archive import sizes
from engine.readers.identify import open_unpacked
from engine.readers.matrix import dataset_from, dense, require_dense

_HEAD_BYTES = 1 << 20
_ENTRY_BYTES = 48  # its line of text, and its place and value twice over


def read(path: Path, progress: Progress) -> Dataset:
    try:
        with open_unpacked(path) as file:
            text = bytearray(file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf"))
            n_rows, n_columns, n_entries, *_ = mminfo(io.BytesIO(text + b"\n"))
            require_dense((n_rows, n_columns), 4)
            require_memory(n_entries * _ENTRY_BYTES, "Reading its entries")
            while piece := file.read(_HEAD_BYTES):
                progress(0)
                text += piece
        if b"\0" in text:  # which would crash the parser, as would a last line without an end
            raise InputError("it is damaged: it holds bytes that are not text.")
        # The parser would cut 2.5 to 2 in a file that promises integers.
        text[:80] = re.sub(rb"(?i)\binteger\b", b"real   ", text[:80], count=1)
        text += b"\n"
        stream = io.BytesIO(text)
        del text
        matrix = cancellable(lambda: mmread(stream), progress.part(0, 0.5))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"it does not keep to the Matrix Market format. {error}") from None
    notes = [f"Read a matrix of {sizes(matrix.shape)}."]
    labels, names = {}, None
    barcodes, features = _listed(path, "barcodes"), _listed(path, "features", "genes")
    if matrix.shape == (len(features), len(barcodes)) and barcodes:
        matrix, labels = matrix.T, {"barcode": np.array([cells[0] for cells in barcodes])}
        names = np.array([cells[:2][-1] for cells in features])  # the symbol follows the id
        notes.append("Its barcodes are the rows and its features the columns, as listed beside it.")
    if not isinstance(matrix, np.ndarray):
        notes.append("Cells that it does not list are 0.")
        matrix = dense(matrix, progress)
    return dataset_from(path.name, matrix, labels, notes, progress.part(0.6, 1), names)


def _listed(path: Path, *titles: str) -> list[list[str]]:
    """The rows of s1_barcodes.tsv, say, which goes with s1_matrix.mtx; none if it is absent."""
    prefix, is_named, _ = path.name.rpartition("matrix.mtx")
    for name in (f"{prefix}{title}.tsv{end}" for title in titles for end in ("", ".gz")):
        if is_named and (beside := path.with_name(name)).is_file():
            with open_unpacked(beside) as file:
                lines = file.read().decode(errors="replace").splitlines()
            return [line.split("\t") for line in lines if line]
    return []
