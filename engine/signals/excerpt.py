"""A bounded part of a recording to learn from."""

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.threads import spans

PIECES = 16


def excerpt(samples: Floats, most: int, progress: Progress) -> Floats:
    """At most `most` of (n_frames, n_channels), as centred float32 (n_channels, n) near 1.

    A longer recording gives pieces spread evenly over the part that is not silent, so that
    whoever speaks only early or late is still heard.
    """
    if len(samples) > most:
        pieces = spans(len(samples), most // PIECES)
        levels = np.empty(len(pieces))
        for index, piece in enumerate(pieces):
            progress(index / len(pieces))
            levels[index] = _peak(samples[piece])
        audible = np.flatnonzero(levels >= 0.1 * np.sort(levels)[-PIECES])
        audible = audible[levels[audible] > 0] if levels.any() else audible
        chosen = np.unique(audible[np.linspace(0, len(audible) - 1, PIECES).round().astype(int)])
        samples = np.concatenate([samples[pieces[index]] for index in chosen])
    peak = _peak(samples) or 1.0
    signals = np.empty(samples.shape[::-1], np.float32)
    for signal, channel in zip(signals, samples.T, strict=True):
        progress(1.0)
        signal[:] = channel / peak
        signal -= signal.sum(dtype=float) / max(len(signal), 1)
    return signals


def _peak(samples: Floats) -> float:
    peak = float(np.abs(samples).max(initial=0))
    if not np.isfinite(peak):
        raise InputError("The recording holds samples that are not finite numbers.")
    return peak
