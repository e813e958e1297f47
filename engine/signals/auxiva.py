"""AuxIVA: each source is Gaussian, with a variance in time that its frequencies share.

Ono (2011), "Stable and fast update rules for independent vector analysis based on auxiliary
function technique".
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import SILENT, Progress
from engine.core.threads import cancellable
from engine.signals.demixer import Demixer

Model = Callable[[Demixer], Floats]
"""Gives variances near 1: (n_bins, n_sources, n_steps), or (n_sources, n_steps) for all bins."""

QUIETEST = 3e-5  # of a source's mean variance, so that silence does not outweigh all else
NEIGHBORS = 13  # bins
TOLERANCE = 1e-2  # mean relative change of the variances in one iteration


def relative(powers: Floats) -> Floats:
    """Powers over their mean in time, and never below the floor. Works in place."""
    powers /= powers.mean(axis=-1, keepdims=True) + 1e-30
    powers += QUIETEST
    return powers


def whole_band(demixer: Demixer) -> Floats:
    """The textbook model. It holds a source's frequencies together from any start."""
    return relative(demixer.envelopes())


def narrow_bands(demixer: Demixer) -> Floats:
    """Only neighbouring bins share a variance. It fits voices better, but needs a good start."""
    return smoothed(demixer.powers())


def smoothed(powers: Floats) -> Floats:
    """The variances that `narrow_bands` takes from (n_bins, n_sources, n_steps) powers."""
    from scipy.ndimage import uniform_filter1d

    return relative(np.abs(uniform_filter1d(powers, NEIGHBORS, axis=0)))


def iterate(
    demixer: Demixer,
    model: Model,
    most: int,
    progress: Progress = SILENT,
    tolerance: float = TOLERANCE,
) -> tuple[int, bool]:
    """Improve `demixer` in place. Returns the iterations run, and whether they converged."""

    def step(turn: int, before: Floats | None) -> tuple[Floats, bool]:
        variances = model(demixer)
        weights = 1 / variances
        demixer.update(weights, turn)
        return variances, before is not None and np.abs(before * weights - 1).mean() < tolerance

    variances = None
    for turn in range(most):
        stage = progress.part(turn / most, (turn + 1) / most)
        stage(0.0)
        variances, settled = cancellable(partial(step, turn, variances), stage)
        if settled:
            return turn + 1, True
    return most, False
