"""Gains that keep sound from clipping, and that make tracks equally loud."""

from collections.abc import Iterable, Sequence

import numpy as np

from engine.core.arrays import Floats
from engine.core.threads import spans

_TARGET_RMS = 0.05  # speech peaks within 26 dB of this, so separate calls reach the same level
_LOWEST_TARGET_RMS = 0.025
_BLOCK_FRAMES = 1024
_CHUNK_FRAMES = 256 * _BLOCK_FRAMES
_LOUDEST_SHARE = 0.02
_PAUSE_POWER = 1e-2
# A track this far below the loudest, or below full scale, holds only noise or rounding.
_FAINT_BESIDE_LOUDEST = 1e-3
_FAINT_RMS = 1e-5
# So that rounding to float32 cannot carry a scaled peak past 1.
_CEILING = 1 - 1e-6


def peak(samples: Floats) -> float:
    """The largest finite magnitude, or 0."""
    highest = 0.0
    for span in spans(len(samples), _CHUNK_FRAMES):
        chunk = np.abs(samples[span])
        top = chunk.max(initial=0)
        highest = max(highest, float(top if np.isfinite(top) else _finite(chunk).max()))
    return highest


def headroom(arrays: Iterable[Floats]) -> float:
    """The one gain, at most 1, that keeps all of `arrays` from peaking above 1."""
    highest = max(map(peak, arrays), default=0.0)
    return 1.0 if highest <= 1 else _CEILING / highest


def loudness(track: Floats) -> float:
    """The RMS of `track` (n_frames,), leaving out its pauses and its few loudest moments."""
    powers = np.sort(_block_powers(track))
    powers = powers[powers > 0]
    if not len(powers):
        return 0.0
    powers = powers[: max(1, int(len(powers) * (1 - _LOUDEST_SHARE)))]
    return float(np.sqrt(powers[powers >= _PAUSE_POWER * powers.mean()].mean()))


def listening_gains(tracks: Sequence[Floats]) -> list[float]:
    """A gain for each track (n_frames,), which makes all equally loud and lets none clip.

    A nearly silent track stays faint. A track with a spike far above the rest of it is turned
    down alone, where matching it would make all the others faint.
    """
    levels = [loudness(track) for track in tracks]
    loudest = max(levels, default=0.0)
    if loudest < _FAINT_RMS:
        return [headroom([track]) for track in tracks]
    faint = max(_FAINT_RMS, _FAINT_BESIDE_LOUDEST * loudest)
    levels = [level if level >= faint else loudest for level in levels]
    limits = [_CEILING / max(peak(track), _FAINT_RMS) for track in tracks]
    reachable = [level * limit for level, limit in zip(levels, limits, strict=True)]
    target = min([_TARGET_RMS, *(level for level in reachable if level >= _LOWEST_TARGET_RMS)])
    return [min(target / level, limit) for level, limit in zip(levels, limits, strict=True)]


def _block_powers(track: Floats) -> Floats:
    sums = [np.zeros(0)]
    for span in spans(len(track), _CHUNK_FRAMES):
        squares = np.square(track[span], dtype=np.float64)
        sums.append(np.add.reduceat(squares, np.arange(0, len(squares), _BLOCK_FRAMES)))
    return _finite(np.concatenate(sums)) / max(1, min(_BLOCK_FRAMES, len(track)))


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0)
