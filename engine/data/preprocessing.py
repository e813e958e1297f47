"""From a data set and a recipe to the matrix that is fitted, with a note for all that changed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Bools, Ints, read_only
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.wording import count, listing, percent
from engine.data.centred import Centred
from engine.data.dataset import Dataset, Role
from engine.data.imputation import Imputation, automatic_gap_percent, impute, is_narrow
from engine.data.matrix import Matrix, Slab
from engine.data.moments import EPSILON, Moments, Survey, measure, survey
from engine.data.recipe import Missing, Recipe, Scale

SQUARABLE = 1e130  # deviations within this factor of 1 can be squared and summed
LARGEST = 1e300
ROW_BYTES = 64  # for row numbers, counts of gaps and distances, wherever the cells are


@dataclass(frozen=True, eq=False)
class Preprocessed:
    """`columns` names those of `data`; `filled_rows` are data set rows with an estimated cell."""

    data: Centred
    columns: tuple[str, ...]
    filled_rows: Ints
    notes: tuple[str, ...]


def preprocess(
    dataset: Dataset,
    recipe: Recipe,
    wants_correlation: Callable[[Matrix], bool],
    progress: Progress,
) -> Preprocessed:
    """Clean data take one pass, which also gives the correlation if the method wants it."""
    return _Preprocessing(dataset, recipe, wants_correlation).run(progress)


class _Preprocessing:
    """The matrix, its column names and the notes, as rows and columns are left out."""

    def __init__(
        self, dataset: Dataset, recipe: Recipe, wants_correlation: Callable[[Matrix], bool]
    ) -> None:
        if dataset.n_rows == 0:
            raise InputError(f"{dataset.name} has no rows.")
        measured = Role.MEASUREMENT
        chosen = [
            column
            for column, role in zip(dataset.columns, recipe.roles, strict=True)
            if role == measured
        ]
        if not chosen:
            raise InputError("No column is a measurement. Make at least one numeric column one.")
        if text := [column.name for column in chosen if column.slot is None]:
            raise InputError(f"Text cannot be a measurement: {listing(text)}.")
        require_memory(ROW_BYTES * dataset.n_rows, "A fit", of=(dataset.n_rows, "rows"))
        self.recipe = recipe
        self.wants_correlation = wants_correlation
        self.names = np.array([column.name for column in chosen], object)
        slots = np.array([column.slot for column in chosen], np.intp)
        self.matrix = Matrix(dataset.values, np.arange(dataset.n_rows), slots)
        self.filled_rows: Ints = np.empty(0, np.intp)
        self.limits = dataset.limits
        self.imputation: Imputation | None = None
        self.constant: list[str] = []
        self.notes: list[str] = []

    def run(self, progress: Progress) -> Preprocessed:
        self._exclude()
        moments = self._measure(progress.part(0, 0.7, "Measuring the columns"))
        progress = progress.part(0.7, 1)
        if not np.isfinite(moments.deviation).all():
            self._mend(progress.part(0, 0.7, "Looking at the gaps"))
            moments = self._measure(progress.part(0.7, 0.9, "Measuring the columns"))
        moments = self._settle_extremes(moments, progress.part(0.9, 1))
        varies = moments.deviation > EPSILON * np.abs(moments.mean)
        if self.imputation:  # the constant columns went before the gaps were filled
            moments = self.imputation.expected(moments)
        else:
            self._drop_constant(~varies)
            moments = moments.keeping(varies)
        if self.constant:
            described = count(len(self.constant), "constant column")
            self.notes.append(f"Left out {described}: {listing(self.constant)}.")
        if self.recipe.scale == Scale.STANDARD:
            scale = moments.deviation
        elif 1 / SQUARABLE < moments.deviation.max() < SQUARABLE:
            scale = np.ones(len(self.names))
        else:
            raise InputError(
                f"The variance of {self.names[moments.deviation.argmax()]} is beyond what can be "
                "computed in these units. Standardise the columns, or change the units."
            )
        data = Centred(self.matrix, moments, scale)
        if filled := self.imputation:
            data = replace(data, unseen=filled.unseen(scale), modelled=filled.modelled(scale))
        return Preprocessed(data, tuple(self.names), read_only(self.filled_rows), tuple(self.notes))

    def _measure(self, progress: Progress) -> Moments:
        joint = self.imputation is not None and is_narrow(self.matrix)
        return measure(self.matrix, joint or self.wants_correlation(self.matrix), progress)

    def _exclude(self) -> None:
        n_rows, excluded = self.matrix.shape[0], self.recipe.excluded
        if n_rows == 1:
            raise InputError("There is only one row; at least two are needed.")
        if len(outside := excluded[(excluded < 0) | (excluded >= n_rows)]):
            raise InputError(f"There is no row {outside[0] + 1} to exclude; the last is {n_rows}.")
        leaving = np.zeros(n_rows, bool)
        leaving[excluded] = True
        self._drop_rows(leaving, "that you excluded")

    def _mend(self, progress: Progress) -> None:
        """Refuse infinities, and leave no gap."""
        found = survey(self.matrix, progress.part(0, 0.1))
        self._refuse_unusable(found, progress.part(0.1, 0.1))
        empty = np.isnan(found.low)
        if empty.all():
            raise InputError("The measurement columns hold no values.")
        if empty.any():
            described = count(int(empty.sum()), "column")
            self.notes.append(f"Left out {described} with no values: {listing(self.names[empty])}.")
        constant = found.high - found.low <= 2 * EPSILON * np.abs(found.high)
        self._drop_columns(empty)
        self._drop_constant(constant[~empty])
        gappy = self._drop_gappy(found, ~empty & ~constant)
        if empty.any() or constant.any() or gappy:
            found = survey(self.matrix, progress.part(0.1, 0.2))
        blank = self._blank(found)
        self._drop_rows(blank, "with no values")
        gaps = found.row_gaps[~blank]
        found = replace(found, row_gaps=gaps, column_gaps=found.column_gaps - blank.sum())
        if self.recipe.gaps == Missing.DROP:
            self._drop_rows(gaps > 0, "with gaps")
        elif gaps.any():
            filling = progress.part(0.2, 1, "Filling the gaps")
            self.imputation = impute(self.matrix, found, self.limits, filling)
            self.matrix = self.imputation.matrix
            self.filled_rows = self.matrix.rows[gaps > 0]
            self._note_fills(int(gaps.sum()), self.imputation)

    def _blank(self, found: Survey) -> Bools:
        """The rows that say nothing. One that is all below its limits says that it is low."""
        blank: Bools = found.row_gaps == len(found.low)
        if self.limits is not None and blank.any():
            rows, slots = np.divmod(self.limits.cells, self.matrix.source.shape[1])
            blank &= ~np.isin(self.matrix.rows, rows[np.isin(slots, self.matrix.slots)])
        return blank

    def _drop_gappy(self, found: Survey, left: Bools) -> bool:
        """Leave out the columns that are mostly gaps. `left` are those of `found` still in."""
        n_blank = int(self._blank(found).sum())
        n_rows, gaps = self.matrix.shape[0] - n_blank, found.column_gaps[left] - n_blank
        most = self.recipe.max_gaps
        if most is None:
            most = automatic_gap_percent(gaps / n_rows, n_rows)
        leaving = 100 * gaps > most * n_rows
        if leaving.all():
            raise InputError(
                f"Every column has over {most} % gaps; the best has "
                f"{percent(gaps.min() / n_rows)}. Allow more gaps."
            )
        if leaving.any():
            pairs = zip(self.names[leaving], gaps[leaving] / n_rows, strict=True)
            named = listing([f"{name} ({percent(share)})" for name, share in pairs])
            described = count(int(leaving.sum()), "column")
            self.notes.append(f"Left out {described} with over {most} % gaps: {named}.")
            self._drop_columns(leaving)
        if self.recipe.max_gaps is None and (n_kept := int(np.sum(2 * gaps[~leaving] > n_rows))):
            self.notes.append(
                f"Kept {count(n_kept, 'column')} with over 50 % gaps, as the table has too few "
                f"better ones; the limit was {most} %."
            )
        return bool(leaving.any())

    def _note_fills(self, n_gaps: int, imputation: Imputation) -> None:
        how = (
            f"by EM with {count(imputation.model.rank, 'factor')}"
            if imputation.model.rank
            else "with means, as no factor model fitted the known cells better"
        )
        bounds = "within each column’s known range"
        if imputation.n_censored:
            bounds += f" or, for {count(imputation.n_censored, 'censored cell')}, the limit given"
        share = percent(n_gaps / (self.matrix.shape[0] * len(self.names)))
        self.notes.append(
            f"Filled {count(n_gaps, 'gap')} in {count(len(self.filled_rows), 'row')} "
            f"({share} of the cells) {how}, {bounds}."
        )

    def _refuse_unusable(self, found: Survey, progress: Progress) -> None:
        """Name the first cell that is infinite, or so large that differences overflow."""
        unusable = np.fmax(-found.low, found.high) > LARGEST
        if not unusable.any():
            return
        suspects = self.matrix.keeping_columns(unusable)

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
            f"Row {suspects.rows[row] + 1}, column {self.names[unusable][column]} is "
            f"{'infinite' if np.isinf(value) else f'too large ({value:g})'}. "
            "Correct the cell, exclude the row or ignore the column."
        )

    def _settle_extremes(self, moments: Moments, progress: Progress) -> Moments:
        """Tell constant columns from those whose squares left the range, and redo the latter."""
        doubtful = ~((moments.deviation > 1 / SQUARABLE) & (moments.deviation < SQUARABLE))
        if not doubtful.any():
            return moments
        found = survey(self.matrix.keeping_columns(doubtful), progress.part(0, 0.3))
        unit = np.ones(len(self.names))
        unit[doubtful] = np.where(found.high > found.low, found.high - found.low, 1)
        if unit.min() < 1 / LARGEST:
            raise InputError(
                f"The values of {self.names[unit.argmin()]} differ by less than {1 / LARGEST:g}. "
                "Change the units or ignore the column."
            )
        if (unit == 1).all():
            return moments
        return measure(self.matrix, moments.correlation is not None, progress.part(0.3, 1), unit)

    def _drop_rows(self, leaving: Bools, why: str) -> None:
        if not leaving.any():
            return
        numbers = self.matrix.rows[leaving] + 1
        described = f"{count(len(numbers), 'row')} {why}"
        self.matrix = self.matrix.keeping_rows(~leaving)
        if self.matrix.shape[0] < 2:
            raise InputError(f"Fewer than two rows remain after leaving out {described}.")
        self.notes.append(f"Left out {described}: {listing(numbers)}.")

    def _drop_constant(self, constant: Bools) -> None:
        if constant.all():
            raise InputError("Every measurement column is constant, so there is nothing to fit.")
        self.constant += self.names[constant].tolist()
        self._drop_columns(constant)

    def _drop_columns(self, leaving: Bools) -> None:
        self.names = self.names[~leaving]
        self.matrix = self.matrix.keeping_columns(~leaving)
