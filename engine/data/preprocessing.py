"""From a data set and a recipe to the matrix that is fitted, by the chain of `STEPS`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from engine.core.arrays import Bools, Floats, Ints, Numbers, read_only
from engine.core.errors import InputError
from engine.core.notes import Note, did
from engine.core.options import Option, Options, Value, settle_options
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, listing, percent
from engine.data.centred import Centred
from engine.data.counts import MostVariable, Normalise, Stabilise
from engine.data.dataset import Dataset
from engine.data.imputation import automatic_gap_percent, impute
from engine.data.matrix import Matrix, Slab
from engine.data.moments import EPSILON, Moments, Survey, measure, survey
from engine.data.recipe import Missing, Recipe, Scale
from engine.data.steps import Step, Table, Transform

SQUARABLE = 1e130  # deviations within this factor of 1 can be squared and summed
LARGEST = 1e300
TRANSFORMS_SHARE = 0.3  # of the progress, if there are any

MISSING = Option(
    "gaps",
    "Gaps",
    "impute missing cells from the rest of their row, or drop their rows.",
    Missing.FILL.value,
    {Missing.FILL.value: "Fill gaps", Missing.DROP.value: "Drop rows"},
)
MAX_MISSING = Option(
    "max_gaps",
    "Max gaps %",
    "leave out the columns in which over this percentage of cells are gaps; 100 keeps all. "
    "Default: 50, or more if nearly every column is that gappy",
    least=0,
    most=100,
)
SCALE = Option(
    "scale",
    "Scale",
    "standardise each column (the default, but not for images or spikes), or only centre it",
    choices={Scale.STANDARD.value: "Standardise", Scale.NONE.value: "Centre only"},
)


@dataclass(frozen=True, eq=False)
class Impute(Step):
    """Refuses infinities, and leaves no gap. The estimates go into the matrix, as its `fills`."""

    title = "Gap Handling"
    options = (MISSING, MAX_MISSING)
    tips: ClassVar[Mapping[str, tuple[str, ...]]] = {
        MISSING.name: (
            "Impute missing cells from the rest of their row",
            "Leave out every row that has a missing cell",
        )
    }

    n_missing: int = 0
    n_rows: int = 0
    share: float = 0.0
    rank: int = 0
    n_censored: int = 0

    @classmethod
    def fit(cls, table: Table, options: Options, progress: Progress) -> Self:
        if np.isfinite(table.moments(progress.part(0, 0.77)).deviation).all():
            return cls()
        progress = progress.part(0.77, 1, "Looking at the gaps")
        found = _drop_unusable(table, options[MAX_MISSING.name], progress.part(0, 0.2))
        gappy = found.row_gaps > 0
        if options[MISSING.name] == Missing.DROP or not gappy.any():
            table.drop_rows(gappy, "with gaps")
            return cls()
        filling = progress.part(0.2, 1, "Filling the gaps")
        filled = table.imputation = impute(table.matrix, found, table.limits, filling)
        table.matrix, table.filled_rows = filled.matrix, table.matrix.rows[gappy]
        n_missing = int(found.row_gaps.sum())
        share = n_missing / (len(gappy) * len(table.names))
        return cls(n_missing, int(gappy.sum()), share, filled.model.rank, filled.n_censored)

    def describe(self) -> str:
        if not self.n_missing:
            return ""
        how = (
            f"by EM with {count(self.rank, 'factor')}"
            if self.rank
            else "with means, as no factor model fitted the known cells better"
        )
        bounds = "within each column’s known range"
        if self.n_censored:
            bounds += f" or, for {count(self.n_censored, 'censored cell')}, the limit given"
        return did(
            f"Filled {count(self.n_missing, 'gap')} in {count(self.n_rows, 'row')} "
            f"({percent(self.share)} of the cells) {how}, {bounds}."
        )


@dataclass(frozen=True, eq=False)
class Scaling(Step):
    """The last step. `Centred` applies it, mostly to products in place of the data."""

    title = "Scaling"
    options = (SCALE,)
    tips: ClassVar[Mapping[str, tuple[str, ...]]] = {
        SCALE.name: (
            "Every column counts the same: PCA of the correlations",
            "Columns keep their units: PCA of the covariances",
        )
    }

    data: Centred
    kind: Scale

    @classmethod
    def fit(cls, table: Table, options: Options, progress: Progress) -> Self:
        moments = table.moments(progress.part(0, 0.7))
        moments = _settle_extremes(table, moments, progress.part(0.7, 1))
        varies = moments.deviation > EPSILON * np.abs(moments.mean)
        if table.imputation:  # the constant columns went before the gaps were filled
            moments = table.imputation.expected(moments)
        else:
            table.drop_constant(~varies)
            moments = moments.keeping(varies)
        if table.constant:
            described = count(len(table.constant), "constant column")
            table.notes.append(did(f"Left out {described}: {listing(table.constant)}."))
        kind = Scale(str(options[SCALE.name]))
        if kind == Scale.STANDARD:
            scale = moments.deviation
        elif 1 / SQUARABLE < moments.deviation.max() < SQUARABLE:
            scale = np.ones(len(table.names))
        else:
            raise InputError(
                f"The variance of {table.names[moments.deviation.argmax()]} is beyond what can be "
                "computed in these units. Standardise the columns, or change the units."
            )
        data = Centred(table.matrix, moments, scale)
        if filled := table.imputation:
            data = replace(data, unseen=filled.unseen(scale), modelled=filled.modelled(scale))
        return cls(data, kind)

    def describe(self) -> str:
        return f"{describe_scaling(self.kind)}."


def describe_scaling(kind: Scale, noun: str = "column", centres: bool = True) -> str:
    """Without its full stop. A method that does not centre is given the means back."""
    divided = "divided by its standard deviation"
    if kind == Scale.STANDARD:
        how = f"centred and {divided}" if centres else f"{divided}, and not centred"
    else:
        how = "centred but not scaled" if centres else "used as it was, and not centred"
    return f"Each {noun} was {how}"


STEPS: list[type[Step]] = [
    Normalise,
    Stabilise,
    MostVariable,
    Impute,
    Scaling,
]
"""In the order in which they are applied. Each `Transform` goes before `Impute`."""


def offered_steps(with_impute: bool = True) -> list[type[Step]]:
    """In the order of the sidebar and the flags. Trials have no gaps left to impute."""
    transforms = [step for step in STEPS if step not in (Impute, Scaling)]
    return [*transforms, Scaling, *([Impute] if with_impute else [])]


def step_options(with_impute: bool = True) -> list[Option]:
    return [option for step in offered_steps(with_impute) for option in step.options]


def chosen_steps(recipe: Recipe, with_impute: bool = True) -> Options:
    """The recipe's options that have an effect and are not at their defaults. Scale has none."""
    chosen: dict[str, Value] = {}
    for step in offered_steps(with_impute):
        own = {
            each.name: recipe.preprocessing.get(each.name, each.default) for each in step.options
        }
        if step.is_asked_for(own):
            chosen |= {o.name: own[o.name] for o in step.options if own[o.name] != o.default}
    return chosen


@dataclass(frozen=True, eq=False)
class Preprocessed:
    """The fitted chain, and in `data` the matrix that it gives.

    `columns` names those of `data`; `filled_rows` are data set rows with an estimated cell.
    `notes` hold what each step did, but for the scaling, which is always on show.
    """

    data: Centred
    columns: tuple[str, ...]
    filled_rows: Ints
    notes: tuple[str, ...]

    def transform(self, values: Numbers) -> Floats:
        """New rows (..., n_columns) in original units, as the methods see them. Gaps stay NaN.

        To a step that needs whole rows, any column that the fit left out is a gap.
        """
        if (matrix := self.data.matrix).chain:
            rows = np.atleast_2d(values)
            source = np.full((len(rows), matrix.source.shape[1]), np.nan)
            source[:, matrix.slots] = rows
            values = self.transformed(source).reshape(values.shape)
        return self.data.centre(values)

    def transformed(self, source: Numbers) -> Numbers:
        """(n, n_columns) rows that are laid out as the data set's, before they are centred."""
        matrix = self.data.matrix.over(source, np.arange(source.shape[1]), SILENT)
        block = matrix.read()
        if matrix.chain and len(refused := np.argwhere(np.isinf(block))):
            row, column = refused[0]
            fault = fault_of(source[row, matrix.slots[column]], matrix)
            raise InputError(f"A value of {self.columns[column]} is {fault}.")
        return block

    def inverse_transform(self, centred: Floats, positions: slice | Ints | None = None) -> Floats:
        """Rows (..., n_columns) back in original units, as far as the steps can be undone.

        `positions` say which fitted rows they stand for; by default, for an average one.
        """
        return self.data.matrix.undo(self.data.uncentre(centred), positions)


def preprocess(
    dataset: Dataset,
    recipe: Recipe,
    wants_correlation: Callable[[Matrix], bool],
    progress: Progress,
) -> Preprocessed:
    """Clean data take one pass, which also gives the correlation if the method wants it."""
    options = settle_steps(recipe)
    table = Table(dataset, recipe.roles, wants_correlation)
    _exclude(table, recipe.excluded)
    *steps, last = (step for step in STEPS if step.is_asked_for(options))
    start = TRANSFORMS_SHARE * (len(steps) > 1)
    ends = [*np.linspace(0, start, len(steps)), 0.91]
    for at, kind in enumerate(steps):
        own = progress.part(ends[at], ends[at + 1])
        if issubclass(kind, Transform):
            _add_transform(table, kind, options, own.part(0, 1, "Transforming the values"))
        elif said := kind.fit(table, options, own).describe():
            table.notes.append(said)
    assert issubclass(last, Scaling)
    data = last.fit(table, options, progress.part(ends[-1], 1)).data
    return Preprocessed(data, tuple(table.names), read_only(table.filled_rows), tuple(table.notes))


def settle_steps(recipe: Recipe) -> Options:
    options = settle_options(step_options(), recipe.preprocessing)
    if unknown := [name for name in recipe.steps if name not in options]:
        raise InputError(
            f"Preprocessing has no option {unknown[0]!r}; use {listing(list(options))}."
        )
    return options


def _add_transform(
    table: Table, kind: type[Transform], options: Options, progress: Progress
) -> None:
    step = kind.fit(table, options, progress.part(0, 0.5))
    table.matrix = table.matrix.through(step, progress.part(0.5, 1))
    table.limits = table.limits and table.limits.through(table.matrix, first=-1)
    table.notes.append(Note(step.describe()))
    if not step.has_inverse:
        table.notes.append("That cannot be undone, so rebuilt rows are not in the original units.")


def _exclude(table: Table, excluded: Ints) -> None:
    n_rows = table.matrix.shape[0]
    if n_rows == 1:
        raise InputError("There is only one row; at least two are needed.")
    if len(outside := excluded[(excluded < 0) | (excluded >= n_rows)]):
        raise InputError(f"There is no row {outside[0] + 1} to exclude; the last is {n_rows}.")
    leaving = np.zeros(n_rows, bool)
    leaving[excluded] = True
    table.drop_rows(leaving, "that you excluded", "excluded by hand")


def _drop_unusable(table: Table, limit: Value, progress: Progress) -> Survey:
    """Leave out what no estimate could mend, and give the survey of the rest."""
    found = survey(table.matrix, progress.part(0, 0.5))
    _refuse_unusable(table, found, progress.part(0.5, 0.5))
    empty = np.isnan(found.low)
    if empty.all():
        raise InputError("The measurement columns hold no values.")
    if empty.any():
        described = f"{count(int(empty.sum()), 'column')} with no values"
        table.notes.append(did(f"Left out {described}: {listing(table.names[empty])}."))
    constant = found.high - found.low <= 2 * EPSILON * np.abs(found.high)
    table.drop_columns(empty)
    table.drop_constant(constant[~empty])
    gappy = _drop_gappy(table, found, ~empty & ~constant, limit)
    if empty.any() or constant.any() or gappy:
        found = survey(table.matrix, progress.part(0.5, 1))
    blank = _blank(table, found)
    table.drop_rows(blank, "with no values")
    return replace(
        found, row_gaps=found.row_gaps[~blank], column_gaps=found.column_gaps - blank.sum()
    )


def _blank(table: Table, found: Survey) -> Bools:
    """The rows that say nothing. One that is all below its limits says that it is low."""
    blank: Bools = found.row_gaps == len(found.low)
    if table.limits is not None and blank.any():
        rows, slots = np.divmod(table.limits.cells, table.matrix.source.shape[1])
        blank &= ~np.isin(table.matrix.rows, rows[np.isin(slots, table.matrix.slots)])
    return blank


def _drop_gappy(table: Table, found: Survey, left: Bools, limit: Value) -> bool:
    """Leave out the columns that are mostly gaps. `left` are those of `found` still in."""
    n_blank = int(_blank(table, found).sum())
    n_rows, gaps = table.matrix.shape[0] - n_blank, found.column_gaps[left] - n_blank
    most = automatic_gap_percent(gaps / n_rows, n_rows) if limit is None else int(limit)
    leaving = 100 * gaps > most * n_rows
    if leaving.all():
        raise InputError(
            f"Every column has over {most} % gaps; the best has "
            f"{percent(gaps.min() / n_rows)}. Allow more gaps."
        )
    if leaving.any():
        pairs = zip(table.names[leaving], gaps[leaving] / n_rows, strict=True)
        named = listing([f"{name} ({percent(share)})" for name, share in pairs])
        described = count(int(leaving.sum()), "column")
        table.notes.append(did(f"Left out {described} with over {most} % gaps: {named}."))
        table.drop_columns(leaving)
    if limit is None and (n_kept := int(np.sum(2 * gaps[~leaving] > n_rows))):
        table.notes.append(
            did(
                f"Kept {count(n_kept, 'column')} with over 50 % gaps, as the table has too few "
                f"better ones; the limit was {most} %."
            )
        )
    return bool(leaving.any())


def _refuse_unusable(table: Table, found: Survey, progress: Progress) -> None:
    """Name the first cell that is infinite, or so large that differences overflow."""
    unusable = np.fmax(-found.low, found.high) > LARGEST
    if not unusable.any():
        return
    suspects = table.matrix.keeping_columns(unusable)

    def find(slabs: Iterator[Slab]) -> list[tuple[int, int]]:
        places = []
        for rows, columns in slabs:
            beyond = np.argwhere(np.abs(suspects.read(rows, columns)) > np.float64(LARGEST))
            for row, column in beyond[:1]:
                places.append((row + (rows.start or 0), column + (columns.start or 0)))
        return places

    row, column = min(place for worker in suspects.sweep(find, progress) for place in worker)
    value = suspects.source[suspects.rows[row], suspects.slots[column]]
    raise InputError(
        f"Row {suspects.rows[row] + 1}, column {table.names[unusable][column]} is "
        f"{fault_of(value, suspects)}. Correct the cell, exclude the row or ignore the column."
    )


def fault_of(value: float, matrix: Matrix) -> str:
    """Why a cell of the source, which reads as infinite or huge, cannot be used."""
    if np.isinf(value):
        return "infinite"
    return (
        f"{value:g}, which the preprocessing cannot take"
        if matrix.chain
        else f"too large ({value:g})"
    )


def _settle_extremes(table: Table, moments: Moments, progress: Progress) -> Moments:
    """Tell constant columns from those whose squares left the range, and redo the latter."""
    doubtful = ~((moments.deviation > 1 / SQUARABLE) & (moments.deviation < SQUARABLE))
    if not doubtful.any():
        return moments
    found = survey(table.matrix.keeping_columns(doubtful), progress.part(0, 0.3))
    unit = np.ones(len(table.names))
    unit[doubtful] = np.where(found.high > found.low, found.high - found.low, 1)
    if unit.min() < 1 / LARGEST:
        raise InputError(
            f"The values of {table.names[unit.argmin()]} differ by less than {1 / LARGEST:g}. "
            "Change the units or ignore the column."
        )
    if (unit == 1).all():
        return moments
    return measure(table.matrix, moments.correlation is not None, progress.part(0.3, 1), unit)
