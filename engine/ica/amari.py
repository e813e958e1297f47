"""How far an unmixing matrix is from undoing a known mixing."""

import numpy as np

from engine.arrays import Floats


def amari_index(unmixing: Floats, true_mixing: Floats) -> float:
    """0 if `unmixing @ true_mixing` only reorders and rescales, up to 1 if it mixes evenly."""
    gains = np.abs(unmixing @ true_mixing)
    leaks = (gains.sum(axis) / np.maximum(gains.max(axis), 1e-300) - 1 for axis in (0, 1))
    most = 2 * gains.size - sum(gains.shape)
    return float(sum(np.abs(leak).sum() for leak in leaks) / max(most, 1))
