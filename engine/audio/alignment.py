"""Gives each source the same output at every frequency.

Envelopes alone often swap two voices above 4 kHz, because a voice hisses just when it does not
hum. Where a voice stands does not change with frequency, so its delays are weighed as well.
"""

import numpy as np

from engine.arrays import Floats, Ints, Numbers
from engine.parallel import spans

BAND_HZ = 62.5
ANCHOR_HZ = 700.0  # voices are strong here, and small arrays already tell directions apart
ENVELOPE_MEMORY_HZ = 400.0
PLACE_MEMORY_HZ = 1500.0
PLACE_WEIGHT = 2.0
LAGS_S = np.arange(-80, 81) / 8000  # microphones up to 3.4 m apart


def aligned_order(powers: Floats, mixing: Numbers, bin_hz: float) -> Ints:
    """(n_bins, n_outputs): the output that continues each source in each bin.

    `powers` is (n_bins, n_outputs, n_steps) and `mixing` (n_bins, n_channels, n_outputs). Bands
    are joined one by one, outwards from the anchor, to a fading memory of those before.
    """
    bands = spans(len(powers), max(1, round(BAND_HZ / bin_hz)))
    band_hz = bands[0].stop * bin_hz
    anchor = min(int(ANCHOR_HZ / band_hz), len(bands) // 2)
    directions = mixing / (np.linalg.norm(mixing, axis=1, keepdims=True) + 1e-30)
    fading = np.exp(-band_hz / np.array([ENVELOPE_MEMORY_HZ, PLACE_MEMORY_HZ, PLACE_MEMORY_HZ]))
    turns = np.exp(2j * np.pi * bin_hz * np.outer(np.arange(bands[0].stop), LAGS_S))
    order = np.tile(np.arange(powers.shape[1]), (len(powers), 1))

    def features(bins: slice) -> list[Numbers]:
        phases = turns[: bins.stop - bins.start] * np.exp(2j * np.pi * bin_hz * bins.start * LAGS_S)
        return [_activity(powers[bins]), *_place(directions[bins], phases)]

    # The way down starts well above the anchor, so that it knows the delays when it gets there.
    for walk in (bands[anchor:], bands[: 4 * anchor][::-1]):
        memory = [part[order[walk[0].start]] for part in features(walk[0])]
        for count, bins in enumerate(walk[1:], start=2):
            found = features(bins)
            order[bins] = best = _best_match(_likeness(memory, found))
            for held, part, share in zip(
                memory, found, (1 - fading) / (1 - fading**count), strict=True
            ):
                held += share * (part[best] - held)
    return order


def _activity(powers: Floats) -> Floats:
    """(n_outputs, n_steps): when each output leads the band, centred and of unit length."""
    levels = powers / (powers.mean(axis=2, keepdims=True) + 1e-30)
    activity: Floats = (levels / (levels.sum(axis=1, keepdims=True) + 1e-2)).mean(axis=0)
    activity -= activity.mean(axis=1, keepdims=True)
    activity /= np.linalg.norm(activity, axis=1, keepdims=True) + 1e-30
    return activity


def _place(directions: Numbers, phases: Numbers) -> tuple[Floats, Numbers]:
    """Levels (n_outputs, n_channels) and cross-correlations (n_outputs, n_pairs, n_lags)."""
    first, second = np.triu_indices(directions.shape[1], 1)
    cross = directions[:, first] * directions[:, second].conj()
    return (np.abs(directions) ** 2).mean(axis=0).T, cross.T @ phases / len(phases)


def _likeness(memory: list[Numbers], found: list[Numbers]) -> Floats:
    """(n_sources, n_outputs), between what is remembered of the sources and one band."""
    activity, levels, correlations = memory
    peaks = np.abs(correlations) ** 8
    expected = correlations * peaks / (peaks.sum(axis=2, keepdims=True) + 1e-300)
    delays = (expected.reshape(len(levels), -1).conj() @ found[2].reshape(len(levels), -1).T).real
    return np.asarray(activity @ found[0].T + PLACE_WEIGHT * (levels @ found[1].T + 2 * delays))


def _best_match(likeness: Floats) -> Ints:
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(likeness, maximize=True)[1])
