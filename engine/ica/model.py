"""A finished instantaneous ICA, and what can be done with it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Numbers
from engine.core.progress import SILENT, Progress
from engine.core.threads import in_threads
from engine.ica.blocks import centred_block, project, row_blocks


def amari_index(unmixing: Floats, true_mixing: Floats) -> float:
    """0 if `unmixing @ true_mixing` only reorders and rescales, up to 1 if it mixes evenly.

    Amari, Cichocki and Yang (1996), "A new learning algorithm for blind signal separation".
    """
    gains = np.abs(unmixing @ true_mixing)
    leaks = (gains.sum(axis) / np.maximum(gains.max(axis), 1e-300) - 1 for axis in (0, 1))
    most = 2 * gains.size - sum(gains.shape)
    return float(sum(np.abs(leak).sum() for leak in leaks) / max(most, 1))


@dataclass(frozen=True, eq=False)
class Unmixing:
    """Sources have unit variance, and come in the order of their `shares`, largest first.

    mean: (n_channels,).
    unmixing: (n_sources, n_channels), from centred channels to sources.
    mixing: (n_channels, n_sources), and back. Each column's largest entry is positive.
    whitening: (n_sources, n_channels), from centred channels to unit principal components.
    shares: (n_sources,) of the channels' power. They add up to what the sources hold together.
    """

    mean: Floats
    unmixing: Floats
    mixing: Floats
    whitening: Floats
    explained_variance_ratio: Floats
    iterations: int
    converged: bool
    notes: tuple[str, ...]

    @property
    def peak_gains(self) -> Floats:
        """(n_sources,) the size of each source in the channel that picks it up most."""
        return np.asarray(np.abs(self.mixing).max(axis=0))

    def sources(self, samples: Numbers, progress: Progress = SILENT) -> Floats:
        """(n_sources, n_rows) float32, from `samples` (n_rows, n_channels)."""
        return project(samples, self.mean, self.unmixing, progress)

    def without(
        self, samples: Numbers, muted: Collection[int], progress: Progress = SILENT
    ) -> Floats:
        """(n_rows, n_channels) `samples` less the `muted` sources; all else in them stays."""
        chosen = sorted(set(muted))
        mixing, unmixing = self.mixing[:, chosen], self.unmixing[chosen]
        cleaned = np.empty(samples.shape, np.result_type(samples.dtype, np.float32))

        def subtract(blocks: Iterator[slice]) -> None:
            for rows in blocks:
                sources = unmixing @ centred_block(samples, rows, self.mean)
                cleaned[rows] = samples[rows] - sources.T @ mixing.T

        in_threads(subtract, row_blocks(*samples.shape), progress)
        return cleaned
