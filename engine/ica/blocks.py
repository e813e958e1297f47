"""Passes over a long recording, a cache-sized block of rows at a time."""

from collections.abc import Iterator

import numpy as np

from engine.core.arrays import Floats, Numbers
from engine.core.progress import Progress
from engine.core.threads import even_spans, in_threads
from engine.data.matrix import CACHE_CELLS

MIN_BLOCK_ROWS = 512


def row_blocks(n_rows: int, n_channels: int) -> list[slice]:
    return even_spans(n_rows, max(CACHE_CELLS // n_channels, MIN_BLOCK_ROWS))


def centred_block(samples: Numbers, rows: slice, centre: Floats) -> Floats:
    """(n_channels, len(rows)) in float64. Channels are rows, as NumPy is slow on short rows."""
    block = np.array(samples[rows].T, np.float64, order="C")
    block -= centre[:, None]
    return block


def project(samples: Numbers, mean: Floats, weights: Floats, progress: Progress) -> Floats:
    """(n_sources, n_rows) float32: `weights` (n_sources, n_channels) times the centred samples."""
    projected = np.empty((len(weights), len(samples)), np.float32)

    def write(blocks: Iterator[slice]) -> None:
        for rows in blocks:
            projected[:, rows] = weights @ centred_block(samples, rows, mean)

    in_threads(write, row_blocks(*samples.shape), progress)
    return projected
