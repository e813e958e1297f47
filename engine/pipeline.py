"""The one path from a data set to a result, for the window and the command line alike."""

import numpy as np

from engine.arrays import Floats, read_only
from engine.data.centred import Centred
from engine.data.dataset import Dataset
from engine.data.mapped import is_mapped
from engine.data.prepare import prepare
from engine.data.roles import label_note
from engine.errors import InputError
from engine.methods.method import Components
from engine.methods.table import METHODS
from engine.options import settle_options
from engine.progress import SILENT, Progress
from engine.recipe import Recipe
from engine.result import Result
from engine.words import listing

CHEAP_SCORE_CELLS = 4_000_000
FEWEST_SCORES = 10


def reduce(
    dataset: Dataset, recipe: Recipe, progress: Progress = SILENT, reuse: Result | None = None
) -> Result:
    """Fit `dataset`. Whatever `reuse` already holds for the same fit is not computed again."""
    _check(recipe)
    method = METHODS[recipe.method]
    if reuse is not None and not (reuse.dataset is dataset and reuse.shares_fit_with(recipe)):
        reuse = None
    if reuse is None:
        prepared = prepare(dataset, recipe, method.wants_correlation, progress.part(0, 0.4))
    else:
        prepared = reuse.prepared
    components = reuse.components if reuse else None
    if components is None or not components.suffice_for(recipe):
        finding = progress.part(0.4, 0.85, "Finding the components")
        components, reuse = method.fit(prepared.data, recipe, finding, components), None
    axes = _flip(components.axes, recipe.flipped)
    weights = axes if components.weights is None else _flip(components.weights, recipe.flipped)
    scoring = progress.part(0.85, 1, "Projecting the rows")
    scores = _scores(prepared.data, components, recipe, reuse, scoring)
    labels = label_note(dataset, recipe.roles)
    notes = (*dataset.notes, *filter(None, [labels]), *prepared.notes, *components.notes)
    progress(1.0)
    return Result(
        dataset, recipe, method.prefix, prepared, components, axes, weights, scores, notes
    )


def _check(recipe: Recipe) -> None:
    if recipe.method not in METHODS:
        raise InputError(f"There is no method {recipe.method!r}; use {listing(list(METHODS))}.")
    settle_options(METHODS[recipe.method].options, recipe.options)
    if recipe.k is not None and recipe.k < 1:
        raise InputError(f"K must be at least 1, not {recipe.k}.")
    if recipe.variance_target is not None and not 0 < recipe.variance_target <= 1:
        raise InputError("The variance target must be above 0 % and at most 100 %.")
    if recipe.seed < 0:
        raise InputError(f"The seed must be 0 or more, not {recipe.seed}.")


def _scores(
    data: Centred, components: Components, recipe: Recipe, reuse: Result | None, progress: Progress
) -> Floats:
    if components.scores is not None:
        return _flip(components.scores, recipe.flipped)
    n_scored = len(components.variances)
    if data.shape[0] * n_scored > CHEAP_SCORE_CELLS:
        n_scored = min(n_scored, max(recipe.k or 0, recipe.at_least, FEWEST_SCORES))
    if reuse is not None and reuse.scores.shape[1] >= n_scored:
        turned = reuse.recipe.flipped ^ recipe.flipped
        if not (turned and is_mapped(reuse.scores)):  # flipping would copy them into memory
            return _flip(reuse.scores, turned)
    weights = _flip(components.projection[:, :n_scored], recipe.flipped)
    return read_only(data.scores(weights, progress))


def _flip(columns: Floats, flipped: frozenset[int]) -> Floats:
    reverse = np.isin(np.arange(columns.shape[1]), list(flipped))
    return read_only(columns * np.where(reverse, -1.0, 1.0) if reverse.any() else columns)
