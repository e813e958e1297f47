"""Trustworthiness: whether rows that look near each other really are.

Venna and Kaski (2001), "Neighborhood preservation in nonlinear projection methods: an experimental
study".
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.progress import SILENT, Progress
from engine.core.threads import in_threads, spans
from engine.data.centred import Centred
from engine.data.mapped import in_memory
from engine.methods.neighbors.nearest import nearest
from engine.methods.result import Result

NEIGHBORS = 10
MAX_PAIRS = 25_000_000
MIN_JUDGED = 100
BLOCK_CELLS = 1 << 18
TIE = 1e-9


@dataclass(frozen=True)
class Trust:
    """From 0 to 1; a random layout gets about 0.5. It was judged at `n_judged` of the rows."""

    value: float
    neighbors: int
    n_judged: int
    n_rows: int

    @property
    def basis(self) -> str:
        sampled = f", at a sample of {self.n_judged:,} rows" * (self.n_judged < self.n_rows)
        return f"Trustworthiness is for {self.neighbors} neighbours{sampled}."


def trustworthiness(result: Result, k: int, progress: Progress = SILENT) -> Trust | None:
    """For the first `k` components, against the scaled data. None for fewer than three rows."""
    if not result.dataset.has_points:
        result.require_samples("Trustworthiness")
    data, n_rows = result.preprocessed.data, len(result.rows)
    neighbors = min(NEIGHBORS, (n_rows - 1) // 2)
    if neighbors < 1:
        return None
    n_judged = min(n_rows, max(MAX_PAIRS // n_rows, MIN_JUDGED))
    judged = np.sort(np.random.default_rng(result.recipe.seed).permutation(n_rows)[:n_judged])
    scores = in_memory(result.scores_for(k, progress.part(0, 0.1)))
    layout = np.ascontiguousarray(scores / (np.abs(scores).max() or 1), np.float32)
    near, _ = nearest(layout, neighbors, progress.part(0.1, 0.4), judged)
    ranks = _ranks(data, judged, near, progress.part(0.4, 1))
    worst = n_judged * neighbors * (2 * n_rows - 3 * neighbors - 1) / 2
    value = 1 - np.maximum(ranks - neighbors, 0).sum() / worst
    return Trust(float(value), neighbors, n_judged, n_rows)


def _ranks(data: Centred, judged: Ints, near: Ints, progress: Progress) -> Ints:
    """For each row in `near` (n_judged, k), its place by true distance from its judged row."""
    unit = np.sqrt(data.total_variance)
    centres = data.read(judged) / unit
    lengths = _squares(centres)
    limits = np.array([_squares(data.read(each) / unit - centres) for each in near.T])
    # Less the centre's own length, which the products below leave out too.
    limits = np.where(limits > 0, limits * (1 - TIE) - TIE * lengths, -np.inf) - lengths

    def count_nearer(blocks: Iterator[slice]) -> Ints:
        counts = np.zeros(limits.shape, np.int64)
        for rows in blocks:
            block = data.read(rows) / unit
            distances = _squares(block) - 2 * centres @ block.T
            for count, limit in zip(counts, limits, strict=True):
                count += np.count_nonzero(distances < limit[:, None], axis=1)
        return counts

    step = max(1, BLOCK_CELLS // max(len(judged), data.shape[1] // 8))
    # Each judged row is nearer to itself than any other, which makes the first place 1.
    return np.asarray(np.sum(in_threads(count_nearer, spans(data.shape[0], step), progress), 0).T)


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
