"""How people spell numbers, gaps and dates. The patterns suit both `re` and Arrow's RE2."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain

from engine.core.errors import InputError

MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
"""Gaps in any column. 'None' or '-' may well be the name of a group."""

MISSING_NUMBER = (
    *MISSING_TEXT,
    *("na", "Na", "N.A.", "n.a.", "NAN", "-nan", "Null", "None", "none", "nil", "missing"),
    *("Missing", "-", "--", "---", "–", "—", ".", "..", "...", "…", "?", ":"),
)

GROUPING = "[ '’\u00a0\u202f\u2009]"
SYMBOLS = "[%$€£¥₩]"
FLAG = r"(?: [bepu]{1,3}| ?\*{1,3})$"
"""Stars, or the letters of official statistics: break, estimated, provisional, unreliable."""
_SPACE = "[ \u00a0\u202f]?"


def _digits(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{thousands}|{GROUPING})[0-9]{{3}})+"
    return rf"(?:(?:[0-9]+|{grouped})(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][-+−]?[0-9]+)?"


def _signed(decimal: str, thousands: str) -> str:
    digits = _digits(decimal, thousands)
    flagged = rf"^[-−]?(?:[0-9]*{decimal}[0-9]|[0-9]{{3}})[0-9]*{FLAG}"  # "5 b" may be a class
    amount = rf"(?:{SYMBOLS}{_SPACE}[-−]?)?{digits}(?:{_SPACE}{SYMBOLS})?"
    return rf"^(?:[-+−–]?{amount}|\({amount}\)|{amount}-|[-+]?(?i:inf|infinity))$|{flagged}"


NUMBER = {".": _signed(r"\.", ","), ",": _signed(",", r"\.")}
"""A number, for each decimal mark."""

_POINT, _COMMA = re.compile(NUMBER["."]), re.compile(NUMBER[","])
_FOR_THE_COMMA = re.compile(rf",|\.[0-9]{{3}}(?:\.|{GROUPING})")
_NO_READING = re.compile(
    r"[<>≤≥].*|#[A-Z/0]+[!?]?|Err:\d+|n\.?/?[adq]\.?|b\.?[dq]\.?l\.?|[lu]?lo[dq]|blq|"
    r"not detected|undetermined|trace|: [a-z]{1,3}",
    re.IGNORECASE,
)
CENSORED = r"(?i)^(?:[<>≤≥].*|b\.?[dq]\.?l\.?|[lu]?lo[dq]|blq|not detected)$"
"""A reading beyond a limit. It lies below it, unless it matches `ABOVE_LIMIT`."""
ABOVE_LIMIT = r"(?i)^(?:[>≥]|ulo)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    rf"(?:\d{{1,4}}[-/.년] ?\d{{1,2}}[-/.월] ?\d{{1,4}}[.일]?|\d{{4}}-\d\d|"
    rf"(?:\d{{1,2}}[- ])?{_MONTH}[- ](?:\d{{1,2}},? )?\d{{2,4}})(?:[T ]{_CLOCK})?|{_CLOCK}",
    re.IGNORECASE,
)
_CODE = re.compile(r"0\d+|\d{16,19}")
_GAPS = frozenset(MISSING_NUMBER)


class Kind(Enum):
    GAP = auto()
    NUMBER = auto()
    WORD = auto()


def kind_of(cell: str) -> Kind:
    if cell.replace(".", "", 1).lstrip("-").isdecimal() or _POINT.match(cell) or _COMMA.match(cell):
        return Kind.NUMBER
    return Kind.GAP if cell in _GAPS or is_no_reading(cell) else Kind.WORD


def is_no_reading(cell: str) -> bool:
    """What an instrument or a spreadsheet writes in place of a number: <LOD, n.d., #DIV/0!."""
    return _NO_READING.fullmatch(cell) is not None


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def is_code(cell: str) -> bool:
    """Digits that a float would not give back: 007, or a 17-digit serial number."""
    return _CODE.fullmatch(cell) is not None


MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class DecimalMark:
    mark: str
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return "point" if self.mark == "." else "comma"


def decimal_mark(
    columns: Iterable[Iterable[str]], separator: str, given: str | None, place: Callable[[str], str]
) -> DecimalMark:
    """Decide once for the file whether 1,395 and 1.395 are thousands or decimals.

    `given` names the mark that the user chose, and `place` says where a cell stands.
    """
    columns = [list(cells) for cells in columns]
    # Most tables are settled at once: nothing speaks for the comma, and something for the point.
    if given != "comma" and not _FOR_THE_COMMA.search("\n".join(chain(*columns))):
        points = (cell for cell in chain(*columns) if _POINT.match(cell) and not _COMMA.match(cell))
        if given or any(points):
            return DecimalMark(".")
    plain: dict[str, list[str]] = {".": [], ",": []}
    unclear: dict[str, str] = {}
    among_wholes = set()
    for cells in columns:
        marks, has_wholes = set(), False
        for cell in cells:
            if "." not in cell and "," not in cell:
                has_wholes |= cell.isdecimal() and len(cell) > 1
                continue
            point, comma = _POINT.match(cell), _COMMA.match(cell)
            if point and comma:
                marks.add(mark := "," if "," in cell else ".")
                unclear.setdefault(mark, cell)
            elif point or comma:
                plain["." if point else ","].append(cell)
        if has_wholes:
            among_wholes |= marks
    if given:
        others = plain["," if given == "point" else "."]
        notes = (
            f"Numbers such as {cell} were read as decimals too: their mark cannot group thousands."
            for cell in others[:1]
        )
        return DecimalMark(MARKS[given], tuple(notes))
    if plain["."] and plain[","]:
        mark = max(plain, key=lambda mark: len(plain[mark]))
        mixed = f"mixed, as in {plain['.'][0]} and {plain[','][0]}"
        if doubtful := unclear.get("," if mark == "." else "."):
            raise InputError(
                f"decimal marks are {mixed}, so {doubtful} {place(doubtful)} could be a decimal "
                "or thousands. Choose the decimal mark."
            )
        return DecimalMark(mark, (f"Decimal marks are {mixed}. Both were read as decimals.",))
    if plain[","]:
        return DecimalMark(",", (f"Commas were read as decimal marks: {plain[','][0]}.",))
    if plain["."]:
        return DecimalMark(".")
    return _likelier_mark(unclear, among_wholes, separator, place)


def _likelier_mark(
    unclear: dict[str, str], among_wholes: set[str], separator: str, place: Callable[[str], str]
) -> DecimalMark:
    if "," in unclear:
        cell = unclear[","]
        if "," in among_wholes or separator == ",":
            return DecimalMark(".", (f"{cell} was read as {cell.replace(',', '')}.",))
        if separator == ";":
            return DecimalMark(",", (f"Commas were read as decimal marks: {cell}.",))
        raise InputError(
            f"{place(cell)}, {cell} could mean {cell.replace(',', '.')} or "
            f"{cell.replace(',', '')}, and no other cell settles it. Choose the decimal mark."
        )
    if "." in among_wholes and separator == ";":
        cell = unclear["."]
        return DecimalMark(",", (f"{cell} was read as {cell.replace('.', '')}.",))
    return DecimalMark(".")
