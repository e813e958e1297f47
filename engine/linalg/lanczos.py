"""The leading eigenpairs of a large matrix, by block Lanczos run to a residual test.

Golub and Underwood (1977), "The block Lanczos method for computing eigenvalues".
"""

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.core.threads import single_threaded_blas
from engine.data.centred import Centred
from engine.linalg.spectrum import (
    NEGLIGIBLE_SHARE,
    Spectrum,
    count_trusted,
    descending_eigh,
)

BLOCK = 16
RESIDUAL = 1e-8  # of each pair's own eigenvalue
LOCKING_RESIDUAL = 1e-14  # of the top eigenvalue, for pairs that must be taken out exactly
CHECK_GROWTH = 1.12  # the basis grows by this factor between residual tests


def leading_spectrum(data: Centred, wanted: int, seed: int, progress: Progress) -> Spectrum | None:
    """The first `wanted` pairs, or all if the rank is lower. None if a full solve is cheaper."""
    random = np.random.default_rng(seed)
    variances: Floats = np.empty(0)
    locked: Floats = np.empty((0, min(data.shape)))
    rounding = data.rounding_variance.min() / data.total_variance
    block = BLOCK
    with single_threaded_blas():
        while (missing := wanted - len(variances)) > 0:
            floor = max(NEGLIGIBLE_SHARE * variances[0], rounding) if len(variances) else 0.0
            found = _lanczos(data, locked, missing, block, floor, random, progress)
            if found is None:
                return None
            values, vectors = found
            if len(values) == 0:
                break
            if block < missing and _fills_block(values, block):
                block = missing
                continue
            variances, locked = np.concatenate([variances, values]), np.vstack([locked, vectors])
    return Spectrum(variances * data.total_variance, locked.T, complete=len(variances) < wanted)


def _fills_block(values: Floats, block: int) -> bool:
    """A block sees only as many copies of an eigenvalue as it has vectors; there may be more."""
    first, last = values[: max(len(values) - block + 1, 0)], values[block - 1 :]
    return bool((first - last <= 100 * RESIDUAL * first).any())


def _lanczos(
    data: Centred,
    locked: Floats,
    wanted: int,
    block: int,
    floor: float,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Floats, Floats] | None:
    """Up to `wanted` shares of variance above `floor`, and their vectors as rows.

    The search is orthogonal to the rows of `locked`, and stops short of untrusted eigenvalues.
    """
    side, n_locked = min(data.shape), len(locked)
    basis = locked
    projected = np.zeros((0, 0))
    remainder = random.standard_normal((block, side))
    next_check = wanted + block
    for size in range(block, side // 2, block):
        fraction = size / (size + 8 * wanted + 200)
        waiting = progress.part(fraction, fraction)
        end = n_locked + size
        if end > len(basis):
            basis = np.vstack([basis, np.empty((max(end // 2, 8 * block), side))])
        basis[end - block : end] = orthonormal_rows(remainder, basis[: end - block], random)
        image = _apply(data, basis[end - block : end], waiting)
        overlaps = image @ basis[:end].T
        remainder = image - overlaps @ basis[:end]
        remainder -= (remainder @ locked.T) @ locked
        projected = np.pad(projected, (0, block))
        projected[-block:] = overlaps[:, n_locked:]  # eigh reads the lower triangle alone
        if size < next_check:
            continue
        next_check = int(size * CHECK_GROWTH)
        values, ritz = descending_eigh(projected, waiting)
        if values[0] <= floor:
            return values[:0], basis[:0]
        kept = min(wanted, count_trusted(values))
        residuals = np.linalg.norm(ritz[-block:, :kept].T @ remainder, axis=1)
        allowed = RESIDUAL * values[:kept] if kept == wanted else LOCKING_RESIDUAL * values[0]
        if (residuals <= allowed).all():
            return values[:kept], ritz[:, :kept].T @ basis[n_locked:end]
    return None


def _apply(data: Centred, rows: Floats, progress: Progress) -> Floats:
    """`rows` times the short side's cross products, scaled to a trace of 1."""
    first, second = (data.project, data.combine)[:: 1 if data.matrix.tall else -1]
    root = np.sqrt(data.total_variance * (data.shape[0] - 1))
    image: Floats = second(first(rows.T, progress) / root, progress).T / root
    return image


def orthonormal_rows(rows: Floats, basis: Floats, random: np.random.Generator) -> Floats:
    """Orthonormal rows outside the span of `basis`. Random ones replace any that lie within it."""
    while True:
        rows = np.linalg.qr(rows.T).Q.T
        rows = rows - (rows @ basis.T) @ basis
        lengths, rotation = np.linalg.eigh(rows @ rows.T)
        rows = rotation.T @ rows
        if lengths[0] > 0.5:
            return np.asarray(rows / np.sqrt(lengths)[:, None])
        lost = lengths < 1e-12
        rows[lost] = random.standard_normal((np.count_nonzero(lost), rows.shape[1]))
