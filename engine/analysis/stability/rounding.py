"""Refits after rounding. Each shifts every column's grid at random, which gives a spread."""

from collections.abc import Callable
from functools import partial

import numpy as np

from engine.analysis.stability.noise import Noise
from engine.analysis.stability.refit import Eigenpairs, Refit, Space
from engine.analysis.stability.resampling import EXACT_SECONDS, refit_seconds
from engine.core.arrays import Bools, Floats, Numbers
from engine.core.wording import count, listing
from engine.data.moments import EPSILON

INSPECTED_CELLS = 2_000_000


class Rounding:
    """Data too large to refit many times get noise of the rounding error's variance instead."""

    def __init__(self, space: Space, noise: Callable[[], Noise]) -> None:
        self._space = space
        exact = refit_seconds(space.n_rows, space.width) <= EXACT_SECONDS
        exact &= space.result.preprocessed.data.unseen is None  # filled rows alone give other axes
        self._noise = None if exact else noise()
        n_read = space.n_rows if exact else min(INSPECTED_CELLS // space.width, space.n_rows)
        positions = np.linspace(0, space.n_rows - 1, n_read).round().astype(np.intp)
        self._values = space.result.measurements(positions)

    def to(self, decimals: int) -> tuple[Refit, tuple[str, ...]]:
        """The refit at this many decimals, and its notes."""
        result, step = self._space.result, 10.0**-decimals
        data = result.preprocessed.data
        coarse = _on_grid(self._values, step, data.matrix.source)
        notes = []
        if coarse.all():
            notes.append("The data are already this coarse, so rounding changes nothing.")
        elif coarse.any():
            names = [result.columns[index] for index in np.flatnonzero(coarse)]
            notes.append(f"Already this coarse, and so unchanged: {listing(names)}.")
        if n_swamped := int(np.count_nonzero(~coarse & (step > 4 * data.moments.deviation))):
            notes.append(f"Rounding this coarse leaves little of {count(n_swamped, 'column')}.")
        if self._noise is None:
            return partial(self._refit, step, coarse), tuple(notes)
        # A column much narrower than the step is seldom split by the grid, which bounds the error.
        variances = np.minimum(step**2 / 12, step * data.moments.deviation / np.sqrt(np.pi))
        notes.append(
            f"Approximate: with {'this much data' if data.unseen is None else 'filled gaps'}, "
            "rounding is modelled as noise of the same variance, and how coarse the columns are is "
            f"judged from {count(len(self._values), 'row')}."
        )
        deviations = np.where(coarse, 0, np.sqrt(variances) / data.scale)
        return partial(self._noise.refit, deviations), (*notes, *self._noise.notes)

    def _refit(self, step: float, coarse: Bools, random: np.random.Generator) -> Eigenpairs:
        factor = self._values / step
        factor += random.random(len(coarse))
        np.rint(factor, out=factor)
        factor[:, coarse] = self._values[:, coarse]
        factor -= factor[0].copy()  # so that a column left constant is exactly zero
        factor -= factor.mean(axis=0)
        scale = self._space.result.preprocessed.data.scale
        factor *= np.where(coarse, 1, step) / (scale * np.sqrt(len(factor) - 1))
        return self._space.fit_factor(factor)


def _on_grid(values: Floats, step: float, source: Numbers) -> Bools:
    """Which columns hold only multiples of `step`, as nearly as the source's type can."""
    epsilon = (
        max(float(np.finfo(source.dtype).eps), EPSILON) if source.dtype.kind == "f" else EPSILON
    )

    def fits(block: Floats) -> Bools:
        with np.errstate(over="ignore", invalid="ignore"):
            steps = block / step
            off_grid = np.abs(steps - np.rint(steps)) > 2 * epsilon * np.abs(steps)
        return np.asarray(~off_grid.any(axis=0))

    coarse = fits(values[:16])  # this settles most columns
    coarse[coarse] = fits(values[:, coarse])
    return coarse
