"""PCA of a stream: moments that forget, and axes that follow them without a jump.

Subspace iteration: Rutishauser (1970), "Simultaneous iteration method for symmetric matrices".
"""

import math

import numpy as np

from engine.core.arrays import Floats
from engine.linalg.signs import signs_of

N_AXES = 3
SPARE_AXES = 5  # the subspace iteration converges by the gap to the first axis that it leaves out
FIRST_ITERATIONS = 40
EASE_S = 0.25
FASTEST_TURN_DEG_PER_S = 60.0
LONGEST_STEP_S = 0.03


class RunningMoments:
    """The mean and covariance, with a sample's weight falling by e in `forgetting_s`.

    A NaN counts as its channel's mean, so one dead channel does not spoil the others.
    """

    def __init__(self, n_channels: int, rate_hz: float, forgetting_s: float) -> None:
        self.forgetting_s = forgetting_s
        self.mean: Floats = np.zeros(n_channels)
        self.scatter: Floats = np.zeros((n_channels, n_channels))
        self.weight = 0.0
        self._weights: Floats = np.zeros(n_channels)
        self._rate_hz = rate_hz

    def add(self, samples: Floats) -> None:
        """`samples` (n, n_channels), oldest first."""
        decay = math.exp(-1 / (self.forgetting_s * self._rate_hz))
        weights, fade = decay ** np.arange(len(samples))[::-1], decay ** len(samples)
        present = ~np.isnan(samples)
        offsets = np.where(present, samples - self.mean, 0)
        old, new = self._weights * fade, weights @ present
        shift = weights @ offsets / np.where(new > 0, new, 1)
        self._weights = old + new
        share = new / np.where(self._weights > 0, self._weights, 1)
        # Scatter about the chunk's own mean, and one row for the move of the mean: no cancellation.
        within = (offsets - shift) * present * np.sqrt(weights)[:, None]
        rows = np.vstack([within, shift * np.sqrt(old * share)])
        self.scatter *= fade
        self.scatter += rows.T @ rows
        self.mean = self.mean + shift * share
        self.weight = self.weight * fade + float(weights.sum())


class RunningFit:
    """`axes` (n_channels, up to 3) are orthonormal, and None until the first `turn`.

    `explained_variance_ratio` is of the recent variance, also while the axes are frozen.
    """

    def __init__(
        self, n_channels: int, rate_hz: float, forgetting_s: float, standardise: bool = False
    ) -> None:
        self.moments = RunningMoments(n_channels, rate_hz, forgetting_s)
        self.n_axes = min(N_AXES, n_channels)
        self.axes: Floats | None = None
        self.explained_variance_ratio: Floats = np.zeros(self.n_axes)
        self.frozen = False
        self._standardise = standardise
        self._centre: Floats = np.zeros(n_channels)
        self._gains: Floats = np.ones(n_channels)
        width = min(N_AXES + SPARE_AXES, n_channels)
        self._basis: Floats = np.random.default_rng(0).standard_normal((n_channels, width))

    def project(self, samples: Floats) -> Floats:
        """(n, 3) latents, with 0 for an axis that there is no channel for; NaN for a blank row."""
        latents = np.zeros((len(samples), N_AXES))
        missing = np.isnan(samples)
        if self.axes is not None:
            scaled = np.where(missing, 0, samples - self._centre) * self._gains
            latents[:, : self.n_axes] = scaled @ self.axes
        latents[missing.all(axis=1)] = np.nan
        return latents

    def turn(self, elapsed_s: float) -> None:
        """Move the axes towards the principal ones, by no more than `elapsed_s` allows."""
        moments, gains = self.moments, self._wanted_gains()
        if self.axes is None:
            self._centre, self._gains = moments.mean, gains
            for _ in range(FIRST_ITERATIONS):
                first = self._iterate()
            self.axes = first * signs_of(first)
        elif not self.frozen:
            step_s = min(elapsed_s, LONGEST_STEP_S)
            ease = -math.expm1(-step_s / EASE_S)
            self._centre = self._centre + ease * (moments.mean - self._centre)
            # A gain that falls must do so at once, or a channel that wakes would swamp the rest.
            self._gains = np.minimum(gains, self._gains + ease * (gains - self._gains))
            most = math.radians(FASTEST_TURN_DEG_PER_S) * step_s
            self.axes = _towards(self.axes, self._iterate(), ease, most)
        total = float(moments.scatter.diagonal() @ self._gains**2)
        along = (self.axes * self._scattered(self.axes)).sum(axis=0)
        self.explained_variance_ratio = along / (total or 1)

    def _wanted_gains(self) -> Floats:
        if not self._standardise:
            return self._gains
        moments = self.moments
        deviations = np.sqrt(moments.scatter.diagonal() / (moments.weight or 1))
        varies = deviations > np.maximum(1e-12 * np.abs(moments.mean), 1e-100)
        return np.asarray(varies / np.where(varies, deviations, 1))

    def _scattered(self, vectors: Floats) -> Floats:
        gains = self._gains[:, None]
        return gains * (self.moments.scatter @ (gains * vectors))

    def _iterate(self) -> Floats:
        """One step of subspace iteration. Returns the leading axes, largest first."""
        basis = np.linalg.qr(self._basis)[0]
        image = self._scattered(basis)
        variances, rotation = np.linalg.eigh(basis.T @ image)
        leading: Floats = basis @ rotation[:, ::-1]
        if variances[-1] > 1e-200:
            self._basis = image @ rotation[:, ::-1] / variances[-1] + 1e-14 * leading
        return leading[:, : self.n_axes]


def _towards(axes: Floats, goal: Floats, ease: float, most_radians: float) -> Floats:
    """Orthonormal axes a fraction `ease` of the way to `goal`, whose signs mean nothing."""
    overlap = axes.T @ goal
    signs = np.where(overlap.diagonal() < 0, -1.0, 1.0)
    if np.linalg.det(overlap * signs) < 0:
        # No rotation reaches a mirror image, so the axis that is least alike goes the long way.
        signs[np.abs(overlap.diagonal()).argmin()] *= -1
    step = goal * signs - axes
    fraction = min(ease, most_radians / (float(np.linalg.norm(step)) or 1))
    left, _, right = np.linalg.svd(axes + fraction * step, full_matrices=False)
    turned: Floats = left @ right
    return turned
