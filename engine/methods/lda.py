"""Linear discriminant analysis: the axes that best part the groups of a label."""

import math
from dataclasses import replace

import numpy as np

from engine.arrays import Bools
from engine.data.centred import Centred, Groups
from engine.data.matrix import Matrix
from engine.data.moments import EPSILON, measure
from engine.errors import InputError
from engine.memory import require_memory
from engine.methods.linear.covariance import standardised
from engine.methods.linear.discriminants import (
    Discriminants,
    Space,
    discriminants,
    left_out_guesses,
)
from engine.methods.method import GROUPS, Components, Method, Sizes, standalone
from engine.options import Option, settle_options
from engine.parallel import lane_count, single_threaded_blas
from engine.progress import Progress
from engine.recipe import Recipe
from engine.signs import signs_of
from engine.words import count, percent

USUAL_AXES = 3
AMPLE_ROWS = 10  # for each column; with these, the default is classical LDA
LARGEST_SIDE = 8000
MOST_TESTED_ROWS = 2000
SAME_MEANS = 1e-12  # in deviations

SHRINKAGE = Option(
    "shrinkage",
    "Shrinkage",
    "How far to distrust the correlations within groups, from 0 (classical LDA) to 1. "
    f"Default: 0 with {AMPLE_ROWS} rows or more for each column, or else estimated.",
    least=0,
    most=1,
    decimals=3,
)


def fit_lda(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    groups = data.groups
    assert groups is not None
    given = settle_options([SHRINKAGE], recipe.options)[SHRINKAGE.name]
    shrinkage = None if given is None else float(given)
    labelled = groups.codes >= 0
    _check(groups, int(labelled.sum()), data.shape[1], shrinkage)
    if given is None and labelled.sum() - len(groups.names) >= AMPLE_ROWS * data.shape[1]:
        shrinkage = 0.0
    fitted, varies = _labelled_part(data, labelled, progress.part(0, 0.2))
    space = Space.of(fitted, groups.codes[labelled], progress.part(0.2, 0.6))
    if np.abs(space.means).max() <= SAME_MEANS:
        raise InputError(f"The groups of {groups.column} have the same mean in every column.")
    with single_threaded_blas():
        fit = discriminants(space, shrinkage, progress.part(0.6, 0.7))
        sizes = Sizes(1, min(USUAL_AXES, len(fit.ratios)), len(fit.ratios))
        k = sizes.k_for(recipe)
        directions = fit.directions[:, :k]
        covariances = space.scatter @ directions
        covariances /= np.sqrt(np.sum(covariances * directions, axis=0) * (len(space.codes) - 1))
        both = np.zeros((data.shape[1], 2 * k))
        both[varies] = space.on_columns(np.c_[directions, covariances], progress.part(0.7, 0.8))
        accuracy, verdict = _validate(space, fit, recipe.seed, progress.part(0.8, 1))
    weights, loadings = np.hsplit(both * np.tile(signs_of(both[:, k:]), 2), 2)
    spread = np.ones((data.shape[1], 1))
    spread[varies, 0] = fitted.scale / data.scale[varies]
    notes = [f"LDA is supervised: its axes were chosen to part the groups of {groups.column}."]
    if n_unlabelled := int(np.sum(~labelled)):
        notes.append(f"Placed {count(n_unlabelled, 'row')} with no group, but did not fit them.")
    if n_constant := int(np.sum(~varies)):
        notes.append(f"Gave no weight to {count(n_constant, 'column')} constant in the other rows.")
    if (recipe.k or 0) > k:
        notes.append(f"The groups' means span only {count(k, 'axis', 'axes')}.")
    return standalone(
        data,
        sizes,
        loadings=loadings * spread,
        weights=weights / spread,
        shares=fit.ratios[:k] / fit.ratios.sum(),
        figures={"Cross-validated accuracy": accuracy, "Shrinkage": fit.shrinkage},
        notes=(*notes, verdict),
    )


def _check(groups: Groups, n_rows: int, n_columns: int, shrinkage: float | None) -> None:
    n_groups, side = len(groups.names), min(n_rows, n_columns)
    if n_groups < 2:
        raise InputError(f"LDA needs two groups or more, and {groups.column} has {n_groups} here.")
    if n_rows == n_groups:
        raise InputError(f"LDA needs groups of several rows, and {groups.column} has none here.")
    if shrinkage == 0 and n_columns > n_rows - n_groups:
        raise InputError(
            f"Without shrinkage, {count(n_columns, 'column')} can part any groups of {n_rows:,} "
            "rows perfectly. Leave the shrinkage automatic, or set it above 0."
        )
    if side > LARGEST_SIDE:
        raise InputError(
            f"LDA takes at most {LARGEST_SIDE:,} rows or at most {LARGEST_SIDE:,} columns. "
            "Export PCA scores, and fit those."
        )
    require_memory(8 * side**2 * (5 + lane_count()), "LDA", "Export PCA scores, and fit those.")


def _labelled_part(data: Centred, labelled: Bools, progress: Progress) -> tuple[Centred, Bools]:
    """The labelled rows, standardised by themselves, and the columns that vary among them."""
    if labelled.all():
        return standardised(data), np.ones(data.shape[1], bool)
    matrix = data.matrix.keeping_rows(labelled)
    moments = measure(matrix, _wants_correlation(matrix), progress, data.moments.deviation)
    varies = moments.deviation > EPSILON * np.abs(moments.mean)
    if not varies.any():
        raise InputError("Every column is constant among the rows that have a group.")
    part = replace(data, matrix=matrix.keeping_columns(varies), moments=moments.keeping(varies))
    return standardised(part), varies


def _validate(space: Space, fit: Discriminants, seed: int, progress: Progress) -> tuple[float, str]:
    """The leave-one-out accuracy, and a sentence that sets it beside guessing."""
    n_rows = len(space.codes)
    tested, which = np.arange(n_rows), "the rows"
    if n_rows > MOST_TESTED_ROWS:
        tested = np.sort(np.random.default_rng(seed).choice(n_rows, MOST_TESTED_ROWS, False))
        which = f"{MOST_TESTED_ROWS:,} random rows"
    truth = space.codes[tested]
    accuracy = float(np.mean(left_out_guesses(space, fit, tested, progress) == truth))
    chance = float(np.mean(truth == space.counts.argmax()))
    verdict = (
        f"Each left out in turn, {percent(accuracy)} of {which} are given their own group; "
        f"always guessing the largest group gets {percent(chance)}."
    )
    if accuracy <= chance + 2 * math.sqrt(chance * (1 - chance) / len(tested)):
        verdict += " That is not clearly better, so any separation in the picture may be chance."
    return accuracy, verdict


def _wants_correlation(matrix: Matrix) -> bool:
    return matrix.tall and matrix.shape[1] <= LARGEST_SIDE


LDA = Method(
    "LD",
    fit_lda,
    _wants_correlation,
    "LDA (supervised)",
    "For the axes that best part known groups. It is supervised: it uses a label.",
    (GROUPS, SHRINKAGE),
    described=(
        "The axes are Fisher's discriminants of the standardised columns. The covariance within "
        "groups is shrunk towards a multiple of the identity: by the given shrinkage or else, "
        f"with fewer than {AMPLE_ROWS} rows for each column, by the oracle approximating estimate. "
        "By that covariance each axis has variance 1 within groups. "
        "Each is signed so that the column most correlated with it rises along it. The accuracy "
        "is by leaving out one row at a time, on all the axes, with the groups' sizes as priors."
    ),
    caution="It is told the groups, so their separation here is no evidence that they differ.",
    loadings_are="Each column's covariance with the scores, once those are scaled to variance 1.",
    share_of="the separation between groups",
    supervised=True,
    on_principal=False,
)
