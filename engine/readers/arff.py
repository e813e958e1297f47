"""Weka's ARFF, with plain or sparse rows. Nominal, string and date attributes are labels."""

import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.options import Options
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.dataset import Categories, Column, Dataset, Reason
from engine.data.roles import assemble
from engine.readers.choices import ENCODING, Decisions
from engine.readers.delimited.encoding import guess_checks, specimen
from engine.readers.delimited.source import decode_as_decided, encoding_sample
from engine.readers.identify import open_unpacked

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i:@attribute)\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)")
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}},]|[^\s{{}},]+")
_NOT_PLAIN = re.compile(r"""['"{%\s]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC = ("numeric", "real", "integer")
_REASONS = {"{": "nominal", "string": "text", "date": Reason.DATE, "relational": ""}


@dataclass(eq=False)
class _Attribute:
    """`codes` numbers the texts of one that is not numeric."""

    name: str
    kind: str
    codes: dict[str, int] = field(default_factory=dict)

    def value(self, token: str) -> float:
        if token in ("?", "") or self.kind == "relational":
            return math.nan
        if self.kind not in _NUMERIC:
            return self.codes.setdefault(_unquoted(token), len(self.codes))
        try:
            return float(token.strip("'\""))
        except ValueError:
            raise InputError(f"{self.name} is numeric, and holds {token}.") from None


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    require_memory(4 * path.stat().st_size, "Reading text whole")
    with open_unpacked(path) as file:
        pieces = [file.read() or b"\n"]
    decisions = Decisions((ENCODING,), choices)
    given, sample = decisions.text(ENCODING), encoding_sample(pieces)
    encoding = decode_as_decided(pieces, sample, decisions, progress.part(0, 0))
    dataset = _table(path.name, re.split(r"\r\n?|\n", pieces.pop().decode()), progress)
    checks = () if given else guess_checks(specimen(sample), encoding)
    return replace(dataset, checks=(*checks, *dataset.checks), provenance=decisions.provenance())


def _table(name: str, lines: list[str], progress: Progress) -> Dataset:
    stripped = enumerate(map(str.strip, lines), 1)
    numbered = ((number, line) for number, line in stripped if line and line[0] != "%")
    attributes = _header(numbered)
    require_memory(16 * len(lines) * len(attributes), "The table", of=(len(lines), "rows"))
    cells, n_weighted = array("d"), 0
    for number, line in numbered:
        progress(0.9 * number / len(lines))
        try:
            row, is_weighted = _row(line, attributes)
        except InputError as error:
            raise InputError(f"in line {number:,}, {error}") from None
        cells += row
        n_weighted += is_weighted
    if not cells:
        raise InputError("it has no rows.")
    notes = [f"The weights of {count(n_weighted, 'row')} were not used."] if n_weighted else []
    if nested := [each.name for each in attributes if each.kind == "relational"]:
        notes.append(f"Left out, being tables within cells: {listing(nested)}.")
    values, columns = _columns(np.frombuffer(cells).reshape(-1, len(attributes)), attributes)
    if not values.size:
        raise InputError(" ".join(["no attribute holds numbers.", *notes]))
    return assemble(name, values, columns, notes, progress.part(0.9, 1))


def _header(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    depth = 0  # within relational attributes
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data" and attributes:
            return attributes
        depth -= keyword == "@end"
        if keyword in ("@relation", "@end"):
            continue
        match = _ATTRIBUTE.fullmatch(line)
        kind = re.split(r"(?<={)|[\s%\[]", match[2].lower())[0] if match else ""
        if not match or kind not in (*_NUMERIC, *_REASONS):
            raise InputError(f"line {number:,} is not an ARFF attribute with a name and a type.")
        if not depth:
            attributes.append(each := _Attribute(_unquoted(match[1]), kind))
            for level in _cells(_tokens(match[2])[1:-1]) if kind == "{" else ():
                each.value(level)
        depth += kind == "relational"
    raise InputError("it has no line @data, which starts the rows of an ARFF file.")


def _row(line: str, attributes: list[_Attribute]) -> tuple["array[float]", bool]:
    """A value or code for each attribute, and whether the row has a weight."""
    is_weighted = False
    if not _NOT_PLAIN.search(line):
        cells = line.split(",")
    else:
        tokens = _tokens(line)
        if is_weighted := len(tokens) > 3 and tokens[-3] == "{":
            tokens = tokens[: -4 if tokens[-4] == "," else -3]
        if tokens[0] == "{":
            return _sparse_row(tokens, attributes), is_weighted
        cells = _cells(tokens) if "," in tokens else tokens
    if len(cells) == len(attributes) + 1 and not cells[-1]:
        cells.pop()
    if len(cells) != len(attributes):
        raise InputError(f"there are {len(cells):,} cells for {len(attributes):,} attributes.")
    return array("d", map(_Attribute.value, attributes, cells)), is_weighted


def _sparse_row(tokens: list[str], attributes: list[_Attribute]) -> "array[float]":
    """What is not listed is 0, which for a nominal attribute is its first level."""
    row = array("d", bytes(8 * len(attributes)))
    pairs = [token for token in tokens[1:-1] if token != ","]
    places = [int(each) if each.isdecimal() else len(row) for each in pairs[::2]]
    if tokens[-1] != "}" or len(pairs) % 2 or max(places, default=0) >= len(row):
        raise InputError("a sparse row is not of the form {0 1.5, 3 a}, or counts too far.")
    for place, token in zip(places, pairs[1::2], strict=True):
        row[place] = attributes[place].value(token)
    return row


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token[0] != "%"]


def _cells(tokens: list[str]) -> list[str]:
    """What lies between the commas. Many files leave the quotes off a text with spaces."""
    cells = [""]
    for token in tokens:
        if token == ",":
            cells.append("")
        else:
            cells[-1] = f"{cells[-1]} {token}".lstrip()
    return cells


def _unquoted(token: str) -> str:
    if not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _columns(table: Floats, attributes: list[_Attribute]) -> tuple[Floats, list[Column]]:
    """Nominal attributes such as {0,1} keep their numbers too, so that they can be fitted."""
    columns: list[Column] = []
    kept: list[int] = []
    for at, each in enumerate(attributes):
        if each.kind == "relational":
            continue
        text, has_numbers = None, each.kind in _NUMERIC
        if not has_numbers:
            codes = np.nan_to_num(table[:, at], nan=-1).astype(np.int32)
            used = np.unique(codes[(codes >= 0) & (codes < len(each.codes))])
            names = np.array(list(each.codes), object)[used]
            codes = np.where(np.isin(codes, used), np.searchsorted(used, codes), -1)
            text = Categories(codes, tuple(names))
            has_numbers = each.kind == "{" and all(re.fullmatch(r"-?\d+(\.\d+)?", e) for e in names)
            if has_numbers:
                table[:, at] = np.array([*map(float, names), np.nan])[codes]
        slot = len(kept) if has_numbers else None
        columns.append(Column(each.name, reason=_REASONS.get(each.kind, ""), slot=slot, text=text))
        kept += [at] * has_numbers
    return table if len(kept) == len(attributes) else table[:, kept], columns
