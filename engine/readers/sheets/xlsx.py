"""The cells of an XLSX sheet (ECMA-376, SpreadsheetML), found by NumPy in its XML.

fastexcel gives a column one type for each pass over the sheet, tells nothing of merged cells, and
makes room for every cell up to the farthest. So places and plain numbers are taken from the XML,
and the library decodes each distinct other cell (text, date, error) in a sheet of one column.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from html import escape
from typing import Any, NamedTuple
from xml.etree import ElementTree

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import Bools, Ints
from engine.core.progress import Progress
from engine.readers.sheets.cells import Cells, Span, column_letters, flags, loaded_cells, spelled

_PIECE_BYTES = 1 << 20  # stays in the cache
_PADDING = b"<" + bytes(24)  # ends the last tag, and lets any be read past its end
_SURE_DIGITS = 15
_PREFIX = re.compile(rb"<(\w+:)?worksheet")
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})""")
_TAG = re.compile(rb"<!\[CDATA\[(.*?)]]>|<!--.*?-->|<(row|c)(?=[\s/>])([^>]*)>", re.DOTALL)
_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,3})(\d{1,7})["']""")
_NOT_A_NUMBER = re.compile(rb"""\st\s*=\s*["'](?!n["'])""")


class Damaged(Exception):
    """The XML is not that of a workbook."""


class _Found(NamedTuple):
    """Cells as the XML has them. Each is `<c`, its place, its entry in `kinds`, and its content.

    kinds: Arrow bytes such as ` s="2" t="s">`.
    contents: Arrow bytes; the text of a plain `<v>` if `is_bare`, and otherwise whole elements.
    looks_numeric, is_shortest: whether that text may be a number, and needs no respelling.
    """

    rows: Ints
    columns: Ints
    kinds: Any
    contents: Any
    is_bare: Bools
    looks_numeric: Bools
    is_shortest: Bools


def is_xlsx(data: bytes) -> bool:
    return data.startswith(b"PK") and "xl/workbook.xml" in _parts(zipfile.ZipFile(io.BytesIO(data)))


def _parts(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    return {part.filename.lower().replace("\\", "/"): part for part in archive.infolist()}


class Xlsx:
    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._parts = _parts(self._zip)
        self._sheets: dict[str, tuple[zipfile.ZipInfo | None, bool]] = {}
        try:
            links, book = (
                ElementTree.fromstring(self._zip.read(self._parts[name]))
                for name in ("xl/_rels/workbook.xml.rels", "xl/workbook.xml")
            )
            targets = {link.get("Id"): link.get("Target", "") for link in links}
            for sheet in book.iterfind("{*}sheets/{*}sheet"):
                link = next((v for k, v in sheet.items() if k.endswith("}id")), None)
                target = targets.get(link, "").removeprefix("xl/")
                path = posixpath.normpath(posixpath.join("/xl", target))[1:].lower()
                is_visible = sheet.get("state", "visible") == "visible"
                self._sheets[sheet.attrib["name"]] = self._parts.get(path), is_visible
        except (KeyError, ElementTree.ParseError):
            raise Damaged from None
        self.names = list(self._sheets)

    def sheet(self, name: str, progress: Progress) -> tuple[Cells, bool]:
        """Its cells, and whether it is visible."""
        part, is_visible = self._sheets[name]
        if part is None:
            raise Damaged
        pieces, merged, regular = [], list[Span](), _Regular()
        for xml in self._pieces(part, progress.part(0, 0.9)):
            found = _scanned(xml) or _scanned(_TAG.sub(regular, xml))
            if found is None:
                raise Damaged
            pieces.append(found)
        # They follow the last row, so they are all in the last piece.
        for left, top, right, bottom in _MERGE.findall(xml, max(0, xml.rfind(b"sheetData"))):
            merged.append((int(top) - 1, _column(left), int(bottom) - 1, _column(right)))
        joined = (
            np.concatenate(each) if isinstance(each[0], np.ndarray) else pa.concat_arrays(each)
            for each in zip(*pieces, strict=True)
        )
        try:
            return self._cells(_Found(*joined), tuple(merged), name), is_visible
        except pa.ArrowInvalid:
            raise Damaged from None

    def _pieces(self, part: zipfile.ZipInfo, progress: Progress) -> Iterator[bytes]:
        """Whole rows of XML, without any prefix on its tags."""
        with self._zip.open(part) as file, ThreadPoolExecutor(1) as ahead:
            xml = file.read(_PIECE_BYTES)
            coming = ahead.submit(file.read, _PIECE_BYTES)  # unpacked while the last is scanned
            root = _PREFIX.search(xml)
            prefix = (root[1] or b"") if root else b""
            row_end = b"</" + prefix + b"row>"
            while xml:
                more = coming.result()
                progress(file.tell() / part.file_size)
                coming = ahead.submit(file.read, _PIECE_BYTES)
                cut = max(0, xml.rfind(row_end)) if more else len(xml)
                if not more and xml.rfind(row_end) > xml.rfind(b"sheetData"):
                    raise Damaged  # cut short
                piece, xml = xml[:cut], xml[cut:] + more
                if prefix:
                    piece = piece.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
                yield piece
            if not part.file_size:
                raise Damaged

    def _cells(self, found: _Found, merged: tuple[Span, ...], name: str) -> Cells:
        kinds = found.kinds.dictionary_encode()
        are_numbers = self._hold_numbers(kinds.dictionary, name)[kinds.indices.to_numpy()]
        has_odd_numbers = bool((are_numbers & ~found.looks_numeric).any())
        are_numbers &= found.looks_numeric
        others = ~are_numbers
        # Excel writes 0.939 as 0.93899999999999995, which would show in a name or a label.
        untidy = are_numbers & ~found.is_shortest
        tidied = spelled(found.contents.filter(untidy).view(pa.string()).cast(pa.float64()))

        contents = found.contents.filter(others)
        # Some R packages pad numbers with spaces, which Excel passes over.
        values = pc.ascii_ltrim(contents.view(pa.string()), " ").view(pa.binary())
        values = pc.binary_join_element_wise(b"<v>", values, b"</v>", b"")
        contents = pc.if_else(found.is_bare[others], values, contents)
        coded = pc.binary_join_element_wise(found.kinds.filter(others), contents, b"")
        coded = coded.dictionary_encode()
        book = self._book_of(coded.dictionary, name, "styles.xml", "sharedstrings.xml")
        decoded, _ = loaded_cells(book, name, has_odd_numbers)
        slots = np.full(len(coded.dictionary), -1)
        slots[decoded.rows] = np.arange(len(decoded.rows))
        slots = slots[coded.indices.to_numpy()]

        texts = pa.concat_arrays([found.contents.view(pa.string()), tidied, decoded.texts])
        sources = np.arange(len(others))
        sources[untidy] = len(others) + np.arange(len(tidied))
        sources[others] = np.where(slots < 0, 0, len(others) + len(tidied) + slots)
        is_filled = are_numbers.copy()
        is_filled[others] = slots >= 0
        are_numbers[others] = np.append(decoded.are_numbers, False)[slots]
        cells = Cells(found.rows, found.columns, texts.take(sources), are_numbers, merged)
        return cells.only(is_filled)

    def _hold_numbers(self, kinds: Any, name: str) -> Bools:
        """Whether each kind of cell shows its value as a number. Some styles make it a date."""
        may = np.array([not _NOT_A_NUMBER.search(kind) for kind in kinds.to_pylist()], bool)
        trials = pc.binary_join_element_wise(kinds.filter(may), b"<v>1.5</v>", b"")
        shown, _ = loaded_cells(self._book_of(trials, name, "styles.xml"), name, has_numbers=False)
        numbers = shown.rows[flags(pc.equal(shown.texts, "1.5"))]
        return np.isin(np.arange(len(may)), np.flatnonzero(may)[numbers])

    def _book_of(self, cells: Any, name: str, *needed: str) -> Any:
        """A copy of the workbook with only the `needed` parts, and these cells, one to a row."""
        rows = pc.binary_join_element_wise(b"<row><c", cells, b"</c></row>", b"")
        xml = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), b"")[0].as_py()
        sheet, copy = self._sheets[name][0], io.BytesIO()
        with zipfile.ZipFile(copy, "w") as target:
            for path, part in self._parts.items():
                if part is sheet:
                    target.writestr(path, b"<worksheet><sheetData>%b</sheetData></worksheet>" % xml)
                elif path.endswith(("/.rels", "workbook.xml", "workbook.xml.rels", *needed)):
                    target.writestr(part.filename, self._zip.read(part))
        return fastexcel.read_excel(copy.getvalue())


def _column(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number - 1


class _Regular:
    """Rewrites each `_TAG` as Excel would have it: every cell with its place, and that first."""

    def __init__(self) -> None:
        self._row, self._column = 0, -1

    def __call__(self, tag: re.Match[bytes]) -> bytes:
        if not tag[2]:
            return escape((tag[1] or b"").decode("latin-1")).encode("latin-1")
        place = _PLACE.search(tag[3])
        if tag[2] == b"row":
            self._row, self._column = int(place[2]) if place else self._row + 1, -1
            return b"<row>"
        self._column = _column(place[1]) if place and place[1] else self._column + 1
        self._row = int(place[2]) if place else self._row
        name = f"{column_letters(self._column)}{self._row}"
        return b'<c r="%b"%b>' % (name.encode(), _PLACE.sub(b"", tag[3]))


def _scanned(xml: bytes) -> _Found | None:
    """The cells that have content. None if some are not written as Excel writes them."""
    xml += _PADDING
    codes = np.frombuffer(xml, np.uint8)
    tags = np.flatnonzero(codes == ord("<"))
    words = np.ndarray(len(xml) - 7, "<u8", xml, strides=(1,))  # the eight bytes from each on
    initials = codes[1:][tags]

    def named(initial: str, *starts: bytes) -> list[Ints]:
        """Among the tags with this initial, the numbers of those that start in each way."""
        some = np.flatnonzero(initials == ord(initial))
        heads = words[tags[some]]
        masks = ((1 << 8 * len(start)) - 1 for start in starts)
        return [
            some[heads & mask == int.from_bytes(start, "little")]
            for start, mask in zip(starts, masks, strict=True)
        ]

    (cells,) = named("c", b'<c r="')
    is_c = initials == ord("c")
    may_be_more = np.count_nonzero(is_c) > len(cells)  # tags such as <col> start alike
    if may_be_more and np.count_nonzero(codes[2:][tags[is_c]] < ord("A")) > len(cells):
        return None
    if ord("!") in initials:
        return None
    (bare, spaced), (inline,) = named("v", b"<v>", b"<v "), named("i", b"<is>")
    is_bare = np.zeros(len(tags), bool)
    is_bare[bare] = True
    has_content = is_bare.copy()
    has_content[spaced] = has_content[inline] = True
    contents = np.flatnonzero(has_content)
    is_bare = is_bare[contents]
    # Content follows its cell's tag, unless a formula comes between.
    owners = contents - 1
    late = np.flatnonzero(initials[owners] != ord("c"))
    if len(contents) and (not len(cells) or contents[0] < cells[0]):
        return None
    owners[late] = cells[cells.searchsorted(contents[late]) - 1]

    starts, stops = tags[contents] + 3 * is_bare, tags[contents + 1]
    if len(whole := np.flatnonzero(~is_bare)):
        ends = np.flatnonzero(initials == ord("/"))
        ends = np.append(ends[codes[2:][tags[ends]] == ord("c")], len(tags) - 1)
        stops[whole] = tags[ends[ends.searchsorted(contents[whole])]]
    if (places := _places(codes, tags[owners] + len(b'<c r="'))) is None:
        return None
    rows, columns, after = places
    texts = _slices(xml, starts, stops)
    first, last = codes[starts], codes[stops - 1]
    looks_numeric = is_bare & (_is_digit(first) | (first == ord("-"))) & _is_digit(last)
    # Digits that a number only has from being binary show as a run of zeros or nines at its end.
    lengths, endings = stops - starts, words[stops - 6] & 0xFFFFFFFF
    has_run = (endings == int.from_bytes(b"0000")) | (endings == int.from_bytes(b"9999"))
    is_shortest = ~(has_run & (lengths > _SURE_DIGITS)) & ((last != ord("0")) | (lengths == 1))
    letters = np.frombuffer(texts.buffers()[2], np.uint8)[: lengths.sum()] > ord("9")
    is_shortest[np.cumsum(lengths).searchsorted(np.flatnonzero(letters), "right")] = False
    kinds = _slices(xml, after, tags[owners + 1])
    return _Found(rows, columns, kinds, texts, is_bare, looks_numeric, is_shortest)


def _places(codes: Any, starts: Ints) -> tuple[Ints, Ints, Ints] | None:
    """The rows and columns of names such as B12, and where the text goes on after their quote."""
    at = starts.copy()
    columns, rows = np.zeros((2, len(starts)), np.int32)
    for numbers, zero, base, length in ((columns, "A", 26, 3), (rows, "0", 10, 7)):
        for _ in range(length):
            digits = codes[at] - np.uint8(ord(zero))
            goes_on = digits < base
            if not goes_on.any():
                break
            np.copyto(numbers, numbers * base + digits + (base == 26), where=goes_on)
            at += goes_on
    if not (rows.all() and columns.all() and (codes[at] == ord('"')).all()):
        return None
    return rows - 1, columns - 1, at + 1


def _is_digit(codes: Any) -> Any:
    return (codes >= ord("0")) & (codes <= ord("9"))


def _slices(data: bytes, starts: Ints, stops: Ints) -> Any:
    """`data[start:stop]` for each, as an Arrow array."""
    offsets = np.zeros(2 * len(starts) + 1, np.int32)
    offsets[1::2], offsets[2::2] = starts, stops
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    with_gaps = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
    return with_gaps.take(np.arange(1, len(offsets) - 1, 2))
