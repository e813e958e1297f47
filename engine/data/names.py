"""Column names: making them unique, and reading what they say."""

import re
from collections.abc import Sequence

from engine.core.wording import listing

LEVEL_SEPARATOR = " · "
"""Joins the rows of a header into one name."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|#")
_FIRST_PLACEHOLDER = re.compile(r"(|[VXf]|Var|[Cc]ol(?:umn)?[ _]?)([01])")


def unique_names(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Names with the empty ones filled and the repeated ones numbered, and the notes to say so."""
    wanted = [name or default_name(index) for index, name in enumerate(names)]
    taken = set(wanted)
    copies: dict[str, int] = {}
    unique = []
    for name in wanted:
        candidate = name
        while name in copies and candidate in taken:
            copies[name] += 1
            candidate = f"{name} ({copies[name]})"
        copies.setdefault(name, 1)
        taken.add(candidate)
        unique.append(candidate)
    repeated = [name for name, last in copies.items() if last > 1]
    notes = [f"Repeated column names were numbered: {listing(repeated)}."] if repeated else []
    return unique, notes


def default_name(index: int) -> str:
    return f"Column {index + 1}"


def are_placeholders(names: Sequence[str]) -> bool:
    """Whether these only number the columns, as pandas, polars, R and we do without a header."""
    match = _FIRST_PLACEHOLDER.fullmatch(names[0]) if names else None
    if match is None:
        return not any(names)
    return all(name == f"{match[1]}{at}" for at, name in enumerate(names, int(match[2])))


def words_of(name: str) -> list[str]:
    """'SampleID' and 'sample_id' both give ['sample', 'id']."""
    return [word.lower() for word in _WORD.findall(name)]
