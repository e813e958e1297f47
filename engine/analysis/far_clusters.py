"""Which of the rows that lie far out are clusters, and so no outliers."""

import numpy as np

from engine.arrays import Bools, Floats

CLUSTER_SHARE, MIN_CLUSTER_ROWS = 0.05, 6
MIN_GROUPS, MIN_GROUP_ROWS = 3, 2
SAME_DIRECTION = 0.85  # a cosine
USUAL_SPACING = 0.95  # a quantile, over the ordinary rows
COMPARED_ROWS = 1500


def in_one_direction(offsets: Floats, far: Bools, apart: bool = False) -> Bools:
    """The `far` rows whose `offsets` (n, any) point the way that a cluster's worth of them do.

    With `apart`, most of the rows that point that way must be far ones.
    """
    directions = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-300)
    some = directions[far][:: max(-(-int(far.sum()) // COMPARED_ROWS), 1)]
    alike = directions[far] @ some.T > SAME_DIRECTION
    sizes = alike.sum(axis=0)
    centres = (sizes >= MIN_CLUSTER_ROWS) & (sizes > CLUSTER_SHARE * len(far))
    if apart:
        centres &= sizes > np.sum(directions[~far] @ some.T > SAME_DIRECTION, axis=0)
    members = np.zeros_like(far)
    members[far] = alike[:, centres].any(axis=1)
    return members


def in_small_groups(points: Floats, far: Bools) -> Bools:
    """The `far` ones of `points` (n, any) that form several groups, as dense as the other rows.

    One or two small groups may be a shared fault; many are what clustered data look like.
    """
    from scipy.sparse.csgraph import connected_components

    members = np.zeros_like(far)
    if min(far.sum(), (~far).sum()) < MIN_GROUPS * MIN_GROUP_ROWS:
        return members
    products = points @ points.T
    squares = products.diagonal() + products.diagonal()[:, None] - 2 * products
    spacings = np.partition(squares[~far], MIN_GROUP_ROWS - 1)[:, MIN_GROUP_ROWS - 1]
    usual = np.quantile(spacings, USUAL_SPACING)
    _, groups = connected_components(squares[np.ix_(far, far)] <= usual, directed=False)
    large = np.bincount(groups) >= MIN_GROUP_ROWS
    # Scattered rows fall into some groups by chance, but not most of them.
    if large.sum() >= MIN_GROUPS and large[groups].mean() > 0.5:
        members[far] = large[groups]
    return members
