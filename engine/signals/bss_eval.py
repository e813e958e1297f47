"""BSS-eval: how well known sources were recovered.

Vincent, Gribonval and Févotte (2006), "Performance measurement in blind audio source separation".

The measures are ratios of the energies of projections, so only correlations are needed and no
signal is ever filtered.
"""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Truth

TAPS = 512
LIMIT_DB = 100.0
"""Ratios stop here, in both directions: past it they would measure rounding."""

_FFT_FRAMES = 8192
_RIDGE = 1e-13


@dataclass(frozen=True)
class Score:
    """One true source. With no `estimate` left for it, `estimate` is None and the rest are NaN.

    SDR counts every error, SIR only the other sources. A gain is the rise over the mixture.
    """

    name: str
    estimate: int | None = None
    sdr_db: float = math.nan
    sir_db: float = math.nan
    sdr_gain_db: float = math.nan
    sir_gain_db: float = math.nan


def score(
    truth: Truth, estimates: Floats, mixture: Floats, progress: Progress = SILENT
) -> tuple[Score, ...]:
    """Pairs `estimates` (n, n_frames) with the sources for the best mean SDR.

    `mixture` (n_frames,) is the channel that the gains are measured against.
    """
    from scipy.optimize import linear_sum_assignment

    sdr, sir = _ratios(truth.images, [*estimates, mixture], progress)
    scores = [Score(name) for name in truth.names]
    for source, match in zip(*linear_sum_assignment(sdr[:, :-1], maximize=True), strict=True):
        ratios = np.array([sdr[source, match], sir[source, match]])
        gains = ratios - [sdr[source, -1], sir[source, -1]]
        scores[source] = Score(truth.names[source], int(match), *ratios.tolist(), *gains.tolist())
    return tuple(scores)


def _ratios(sources: Floats, signals: list[Floats], progress: Progress) -> tuple[Floats, Floats]:
    """SDR and SIR in dB, each (n_sources, n_signals)."""
    n_sources = len(sources)
    lagged = _correlations([*sources, *signals], n_sources, progress.part(0, 0.4))
    gram = _gram(lagged[:, :n_sources], progress.part(0.4, 0.5))
    overlaps = lagged[:, n_sources:].transpose(0, 2, 1).reshape(n_sources * TAPS, -1)
    own = np.empty((n_sources, len(signals)))
    for source in range(n_sources):
        rows = slice(source * TAPS, (source + 1) * TAPS)
        own[source] = _explained(gram[rows, rows].copy(), overlaps[rows], progress.part(0.5, 0.5))
    explained = _explained(gram, overlaps, progress.part(0.5, 1))
    return _decibels(own, 1 - own), _decibels(own, explained - own)


def _correlations(tracks: list[Floats], n_sources: int, progress: Progress) -> Floats:
    """(n_sources, n_tracks, TAPS): each of the first tracks, delayed, against all, at energy 1."""
    hop, n_frames = _FFT_FRAMES - TAPS, len(tracks[0])
    cross = np.zeros((n_sources, len(tracks), _FFT_FRAMES // 2 + 1), np.complex128)
    energies = np.zeros(len(tracks))
    for start in progress.each(range(0, n_frames, hop)):
        block = np.array([track[start : start + _FFT_FRAMES] for track in tracks], np.float64)
        heads = np.fft.rfft(block[:n_sources, :hop], _FFT_FRAMES)
        cross += heads.conj()[:, None] * np.fft.rfft(block, _FFT_FRAMES)
        energies += np.square(block[:, :hop]).sum(axis=1)
    norms = np.sqrt(np.where(energies > 0, energies, 1))
    lagged: Floats = np.fft.irfft(cross)[..., :TAPS] / np.outer(norms[:n_sources], norms)[..., None]
    return lagged


def _gram(lagged: Floats, progress: Progress) -> Floats:
    """The products of all delayed copies of the sources, (n_sources * TAPS,) square."""
    n_sources = len(lagged)
    gram = np.empty((n_sources, TAPS, n_sources, TAPS))
    for first, second in np.ndindex(n_sources, n_sources):
        progress(first / n_sources)
        both_ways = np.concatenate([lagged[first, second, ::-1], lagged[second, first, 1:]])
        gram[first, :, second] = np.lib.stride_tricks.sliding_window_view(both_ways, TAPS)[::-1]
    square = gram.reshape(n_sources * TAPS, -1)
    square[np.diag_indices_from(square)] += _RIDGE  # a source may be silent, or another's copy
    return square


def _explained(gram: Floats, overlaps: Floats, progress: Progress) -> Floats:
    """The energy of each signal in the span of the sources. Overwrites `gram`.

    Sources are eliminated one at a time, which leaves room to cancel between them.
    """
    energies = np.zeros(overlaps.shape[1])
    n_rows = len(gram)
    while len(gram):
        progress(1 - len(gram) / n_rows)
        coupling, rest = gram[:TAPS, TAPS:], gram[TAPS:, TAPS:]
        solved = np.linalg.solve(gram[:TAPS, :TAPS], np.hstack([coupling, overlaps[:TAPS]]))
        filters = solved[:, len(rest) :]
        energies += (overlaps[:TAPS] * filters).sum(axis=0)
        for start in range(0, len(rest), TAPS):
            progress(1 - len(gram) / n_rows)
            rows = slice(start, start + TAPS)
            rest[rows] -= coupling[:, rows].T @ solved[:, : len(rest)]
        gram, overlaps = rest, overlaps[TAPS:] - coupling.T @ filters
    return energies


def _decibels(wanted: Floats, unwanted: Floats) -> Floats:
    ratio = np.maximum(wanted, 1e-40) / np.maximum(unwanted, 1e-20)
    return np.asarray(np.clip(10 * np.log10(ratio), -LIMIT_DB, LIMIT_DB))
