"""The units' values as the methods fit them, and their principal axes."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Bools, Floats, Ints
from engine.core.errors import InputError
from engine.core.notes import did
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.dataset import Column, Dataset, Trials
from engine.data.preprocessing import chosen_steps, preprocess
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce


@dataclass(frozen=True, eq=False)
class Activity:
    """`smoothed` and `unsmoothed` (n_rows, n_units) cover every trial; `kept` are to be fitted."""

    trials: Trials
    kept: Ints
    smoothed: Floats
    unsmoothed: Floats
    unit_names: tuple[str, ...]
    seed: int
    notes: tuple[str, ...]

    @property
    def rows(self) -> Ints:
        """The rows of the kept trials."""
        return rows_of(self.trials, self.kept)

    @property
    def lengths(self) -> Ints:
        """(n_kept,) in bins."""
        return np.diff(self.trials.starts)[self.kept]

    def keeping_units(self, units: Bools) -> "Activity":
        return replace(
            self,
            smoothed=self.smoothed[:, units],
            unsmoothed=self.unsmoothed[:, units],
            unit_names=tuple(self.unit_names[unit] for unit in np.flatnonzero(units)),
        )


def rows_of(trials: Trials, chosen: Ints) -> Ints:
    """The rows of the trials at the indices `chosen`, ascending."""
    return np.flatnonzero(
        np.repeat(np.isin(np.arange(len(trials)), chosen), np.diff(trials.starts))
    )


def activity_of(dataset: Dataset, recipe: Recipe, progress: Progress) -> Activity:
    """Preprocessed by the kept trials' smoothed values, without the constant units."""
    trials = dataset.trials
    if trials is None:
        raise InputError(f"{dataset.name} has not been cut into trials.")
    excluded = np.unique(np.searchsorted(trials.starts, recipe.excluded, "right") - 1)
    kept = np.setdiff1d(np.arange(len(trials)), excluded)
    if not len(kept):
        raise InputError("Every trial is excluded. Restore at least one.")
    fitted = replace(dataset, values=dataset.values[rows_of(trials, kept)])
    plain = Recipe(recipe.roles, seed=recipe.seed).preprocessing_with(
        chosen_steps(recipe, with_impute=False)
    )
    preprocessed = preprocess(fitted, plain, lambda _: False, progress)
    notes = list(preprocessed.notes)
    if len(excluded):
        start = f"Left out {count(len(excluded), 'trial')}"
        end = f"in whole or in part: {listing(trials.numbers[excluded])}."
        notes.insert(
            0, did(f"{start} that you excluded, {end}", f"{start} excluded by hand, {end}")
        )
    smoothed = preprocessed.data.centre(preprocessed.transformed(dataset.values))
    progress(1.0)
    unsmoothed = preprocessed.data.centre(preprocessed.transformed(trials.unsmoothed))
    return Activity(
        trials, kept, smoothed, unsmoothed, preprocessed.columns, recipe.seed, tuple(notes)
    )


def principal_axes(
    values: Floats, k: int, seed: int, progress: Progress, scale: Scale = Scale.NONE
) -> tuple[Floats, Floats]:
    """Up to `k` axes (n_columns, k) of `values`, and their variances."""
    columns = tuple(Column(str(slot), slot=slot) for slot in range(values.shape[1]))
    table = Dataset("The activity", values, columns)
    result = reduce(table, Recipe(table.roles, scale, seed=seed, k=k), progress)
    k = min(k, result.n_components)
    axes = np.zeros((len(columns), k))
    axes[result.preprocessed.data.matrix.slots] = result.axes[:, :k]
    return axes, result.variances[:k]
