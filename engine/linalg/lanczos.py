"""The leading eigenpairs of a large matrix, by block Lanczos run to a residual test.

Golub and Underwood (1977), "The block Lanczos method for computing eigenvalues".
Thick restarts: Wu and Simon (2000), "Thick-restart Lanczos method for large symmetric eigenvalue
problems".

`leading_spectrum` never restarts, as each of its products is a pass over the data. `leading_pairs`
is for cheap products, where a large basis would cost more than they do.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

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
DENSE_SIZE = 72  # up to here, all pairs take less time than a search for a few
BLOCKS_HELD = 8
MIN_HELD = 32
MAX_STEPS = 300
ROUNDING = 1e-13  # of the largest eigenvalue: no residual can be relied on to get smaller


class Pairs(NamedTuple):
    """`values` descend, and `vectors` are unit rows. Those past the wanted ones are rough."""

    values: Floats
    vectors: Floats
    converged: bool = True


class _Krylov:
    """An orthonormal basis that grows a block at a time, and stays orthogonal to `locked` rows.

    The first block spans `start` (block, side).
    """

    def __init__(self, start: Floats, locked: Floats, random: np.random.Generator) -> None:
        self._remainder, self._locked, self._random = start, locked, random
        self._basis, self._projected = locked, np.zeros((0, 0))

    def __len__(self) -> int:
        return len(self._projected)

    def extend(self, apply: Callable[[Floats], Floats]) -> None:
        (block, side), n_locked = self._remainder.shape, len(self._locked)
        first = n_locked + len(self)
        end = first + block
        if end > len(self._basis):
            self._basis = np.vstack([self._basis, np.empty((max(end // 2, 8 * block), side))])
        basis = self._basis[:end]
        basis[first:] = _orthonormal_rows(self._remainder, basis[:first], self._random)
        image = apply(basis[first:])
        overlaps = image @ basis.T
        self._remainder = image - overlaps @ basis
        if n_locked:
            self._remainder -= (self._remainder @ self._locked.T) @ self._locked
        earlier, self._projected = self._projected, np.zeros((end - n_locked,) * 2)
        self._projected[:-block, :-block] = earlier
        self._projected[-block:] = overlaps[:, n_locked:]  # eigh reads the lower triangle alone

    def ritz(self, progress: Progress) -> tuple[Floats, Floats]:
        """Descending Ritz values, and a row of `weights` on the basis for each."""
        values, weights = descending_eigh(self._projected, progress)
        return values, weights.T

    def residuals(self, weights: Floats) -> Floats:
        last = weights[:, -len(self._remainder) :]
        return np.asarray(np.linalg.norm(last @ self._remainder, axis=1))

    def vectors(self, weights: Floats) -> Floats:
        return weights @ self._basis[len(self._locked) :][: len(self)]

    def restart(self, values: Floats, weights: Floats) -> None:
        """Keep only these Ritz pairs."""
        self._basis[len(self._locked) :][: len(values)] = self.vectors(weights)
        self._projected = np.diag(values)


def is_dense(size: int, block: int) -> bool:
    """Whether a problem is too small to be worth a search with `block` vectors."""
    return size <= max(DENSE_SIZE, (BLOCKS_HELD + 1) * block)


def dense_pairs(symmetric: Floats, block: int, progress: Progress) -> Pairs:
    values, vectors = descending_eigh(symmetric, progress)
    return Pairs(values[:block], vectors.T[:block])


def leading_pairs(
    apply: Callable[[Floats], Floats],
    guess: Floats,
    wanted: int,
    residual: float,
    progress: Progress,
    magnitude: float = 0.0,
) -> Pairs:
    """A pair for each row of `guess` (block, size), by block Lanczos with restarts.

    `apply` multiplies rows by the operator. The search ends when each of the first `wanted` pairs
    is off by no more than `residual` times its own eigenvalue. If `apply` cancels large terms,
    give their `magnitude`, which limits what can be reached.
    """
    block, size = guess.shape
    if is_dense(size, block):
        return dense_pairs(apply(np.eye(size)), block, progress)
    krylov = _Krylov(guess, guess[:0], np.random.default_rng(0))
    room = max(BLOCKS_HELD * block, MIN_HELD)
    for step in range(1, MAX_STEPS + 1):
        progress(0)
        krylov.extend(apply)
        values, weights = (each[: room // 2] for each in krylov.ritz(progress))
        allowed = np.maximum(
            residual * values[:wanted], ROUNDING * max(values[0], -values[-1], magnitude)
        )
        converged = bool((krylov.residuals(weights[:wanted]) <= allowed).all())
        if converged or step == MAX_STEPS:
            break
        if len(krylov) + block > room:
            krylov.restart(values, weights)
    return Pairs(values[:block], krylov.vectors(weights[:block]), converged)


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
            found = _unlocked_pairs(data, locked, missing, block, floor, random, progress)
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


def _unlocked_pairs(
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
    side, next_check = min(data.shape), wanted + block
    krylov = _Krylov(random.standard_normal((block, side)), locked, random)
    for size in range(block, side // 2, block):
        fraction = size / (size + 8 * wanted + 200)
        waiting = progress.part(fraction, fraction)
        krylov.extend(partial(_apply, data, progress=waiting))
        if size < next_check:
            continue
        next_check = int(size * CHECK_GROWTH)
        values, weights = krylov.ritz(waiting)
        if values[0] <= floor:
            return values[:0], locked[:0]
        kept = min(wanted, count_trusted(values))
        allowed = RESIDUAL * values[:kept] if kept == wanted else LOCKING_RESIDUAL * values[0]
        if (krylov.residuals(weights[:kept]) <= allowed).all():
            return values[:kept], krylov.vectors(weights[:kept])
    return None


def _apply(data: Centred, rows: Floats, progress: Progress) -> Floats:
    """`rows` times the short side's cross products, scaled to a trace of 1."""
    first, second = (data.project, data.combine)[:: 1 if data.matrix.tall else -1]
    root = np.sqrt(data.total_variance * (data.shape[0] - 1))
    image: Floats = second(first(rows.T, progress) / root, progress).T / root
    return image


def _orthonormal_rows(rows: Floats, basis: Floats, random: np.random.Generator) -> Floats:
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
