"""A second data set on the fitted axes, preprocessed as the first one was."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.outliers import CONFIDENCE, Subspace, beyond_limits, find_outliers, row_blocks
from engine.core.arrays import Bools, Floats, Ints, read_only
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Progress
from engine.core.threads import in_threads
from engine.core.wording import count, listing
from engine.data.censoring import possible_range
from engine.data.dataset import Column, Dataset, Role
from engine.data.matrix import Matrix
from engine.data.moments import survey
from engine.data.preprocessing import fault_of
from engine.methods.result import Result

RIDGE = 1e-9  # keeps a row with fewer known cells than components solvable
FURTHEST = 1e140  # from the mean, after scaling; the squares of larger cells could overflow


@dataclass(frozen=True, eq=False)
class Projected:
    """`rows` (n,) are those of `dataset` that hold a value; `filled_rows` also have a gap.

    `scores` (n, n_scored) have the result's flips. `t2`, `q` and `beyond` are (n,), and the limits
    are those of the fitted rows' outlier model, which has `k` components. `roles` are for
    the columns of `dataset`, and `matrix` holds its `rows` in the order of the result's columns.
    Without principal components there are no distances: `t2` and `q` are 0, `t2_limit` infinite.
    """

    dataset: Dataset
    roles: tuple[Role, ...]
    matrix: Matrix
    rows: Ints
    filled_rows: Ints
    scores: Floats
    k: int
    t2: Floats
    q: Floats
    t2_limit: float
    q_limit: float | None
    confidence: float
    beyond: Bools
    notes: tuple[str, ...]


def project(result: Result, dataset: Dataset, k: int, progress: Progress = SILENT) -> Projected:
    progress = progress.part(0, 1, "Projecting the new rows")
    result.require_samples("Placing new rows")
    if not result.places_new_rows:
        raise InputError(
            f"{result.method.title} cannot place new rows, so {dataset.name} is not shown. "
            "Kernel PCA and the linear methods can."
        )
    data = result.preprocessed.data
    found = _match(result, dataset)
    moved = np.full(result.dataset.values.shape[1], -1)
    moved[np.array([own.slot for own in found], np.intp)] = [
        column.slot for column in found.values()
    ]
    matrix = data.matrix.over(dataset.values, moved, progress.part(0, 0))
    slots, limits = matrix.slots, dataset.limits and dataset.limits.through(matrix)
    model = find_outliers(result, progress.part(0, 0.4)) if result.on_principal else None
    space, shown = (model.space, Subspace.of(result, k)) if model else (None, None)
    n_scored = min(max(k, result.scores.shape[1]), result.n_components)
    n_bytes = 8 * dataset.n_rows * (n_scored + 8)
    require_memory(n_bytes, "Projecting the new rows", of=(dataset.n_rows, "rows"))
    scores, distances = np.empty((dataset.n_rows, n_scored)), np.zeros((2, dataset.n_rows))
    gaps = np.empty(dataset.n_rows, np.intp)

    if dataset.n_rows and survey(matrix, progress.part(0, 0)).row_gaps.any():
        known = survey(replace(data.matrix, fills=None), progress.part(0, 0))

    def filled(centred: Floats, rows: slice, along: Subspace | None) -> Floats:
        down, across = np.nonzero(np.isnan(centred))
        if not len(down):
            return centred
        centred = centred.copy()
        if along:
            _fill(centred, along, progress.part(*[0.4 + 0.6 * rows.start / dataset.n_rows] * 2))
        cells = matrix.cell_numbers(down + rows.start, slots[across])
        low, high = known.low[across], known.high[across]
        bounds = data.centre(np.array(possible_range(limits, cells, low, high)), across)
        centred[down, across] = np.clip(np.nan_to_num(centred[down, across]), *bounds)
        return centred

    def place(blocks: Iterator[slice]) -> None:
        for rows in blocks:
            with np.errstate(over="ignore"):
                centred = data.centre(matrix.read(rows))
            _refuse_unusable(centred, rows.start, dataset, matrix)
            gaps[rows] = np.isnan(centred).sum(axis=1)
            if space:
                distances[:, rows] = space.distances(filled(centred, rows, space))[:2]
            scores[rows] = result.place(filled(centred, rows, shown), n_scored)

    in_threads(place, row_blocks(*matrix.shape), progress.part(0.4, 1))
    kept = gaps < len(slots)
    if not kept.any():
        raise InputError(f"{dataset.name} has no values in the fitted columns.")
    t2, q = read_only(distances[:, kept])
    t2_limit, q_limit = (model.t2_limit, model.q_limit) if model else (math.inf, None)
    roles = _roles(result, dataset, list(found.values()))
    notes = [*dataset.notes, *_column_notes(dataset, found, roles)]
    if result.dataset.cleaning and not dataset.cleaning:
        notes.append("Sources were removed from the fitted recording, but not from this one.")
    notes += _gap_notes(gaps, len(slots), shown.k if shown else 0)
    if space and q_limit is None and space.k < len(slots):
        notes.append(f"With K = {space.k} the fitted rows leave nothing over, so Q has no limit.")
    progress(1.0)
    return Projected(
        dataset,
        roles,
        matrix.keeping_rows(kept),
        read_only(np.flatnonzero(kept)),
        read_only(np.flatnonzero(kept & (gaps > 0))),
        read_only(scores if kept.all() else scores[kept]),
        space.k if space else 0,
        t2,
        q,
        t2_limit,
        q_limit,
        CONFIDENCE,
        beyond_limits(t2, q, t2_limit, q_limit),
        tuple(notes),
    )


def _plain(name: str) -> str:
    return name.strip().casefold()


def _match(result: Result, dataset: Dataset) -> dict[Column, Column]:
    """For each needed column, that of `dataset`: of the same name, or the only one like it."""
    slots = set(result.preprocessed.data.matrix.needed_slots.tolist())
    needed = [column for column in result.dataset.columns if column.slot in slots]
    exact = {column.name: column for column in dataset.columns}
    own = {column.name for column in result.dataset.columns}
    offered, wanted = defaultdict(list), defaultdict(list)
    for name in exact.keys() - own:
        offered[_plain(name)].append(exact[name])
    for name in own - exact.keys():
        wanted[_plain(name)].append(name)
    for plain, names in wanted.items():
        if len(names) == len(offered[plain]) == 1:
            exact[names[0]] = offered[plain][0]
    if missing := [column.name for column in needed if column.name not in exact]:
        alike = sorted({column.name for name in missing for column in offered[_plain(name)]})
        hint = f" It is not clear which is meant by {listing(alike)}." if alike else ""
        raise InputError(
            f"{dataset.name} lacks {count(len(missing), 'fitted column')}: "
            f"{listing(missing)}.{hint}"
        )
    matched = {column: exact[column.name] for column in needed}
    if text := [column.name for column in matched.values() if column.slot is None]:
        raise InputError(f"{dataset.name} has no numbers in {listing(text)}, which the fit needs.")
    return matched


def _roles(result: Result, dataset: Dataset, matched: list[Column]) -> tuple[Role, ...]:
    """Other columns are labels if they were in the first data set, or else look like labels."""
    first = zip(result.dataset.columns, result.recipe.roles, strict=True)
    known, used = {_plain(column.name): role for column, role in first}, set(matched)

    def role_of(column: Column) -> Role:
        if column in used:
            return Role.MEASUREMENT
        is_label = known.get(_plain(column.name), column.role) == Role.LABEL
        return Role.LABEL if is_label else Role.IGNORED

    return tuple(map(role_of, dataset.columns))


def _refuse_unusable(centred: Floats, start: int, dataset: Dataset, matrix: Matrix) -> None:
    unusable = np.abs(centred) > FURTHEST
    if unusable.any():
        row, column = np.argwhere(unusable)[0]
        slot = matrix.slots[column]
        name = next(each.name for each in dataset.columns if each.slot == slot)
        raise InputError(
            f"In {dataset.name}, row {start + row + 1}, column {name} is "
            f"{fault_of(dataset.values[start + row, slot], matrix)}. Correct the cell."
        )


def _fill(centred: Floats, space: Subspace, progress: Progress) -> None:
    """Replace each NaN from the scores that best fit the known cells of its row."""
    gappy = np.flatnonzero(np.isnan(centred).any(axis=1))
    patterns = defaultdict(list)
    for row, packed in zip(gappy, np.packbits(np.isnan(centred[gappy]), axis=1), strict=True):
        patterns[packed.tobytes()].append(row)
    # Where the known cells leave scores open, this picks those with the smallest T².
    ridge = np.diag(RIDGE * (space.deviations[-1] / space.deviations) ** 2 + 1e-14)
    for rows in patterns.values():
        progress(0)
        missing = np.isnan(centred[rows[0]])
        hidden = space.axes[missing]
        products = np.eye(space.k) - hidden.T @ hidden + ridge
        scores = np.linalg.solve(products, (np.where(missing, 0, centred[rows]) @ space.axes).T)
        centred[np.ix_(rows, np.flatnonzero(missing))] = (hidden @ scores).T


def _column_notes(
    dataset: Dataset, found: dict[Column, Column], roles: tuple[Role, ...]
) -> Iterator[str]:
    pairs = found.items()
    if loose := [f"{new.name!r} as {own.name!r}" for own, new in pairs if new.name != own.name]:
        yield f"Took {listing(loose)}."
    columns = zip(dataset.columns, roles, strict=True)
    if extra := [column.name for column, role in columns if role == Role.IGNORED]:
        yield f"Left out {count(len(extra), 'column')} that the fit does not use: {listing(extra)}."


def _gap_notes(gaps: Ints, n_columns: int, k: int) -> Iterator[str]:
    empty = gaps == n_columns
    if len(numbers := np.flatnonzero(empty) + 1):
        yield f"Left out {count(len(numbers), 'row')} with no values: {listing(numbers)}."
    if len(counts := gaps[~empty & (gaps > 0)]):
        how = "least squares on the known cells"
        yield (
            f"Placed {count(len(counts), 'row')} with {count(int(counts.sum()), 'gap')} by "
            f"{how if k else 'taking the column’s mean for each'}, within the possible range."
        )
    if len(numbers := np.flatnonzero(~empty & (n_columns - gaps < k)) + 1):
        yield (
            f"Fewer than {k} cells are known in {count(len(numbers), 'row')}, so the scores "
            f"nearest the centre were taken: {listing(numbers)}."
        )
