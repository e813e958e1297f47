"""All eigenpairs of the short side's cross products, accurate far down the spectrum."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.core.threads import cancellable, single_threaded_blas
from engine.data.centred import Centred

# Squaring the data leaves an error of 1e-16 of the top eigenvalue in all the others. So those
# below this share of the top are found again, from the data with the larger ones taken out.
TRUSTED_SHARE = 1e-5
# A variance below this share of the first (1e-12 in deviation) cannot be told from rounding.
NEGLIGIBLE_SHARE = 1e-24
QUICK_SIZE = 500
THREADED_SIZE = 1200


@dataclass(frozen=True, eq=False)
class Spectrum:
    """`variances` descend; `vectors` (short side, n) are axes if tall and unit scores if wide."""

    variances: Floats
    vectors: Floats
    complete: bool


def descending_eigh(symmetric: Floats, progress: Progress) -> tuple[Floats, Floats]:
    solve = partial(np.linalg.eigh, symmetric)
    # BLAS's own threads keep spinning after a call, which halves the speed of the next sweep.
    with single_threaded_blas() if len(symmetric) <= THREADED_SIZE else nullcontext():
        values, vectors = solve() if len(symmetric) <= QUICK_SIZE else cancellable(solve, progress)
    return values[::-1].copy(), vectors[:, ::-1].copy()


def count_trusted(variances: Floats) -> int:
    return int(np.count_nonzero(variances >= TRUSTED_SHARE * variances[0]))


def full_spectrum(data: Centred, progress: Progress) -> Spectrum:
    """By the covariance matrix if the data are tall, and by the Gram matrix if wide."""
    products = data.cross_products(progress.part(0, 0.5))
    if not data.matrix.tall:
        # Centring leaves the all-ones vector with no variance. Push it below zero, to come last.
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True) + data.total_variance / products.size
    variances, vectors = descending_eigh(products, progress.part(0.5, 0.5))
    if not data.matrix.tall:
        variances, vectors = variances[:-1], vectors[:, :-1]
    settled = count_trusted(variances)
    progress = progress.part(0.5, 1)
    while settled < len(variances):
        tail = vectors[:, settled:]
        products = data.cross_products(progress.part(0, 0.5), np.ascontiguousarray(tail))
        progress = progress.part(0.5, 1)
        variances[settled:], rotation = descending_eigh(products, progress)
        tail[:] = cancellable(partial(np.matmul, tail, rotation), progress)
        if variances[settled] <= NEGLIGIBLE_SHARE * variances[0]:
            break
        settled += count_trusted(variances[settled:])
    order = np.argsort(-variances[:settled], kind="stable")
    return Spectrum(variances[order], vectors[:, order], complete=True)
