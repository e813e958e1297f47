"""The graph that links each distinct row to its neighbours, and the parts that it falls into."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_array

from engine.core.arrays import Bools, Floats, Ints
from engine.core.progress import Progress
from engine.core.threads import cancellable, spans
from engine.core.wording import listing
from engine.data.centred import Centred
from engine.linalg.signs import signs_of
from engine.methods.neighbors.nearest import nearest, points_of

Sparse = Any  # scipy ships no types

MAX_TO_JOIN = 100
MAX_LISTED = 6
HASHED_CELLS = 1 << 20
GAP = 0.3  # between parts, in widths of the widest


@dataclass(frozen=True, eq=False)
class Distinct:
    """`points` (n, d), in `unit`s, hold each row once. `of_row` (n_rows,) indexes them.

    Repeats would fill each other's lists of neighbours, and so float off as islands.
    """

    points: Floats
    unit: float
    of_row: Ints

    def notes(self) -> list[str]:
        if len(self.points) == len(self.of_row):
            return []
        return [
            f"Repeated rows count once and share a place: {len(self.points):,} of the "
            f"{len(self.of_row):,} rows are distinct."
        ]

    def scores(self, layout: Floats) -> Floats:
        """(n_rows, k) centred, from a place for each distinct point."""
        scores: Floats = layout[self.of_row].astype(np.float64)
        scores -= scores.mean(axis=0)
        return scores


def distinct_rows(data: Centred, progress: Progress) -> Distinct:
    points, unit = points_of(data, progress.part(0, 0.5))
    numbers: dict[bytes, int] = {}
    of_row = np.empty(len(points), np.intp)
    n_kept = 0
    for rows in spans(len(points), max(HASHED_CELLS // (points.shape[1] + 100), 1)):
        progress(0.5 + 0.5 * rows.start / len(points))
        block = points[rows] + np.float32(0)  # makes -0.0 plain zero
        of_row[rows] = [numbers.setdefault(blake2b(row).digest(), len(numbers)) for row in block]
        new = of_row[rows] >= n_kept
        points[of_row[rows][new]] = block[new]
        n_kept = len(numbers)
    return Distinct(points[:n_kept], unit, of_row)


def capped(n_neighbors: int, most: int, notes: list[str]) -> int:
    if n_neighbors > most:
        notes.append(f"With so few rows, the neighbours were lowered to {most}.")
    return min(n_neighbors, most)


def links(neighbors: Ints, values: Floats | None = None) -> Sparse:
    """(n, n) with `values` (n, k), or ones, from each row to its `neighbors` (n, k)."""
    n, k = neighbors.shape
    cells = np.ones(n * k) if values is None else values.flatten()
    starts = np.arange(0, n * k + 1, k, dtype=np.int32)
    return csr_array((cells, neighbors.flatten(), starts), shape=(n, n))


def connected_parts(neighbors: Ints) -> Ints:
    """(n,) each row's part, from 0, where a link joins two rows whichever way it runs."""
    return np.asarray(csgraph.connected_components(links(neighbors), connection="weak")[1])


def closed_parts(neighbors: Ints) -> Ints:
    """(n,) each row's part, from 0, where links run one way.

    Each group that no link leaves starts a part. Other rows join the one that is fewest links off.
    """
    graph = links(neighbors)
    groups, closed = closed_groups(graph)
    if len(np.unique(groups[closed])) == 1:
        return np.zeros(len(neighbors), np.intp)
    sources = np.flatnonzero(closed)
    *_, reached = csgraph.dijkstra(
        graph.T, indices=sources, min_only=True, return_predecessors=True
    )
    return np.unique(groups[reached], return_inverse=True)[1]


def closed_groups(graph: Sparse) -> tuple[Ints, Bools]:
    """(n,) groups of rows that all reach each other, and whether no link leaves a row's group."""
    cells = graph.tocoo()
    # Converting back merges links that are listed twice, on which scipy's search never ends.
    groups = csgraph.connected_components(cells.tocsr(), connection="strong")[1]
    tails, heads = groups[cells.row], groups[cells.col]
    return groups, ~np.isin(groups, tails[tails != heads])


def parts_sentence(part_of_row: Ints) -> str:
    sizes = [f"{size:,}" for size in np.sort(np.bincount(part_of_row))[::-1]]
    which = "of" if len(sizes) <= MAX_LISTED else "the largest of"
    shown = listing(sizes[:MAX_LISTED])
    return f"The neighbour graph falls into {len(sizes):,} parts, {which} {shown} rows."


def parts_note(
    part_of_row: Ints,
    points: Floats,
    n_used: int,
    parts_of: Callable[[Ints], Ints],
    progress: Progress,
) -> str:
    """What the parts are, and the fewest neighbours with which `parts_of` finds only one."""
    most = min(max(MAX_TO_JOIN, n_used), len(points) - 1)
    wider, _ = nearest(points, most, progress, notes=[])

    def joins(n_neighbors: int) -> bool:
        return not cancellable(lambda: parts_of(wider[:, :n_neighbors]), progress.part(1, 1)).any()

    fewest = bisect_left(range(most + 1), True, lo=n_used + 1, key=joins)
    remedy = f"{fewest} neighbours would join them."
    if fewest > most:
        remedy = f"Even {most} neighbours would not join them; PCA shows how far apart they are."
    return (
        f"{parts_sentence(part_of_row)} Each is mapped alone and they are set side by side, so "
        f"their places and the gaps between them mean nothing. {remedy}"
    )


def map_parts(
    graph: Sparse,
    parts: Ints,
    k: int,
    lay_out: Callable[[Sparse, Progress], Floats],
    progress: Progress,
) -> Floats:
    """(n, k): `lay_out` maps each part of `graph` in up to k columns; they go on a grid by size."""
    sizes = np.bincount(parts)
    members = np.split(np.argsort(parts, kind="stable"), np.cumsum(sizes)[:-1])
    members.sort(key=lambda rows: (-len(rows), rows[0]))
    order = np.concatenate(members)
    if len(members) > 1:
        graph = cancellable(lambda: graph[order][:, order], progress.part(0, 0))
    layout, start = np.zeros((len(parts), k)), 0
    for rows in members:
        stop = start + len(rows)
        step = progress.part(start / len(parts), stop / len(parts))
        step(0)
        found = lay_out(graph[start:stop, start:stop], step)
        layout[rows, : found.shape[1]] = found * signs_of(found)
        start = stop
    if len(members) > 1:
        _set_side_by_side(layout[:, :2], members)
    return layout


def _set_side_by_side(layout: Floats, members: Sequence[Ints]) -> None:
    """Move the parts of `layout` (n, 1 or 2) onto shelves, in place."""
    extents = np.array([np.ptp(layout[rows], axis=0) for rows in members])
    cells = extents + GAP * extents.max()
    width = 2 * np.sqrt(cells.prod(axis=1).sum()) if layout.shape[1] == 2 else np.inf
    left = top = height = 0.0
    for rows, cell in zip(members, cells, strict=True):
        if left and left + cell[0] > width:
            left, top, height = 0.0, top - height, 0.0
        height = max(height, cell[-1])
        layout[rows, 0] += left - layout[rows, 0].min()
        layout[rows, 1:] += top - layout[rows, 1:].max(axis=0)
        left += cell[0]
