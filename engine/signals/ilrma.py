"""ILRMA: a source's variances are a few spectra, each with its own loudness in time.

Independent low-rank matrix analysis: Kitamura, Ono, Sawada, Kameoka and Saruwatari (2016),
"Determined blind source separation unifying independent vector analysis and nonnegative matrix
factorization".
"""

import numpy as np

from engine.core.arrays import Floats
from engine.signals.auxiva import relative
from engine.signals.demixer import Demixer

N_SPECTRA = 32
FIRST_SWEEPS = 10  # the factors must describe the sources before they may steer the unmixing
SWEEPS = 2
SMALLEST = 1e-8  # keeps the factors out of float32's slow subnormal range


class LowRank:
    """A model for `iterate`: an Itakura-Saito factorisation that carries on from call to call."""

    def __init__(self, demixer: Demixer, seed: int) -> None:
        random = np.random.default_rng(seed)
        shape = (demixer.n_sources, N_SPECTRA)
        self._spectra = random.uniform(0.5, 1, (*shape, demixer.n_bins)).astype(np.float32).mT
        self._loudness = random.uniform(0.5, 1, (*shape, demixer.n_steps)).astype(np.float32)
        self._sweeps = FIRST_SWEEPS

    def __call__(self, demixer: Demixer) -> Floats:
        powers = relative(demixer.powers())
        for source, (spectra, loudness) in enumerate(
            zip(self._spectra, self._loudness, strict=True)
        ):
            target = np.ascontiguousarray(powers[:, source])
            for _ in range(self._sweeps):
                _refit(spectra, loudness, target)
                _refit(loudness.T, spectra.T, target.T)
            powers[:, source] = spectra @ loudness
        self._sweeps = SWEEPS
        return powers


def _refit(factor: Floats, other: Floats, target: Floats) -> None:
    """One multiplicative step of `factor`, in place, towards `factor @ other = target`."""
    inverse = 1 / np.matmul(factor, other, out=np.empty_like(target))
    factor *= ((target * inverse * inverse) @ other.T) / (inverse @ other.T)
    np.maximum(factor, SMALLEST, out=factor)
