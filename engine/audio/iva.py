"""AuxIVA: each source is Gaussian, with one variance in time that all its frequencies share."""

import numpy as np

from engine.audio.demixer import Demixer
from engine.progress import SILENT, Progress

QUIETEST = 1e-4  # of a source's mean variance, so that silence does not outweigh all else
TOLERANCE = 2e-3  # mean change of the log variances in one iteration


def auxiva(
    demixer: Demixer, most: int, progress: Progress = SILENT, tolerance: float = TOLERANCE
) -> tuple[int, bool]:
    """Improve `demixer` in place. Returns the iterations run, and whether they converged."""
    before = None
    for iteration in range(most):
        progress(iteration / most)
        variances = demixer.envelopes(demixer.rows)
        variances = variances / (variances.mean(axis=1, keepdims=True) + 1e-30) + QUIETEST
        if before is not None and np.abs(np.log(variances / before)).mean() < tolerance:
            return iteration, True
        demixer.update(1 / variances, iteration)
        before = variances
    return most, False
