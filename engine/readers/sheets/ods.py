"""The merged cells of an OpenDocument sheet, of which fastexcel tells nothing."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from engine.core.progress import Progress
from engine.readers.sheets.cells import Span

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_SPANS = re.compile(rb"""-spanned=["'](?!1["'])""")


def merged_cells(data: bytes, name: str, progress: Progress) -> Iterator[Span]:
    """There are none in any other kind of workbook."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        xml = book.read("content.xml") if "content.xml" in book.namelist() else b""
    if not _SPANS.search(xml):
        return
    file, is_wanted, row = io.BytesIO(xml), False, 0
    for event, element in ElementTree.iterparse(file, ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            is_wanted, row = element.get(f"{_TABLE}name") == name, 0
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            progress(file.tell() / len(xml))
            column = 0
            for cell in element if is_wanted else ():
                height, width = _number(cell, "rows-spanned"), _number(cell, "columns-spanned")
                if height * width > 1:
                    yield row, column, row + height - 1, column + width - 1
                column += _number(cell, "columns-repeated")
            row += _number(element, "rows-repeated")
            element.clear()


def _number(element: ElementTree.Element, of: str) -> int:
    text = element.get(f"{_TABLE}number-{of}", "")
    return int(text) if text.isdecimal() else 1
