"""UMAP's inner loop. It is one small function, because a new user waits while it compiles."""

from typing import Any

import numpy as np
from numba import njit

PUSHES = 5  # away from random rows, for each pull along a link
RATE_STEPS = 256
DROPPED_BITS = 18  # a squared distance finds its force by its exponent and five more bits


def _move(
    layout: Any, edges: Any, due: Any, pull: Any, push: Any, epoch: int, step: Any, state: Any
) -> None:
    """Move `layout` (n, 3) in place, along those `edges` (head, tail, rate, phase) that are due.

    An edge is due in `rate` of every RATE_STEPS epochs. `due` is room for their numbers. `pull`
    and `push` are tables of force over distance. `state` (1,) is the random generator's.
    """
    n_due = np.uint64(0)
    for edge in range(len(edges)):  # without a branch, which could not be predicted
        due[n_due] = edge
        rate = edges[edge, 2]
        n_due += np.uint64((epoch * rate + edges[edge, 3]) & (RATE_STEPS - 1) < rate)
    n_rows, random = np.uint64(len(layout)), state[0]
    for turn in range(n_due):
        head, tail = edges[due[turn], 0], edges[due[turn], 1]
        x, y, z = layout[head, 0], layout[head, 1], layout[head, 2]
        dx, dy, dz = layout[tail, 0] - x, layout[tail, 1] - y, layout[tail, 2] - z
        bits = np.float32(dx * dx + dy * dy + dz * dz).view(np.uint32)
        force = step * pull[bits >> np.uint32(DROPPED_BITS)]
        layout[tail, 0] -= force * dx
        layout[tail, 1] -= force * dy
        layout[tail, 2] -= force * dz
        x, y, z = x + force * dx, y + force * dy, z + force * dz
        away_x = away_y = away_z = np.float32(0)
        for _ in range(PUSHES):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((random >> np.uint64(32)) * n_rows) >> np.uint64(32)
            dx, dy, dz = x - layout[other, 0], y - layout[other, 1], z - layout[other, 2]
            bits = np.float32(dx * dx + dy * dy + dz * dz).view(np.uint32)
            force = push[bits >> np.uint32(DROPPED_BITS)] * np.float32(other != head)
            away_x, away_y, away_z = away_x + force * dx, away_y + force * dy, away_z + force * dz
        layout[head, 0] = x + step * away_x
        layout[head, 1] = y + step * away_y
        layout[head, 2] = z + step * away_z
    state[0] = random


# With a signature it compiles on import, which the caller can wait for or walk away from.
move = njit(
    "void(f4[:, ::1], u4[:, ::1], u4[::1], f4[::1], f4[::1], i8, f4, u8[::1])",
    nogil=True,
    cache=True,
    fastmath={"contract"},
)(_move)
