"""Principal components of unit variance, without the directions that are only rounding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Numbers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.threads import in_threads
from engine.ica.blocks import centred_block, row_blocks
from engine.linalg.signs import signs_of

NEGLIGIBLE_SHARE = 1e-13  # of the top eigenvalue of the correlations: the error in forming them
ROUNDING_MARGIN = 4  # dither triples the power of rounding
MIN_STEPS = 8  # in a deviation. Coarser levels are the signal itself, as in a square wave
PROBED_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Whitening:
    """`forward` (rank, n_channels) whitens, and `backward` (n_channels, rank) undoes it.

    Components descend in variance. `power` is the sum of the channels' variances.
    """

    mean: Floats
    forward: Floats
    backward: Floats
    power: float


def whiten(samples: Numbers, stored: Numbers, progress: Progress) -> Whitening:
    """The rounding that decides the rank is read from `stored`: `samples` before any filter."""
    mean, covariance = mean_and_covariance(samples, progress)
    deviation = np.sqrt(np.maximum(np.diag(covariance), 0))
    if not deviation.any():
        raise InputError("Every channel is silent or constant, so there is nothing to separate.")
    # On correlations, a channel in volts counts as much as one in microvolts.
    scaling = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
    variances, axes = np.linalg.eigh(covariance * scaling * scaling[:, None])
    rounding = (_rounding_deviation(stored) * scaling) ** 2 @ axes**2
    real = variances > np.maximum(ROUNDING_MARGIN * rounding, NEGLIGIBLE_SHARE * variances[-1])
    real[-1] = True
    axes, lengths = axes[:, real], np.sqrt(variances[real])
    forward, backward = (axes / lengths).T * scaling, axes * lengths * deviation[:, None]
    to_principal = np.linalg.svd(backward, full_matrices=False).Vh
    to_principal *= signs_of(backward @ to_principal.T)[:, None]
    power = float(np.trace(covariance))
    return Whitening(mean, to_principal @ forward, backward @ to_principal.T, power)


def mean_and_covariance(samples: Numbers, progress: Progress) -> tuple[Floats, Floats]:
    n_rows, n_channels = samples.shape
    # A value from the middle of each channel: offsets cost no digits, and constants give zeros.
    probe = np.sort(_probe(samples), axis=0)
    shift = probe[len(probe) // 2]

    def add_up(blocks: Iterator[slice]) -> Floats:
        totals = np.zeros((n_channels + 1, n_channels))
        with np.errstate(invalid="ignore", over="ignore"):
            for rows in blocks:
                block = centred_block(samples, rows, shift)
                totals[:-1] += block @ block.T
                totals[-1] += block.sum(axis=1)
        return totals

    totals = np.array(in_threads(add_up, row_blocks(n_rows, n_channels), progress))
    if not np.isfinite(totals).all():
        raise InputError(_unusable_value(samples))
    products, offset = totals[:, :-1].sum(axis=0), totals[:, -1].sum(axis=0) / n_rows
    return shift + offset, (products - n_rows * np.outer(offset, offset)) / (n_rows - 1)


def _probe(samples: Numbers) -> Floats:
    return samples[:: max(1, len(samples) // PROBED_ROWS)].astype(np.float64)


def _rounding_deviation(stored: Numbers) -> Floats:
    """(n_channels,) the error from the number format, or from the levels of a converter."""
    channels = np.sort(np.ascontiguousarray(_probe(stored).T))
    precision = np.finfo(stored.dtype if stored.dtype.kind == "f" else np.float64).eps
    if np.abs(channels).max() < np.finfo(np.float32).max:
        single = (channels.astype(np.float32) == channels).all()
        precision = max(precision, np.finfo(np.float32).eps) if single else precision
    floating = precision * np.sqrt(np.mean(channels**2, axis=1))
    steps = np.array([_level_step(channel) for channel in channels])
    return np.asarray(np.maximum(floating, steps) / np.sqrt(12))


def _level_step(ascending: Floats) -> float:
    """The spacing of the evenly spaced levels that the values lie on; 0 if there are none."""
    gaps = np.diff(ascending)
    gaps = gaps[gaps > 0]
    if len(gaps) < MIN_STEPS or ascending.std() < MIN_STEPS * gaps.min():
        return 0.0
    multiples = gaps / gaps.min()
    on_levels = np.abs(multiples - np.rint(multiples)) < 0.05
    return float(gaps.min()) if on_levels.mean() > 0.9 else 0.0


def _unusable_value(samples: Numbers) -> str:
    for rows in row_blocks(*samples.shape):
        for row, channel in np.argwhere(~np.isfinite(samples[rows]))[:1]:
            return (
                f"Channel {channel + 1} is missing or infinite at sample {rows.start + row + 1:,}."
            )
    return "The values are too large to be squared. Rescale them."
