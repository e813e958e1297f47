"""Gaussian smoothing that never reaches from one trial into the next."""

from itertools import pairwise

import numpy as np

from engine.arrays import Floats, Ints
from engine.progress import SILENT, Progress

_REACH_SDS = 4
_BLOCK_ROWS = 256


def smooth(values: Floats, starts: Ints, sd_bins: float, progress: Progress = SILENT) -> Floats:
    """`values` (n_rows, n_units), where trial `i` runs from `starts[i]` up to `starts[i + 1]`.

    The weights add up to one at a trial's ends too, so a steady rate stays steady.
    """
    reach = int(_REACH_SDS * sd_bins + 0.5)
    if reach == 0:
        return values
    smoothed = np.empty_like(values)
    for start, stop in pairwise(starts):
        for first in range(start, stop, _BLOCK_ROWS):
            progress(first / len(values))
            last = min(first + _BLOCK_ROWS, stop)
            low, high = max(start, first - reach), min(stop, last + reach)
            lags = np.arange(first, last)[:, None] - np.arange(low, high)
            weights = np.exp(-0.5 * (lags / sd_bins) ** 2) * (np.abs(lags) <= reach)
            weights /= weights.sum(axis=1, keepdims=True)
            smoothed[first:last] = weights @ values[low:high]
    return smoothed
