"""Change of sample rate by a windowed sinc, for a whole sound or for any stretch of it.

Smith and Gossett (1984), "A flexible sampling-rate conversion method".
"""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.arrays import Floats
from engine.core.progress import SILENT, Progress
from engine.core.threads import spans

_ZERO_CROSSINGS = 32
_KAISER_BETA = 8.6
# The filter's slope then ends where aliasing would begin.
_CUTOFF = 0.92
_MAX_PHASES = 4096
_BLOCK_TAPS = 1 << 18


def resampled_length(n_frames: int, from_hz: float, to_hz: float) -> int:
    return -(-n_frames * round(to_hz) // round(from_hz))


def resample(samples: Floats, from_hz: float, to_hz: float, progress: Progress = SILENT) -> Floats:
    """`samples` (n_frames,) at another rate, with no delay. Rates count as whole numbers."""
    if round(from_hz) == round(to_hz):
        return samples
    result = np.empty(resampled_length(len(samples), from_hz, to_hz), np.float32)
    block = max(1, _BLOCK_TAPS // _kernels(round(from_hz), round(to_hz)).shape[1])
    for span in progress.each(spans(len(result), block)):
        result[span] = stretch(samples, from_hz, to_hz, span.start, span.stop - span.start)
    return result


def stretch(samples: Floats, from_hz: float, to_hz: float, start: int, n_frames: int) -> Floats:
    """`n_frames` of the resampled sound from its frame `start`; silence lies around the sound."""
    from_hz, to_hz = round(from_hz), round(to_hz)
    if from_hz == to_hz:
        return _padded(samples, start, n_frames)
    kernels = _kernels(from_hz, to_hz)
    n_phases, n_taps = kernels.shape
    first, remainder = divmod(start * from_hz, to_hz)
    # For each new frame, the old frame before it and the kernel for the fraction between.
    tick, step = remainder * n_phases, from_hz * n_phases
    ticks = np.arange(tick, tick + n_frames * step, step, dtype=np.int64)
    offsets, phases = np.divmod(ticks // to_hz, n_phases)
    around = _padded(samples, first - n_taps // 2 + 1, int(offsets[-1]) + n_taps)
    windows = sliding_window_view(around, n_taps)[offsets]
    result: Floats = np.einsum("ft,ft->f", windows, kernels[phases])
    return result


def _padded(samples: Floats, start: int, n_frames: int) -> Floats:
    inside = samples[max(start, 0) : max(start + n_frames, 0)]
    if len(inside) == n_frames:
        return inside
    padded = np.zeros(n_frames, np.float32)
    padded[max(-start, 0) :][: len(inside)] = inside
    return padded


@lru_cache(maxsize=4)
def _kernels(from_hz: int, to_hz: int) -> Floats:
    """(n_phases, n_taps): the filter at evenly spaced fractions of a frame."""
    narrowing = min(1.0, to_hz / from_hz)
    n_phases = min(to_hz // math.gcd(from_hz, to_hz), math.ceil(_MAX_PHASES * narrowing))
    half = math.ceil(_ZERO_CROSSINGS / narrowing)
    lags = np.arange(1 - half, half + 1) - np.arange(n_phases)[:, None] / n_phases
    window = np.i0(_KAISER_BETA * np.sqrt(1 - (lags / half) ** 2))
    kernels: Floats = np.sinc(_CUTOFF * narrowing * lags) * window
    kernels /= kernels.sum(axis=1, keepdims=True)
    return kernels.astype(np.float32)
