"""The one convention for the sign of an axis."""

import numpy as np

from engine.core.arrays import Floats

TIE = 1e-6  # entries this close in size count as equally large


def signs_of(columns: Floats) -> Floats:
    """For each column, the sign of its largest entry; of the first, if several are as large."""
    sizes = np.abs(columns)
    largest = np.argmax(sizes >= (1 - TIE) * sizes.max(axis=0), axis=0)
    return np.where(columns[largest, np.arange(columns.shape[1])] < 0, -1.0, 1.0)
