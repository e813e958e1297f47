"""What a user may decide about how a file is read. Values are as typed after the flag."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from engine.core.errors import InputError
from engine.core.options import Option, Options, settle_options
from engine.data.provenance import Provenance, Unreadable

ENCODING = Option(
    "encoding",
    "Encoding",
    "How the letters of a text file are stored: any of Python's codecs, such as cp1251 or gbk.",
    free_text=True,
)
SEPARATOR = Option(
    "separator",
    "Separator",
    "What stands between the cells of a line.",
    choices={
        "comma": "Comma",
        "semicolon": "Semicolon",
        "tab": "Tab",
        "bar": "Bar |",
        "space": "Spaces",
    },
)
DECIMAL = Option(
    "decimal",
    "Decimal mark",
    "What starts the decimals. The other mark may group thousands.",
    choices={"point": "Point 1.5", "comma": "Comma 1,5"},
)
HEADER_ROW = Option(
    "header_row",
    "Header row",
    "The line of the file, or row of the sheet, that names the columns; 0 for none.",
    least=0,
    most=1_000_000,
)
TABLE = Option(
    "table",
    "Table",
    "Which of several tables in a text file or sheet to read, from 1; 0 for all as one.",
    least=0,
)
SHEET = Option("sheet", "Sheet", "The sheet of a workbook that holds the table.", free_text=True)
MATRIX = Option(
    "matrix", "Matrix", "The matrix to read from a MAT, NPZ or HDF5 file.", free_text=True
)
TOTALS = Option(
    "totals",
    "Totals",
    "Rows that are the sum of others are dropped, or kept, or dropped only if last and so named.",
    choices={"drop": "Leave out", "keep": "Keep", "named": "Leave out a last Total or Mean"},
)

TEXT_CHOICES = (TABLE, ENCODING, SEPARATOR, DECIMAL, HEADER_ROW)
READING_CHOICES = (*TEXT_CHOICES, SHEET, MATRIX)


def caption(option: Option, value: str) -> str:
    return (option.choices or {})[value]


class Decisions:
    """What the user gave and, as reading goes on, what was found for the rest."""

    def __init__(self, options: tuple[Option, ...], given: Options) -> None:
        self.options = options
        self.given = settle_options(options, given)
        self.used = dict(self.given)
        self.keeps_totals = given.get(TOTALS.name) == "keep"

    def text(self, option: Option) -> str | None:
        value = self.given.get(option.name)
        return None if value is None else str(value)

    @property
    def header_row(self) -> int | None:
        value = self.given.get(HEADER_ROW.name)
        return None if value is None else int(value)

    def offer(self, option: Option, used: int) -> None:
        """`option` with the choices that this source has."""
        self.options = tuple(option if each.name == option.name else each for each in self.options)
        self.used[option.name] = used

    @contextmanager
    def offered_on_failure(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise Unreadable(str(error), self.provenance()) from None

    def provenance(self) -> Provenance:
        """An option that reading never reached has no default. A lone table is no choice."""
        options = (option for option in self.options if option is not TABLE)
        offered = (replace(option, default=self.used[option.name]) for option in options)
        return Provenance(offered=tuple(offered))
