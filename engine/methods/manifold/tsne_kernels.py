"""Compiled loops of t-SNE. A layout is float32 (n, 3); a flat one has zeros in its last column,
so that one compilation serves both. Unsigned indices spare numba its test for negative ones,
which would keep these loops out of vector registers.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]
Loop = TypeVar("Loop")
X, Y, Z, MASS, VARIANCE = range(5)  # a cell's fields; VARIANCE is summed over the axes
BRANCHES = 4
GROUP = 32  # rows that share one walk of the tree
PADDING = 64  # source lists are a multiple of this, so that no scalar loop has to finish them
ONE, ZERO = np.float32(1), np.float32(0)

kernel: Callable[[Loop], Loop] = njit(nogil=True, cache=True, fastmath=True, error_model="numpy")


@kernel
def attract(
    layout: Array, starts: Array, columns: Array, weights: Array, pull: Array, first: int
) -> None:
    """Fill `pull` (m, 3) for the rows from `first` on, from their sparse rows of affinities."""
    for at in range(len(pull)):
        row = first + at
        x, y, z = layout[row, X], layout[row, Y], layout[row, Z]
        fx = fy = fz = ZERO
        for edge in range(starts[row], starts[row + 1]):
            other = columns[edge]
            dx, dy, dz = x - layout[other, X], y - layout[other, Y], z - layout[other, Z]
            force = weights[edge] / (ONE + dx * dx + dy * dy + dz * dz)
            fx, fy, fz = fx + force * dx, fy + force * dy, fz + force * dz
        pull[at, X], pull[at, Y], pull[at, Z] = fx, fy, fz


@kernel
def split(layout: Array, order: Array, runs: Array) -> None:
    """For each (start, middle, stop), part that run of `order` across its widest axis."""
    for run in range(len(runs)):
        low, middle, high = runs[run, 0], runs[run, 1], runs[run, 2] - 1
        axis, widest = 0, ZERO
        for trial in range(3):
            least = most = layout[order[low], trial]
            for at in range(low, high + 1):
                value = layout[order[at], trial]
                least, most = value if value < least else least, value if value > most else most
            if most - least > widest:
                axis, widest = trial, most - least
        while low < high:
            pivot, left, right = layout[order[middle], axis], low, high
            while left <= right:
                while layout[order[left], axis] < pivot:
                    left += 1
                while layout[order[right], axis] > pivot:
                    right -= 1
                if left <= right:
                    order[left], order[right] = order[right], order[left]
                    left, right = left + 1, right - 1
            if right < middle:
                low = left
            if middle < left:
                high = right


@kernel
def summarise(layout: Array, order: Array, children: Array, cells: Array) -> None:
    """Give every cell its centre, mass and variance. Rows come first, and the root last."""
    for at in range(len(order)):
        for axis in range(3):
            cells[at, axis] = layout[order[at], axis]
    for cell in range(len(order), len(cells)):
        first = children[cell]
        if first < 0:
            continue
        x = y = z = variance = ZERO
        for child in range(first, first + BRANCHES):
            share = cells[child, MASS] / cells[cell, MASS]
            x += share * cells[child, X]
            y += share * cells[child, Y]
            z += share * cells[child, Z]
        for child in range(first, first + BRANCHES):
            dx, dy, dz = cells[child, X] - x, cells[child, Y] - y, cells[child, Z] - z
            variance += cells[child, MASS] * (cells[child, VARIANCE] + dx * dx + dy * dy + dz * dz)
        cells[cell, X], cells[cell, Y], cells[cell, Z] = x, y, z
        cells[cell, VARIANCE] = variance / cells[cell, MASS]


@kernel
def repel(
    cells: Array,
    children: Array,
    order: Array,
    first: int,
    stop: int,
    reach: Any,
    bend: Any,
    queues: Array,
    sources: Array,
    push: Array,
) -> float:
    """Fill `push` (n, 3) for `order[first:stop]`, and return their sum of 1 / (1 + d^2).

    A cell acts as one body on a group if its variance is under `reach` times 1 + d^2. Its width
    then enters to second order, in place of the 1; `bend` is 4 over the number of dimensions.
    `queues` (2, m) and `sources` (5, m) are scratch, with m at least len(cells) + PADDING.
    """
    total = 0.0
    for start in range(first, stop, GROUP):
        end = start + GROUP if start + GROUP < stop else stop
        x0 = x1 = cells[start, X]
        y0 = y1 = cells[start, Y]
        z0 = z1 = cells[start, Z]
        for at in range(start, end):
            x, y, z = cells[at, X], cells[at, Y], cells[at, Z]
            x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
            x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
        queues[0, 0] = len(cells) - 1
        n_read, n_opened, n_sources = 0, 1, 0
        while n_read < n_opened:
            eldest = children[queues[0, np.uint64(n_read)]]
            n_read += 1
            for branch in range(BRANCHES):
                cell = np.uint64(eldest + branch)
                x, y, z = cells[cell, X], cells[cell, Y], cells[cell, Z]
                dx, dy, dz = (
                    x - min(max(x, x0), x1),
                    y - min(max(y, y0), y1),
                    z - min(max(z, z0), z1),
                )
                opened = cells[cell, VARIANCE] > reach * (ONE + dx * dx + dy * dy + dz * dz)
                # Written to both lists and kept in one: a branch here could not be predicted.
                queues[0, np.uint64(n_opened)] = queues[1, np.uint64(n_sources)] = cell
                n_opened += opened
                n_sources += 1 - opened
        half = np.float32(0.5)
        for at in range(n_sources):
            cell = queues[1, at]
            x, y, z = cells[cell, X], cells[cell, Y], cells[cell, Z]
            sources[X, at], sources[Y, at], sources[Z, at] = x, y, z
            sources[MASS, at] = cells[cell, MASS]
            dx, dy, dz = x - half * (x0 + x1), y - half * (y0 + y1), z - half * (z0 + z1)
            far = ONE - ONE / (ONE + dx * dx + dy * dy + dz * dz)
            sources[VARIANCE, at] = ONE - cells[cell, VARIANCE] * (bend * far - ONE)
        while n_sources % PADDING:
            sources[MASS, n_sources], sources[VARIANCE, n_sources] = ZERO, ONE
            n_sources += 1
        for target in range(start, end):
            x, y, z = cells[target, X], cells[target, Y], cells[target, Z]
            fx = fy = fz = closeness = ZERO
            for at in range(n_sources):
                dx, dy, dz = x - sources[X, at], y - sources[Y, at], z - sources[Z, at]
                near = ONE / (sources[VARIANCE, at] + dx * dx + dy * dy + dz * dz)
                weight = sources[MASS, at] * near
                closeness += weight
                weight *= near
                fx, fy, fz = fx + weight * dx, fy + weight * dy, fz + weight * dz
            push[order[target], X], push[order[target], Y], push[order[target], Z] = fx, fy, fz
            total += float(closeness - ONE)
    return total
