"""Tells from their names whether columns are places along one axis, as in a spectrum."""

import re
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Floats

MIN_COLUMNS = 20
_PLACE = re.compile(r"(\D*?)(-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)\s*(\D.*)?")
_COUNTED = re.compile(
    r"(col(umn)?|v|var(iable)?|gene|ens[a-z]*|feature|item|q|row)[ _.]?", re.IGNORECASE
)


def spectral_axis(names: Sequence[str]) -> tuple[Floats, str] | None:
    """For names like "900 nm", "902 nm", ...: the (n,) places, which only rise or only fall,
    and their unit, which may be empty."""
    if len(names) < MIN_COLUMNS:
        return None
    places, wrappings = [], set()
    for name in names:
        if not (match := _PLACE.fullmatch(name.strip())):
            return None
        places.append(float(match[2].replace(",", ".")))
        wrappings.add((match[1], match[3] or ""))
        if len(wrappings) > 1 or _COUNTED.fullmatch(match[1]):
            return None
    _, unit = wrappings.pop()
    steps = np.diff(places)
    if not ((steps > 0).all() or (steps < 0).all()):
        return None
    return np.array(places), unit.strip(" _")
