"""Quotes that are only text, such as ditto and inch marks, which must not join rows."""

import re

import numpy as np

from engine.readers.delimited.spelling import Kind, kind_of

_SAMPLED_LINES = 200


def without_stray_quotes(data: bytes, separator: str, width: int | None = None) -> bytes:
    """The same lines, with each stray quote escaped.

    A quote is stray if its line is a whole row without it: it has a number, and `width` cells, or
    as many as the lines whose quotes pair up.
    """
    if b'"' not in data:
        return data
    codes = np.frombuffer(data, np.uint8)
    quotes, ends = np.flatnonzero(codes == ord('"')), np.flatnonzero(codes == ord("\n"))
    is_odd = np.diff(np.searchsorted(quotes, ends), prepend=0, append=len(quotes)) % 2 == 1
    # Two ditto marks side by side look like a separator in quotes.
    inner = quotes[:-1][np.diff(quotes) == 2]
    inner = inner[inner < len(codes) - 3]
    edge = f"{separator}\r\n"
    for offset, character in ((1, separator), (-1, edge), (3, edge)):
        inner = inner[np.isin(codes[inner + offset], list(character.encode()))]
    odd = np.flatnonzero(is_odd).tolist()
    suspects = sorted({*odd, *np.searchsorted(ends, inner).tolist()})
    if not suspects:
        return data

    lines, mark = data.split(b"\n"), separator.encode()
    blank, gap = (b"", rb" \t") if mark == b" " else (b" *", re.escape(mark))
    quoted = rb'%s"(?:[^"]|"")*"%s(?=[%s]|$)' % (blank, blank, gap)
    cell = re.compile(
        rb"%s|[^%s]+" % (quoted, gap)
        if mark == b" "
        else b"(?:^|(?<=%s))(?:%s|[^%s]*)" % (gap, quoted, gap)
    )

    def cells_of(index: int) -> list[bytes]:
        return cell.findall(lines[index].rstrip(b"\r"))

    widths = {width}
    if width is None:
        even = [cells_of(index) for index in np.flatnonzero(~is_odd)[:_SAMPLED_LINES].tolist()]
        widths = {len(cells) for cells in even if _has_number(cells)}
        widths.add(max(map(len, even), default=0))

    def is_row(cells: list[bytes]) -> bool:
        return len(cells) in widths and _has_number(cells)

    is_open = False
    for index in suspects:
        if is_open:
            is_open = not is_odd[index]
            continue
        cells, plain = cells_of(index), lines[index].rstrip(b"\r").split(mark)
        if not is_row(cells) and is_row(plain):
            cells = plain
        stray = [
            at for at, each in enumerate(cells) if b'"' in each and not re.fullmatch(quoted, each)
        ]
        opens = [at for at in stray if cells[at].lstrip().startswith(b'"')]
        if opens and is_odd[index]:
            # A last cell that goes on in the next line also leaves a whole row behind.
            later = (at for at in range(index + 1, len(lines)) if lines[at].strip())
            is_open = not is_row(cells) or not (
                _has_number(cells[opens[-1] :]) or index == odd[-1] or is_row(cells_of(next(later)))
            )
            # Nothing closes the quote of a title, so it is text too.
            is_open &= index != odd[-1] or len(cells) > 1
        if stray and not is_open:
            for at in stray:
                cells[at] = b'"%s"' % cells[at].strip().replace(b'"', b'""')
            lines[index] = mark.join(cells)
    return b"\n".join(lines)


def _has_number(cells: list[bytes]) -> bool:
    return any(kind_of(cell.strip(b' "').decode(errors="replace")) is Kind.NUMBER for cell in cells)
