"""The one path from a data set to a result, for the window and the command line alike."""

import time
from dataclasses import replace
from functools import partial

from engine.core.arrays import Floats, read_only
from engine.core.errors import InputError
from engine.core.options import settle_options
from engine.core.progress import SILENT, Progress
from engine.core.wording import listing
from engine.data.centred import Centred
from engine.data.dataset import Dataset, Pairwise
from engine.data.labels import groups_of
from engine.data.mapped import is_mapped, require_intact
from engine.data.preprocessing import Preprocessed, preprocess, settle_steps
from engine.data.recipe import Recipe
from engine.data.roles import label_note
from engine.methods.decomposition.pairwise import fit_moments, preprocess_pairwise
from engine.methods.method import GROUPS, Components
from engine.methods.registry import METHODS
from engine.methods.result import Result, flipped_columns

CHEAP_SCORE_CELLS = 4_000_000
MIN_SCORES = 10


def reduce(
    dataset: Dataset, recipe: Recipe, progress: Progress = SILENT, reuse: Result | None = None
) -> Result:
    """Fit `dataset`. Whatever `reuse` already holds for the same fit is not computed again.

    A method that draws its layout live sends draft results to `progress`, as previews.
    """
    _check(recipe)
    method, started = METHODS[recipe.method], time.perf_counter()
    if reuse is not None and not (reuse.dataset is dataset and reuse.shares_fit_with(recipe)):
        reuse = None
    preparing, fitting = (0.4, 0.85) if method.on_principal else (0.05, 0.98)
    if reuse is None and dataset.pairwise:
        preprocessed = preprocess_pairwise(dataset, recipe, progress.part(0, preparing))
    elif reuse is None:
        preprocessed = preprocess(
            dataset, recipe, method.wants_correlation, progress.part(0, preparing)
        )
    else:
        preprocessed = reuse.preprocessed
    notes = (
        *dataset.notes,
        *filter(None, [label_note(dataset, recipe.roles)]),
        *preprocessed.notes,
    )
    finish = partial(_result, dataset, recipe, preprocessed, notes)
    components = reuse.components if reuse else None
    if components is None or not components.suffice_for(recipe):
        data = replace(preprocessed.data, names=preprocessed.columns)
        if method.supervised:
            named = recipe.options.get(GROUPS.name)
            data = replace(data, groups=groups_of(dataset, recipe.roles, named, data.matrix.rows))
        finding = progress.part(preparing, fitting, "Finding the components").previewing(finish)
        fit = fit_moments if dataset.pairwise and not dataset.has_points else method.fit
        components, reuse = fit(data, recipe, finding, components), None
        components = replace(components, seconds=time.perf_counter() - started)
    result = finish(components, reuse, progress.part(fitting, 1, "Projecting the rows"))
    require_intact(dataset.values)
    progress(1.0)
    return result


def _result(
    dataset: Dataset,
    recipe: Recipe,
    preprocessed: Preprocessed,
    notes: tuple[str, ...],
    components: Components,
    reuse: Result | None = None,
    progress: Progress = SILENT,
) -> Result:
    axes = weights = flipped_columns(components.axes, recipe.flipped)
    if components.weights is not None:
        weights = flipped_columns(components.weights, recipe.flipped)
    if dataset.has_points:
        scores = _scores(preprocessed.data, components, recipe, reuse, progress)
    else:
        scores = read_only(axes * components.variances**0.5)
    if dataset.pairwise is Pairwise.DISTANCE:  # axes among the coordinates would say nothing
        axes = axes[:, :0]
    prefix, notes = METHODS[recipe.method].prefix, (*notes, *components.notes)
    return Result(dataset, recipe, prefix, preprocessed, components, axes, weights, scores, notes)


def _check(recipe: Recipe) -> None:
    if recipe.method not in METHODS:
        raise InputError(f"There is no method {recipe.method!r}; use {listing(list(METHODS))}.")
    settle_options(METHODS[recipe.method].options, recipe.options)
    settle_steps(recipe)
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
        return flipped_columns(components.scores, recipe.flipped)
    n_scored = len(components.variances)
    if not components.sizes and data.shape[0] * n_scored > CHEAP_SCORE_CELLS:
        n_scored = min(n_scored, max(recipe.k or 0, recipe.at_least, MIN_SCORES))
    if reuse is not None and reuse.scores.shape[1] >= n_scored:
        turned = reuse.recipe.flipped ^ recipe.flipped
        if not (turned and is_mapped(reuse.scores)):  # flipping would copy them into memory
            return flipped_columns(reuse.scores, turned)
    weights = flipped_columns(components.projection[:, :n_scored], recipe.flipped)
    return read_only(data.scores(weights, progress))
