"""The orthogonal rotation that maximises the varimax criterion, with Kaiser's normalisation.

Kaiser (1958), "The varimax criterion for analytic rotation in factor analysis".
"""

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress

MAX_ROUNDS = 500
JOINT_STEPS = 10
SETTLED = 1e-9  # the steepest slope of the criterion in any plane, as a share of its scale
NO_LOADING = 1e-12  # of the longest row; normalising a shorter one would magnify rounding


def varimax_rotation(
    loadings: Floats, progress: Progress, settled: float = SETTLED
) -> tuple[Floats, bool]:
    """The (k, k) rotation of `loadings` (n_columns, k), and whether the search converged.

    Steps that turn all components at once are quick, but can rest on a saddle or even a minimum,
    as for any two standardised columns. So each round ends by turning pairs to their best angle.
    """
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    lengths[lengths <= NO_LOADING * lengths.max()] = np.inf
    rows = np.asfortranarray(loadings / lengths)
    rotation: Floats = np.eye(rows.shape[1])
    for done in range(MAX_ROUNDS):
        fraction = done / (done + 20)
        trial = rotation
        for _ in range(JOINT_STEPS):
            progress(fraction)
            trial = _joint_step(rows, trial)
        rotation = _best_along(rows, rotation, trial, progress.part(fraction, fraction))
        turn = _pair_turns(rows @ rotation, settled)
        if turn is None:
            return rotation, True
        rotation = rotation @ turn
    return rotation, False


def _criterion(rows: Floats) -> float:
    return float(np.square(rows).var(axis=0).sum())


def _best_along(rows: Floats, start: Floats, trial: Floats, progress: Progress) -> Floats:
    """`trial` if it beats `start`; joint steps creep, so their turn is repeated while it gains."""
    reached = _criterion(rows @ trial)
    if reached < (1 - 1e-14) * _criterion(rows @ start):
        return start
    while True:
        progress(0)
        further = _nearest_rotation(trial @ start.T @ trial)
        gained = _criterion(rows @ further)
        if gained <= reached:
            return trial
        trial, reached = further, gained


def _joint_step(rows: Floats, rotation: Floats) -> Floats:
    """The rotation nearest to the criterion's gradient."""
    turned = (rotation.T @ rows.T).T  # each component contiguous, which is quicker to average
    gradient = np.square(turned)
    gradient -= gradient.mean(axis=0)
    gradient *= turned
    return _nearest_rotation(rows.T @ gradient)


def _nearest_rotation(square: Floats) -> Floats:
    left, _, right = np.linalg.svd(square)
    return np.asarray(left @ right)


def _pair_turns(rows: Floats, settled: float) -> Floats | None:
    """A rotation that turns separate pairs to their best angle; None if every pair is at it.

    In the plane of a pair, the criterion is a constant + cosine * cos(4a) + sine * sin(4a).
    """
    squares = np.square(rows)
    products, fourths = rows.T @ rows, squares.T @ squares
    cubes = (squares * rows).T @ rows
    gaps = products.diagonal()[:, None] - products.diagonal()
    scale = fourths.diagonal()[:, None] + fourths.diagonal()
    sine = 4 * (cubes - cubes.T - gaps * products / len(rows))
    cosine = scale - 6 * fourths - (gaps**2 - 4 * products**2) / len(rows)
    shortfall = np.triu(np.hypot(sine, np.minimum(cosine, 0)) - settled * scale.max(), 1)
    if shortfall.max() <= 0:
        return None
    turn = np.eye(len(products))
    while shortfall.max() > 0:
        pair = list(divmod(int(shortfall.argmax()), len(turn)))
        angle = np.arctan2(sine[*pair], cosine[*pair]) / 4
        turn[np.ix_(pair, pair)] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        shortfall[pair] = shortfall[:, pair] = 0
    return turn
