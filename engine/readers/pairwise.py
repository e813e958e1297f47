"""A square table whose cells compare the things that name both its rows and its columns."""

import re
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Floats, read_only
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.data.checks import Check
from engine.data.dataset import Categories, Column, Dataset, Pairwise, Reason, Role
from engine.data.mapped import take
from engine.data.names import unique_names
from engine.data.transpose import MATRIX

_ROUNDING = 1e-3  # by which mirrored cells may differ, as a share of the largest
_SAMPLED = 60


@dataclass(frozen=True)
class _Square:
    """The matrix's `columns` and `names`, and whether the rows have those names too.

    A triangle without its diagonal lacks a column, and perhaps a row: the table's first cell then
    lies at `top` and `left`.
    """

    columns: list[Column]
    names: list[str]
    named_alike: bool
    top: int = 0
    left: int = 0

    def whole(self, dataset: Dataset, size: int) -> Floats | None:
        """The first `size` rows and columns, if they are symmetric."""
        rows = np.arange(min(size - self.top, dataset.n_rows))
        slots = np.array([each.slot for each in self.columns[: size - self.left]])
        cells = np.full((size, size), np.nan)
        cells[np.ix_(self.top + rows, self.left + np.arange(len(slots)))] = take(
            dataset.values, rows, slots
        )
        return _mirrored(cells, self.named_alike)


def as_pairwise(dataset: Dataset, wanted: Pairwise | None) -> Dataset | None:
    """The whole symmetric matrix, if the table is one or a triangle of one; else None."""
    whole = None
    if square := _square(dataset):
        names = square.names
        whole = square.whole(dataset, min(len(names), _SAMPLED))
        if whole is not None and len(names) > _SAMPLED:
            require_memory(40 * len(names) ** 2, "Reading the matrix")
            whole = square.whole(dataset, len(names))
    if square is None or whole is None:
        if wanted:
            raise InputError(f"a {wanted} matrix is square and symmetric, or a triangle of one.")
        return None
    is_telling = square.named_alike or len(whole) > 3
    kind = wanted or (_kind(whole, square.top > 0) if is_telling else None)
    if kind is None:
        return None
    diagonal, checks = np.diagonal(whole), []
    if not wanted and np.isnan(diagonal).all() and np.nanmin(whole) >= 0 and np.nanmax(whole) <= 1:
        other = "correlation" if kind is Pairwise.DISTANCE else "distance"
        text = f"The diagonal is empty and all values lie from 0 to 1, so they may be {other}s."
        action = f"Read as {other}s"
        checks.append(Check("either-matrix", text, False, action, {"read_as": other}))
    if kind is not Pairwise.COVARIANCE:
        own = float(kind is Pairwise.CORRELATION)
        np.fill_diagonal(whole, np.where(np.isnan(diagonal) | (diagonal == 0), own, diagonal))
    gives = (
        "classical scaling places its rows"
        if kind is Pairwise.DISTANCE
        else ("the components are its eigenvectors")
    )
    text = f"The table is a {kind} matrix of {len(whole):,} × {len(whole):,}, so {gives}."
    check = Check(MATRIX, text, True, "Read as samples", {"read_as": "table"})
    used = set(square.columns if len(names) == dataset.n_rows else dataset.columns)
    others = [each for each in dataset.columns if each not in used]
    labels = [
        Column(each.name, Role.LABEL, each.reason or "label", text=dataset.categories(each))
        for each in others
    ] or [Column("Name", Role.LABEL, Reason.ROW_NAMES, None, _each_once(names))]
    unique = unique_names([*names, *(each.name for each in labels)])[0]
    return replace(
        dataset,
        values=read_only(whole),
        columns=(
            *(replace(c, name=name) for c, name in zip(labels, unique[len(names) :], strict=True)),
            *(Column(name, slot=slot) for slot, name in enumerate(unique[: len(names)])),
        ),
        limits=None,
        pairwise=kind,
        checks=(*dataset.checks, check, *checks),
    )


def _each_once(names: list[str]) -> Categories:
    return Categories(np.arange(len(names)), tuple(names))


def _square(dataset: Dataset) -> _Square | None:
    n_rows = dataset.n_rows
    if n_rows < 2 or not n_rows <= len(dataset.columns) <= n_rows + 10:
        return None
    numeric = [each for each in dataset.columns if each.slot is not None]
    by_name = {_plain(each.name): each for each in numeric}
    namers = [each for each in dataset.columns if each.slot is None] + list(dataset.columns[:1])
    for namer in namers[:10]:
        names = [dataset.cell(row, namer) for row in range(n_rows)]
        plain = list(map(_plain, names))
        if n_rows > 2 and len(set(plain)) == n_rows and set(plain) <= by_name.keys():
            columns = [by_name[each] for each in plain]
            return _Square(columns, [each.name for each in columns], True)
        own = [each for each in numeric if each is not namer]
        headings = [_plain(each.name) for each in own]
        if n_rows > 2 and headings == plain[:-1]:
            return _Square(own, names, True)
        if headings[1:] == plain[:-1]:
            return _Square(own, [own[0].name, *names], True, top=1)
        if n_rows > 2 and headings == plain[1:]:
            return _Square(own, names, True, left=1)
        if headings[:-1] == plain[1:]:
            return _Square(own, [*names, own[-1].name], True, left=1)
        # In a paper the columns are numbered, beside others such as the means.
        numbered = [by_name[str(at + 1)] for at in range(n_rows) if str(at + 1) in by_name]
        if namer.slot is None and len(numbered) >= max(3, n_rows - 1):
            return _Square(numbered, names, False)
    for columns in (numeric, [each for each in numeric if each.role is Role.MEASUREMENT]):
        if len(columns) == n_rows > 2:
            names = [each.name for each in columns]
            is_numbered = all(re.fullmatch(r"(Column |[VX])?\d+\.?", name) for name in names)
            if namers[0].slot is None and is_numbered:
                names = [dataset.cell(row, namers[0]) for row in range(n_rows)]
            return _Square(columns, names, False)
    return None


def _plain(name: str) -> str:
    """R writes the name '2 a-b' as 'X2.a.b' in a header."""
    return re.sub(r"^X(?=\d)|[\W_]", "", name).casefold()


def _mirrored(cells: Floats, named_alike: bool) -> Floats | None:
    """Both halves filled; None unless they agree, or one is empty or, with such names, all 0."""
    if np.isinf(cells).any():
        return None
    below = np.tri(len(cells), k=-1, dtype=bool)
    lower, upper = cells[below], cells.T[below]
    for given, other in ((lower, upper), (upper, lower)):
        if np.isnan(given).mean() > 0.2 or not np.nan_to_num(given).any():
            continue
        blank = np.isnan(other).all() or (named_alike and not other.any())
        if blank or np.allclose(given, other, 0, _ROUNDING * np.nanmedian(np.abs(given)), True):
            whole = cells.copy()
            whole[below] = whole.T[below] = given if blank else (given + other) / 2
            return whole
    return None


def _kind(whole: Floats, like_distances: bool) -> Pairwise | None:
    """By the diagonal, and by what such a matrix must satisfy. A graph's links are none of them.

    Fractions without a diagonal are correlations if they can be, unless laid out `like_distances`.
    """
    diagonal = np.diagonal(whole)
    step = -(-len(whole) // _SAMPLED)
    part = np.nan_to_num(whole[::step, ::step])
    apart = ~np.eye(len(part), dtype=bool)
    bounded, blank = np.abs(part[apart]).max() <= 1 + _ROUNDING, np.isnan(diagonal).all()
    if blank or np.abs(diagonal).max() <= 1e-6 * np.abs(part).max():
        detours = part[:, None, :] + part[None, :, :]
        shortcuts = (detours * (1 + _ROUNDING) < part[:, :, None]).mean()
        may_correlate = blank and bounded
        # Dissimilarities may break the triangle inequality, but seldom.
        most = -1 if may_correlate and not like_distances and _is_covariance(part, 1.0) else 0.15
        if part[apart].min() >= 0 and (part[apart] == 0).mean() < 0.25 and shortcuts <= most:
            return Pairwise.DISTANCE
        return Pairwise.CORRELATION if may_correlate else None
    if bounded and np.allclose(diagonal, 1, 0, _ROUNDING):
        return Pairwise.CORRELATION
    if (diagonal > 0).all() and _is_covariance(part, np.diagonal(part)):
        return Pairwise.COVARIANCE
    return None


def _is_covariance(part: Floats, variances: Floats | float) -> bool:
    """Positive semidefinite but for rounding, and more than a multiplication table."""
    deviations = np.sqrt(np.broadcast_to(variances, len(part)))
    correlation = part / np.outer(deviations, deviations)
    np.fill_diagonal(correlation, 1)
    eigenvalues = np.linalg.eigvalsh(correlation)
    return bool(eigenvalues[0] > -0.05 and eigenvalues[-2] > 1e-9)
