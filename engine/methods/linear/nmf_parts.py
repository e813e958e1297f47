"""How much of each non-negative part a row holds."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats
from engine.parallel import spans
from engine.progress import SILENT, Progress

BLOCK_CELLS = 1 << 18
RIDGE = 1e-12  # parts may be empty or repeat each other
BOLD_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Parts:
    """`axes` (n_columns, k) are unit parts. `offset` (n_columns,) puts the means back."""

    axes: Floats
    offset: Floats

    def place(self, centred: Floats) -> Floats:
        return amounts_of(self.axes, (centred + self.offset) @ self.axes)


def amounts_of(
    axes: Floats, products: Floats, guess: Bools | None = None, progress: Progress = SILENT
) -> Floats:
    """(n, k) non-negative least squares, for rows whose `products` (n, k) with `axes` are given.

    `guess` (n, k) marks the amounts that are probably above zero.
    """
    k = axes.shape[1]
    overlaps = axes.T @ axes + RIDGE * np.eye(k)
    used = products > 0 if guess is None else guess.copy()
    amounts = np.empty(products.shape)
    for rows in spans(len(products), max(BLOCK_CELLS // k**2, 1)):
        progress(rows.start / len(products))
        amounts[rows] = _by_pivoting(overlaps, products[rows], used[rows])
    return amounts


def _by_pivoting(overlaps: Floats, products: Floats, used: Bools) -> Floats:
    """Solve with the `used` parts, and swap those that break the conditions for an optimum.

    Swapping all at once is quick but can cycle; swapping only the first is sure to end.
    """
    k = len(overlaps)
    amounts, pending = np.zeros(products.shape), np.arange(len(products))
    slack = 1e-10 * np.abs(products).max(axis=1, keepdims=True)
    for attempt in range(BOLD_ROUNDS + 100 * k):
        own, targets = used[pending], products[pending]
        systems = np.where(own[:, :, None] & own[:, None, :], overlaps, np.eye(k))
        solved = amounts[pending] = np.linalg.solve(systems, (targets * own)[..., None])[..., 0]
        wrong = np.where(own, solved < 0, targets - solved @ overlaps > slack[pending])
        if attempt >= BOLD_ROUNDS:
            wrong &= np.cumsum(wrong, axis=1) == 1
        used[pending] ^= wrong
        if not len(pending := pending[wrong.any(axis=1)]):
            break
    return np.maximum(amounts, 0)
