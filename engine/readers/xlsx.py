"""Two things in real XLSX files that the workbook library cannot survive."""

import io
import re
import zipfile

from engine.errors import InputError

MOST_CELLS = 100_000_000
_MOST_COLUMNS = 16_384
_SCAN_BYTES = 1 << 20  # a search holds the GIL
_PLACE = re.compile(rb'<c r="[A-Z]+(\d+)"')
_FILLED_PAST_Z = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>\s*<[vif]')
_PADDED = b"<v> "


def made_safe(data: bytes) -> bytes:
    """The workbook, checked and mended. Other kinds of workbook come back as they are."""
    if not data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        mended = {}
        for name in book.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                sheet = book.read(name)
                _refuse_a_far_cell(sheet)
                # Some R packages pad numbers with spaces, which Excel passes over.
                while _PADDED in sheet:
                    sheet = mended[name] = sheet.replace(_PADDED, b"<v>")
        if not mended:
            return data
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as target:
            for name in book.namelist():
                target.writestr(name, mended.get(name) or book.read(name))
    return copy.getvalue()


def _refuse_a_far_cell(sheet: bytes) -> None:
    """The library makes room for every cell up to the farthest, and ends the process if it cannot.

    The size that a sheet declares is no guide, as it counts cells that are merely formatted.
    """
    last_value = max(sheet.rfind(b"</v>"), sheet.rfind(b"</is>"), 0)
    last = _PLACE.match(sheet, max(0, sheet.rfind(b"<c ", 0, last_value)))
    n_rows = int(last[1]) if last else 0
    if n_rows * _MOST_COLUMNS <= MOST_CELLS:
        return
    columns = {b"A"}
    for start in range(0, len(sheet), _SCAN_BYTES):
        columns.update(_FILLED_PAST_Z.findall(sheet, start, start + _SCAN_BYTES + 200))
    farthest = max(columns, key=_column_number)
    if n_rows * _column_number(farthest) > MOST_CELLS:
        raise InputError(
            f"a sheet reaches to row {n_rows:,} and column {farthest.decode()}, which is over "
            f"{MOST_CELLS:,} cells. Delete any stray cells out there, or save the table as CSV."
        )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
