"""The refits, each kept as its difference from the original axes."""

import numpy as np

from engine.analysis.stability.refit import Eigenpairs, Space, variance_beyond
from engine.core.arrays import Floats
from engine.core.threads import spans

LOADING_CELLS = 30_000_000
COLUMNS_AT_ONCE = 4096
LEVELS = (0.025, 0.975)
NORMAL_95 = 1.96
LOST_SHARE = 1e-8  # an axis that keeps less of its variance than this no longer exists


class Replicates:
    """Filled in order, and never changed after, so that a first part can be read meanwhile.

    `fan[r, j]` is axis j of replicate r in the original axes. `outside[r]` holds the products of
    what those axes leave of the refitted ones: kept apart, tiny angles do not drown in 1 - cos².
    """

    def __init__(self, space: Space, capacity: int) -> None:
        self.space, n_axes = space, space.n_axes
        self.variances = np.zeros((capacity, n_axes))
        self.fan = np.zeros((capacity, n_axes, n_axes))
        self.outside = np.zeros((capacity, n_axes, n_axes))
        self.n_with_loadings = min(capacity, max(LOADING_CELLS // (n_axes * space.width), 2))
        # Shifts in units of the original deviation stay exact enough, and in range, as float32.
        self._shifts = np.empty((self.n_with_loadings, n_axes, space.width), np.float32)
        self._original = space.result.variances[:n_axes]
        held = space.result.variances[: space.width].sum()
        self._unseen = max(space.result.total_variance - held, 0) if space.truncated else 0.0

    def record(self, index: int, refitted: Eigenpairs) -> None:
        variances, original = self.variances[index], self.space.axes.T
        axes = np.zeros_like(original, order="C")
        variances[: len(refitted[0])], axes[: len(refitted[0])] = refitted[0], refitted[1].T
        lost = variances <= LOST_SHARE * self._original
        variances[lost], axes[lost] = 0, 0
        axes *= np.where(np.einsum("ij,ij->i", axes, original) < 0, -1.0, 1.0)[:, None]
        fan = axes @ original.T
        rest = axes - fan @ original
        # To first order, components outside the space tilt an axis by this squared tangent.
        tilt = self._unseen / (self.space.n_rows * np.where(lost, np.inf, variances))
        shrink = 1 / np.sqrt(1 + tilt)[:, None]
        self.fan[index] = fan * shrink
        self.outside[index] = (rest @ rest.T + np.diag(tilt + lost)) * shrink * shrink.T
        if index < self.n_with_loadings:
            self._shifts[index] = axes * np.sqrt(variances / self._original)[:, None] - original

    def loading_intervals(self, component: int, n_done: int) -> Floats:
        """(2, n_columns) the middle 95 % of a component's loadings."""
        space, result = self.space, self.space.result
        shifts: Floats = self._shifts[:n_done, component].T
        n_columns = len(result.columns)
        bounds = np.empty((2, n_columns))
        for span in spans(n_columns, COLUMNS_AT_ONCE):
            if space.n_scores is None:
                block = shifts[span]
            else:
                block = result.axes[span, : space.n_scores] @ shifts
            bounds[:, span] = middle_95(block.T)
        bounds *= np.sqrt(self._original[component])
        if space.truncated:
            unseen = NORMAL_95 * np.sqrt(variance_beyond(result, space.width) / space.n_rows)
            half = (bounds[1] - bounds[0]) / 2
            bounds += np.outer([-1, 1], np.hypot(half, unseen) - half)
        return np.asarray(bounds + result.loadings_on([component]).T)


def middle_95(values: Floats) -> Floats:
    """(2, n) bounds that a further draw like those in `values` (n_draws, n) meets 95 % of times."""
    return np.asarray(np.quantile(values, LEVELS, axis=0, method="weibull"))
