"""Measures of a separation that need no true sources. Signals are (n_signals, n_samples)."""

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.signals.stft import frame_near, short_time_spectra

FRAME_S = 0.064
ECHO_DECAY = 0.6  # of the power, for each half frame
MIN_NEW_SHARE = 0.025  # of the remainder
MIN_NEW_POWER = 2.5e-4  # of the recording
GAUSSIAN_SPREAD = (0.8, 1.25)  # a Gaussian's power has a variance of its squared mean


def _powers(signals: Floats, rate_hz: float) -> Floats:
    frame = frame_near(FRAME_S, rate_hz)
    return np.abs(short_time_spectra(signals, frame, frame // 2)) ** 2


def overlap(sources: Floats, rate_hz: float) -> float:
    """How much the sources sound at the same time and pitch. Leakage raises it."""
    powers = _powers(sources, rate_hz)
    return float((np.sqrt(powers).sum(axis=1) ** 2).sum(dtype=float) / powers.sum(dtype=float) - 1)


def holds_another_source(remainder: Floats, sources: Floats, rate_hz: float) -> bool:
    """Whether `remainder` (n_samples,) sounds where no echo of the sources could."""
    from scipy.ndimage import uniform_filter1d

    powers = uniform_filter1d(_powers(np.vstack([sources, remainder]), rate_hz), 3, axis=0)
    left, echoes = powers[:, -1], powers[:, :-1].sum(axis=1)
    for step in range(1, echoes.shape[1]):
        echoes[:, step] += ECHO_DECAY * echoes[:, step - 1]
    new = left[left > 2 * echoes].sum()
    return bool(new > max(MIN_NEW_SHARE * left.sum(), MIN_NEW_POWER * powers.sum()))


def steady_noises(sources: Floats, rate_hz: float) -> Ints:
    """The sources that look like stationary Gaussian noise."""
    powers = _powers(sources, rate_hz)
    means = powers.mean(axis=2, dtype=float) + 1e-30
    spread = (powers.var(axis=2) / means).sum(axis=0) / means.sum(axis=0)
    return np.flatnonzero((spread > GAUSSIAN_SPREAD[0]) & (spread < GAUSSIAN_SPREAD[1]))
