"""Linear discriminant analysis: the axes that best part the groups of a label.

Fisher (1936), "The use of multiple measurements in taxonomic problems".
Oracle approximating shrinkage: Chen, Wiesel, Eldar and Hero (2010), "Shrinkage algorithms for MMSE
covariance estimation".
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Bools, Floats, Ints
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.options import Option, settle_options
from engine.core.progress import Progress
from engine.core.threads import (
    cancellable,
    even_spans,
    in_threads,
    single_threaded_blas,
    thread_count,
)
from engine.core.wording import count, percent
from engine.data.centred import Centred, Groups
from engine.data.matrix import Matrix, Slab
from engine.data.moments import EPSILON, measure
from engine.data.recipe import Recipe
from engine.linalg.covariance import standardised
from engine.linalg.signs import signs_of
from engine.linalg.spectrum import QUICK_SIZE, descending_eigh
from engine.methods.method import GROUPS, Components, Method, Sizes, standalone

LEAST_RIDGE = 1e-10  # of a column's own scatter, so that copies of a column do no harm
NO_SPREAD = 1e-13  # of the largest eigenvalue
BATCH_CELLS = 1 << 17
USUAL_AXES = 3
AMPLE_ROWS = 10  # for each column; with these, the default is classical LDA
LARGEST_SIDE = 8000
MAX_TESTED_ROWS = 2000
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


@dataclass(frozen=True, eq=False)
class Space:
    """The rows in as few coordinates as hold them: the columns if tall, or else `places`.

    scatter: (size, size) the rows' summed products. means: (n_groups, size).
    places: (n_rows, size) principal scores, if the data are wide.
    """

    data: Centred
    codes: Ints
    counts: Ints
    scatter: Floats
    means: Floats
    places: Floats | None = None

    @classmethod
    def of(cls, data: Centred, codes: Ints, progress: Progress) -> "Space":
        counts = np.bincount(codes)
        products = data.cross_products(progress.part(0, 0.5)) * (len(codes) - 1)
        if not data.matrix.tall:
            values, vectors = descending_eigh(products, progress.part(0.5, 1))
            real = values > NO_SPREAD * values[0]
            places = vectors[:, real] * np.sqrt(values[real])
            means = _group_sums(places, codes, len(counts)) / counts[:, None]
            return cls(data, codes, counts, np.diag(values[real]), means, places)

        def add_up(slabs: Iterator[Slab]) -> Floats:
            total = np.zeros((len(counts), data.shape[1]))
            for rows, _ in slabs:
                total += _group_sums(data.read(rows), codes[rows], len(counts))
            return total

        first, *others = data.matrix.sweep(add_up, progress.part(0.5, 1))
        return cls(data, codes, counts, products, sum(others, first) / counts[:, None])

    @property
    def freedom(self) -> int:
        return len(self.codes) - len(self.counts)

    def rows(self, chosen: Ints) -> Floats:
        return self.data.read(chosen) if self.places is None else self.places[chosen]

    def on_columns(self, vectors: Floats, progress: Progress) -> Floats:
        """(n_columns, k) from `vectors` (size, k)."""
        if self.places is None:
            return vectors
        mixes = self.places @ (vectors / self.scatter.diagonal()[:, None])
        return self.data.combine(mixes, progress)


@dataclass(frozen=True, eq=False)
class Discriminants:
    """`directions` (size, n) have variance 1 within groups, by the shrunken covariance.

    `ratios` (n,), of the scatter between groups to that within, descend.
    `precision` (size, size) is the inverse of the shrunken scatter within groups,
    `pulls` (size, n_groups) is that times the means, and `products` is the means times `pulls`.
    """

    directions: Floats
    ratios: Floats
    shrinkage: float
    precision: Floats
    pulls: Floats
    products: Floats


def discriminants(space: Space, shrinkage: float | None, progress: Progress) -> Discriminants:
    """The scatter within groups is moved by `shrinkage` towards a multiple of the identity."""
    roots = np.sqrt(space.counts)
    weighted = space.means * roots[:, None]

    def solve() -> tuple[float, Floats, Floats, Floats]:
        within, n_columns = space.scatter - weighted.T @ weighted, space.data.shape[1]
        share = _oas(within, n_columns, space.freedom) if shrinkage is None else shrinkage
        ridge = max(share * within.trace() / n_columns, LEAST_RIDGE * len(space.codes))
        within *= 1 - share
        within[np.diag_indices(len(within))] += ridge
        precision = np.linalg.inv(within)
        pulls = precision @ space.means.T
        return share, precision, pulls, space.means @ pulls

    quick = len(space.scatter) <= QUICK_SIZE
    share, precision, pulls, products = solve() if quick else cancellable(solve, progress)
    ratios, turn = descending_eigh(products * np.outer(roots, roots), progress)
    n_real = min(int(np.sum(ratios > NO_SPREAD * ratios[0])), len(ratios) - 1, len(precision))
    ratios, turn = ratios[:n_real], turn[:, :n_real]
    directions = pulls @ (roots[:, None] * turn * np.sqrt(space.freedom / ratios))
    return Discriminants(directions, ratios, share, precision, pulls, products)


def left_out_guesses(space: Space, fit: Discriminants, tested: Ints, progress: Progress) -> Ints:
    """The group that each tested row is given by a fit to all the other rows.

    Taking a row out changes the scatter by rank one, so nothing is refitted. The columns' scales,
    the shrinkage and its target stay those of all the rows.
    """
    pulls, products = fit.pulls, fit.products
    apart = products.diagonal()[:, None] + products.diagonal() - 2 * products
    guesses = np.empty(len(tested), np.intp)

    def guess(batches: Iterator[slice]) -> None:
        for batch in batches:
            own = space.codes[tested[batch]]
            each, peers = np.arange(len(own)), space.counts[own] - 1
            stretch = (peers + 1) / np.maximum(peers, 1)
            residuals = space.rows(tested[batch]) - space.means[own]
            length = np.einsum("ij,ij->i", residuals @ fit.precision, residuals)[:, None]
            along = residuals @ pulls
            along = along[each, own, None] - along
            # For the step from each group's mean to the row: its square, and its overlap with
            # the residual. The row's own group's mean moves away when the row leaves.
            squares, overlaps = length + 2 * along + apart[own], length + along
            squares[each, own] *= stretch**2
            overlaps[each, own] *= stretch
            lost = (1 - fit.shrinkage) * stretch[:, None]
            squares += lost * overlaps**2 / np.maximum(1 - lost * length, NO_SPREAD)
            sizes = np.tile(space.counts, (len(own), 1))
            sizes[each, own] = np.maximum(peers, 1)
            costs = squares * max(space.freedom - 1, 1) - 2 * np.log(sizes)
            costs[each[peers == 0], own[peers == 0]] = np.inf
            guesses[batch] = costs.argmin(axis=1)

    in_threads(guess, even_spans(len(tested), BATCH_CELLS // max(pulls.shape) + 1), progress)
    return guesses


def _group_sums(rows: Floats, codes: Ints, n_groups: int) -> Floats:
    return np.asarray((codes == np.arange(n_groups)[:, None]).astype(np.float64) @ rows)


def _oas(scatter: Floats, n_columns: int, freedom: int) -> float:
    """Oracle approximating shrinkage, which needs only the matrix."""
    squares, trace_squared = float(np.vdot(scatter, scatter)), float(scatter.trace()) ** 2
    error = (1 - 2 / n_columns) * squares + trace_squared
    structure = (freedom + 1 - 2 / n_columns) * (squares - trace_squared / n_columns)
    return error / structure if structure > error > 0 else 1.0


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
        explained_variance_ratio=fit.ratios[:k] / fit.ratios.sum(),
        metrics={"cross_validated_accuracy": accuracy, "shrinkage": fit.shrinkage},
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
    require_memory(8 * side**2 * (5 + thread_count()), "LDA", "Export PCA scores, and fit those.")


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
    if n_rows > MAX_TESTED_ROWS:
        tested = np.sort(np.random.default_rng(seed).choice(n_rows, MAX_TESTED_ROWS, False))
        which = f"{MAX_TESTED_ROWS:,} random rows"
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
