"""The steps that make counts comparable: row sizes, a transform, and the most variable columns.

The median of ratios and the variance-stabilising transform are those of Anders and Huber (2010),
"Differential expression analysis for sequence count data", Genome Biology 11, R106.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.arrays import Floats
from engine.core.notes import did
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.core.wording import number
from engine.data.matrix import Matrix, Place, Slab
from engine.data.steps import Step, Table, Transform

MIN_RATIOS = 10  # columns without a zero, for their median to be a row's size
MIN_TREND_MEAN = 5  # smaller counts say little about dispersion
MIN_TREND_COLUMNS = 20
TREND_ROUNDS = 20
TREND_OUTLIER = 15  # times the trend
MIN_DISPERSION = 1e-6

NORMALISE = Option(
    "normalise",
    "Normalise",
    "divide each row by its size: its total, or its median ratio to a typical row.",
    "none",
    {"none": "None", "total": "Total", "median-ratio": "Median ratio"},
)
TRANSFORM = Option(
    "transform",
    "Transform",
    "take log2(x + 1), the square root, or the variance-stabilising transform for counts.",
    "none",
    {"none": "None", "log": "Log", "sqrt": "Square root", "vst": "VST"},
)
TOP = Option(
    "top",
    "Top columns",
    "keep only this many of the most variable columns; 0 keeps all.",
    0,
    least=0,
)


@dataclass(frozen=True, eq=False)
class Normalise(Transform):
    """`reference` (n_columns,) is a typical row, of size 1; NaN in a column that is not used."""

    title = "Normalising"
    options = (NORMALISE,)

    reference: Floats
    by_ratios: bool = False
    too_sparse: bool = False

    @classmethod
    def fit(cls, table: Table, options: Options, progress: Progress) -> Self:
        # A failed sample has no size, and would put a zero in every column.
        sizes = _means(table.matrix, lambda block, _: np.abs(block), progress.part(0, 0.3), 1)
        table.drop_rows(sizes == 0, "with only zeros")
        wants_ratios = options[NORMALISE.name] == "median-ratio"
        if wants_ratios:
            logs = _means(table.matrix, lambda block, _: np.log(block), progress.part(0.3, 0.7))
            usable = np.isfinite(logs)
            if usable.sum() >= min(MIN_RATIOS, len(logs) / 2):
                return cls(np.where(usable, np.exp(logs), np.nan), by_ratios=True)
        means = _means(table.matrix, lambda block, _: block, progress.part(0.7, 1))
        return cls(np.where(np.isfinite(means), means, np.nan), too_sparse=wants_ratios)

    def row_terms(self, rows: Floats) -> Floats:
        """(n, 1) sizes. They compare like with like, so a gap does not make a row smaller."""
        known = np.isfinite(rows) & np.isfinite(self.reference)
        sizes = np.where(known, rows, 0).sum(axis=1) / np.where(known, self.reference, 0).sum(
            axis=1
        )
        if self.by_ratios:
            known &= rows > 0
            some = known.any(axis=1)
            logs = np.where(known, np.log(rows / self.reference), np.nan)
            sizes[some] = np.exp(np.nanmedian(logs[some], axis=1))
        sizes[sizes <= 0] = np.nan  # which refuses the row's values
        sizes[~np.nan_to_num(rows).any(axis=1)] = 1
        return np.asarray(sizes[:, None])

    def transform(self, values: Floats, at: Place) -> Floats:
        return values / at.row_terms

    def inverse_transform(self, values: Floats, at: Place) -> Floats:
        return values * at.row_terms

    def describe(self) -> str:
        if self.by_ratios:
            return (
                "Each row was divided by its median ratio to the columns’ geometric means "
                "(Anders and Huber, 2010)."
            )
        why = ", as too few columns are free of zeros for a median of ratios" * self.too_sparse
        return f"Each row was scaled to the mean of the rows’ totals{why}."


@dataclass(frozen=True, eq=False)
class Stabilise(Transform):
    """For "vst", a count of mean m has the variance `shot` m + `dispersion` m²."""

    title = "Transform"
    options = (TRANSFORM,)

    how: str
    shot: float = 1.0
    dispersion: float = 1.0

    @classmethod
    def fit(cls, table: Table, options: Options, progress: Progress) -> Self:
        how = str(options[TRANSFORM.name])
        return cls(how, *_trend(*_spread(table.matrix, progress))) if how == "vst" else cls(how)

    def transform(self, values: Floats, at: Place) -> Floats:
        if self.how == "log":
            return np.log1p(values) / math.log(2)
        if self.how == "sqrt":
            return np.sqrt(values)
        # The integral of 1 / deviation, scaled to approach log2 for large counts.
        roots = np.sqrt(values) + np.sqrt(values + self.shot / self.dispersion)
        return np.asarray(2 * np.log2(roots / 2))

    def inverse_transform(self, values: Floats, at: Place) -> Floats:
        """A rebuilt value that lies below the root of zero is zero."""
        if self.how == "log":
            return np.asarray(np.expm1(values * math.log(2)))
        if self.how == "vst":
            half = np.exp2(values / 2)
            values = half - self.shot / self.dispersion / (4 * half)
        return np.maximum(values, 0) ** 2

    def describe(self) -> str:
        if self.how == "vst":
            return (
                "The values were variance-stabilised (Anders and Huber, 2010), for a fitted "
                f"variance of {number(self.shot)} m + {number(self.dispersion)} m² at a mean of m."
            )
        return f"Each value x became {'log2(x + 1)' if self.how == 'log' else 'its square root'}."


@dataclass(frozen=True, eq=False)
class MostVariable(Step):
    title = "Top Columns"
    options = (TOP,)

    n_kept: int
    n_columns: int

    @classmethod
    def is_asked_for(cls, options: Options) -> bool:
        return bool(options[TOP.name])

    @classmethod
    def fit(cls, table: Table, options: Options, progress: Progress) -> Self:
        step = cls(int(options[TOP.name] or 0), len(table.names))
        if step.n_kept < step.n_columns:
            means, variances = _spread(table.matrix, progress)
            variances[np.isinf(means)] = np.inf  # stays, to be refused by row and column
            leaving = np.ones(step.n_columns, bool)
            leaving[np.argsort(-variances, kind="stable")[: step.n_kept]] = False
            table.drop_columns(leaving)
        return step

    def describe(self) -> str:
        if self.n_kept >= self.n_columns:
            return ""
        return did(f"Kept the {self.n_kept:,} most variable of {self.n_columns:,} columns.")


def _means(
    matrix: Matrix, of: Callable[[Floats, slice], Floats], progress: Progress, side: int = 0
) -> Floats:
    """Each column's mean of `of(block, columns)` over its known cells; each row's for side 1."""

    def add_up(slabs: Iterator[Slab]) -> Floats:
        sums = np.zeros((2, matrix.shape[1 - side]))
        for slab in slabs:
            block = matrix.read(*slab).astype(np.float64, copy=False)
            known = ~np.isnan(block)
            with np.errstate(all="ignore"):
                sums[0, slab[1 - side]] += of(block, slab[1]).sum(axis=side, where=known)
            sums[1, slab[1 - side]] += known.sum(axis=side)
        return sums

    with np.errstate(all="ignore"):
        total, n_known = np.sum(matrix.sweep(add_up, progress), axis=0)
        return np.asarray(total / n_known)


def _spread(matrix: Matrix, progress: Progress) -> tuple[Floats, Floats]:
    """Each column's mean and variance. Unlike `measure`, it passes over gaps."""
    means = _means(matrix, lambda block, _: block, progress.part(0, 0.5))
    squares = _means(matrix, lambda block, at: (block - means[at]) ** 2, progress.part(0.5, 1))
    return means, squares * matrix.shape[0] / (matrix.shape[0] - 1)


def _trend(means: Floats, variances: Floats) -> tuple[float, float]:
    """`shot` and `dispersion`, by a gamma regression of variance / mean² on 1 / mean.

    It is reweighted least squares without the outliers, as in DESeq's parametric fit.
    """
    usable = np.isfinite(variances) & (variances > 0) & (means > 0)
    if (large := usable & (means > MIN_TREND_MEAN)).sum() >= MIN_TREND_COLUMNS:
        usable = large
    relative = variances[usable] / means[usable] ** 2
    design = np.column_stack([1 / means[usable], np.ones(len(relative))])
    terms = np.array([1, np.median(relative) if len(relative) else 1])
    for _ in range(TREND_ROUNDS):
        trend = design @ terms
        weights = (relative < TREND_OUTLIER * trend) / trend
        terms = np.linalg.lstsq(design * weights[:, None], relative * weights, rcond=None)[0]
        terms = np.maximum(terms, [1, MIN_DISPERSION])  # counts vary at least as Poisson's do
    return float(terms[0]), float(terms[1])
