"""Gives each source the same output at every frequency.

Permutation alignment, after Sawada, Mukai, Araki and Makino (2004), "A robust and precise method
for solving the permutation problem of frequency-domain blind source separation".

Envelopes alone often swap two voices above 4 kHz, because a voice hisses just when it does not
hum. Where a voice stands does not change with frequency, so its delays are weighed as well.
"""

from itertools import pairwise

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers

NARROWEST_HZ = 8.0
RELATIVE_WIDTH = 0.015
ANCHORS_HZ = (700.0, 2800.0)  # between them voices are strong, and small arrays tell directions
ENVELOPE_MEMORY_HZ = 400.0
PLACE_MEMORY_HZ = 1500.0
PLACE_WEIGHT = 2.0
MIN_CONTRAST = 0.1
CONTINUITY_WEIGHT = 0.7
LAGS_S = np.arange(-80, 81) / 8000  # microphones up to 3.4 m apart


def align_permutations(powers: Floats, mixing: Numbers, bin_hz: float) -> Ints:
    """(n_bins, n_outputs): the output that continues each source in each bin.

    `powers` is (n_bins, n_outputs, n_steps) and `mixing` (n_bins, n_channels, n_outputs). Bands
    are joined one by one, upwards and then downwards, to a fading memory of those before.
    """
    from scipy.optimize import linear_sum_assignment

    bands = _bands(len(powers), bin_hz)
    anchor, top = np.searchsorted([bins.start * bin_hz for bins in bands[:-1]], ANCHORS_HZ)
    directions = mixing / (np.linalg.norm(mixing, axis=1, keepdims=True) + 1e-30)
    memories = np.array([ENVELOPE_MEMORY_HZ, PLACE_MEMORY_HZ, PLACE_MEMORY_HZ]) / bin_hz
    widest = max(bins.stop - bins.start for bins in bands)
    turns = np.exp(2j * np.pi * bin_hz * np.outer(np.arange(widest), LAGS_S))
    order = np.tile(np.arange(powers.shape[1]), (len(powers), 1))

    def features(bins: slice) -> list[Numbers]:
        phases = turns[: bins.stop - bins.start] * np.exp(2j * np.pi * bin_hz * bins.start * LAGS_S)
        return [_activity(powers[bins]), *_place(directions[bins], phases)]

    # The way down starts high, so that it knows the delays before they become hard to see.
    for walk in (bands[anchor:], bands[top::-1]):
        memory = [part[order[walk[0].start]] for part in features(walk[0])]
        walked = walk[0].stop - walk[0].start
        for before, bins in pairwise(walk):
            found = features(bins)
            steps = _continuity(directions, before, bins)[order[before.start]]
            similarity = _similarity(memory, found) + CONTINUITY_WEIGHT * steps
            order[bins] = best = linear_sum_assignment(similarity, maximize=True)[1]
            width = bins.stop - bins.start
            walked += width
            shares = np.expm1(-width / memories) / np.expm1(-walked / memories)
            for held, part, share in zip(memory, found, shares, strict=True):
                held += share * (part[best] - held)
    return order


def _bands(n_bins: int, bin_hz: float) -> list[slice]:
    """Narrow at the bottom, where a harmonic of one voice lies between those of another."""
    edges = [0]
    while edges[-1] < n_bins:
        width = max(1, round(NARROWEST_HZ / bin_hz), round(RELATIVE_WIDTH * edges[-1]))
        edges.append(min(edges[-1] + width, n_bins))
    return [slice(*pair) for pair in pairwise(edges)]


def _continuity(directions: Numbers, before: slice, bins: slice) -> Floats:
    """(n_outputs, n_outputs): echoes bend a direction at random, but little from bin to bin."""
    upwards = before.start < bins.start
    old, new = directions[before][-1 if upwards else 0], directions[bins][0 if upwards else -1]
    cosines = np.abs(old.conj().T @ new) ** 2
    return np.asarray(cosines / (np.ptp(cosines) + MIN_CONTRAST))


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


def _similarity(memory: list[Numbers], found: list[Numbers]) -> Floats:
    """(n_sources, n_outputs), between what is remembered of the sources and one band."""
    activity, levels, correlations = memory
    band_activity, band_levels, band_correlations = found
    peaks = np.abs(correlations) ** 8
    expected = correlations * peaks / (peaks.sum(axis=2, keepdims=True) + 1e-300)
    places = _squared_cosines(levels, expected, band_levels, band_correlations)
    # At low frequencies all directions look alike, so small differences must count for more.
    at_no_lag = band_correlations[:, :, len(LAGS_S) // 2]
    own = _squared_cosines(band_levels, at_no_lag, band_levels, at_no_lag)
    contrast = (len(own) * own.trace() - own.sum()) / max(own.size - len(own), 1)
    return np.asarray(
        activity @ band_activity.T + PLACE_WEIGHT * places / (contrast + MIN_CONTRAST)
    )


def _squared_cosines(
    levels: Floats, cross: Numbers, other_levels: Floats, other: Numbers
) -> Floats:
    """The squared cosines between two sets of directions, from their outer products."""
    products = cross.reshape(len(cross), -1).conj() @ other.reshape(len(other), -1).T
    return np.asarray(levels @ other_levels.T + 2 * products.real)
