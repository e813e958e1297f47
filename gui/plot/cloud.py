"""The scores on up to three components, made ready for drawing."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.ellipses import Spread, group_spreads
from engine.arrays import Bools, Floats, Ints
from engine.result import Result
from gui.colouring import NO_VALUE, Colouring

PADDING = 0.06


@dataclass(frozen=True, eq=False)
class Cloud:
    """The n points that are not hidden. `places` (3, n) times `unit` gives their scores.

    `box` (2, 3) also holds the hidden ones, so that hiding a group moves nothing.
    """

    result: Result
    components: tuple[int, ...]
    colouring: Colouring
    rows: Ints
    places: Floats
    codes: Ints
    filled: Bools
    unit: float
    box: Floats
    spreads: dict[int, Spread]


def gather(
    result: Result,
    components: tuple[int, ...],
    colouring: Colouring,
    hidden: frozenset[int],
    ellipses: bool,
) -> Cloud:
    scores = np.array([result.scores[:, component] for component in components])
    unit = float(np.abs(scores).max()) or 1.0
    places = np.zeros((3, len(result.rows)), np.float32)
    places[: len(components)] = scores / unit
    rows, codes = result.rows, colouring.codes[result.rows]
    groups = [code for code in colouring.groups if code != NO_VALUE] or [1]
    spreads = group_spreads(places, codes, groups) if ellipses and not colouring.span else {}
    corners = np.array([places.min(axis=1), places.max(axis=1)], np.float64)
    for spread in spreads.values():
        for directions in (np.eye(3)[:2], np.eye(3)[1:]):
            reach = np.hstack([spread.outline(directions), corners.T])
            corners = np.array([reach.min(axis=1), reach.max(axis=1)])
    box = corners + np.array([[-PADDING], [PADDING]])
    if hidden:
        shown = ~np.isin(codes, list(hidden))
        rows, codes, places = rows[shown], codes[shown], np.ascontiguousarray(places[:, shown])
        spreads = {code: spread for code, spread in spreads.items() if code not in hidden}
    filled = np.zeros(result.dataset.n_rows, np.bool_)
    filled[result.filled_rows] = True
    return Cloud(
        result, components, colouring, rows, places, codes, filled[rows], unit, box, spreads
    )
