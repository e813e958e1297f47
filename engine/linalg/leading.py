"""The largest eigenpairs of a symmetric operator, from a guess that may already be close."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.linalg.lanczos import orthonormal_rows
from engine.linalg.spectrum import descending_eigh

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
    random = np.random.default_rng(0)
    room = max(BLOCKS_HELD * block, MIN_HELD)
    basis, images = np.empty((2, room, size))
    projected, held, errors = np.zeros((room, room)), 0, guess
    for _ in range(MAX_STEPS):
        progress(0)
        fresh, held = slice(held, held + block), held + block
        basis[fresh] = orthonormal_rows(errors, basis[: fresh.start], random)
        images[fresh] = apply(basis[fresh])
        projected[fresh, :held] = images[fresh] @ basis[:held].T  # eigh reads the lower triangle
        values, ritz = dense_pairs(projected[:held, :held], room // 2, progress)[:2]
        vectors = ritz[:block] @ basis[:held]
        errors = ritz[:block] @ images[:held] - values[:block, None] * vectors
        allowed = np.maximum(
            residual * values[:wanted], ROUNDING * max(values[0], -values[-1], magnitude)
        )
        if (np.linalg.norm(errors[:wanted], axis=1) <= allowed).all():
            return Pairs(values[:block], vectors)
        if held + block > room:
            basis[: len(ritz)], images[: len(ritz)] = ritz @ basis[:held], ritz @ images[:held]
            held = len(ritz)
            projected[:held, :held] = np.diag(values)
    return Pairs(values[:block], vectors, converged=False)
