"""The fitted rows, and any projected ones, made ready for drawing as points."""

from dataclasses import dataclass, field, replace

import numpy as np

from engine.analysis.ellipses import Spread, group_spreads
from engine.analysis.new_rows import Projected
from engine.core.arrays import Bools, Floats, Ints
from engine.data.mapped import in_memory
from engine.methods.result import Result
from gui.model.colouring import NO_VALUE, Colouring

PADDING = np.array([[-0.06], [0.06]])
SCATTER = 0.25  # in scene units


@dataclass(frozen=True, eq=False)
class Cloud:
    """The n points that are not hidden. `places` (3, n) times `units` (3,) gives their values.

    `box` (2, 3) also holds the hidden ones, so that hiding a group moves nothing. `new_places`
    are those of the `projected` rows.
    """

    result: Result
    colouring: Colouring
    rows: Ints
    places: Floats
    codes: Ints
    filled: Bools
    units: Floats
    box: Floats
    projected: Projected | None
    new_places: Floats
    components: tuple[int, ...] = ()
    spreads: dict[int, Spread] = field(default_factory=dict)


def make_cloud(
    result: Result,
    colouring: Colouring,
    values: Floats,
    projected: Projected | None,
    new_values: Floats,
    units: Floats,
) -> Cloud:
    """`values` and `new_values` are (up to 3, n), and `units` is (3,)."""
    places, new_places = (np.zeros((3, each.shape[1]), np.float32) for each in (values, new_values))
    for target, source in ((places, values), (new_places, new_values)):
        target[: len(source)] = source / units[: len(source), None]
    corners = np.array([places.min(axis=1), places.max(axis=1)], np.float64)
    filled = np.zeros(result.dataset.n_rows, np.bool_)
    filled[result.filled_rows] = True
    rows, box = result.rows, _holding(corners, new_places) + PADDING
    codes = colouring.codes[rows]
    return Cloud(
        result, colouring, rows, places, codes, filled[rows], units, box, projected, new_places
    )


def without_groups(cloud: Cloud, hidden: frozenset[int]) -> Cloud:
    if not hidden:
        return cloud
    shown = ~np.isin(cloud.codes, list(hidden))
    return replace(
        cloud,
        rows=cloud.rows[shown],
        places=np.ascontiguousarray(cloud.places[:, shown]),
        codes=cloud.codes[shown],
        filled=cloud.filled[shown],
        spreads={code: each for code, each in cloud.spreads.items() if code not in hidden},
    )


def gather(
    result: Result,
    components: tuple[int, ...],
    colouring: Colouring,
    hidden: frozenset[int],
    ellipses: bool,
    projected: Projected | None,
) -> Cloud:
    """The scores on up to three components."""
    scores = np.array([in_memory(result.scores[:, component]) for component in components])
    new_scores = projected.scores[:, list(components)].T if projected else scores[:, :0]
    unit = float(max(np.abs(scores).max(), np.abs(new_scores).max(initial=0))) or 1.0
    cloud = make_cloud(result, colouring, scores, projected, new_scores, np.full(3, unit))
    if len(components) == 1:
        cloud = _scattered(cloud)
    groups = [code for code in colouring.groups if code != NO_VALUE] or [1]
    wanted = ellipses and not colouring.span and len(components) > 1
    spreads = group_spreads(cloud.places, cloud.codes, groups) if wanted else {}
    corners = cloud.box - PADDING
    for spread in spreads.values():
        for directions in (np.eye(3)[:2], np.eye(3)[1:]):
            corners = _holding(corners, spread.outline(directions))
    cloud = replace(cloud, components=components, spreads=spreads, box=corners + PADDING)
    return without_groups(cloud, hidden)


def _scattered(cloud: Cloud) -> Cloud:
    """On a lone axis rows would hide each other, so each gets a random height. A strip for each
    group would look like a separation that the fit never found."""
    places, box = cloud.places.copy(), cloud.box.copy()
    places[1] = np.random.default_rng(0).uniform(-SCATTER, SCATTER, places.shape[1])
    box[:, 1] += -SCATTER, SCATTER
    return replace(cloud, places=places, box=box)


def _holding(corners: Floats, points: Floats) -> Floats:
    """The box `corners` (2, 3), grown to hold `points` (3, n)."""
    both = np.hstack([corners.T, points])
    return np.array([both.min(axis=1), both.max(axis=1)])
