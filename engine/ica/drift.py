"""Take out slow drift, which would otherwise claim components of its own."""

import math
from collections.abc import Iterator

import numpy as np

from engine.core.arrays import Floats, Numbers
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.threads import in_threads, spans

KERNEL_PERIODS = 3.3  # of the cutoff; a Hamming window then falls off within half of it each way
SHORTEST_TRANSFORM = 1 << 14


def high_pass(
    samples: Numbers, rate_hz: float, cutoff_hz: float = 1.0, progress: Progress = SILENT
) -> Floats:
    """A float32 copy of `samples` (n_rows, n_channels), with no shift in phase.

    The gain is 0 below half of `cutoff_hz`, a half at it, and 1 above one and a half times it.
    """
    if not 0 < cutoff_hz < rate_hz / 2:
        raise InputError(
            f"The high-pass cutoff must be above 0 and below {rate_hz / 2:g} Hz, "
            f"half the sampling rate, not {cutoff_hz:g} Hz."
        )
    n_rows, n_channels = samples.shape
    reach = min(math.ceil(KERNEL_PERIODS * rate_hz / cutoff_hz / 2), n_rows - 1)
    kernel = np.sinc(2 * cutoff_hz / rate_hz * np.arange(-reach, reach + 1))
    kernel *= np.hamming(len(kernel))
    length = max(SHORTEST_TRANSFORM, 1 << (4 * reach).bit_length())
    low_pass = np.fft.rfft(kernel / kernel.sum(), length)
    filtered = np.empty((n_channels, n_rows), np.float32)

    def subtract_drift(tasks: Iterator[tuple[slice, int]]) -> None:
        for rows, channel in tasks:
            first, last = rows.start - reach, rows.stop + reach
            stretch = samples[max(first, 0) : last, channel].astype(np.float64)
            stretch = np.pad(stretch, (max(-first, 0), max(last - n_rows, 0)), "reflect")
            stretch -= stretch[0]  # so that a flat channel comes out as exact zeros
            drift = np.fft.irfft(np.fft.rfft(stretch, length) * low_pass)[2 * reach : len(stretch)]
            filtered[channel, rows] = stretch[reach : len(stretch) - reach] - drift

    cuts = spans(n_rows, length - 2 * reach)
    in_threads(
        subtract_drift, [(cut, each) for cut in cuts for each in range(n_channels)], progress
    )
    return filtered.T
