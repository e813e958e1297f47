"""The number of latents, by cross-validation over whole trials.

The one-standard-error rule: Breiman, Friedman, Olshen and Stone (1984), "Classification and
Regression Trees".
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.options import Options, settle_options
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, listing
from engine.data.dataset import Dataset
from engine.data.recipe import Recipe
from engine.trials.latents.accelerated_em import Limits
from engine.trials.latents.activity import Activity, activity_of, rows_of
from engine.trials.latents.methods import METHODS, OPTIONS

N_FOLDS = 4
MAX_TRIED = 20
_PATIENCE = 3
_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Dimension:
    """Held-out `scores` for each of `ks`, with standard `errors` over folds. More is better."""

    ks: Ints
    scores: Floats
    errors: Floats
    score_name: str
    best: int
    notes: tuple[str, ...]


def choose_dimension(
    dataset: Dataset, recipe: Recipe, options: Options, progress: Progress = SILENT
) -> Dimension:
    """K rises from 1 until it is `_PATIENCE` past the best."""
    settled = settle_options(OPTIONS, options)
    method = METHODS[str(settled["method"])]
    limits = Limits(int(settled["max_iterations"] or 1), _TOLERANCE)
    activity = activity_of(dataset, recipe, progress.part(0, 0.03))
    method.fit.check(method.title, activity)
    folds = _folds(activity)
    activity, notes = _without_silent_units(activity, folds)
    most = min(MAX_TRIED, len(activity.unit_names) - 1)
    splits = []
    for fold in folds:
        training = replace(activity, kept=np.setdiff1d(activity.kept, fold))
        held = replace(activity, kept=fold)
        splits.append(method.fit.scorers(training, held, most, limits, progress.part(0.03, 0.03)))
        most = len(splits[-1])

    table: list[list[float]] = []
    for k in range(1, most + 1):
        share = progress.part(0.03, 1).part(1 - 0.8 ** (k - 1), 1 - 0.8**k, f"Trying K = {k}")
        table.append([])
        for index, scorers in enumerate(splits):
            step = share.part(index / len(folds), (index + 1) / len(folds))
            step(0)
            table[-1].append(scorers[k - 1](step))
        if k - _best(np.array(table)) >= _PATIENCE:
            break
    scores = np.array(table)
    best = _best(scores)
    notes.append(
        f"Cross-validation over {len(folds)} folds of whole trials chose {count(best, 'latent')}: "
        "the fewest that fall short of the top score by at most one standard error of the gap."
    )
    if best == most:
        notes.append(f"No more than {most} could be tried, so the data may hold more.")
    progress(1.0)
    ks = np.arange(1, len(scores) + 1)
    return Dimension(
        ks, scores.mean(axis=1), _errors(scores), method.fit.score_name, best, tuple(notes)
    )


def _folds(activity: Activity) -> list[Ints]:
    """Trials are shuffled, then dealt condition by condition."""
    if len(activity.kept) < 2:
        raise InputError("Cross-validation holds out whole trials, so it needs at least two.")
    shuffled = np.random.default_rng(activity.seed).permutation(activity.kept)
    dealt = shuffled[np.argsort(activity.trials.conditions.codes[shuffled], kind="stable")]
    n_folds = min(N_FOLDS, len(dealt))
    return [np.sort(dealt[fold::n_folds]) for fold in range(n_folds)]


def _without_silent_units(activity: Activity, folds: list[Ints]) -> tuple[Activity, list[str]]:
    """A unit that never varies in training would make any held-out spike impossible."""
    spans = [np.ptp(activity.unsmoothed[rows_of(activity.trials, fold)], axis=0) for fold in folds]
    varies = np.min(spans, axis=0) > 0
    if varies.sum() < 2:
        raise InputError("Cross-validation needs at least two units that vary in every fold.")
    if varies.all():
        return activity, []
    silent = [activity.unit_names[unit] for unit in np.flatnonzero(~varies)]
    described = f"{count(len(silent), 'unit')} with no spikes, or no change, in one fold"
    note = f"Cross-validation left out {described}: {listing(silent, 40)}."
    return activity.keeping_units(varies), [note]


def _errors(scores: Floats) -> Floats:
    return np.asarray(scores.std(axis=1, ddof=1) / np.sqrt(scores.shape[1]))


def _best(scores: Floats) -> int:
    """Gaps are taken fold by fold, as folds differ far more than neighbouring Ks do."""
    gaps = scores[scores.mean(axis=1).argmax()] - scores
    return int(np.argmax(gaps.mean(axis=1) <= _errors(gaps))) + 1
