"""SPSS and Stata files, whose variables come with value labels and missing-value codes."""

import io
import re
from collections import Counter
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.wording import listing
from engine.data.dataset import Categories, Column, Dataset, Reason, number_text
from engine.data.roles import assemble
from engine.readers.matrix import categories_of

_CELL_BYTES = 56  # the parser gives a Python object for each cell
_MAX_POINTS = 11  # of a rating scale, as from 0 to 10
_NO_ANSWER = re.compile(r"[789]|9+[6-9]")
_DEGREE = re.compile(
    r"never|always|often|daily|poor|bad|good|excellent|low|high|none|severe|very|extremely|all|lot"
)


@dataclass(eq=False)
class _Variable:
    """A numeric variable. `cells` is (n_rows,), and `measure` is SPSS's level of measurement."""

    name: str
    cells: Floats
    labels: dict[float, str]
    measure: str

    def levels(self) -> Floats:
        """The sorted values that occur or have a label."""
        return np.union1d(self.cells[~np.isnan(self.cells)], list(self.labels))

    def blank(self, low: float, high: float) -> list[str]:
        """Makes gaps of the values from `low` to `high`, and names those that occurred."""
        found = (self.cells >= low) & (self.cells <= high)
        codes = np.unique(self.cells[found])
        named = [f"{number_text(code)} {self.labels.get(code, '')}".strip() for code in codes]
        self.cells[found] = np.nan
        self.labels = {code: text for code, text in self.labels.items() if not low <= code <= high}
        return [f"{self.name} ({listing(named, 3)})"] if named else []


class _Watched(io.BufferedReader):
    """Reports progress from within the parser, which also lets other threads run."""

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(io.FileIO(path))
        self._progress, self._size = progress, max(path.stat().st_size, 1)
        self.interruption: Exception | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            self._progress(min(self.tell() / self._size, 1))
        except Exception as error:  # it cannot pass through the parser's C
            self.interruption = error
            return b""
        return super().read(size)


def read(path: Path, progress: Progress) -> Dataset:
    if find_spec("pyreadstat") is None:
        raise InputError(
            "SPSS and Stata files need the extra 'spss': install with uv tool install '.[spss]'. "
            "Or save the table as CSV."
        )
    _, meta = _parse(path, progress.part(0, 0), metadataonly=True)
    n_rows = max(meta.number_rows or 0, 0)
    require_memory(n_rows * meta.number_columns * _CELL_BYTES, "Reading it", of=(n_rows, "rows"))
    table, meta = _parse(path, progress.part(0, 0.7))
    columns: dict[str, Column | None] = dict.fromkeys(table)
    variables, declared = [], []
    for name in progress.part(0.7, 0.8).each(list(table)):
        cells, labels = table.pop(name), meta.variable_value_labels.get(name, {})
        ranges = [(each["lo"], each["hi"]) for each in meta.missing_ranges.get(name, ())]
        first = next((cell for cell in cells if cell is not None and cell == cell), 0)
        if len(cells) == 0:
            raise InputError("it has no rows.")
        if not isinstance(first, int | float):
            gaps = {None, *(low for low, _ in ranges)}
            texts = ["" if e in gaps or e != e else str(labels.get(e, e)) for e in cells]
            reason = "" if isinstance(first, str) else Reason.DATE
            columns[name] = Column(name, reason=reason, text=categories_of(np.array(texts)))
            continue
        labels = {code: text for code, text in labels.items() if _is_number(code) and text}
        measure = meta.variable_measure.get(name, "")
        variables.append(variable := _Variable(name, np.array(cells, np.float64), labels, measure))
        declared += [named for low, high in ranges for named in variable.blank(low, high)]
    if not variables:
        raise InputError("no column holds numbers.")
    notes = [f"The file's missing-value codes are gaps in {listing(declared)}."] if declared else []
    coded = _roles(variables, notes, progress.part(0.8, 0.9))
    for slot, each in enumerate(variables):
        is_date = str(meta.original_variable_types.get(each.name)).startswith(("%t", "%-t"))
        reason = Reason.DATE if is_date else "nominal" if each in coded else ""
        text = _named_codes(each) if each in coded and each.labels else None
        columns[each.name] = Column(each.name, reason=reason, slot=slot, text=text)
    values = np.array([each.cells for each in variables]).T
    finished = list(filter(None, columns.values()))
    return assemble(path.name, values, finished, notes, progress.part(0.9, 1))


def _is_number(code: object) -> bool:
    return isinstance(code, int | float) and code == code


def _parse(path: Path, progress: Progress, **options: Any) -> tuple[dict[str, Any], Any]:
    import pyreadstat

    with path.open("rb") as file:
        head = file.read(200)
    parse: Any = pyreadstat.read_dta
    if head.startswith(b"$FL"):
        parse, options = pyreadstat.read_sav, options | {"user_missing": True}
    elif b"SPSS PORT" in head or path.suffix.lower() == ".por":
        parse = pyreadstat.read_por
    # Older files do not say their encoding, or say a wrong one; Latin-1 takes any byte.
    retries = [{}] if parse is pyreadstat.read_por else [{}, {"encoding": "LATIN1"}]
    for retry in retries:
        with _Watched(path, progress) as stream:
            try:
                table, meta = parse(stream, output_format="dict", **options, **retry)
            except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
                cause = str(error).rstrip(".")
            except OverflowError:
                cause = "a date lies outside the years 1 to 9999"
            else:
                cause = ""
            if stream.interruption:
                raise stream.interruption
        if not cause:
            return table, meta
    raise InputError(f"it could not be read as an SPSS or Stata file ({cause}).")


def _roles(variables: list[_Variable], notes: list[str], progress: Progress) -> set[_Variable]:
    """The variables that hold nominal codes. Blanks the others' non-answers, and adds `notes`.

    The level of measurement is weak evidence: Stata has none, old SPSS files call everything
    a scale, and new ones call any variable with few values nominal, ratings included.
    """
    scales, odd = {}, {}
    for each in progress.each(variables):
        levels = each.levels()
        odd[each] = _non_answers(levels, each.labels)
        points = np.setdiff1d(levels, odd[each])
        is_whole = len(points) > 0 and (points == points.round()).all()
        if is_whole and (each.labels or each.measure == "nominal"):
            scales[each] = tuple((point, each.labels.get(point, "")) for point in points)
    # Without labels, items of one battery differ in which of their points were chosen.
    keys = {each: scale if each.labels else len(scale) > 2 for each, scale in scales.items()}
    alike = Counter(keys.values())
    has_levels = any(each.measure == "nominal" for each in variables)
    coded = {
        each
        for each, scale in scales.items()
        if not _is_amount(scale, each.measure, has_levels, alike[keys[each]])
    }
    amounts = [each for each in variables if each not in coded]
    if blanked := [text for e in amounts for code in odd[e] for text in e.blank(code, code)]:
        notes.append(f"Labelled codes apart from the other values are gaps in {listing(blanked)}.")
    if rated := [each.name for each in amounts if each in scales and each.labels]:
        notes.append(f"Read as numbers, being ratings or amounts with labels: {listing(rated)}.")
    return coded


def _non_answers(levels: Floats, labels: dict[float, str]) -> list[float]:
    """Labelled codes like -1 or 99 that lie off the scale. '99 or more' is on it."""
    codes = {code for code, text in labels.items() if not re.search(r"\d", text)}
    start = len(levels)
    for at in range(len(levels) - 1, 0, -1):
        if levels[at] not in codes or not _NO_ANSWER.fullmatch(number_text(levels[at])):
            break
        if levels[at] - levels[at - 1] > 1 and (levels[at] > 9 or levels[at - 1] in labels):
            start = at
    scale = levels[:start]
    below = [*takewhile(lambda code: code < 0 and code in codes, scale)]
    top, is_signed = scale.max(initial=0), (scale[len(below) :] < 0).any()
    if is_signed or not top or -top in below or (below == [-1] and 0 in labels):
        # The scale itself runs below zero, so only a code like -9 can lie off it.
        below = [e for e in below if e < -top and _NO_ANSWER.fullmatch(number_text(-e))]
    return [*below, *levels[start:]]


def _is_amount(
    scale: tuple[tuple[float, str], ...], measure: str, has_levels: bool, n_alike: int
) -> bool:
    """Whether whole numbers with these labels are ratings or amounts, rather than names.

    `n_alike` variables share the scale. `has_levels` says that the file's measures were set.
    """
    points, texts = zip(*scale, strict=True)
    is_short = len(points) <= _MAX_POINTS and points[-1] - points[0] < len(points) + 1
    n_named = sum(text not in ("", number_text(point)) for point, text in scale)
    if not n_named:
        is_battery = is_short and n_alike >= 3 and (len(points) > 2 or n_alike >= 5)
        return measure != "nominal" or is_battery or len(points) > _MAX_POINTS
    if is_short and (n_alike >= (5 if measure == "nominal" else 3) or _reads_as_a_scale(texts)):
        return True
    has_anchors = is_short and all((texts[0], texts[-1])) and "" in texts[1:-1] and n_named <= 3
    if has_anchors or (n_named <= len(points) / 2 and len(points) > 4):
        return True  # only the ends, or special values, have labels
    return len(points) > 2 and (measure == "ordinal" or (measure == "scale" and has_levels))


def _reads_as_a_scale(texts: tuple[str, ...]) -> bool:
    """Its ends are degrees, or echo each other: agree and disagree, sehr gut and sehr schlecht.

    Neither 'married' and 'never married' do, nor 'site A' and 'site D'.
    """
    words = [{*re.findall(r"\w+", text.casefold())} for text in texts]
    if len(words) < 3:
        return False
    low, high = words[0], words[-1]
    if all(any(map(_DEGREE.fullmatch, end)) for end in (low, high)):
        return True
    common = set.intersection(*words)
    pairs = [sorted((a, b), key=len) for a in low - common for b in high - common]
    if any(len(a) > 3 and a != b and b.endswith(a) and len(b) - len(a) <= 3 for a, b in pairs):
        return True
    shared = {word for word in (low & high) - common if len(word.encode()) > 2}
    # The point next to an end is that end without its 'very'.
    is_graded = words[1] < low or words[-2] < high
    return len(words) > 3 and bool(shared) and is_graded and not low <= high


def _named_codes(variable: _Variable) -> Categories:
    """In the order of the codes. Those that share a label are told apart by their numbers."""
    is_gap = np.isnan(variable.cells)
    levels = np.unique(variable.cells[~is_gap])
    texts = [variable.labels.get(level, number_text(level)) for level in levels]
    uses = Counter(texts)
    names = [
        text if uses[text] == 1 else f"{text} ({number_text(level)})"
        for text, level in zip(texts, levels, strict=True)
    ]
    return Categories(np.where(is_gap, -1, np.searchsorted(levels, variable.cells)), tuple(names))
