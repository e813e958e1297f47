"""The four methods: how each finds its axes, and how it scores trials that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.options import Option
from engine.core.progress import SILENT, Progress
from engine.core.wording import count
from engine.linalg.spectrum import NEGLIGIBLE_SHARE
from engine.methods.method import Method
from engine.trials.latents import gpfa
from engine.trials.latents.accelerated_em import EmRun, Limits
from engine.trials.latents.activity import Activity, principal_axes
from engine.trials.latents.factors import factor_log_likelihoods, factor_scores, fit_factors
from engine.trials.latents.means import condition_means

MAX_LATENTS = 50
MAX_FACTOR_UNITS = 2000

Scorer = Callable[[Progress], float]


@dataclass(frozen=True, eq=False)
class Fit:
    """Orthonormal `axes` (n_units, k), `values` (n_rows, k) and `shares` (k,) of the variance."""

    axes: Floats
    values: Floats
    explained_variance_ratio: Floats
    em_run: EmRun | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Solver:
    """`solve` finds up to K latents. `scorers` takes training and held-out trials, and gives a call
    for each K from 1 up to a limit that scores it; more is better.
    """

    solve: Callable[[Activity, int, Limits, Progress], Fit]
    scorers: Callable[[Activity, Activity, int, Limits, Progress], list[Scorer]]
    score_name: str
    most_units: int | None = None

    def check(self, title: str, activity: Activity) -> None:
        if self.most_units and len(activity.unit_names) > self.most_units:
            raise InputError(
                f"{title} takes at most {self.most_units:,} units, not "
                f"{len(activity.unit_names):,}. Use PCA."
            )


def _single_trials(activity: Activity, _: Progress) -> Floats:
    return activity.smoothed[activity.rows]


def _stacked_means(activity: Activity, progress: Progress) -> Floats:
    means = condition_means(activity.trials, activity.kept, activity.smoothed, progress)
    return np.concatenate([mean.values for mean in means])


def _rank(activity: Activity, most: int) -> int:
    """Of the kept trials, up to `most`. That many random directions almost surely show it."""
    directions = np.random.default_rng(0).standard_normal((len(activity.unit_names), most))
    sketch = (activity.smoothed @ np.linalg.qr(directions).Q)[activity.rows]
    return int(np.linalg.matrix_rank(sketch - sketch.mean(axis=0), rtol=NEGLIGIBLE_SHARE**0.5))


def _principal(activity: Activity, fitted: Floats, k: int, progress: Progress) -> Fit:
    axes = principal_axes(fitted, k, activity.seed, progress)[0]
    shares = (fitted @ axes).var(axis=0) / fitted.var(axis=0).sum()
    return Fit(axes, activity.smoothed @ axes, shares)


def _fit_pca(activity: Activity, k: int, _: Limits, progress: Progress) -> Fit:
    return _principal(activity, activity.smoothed[activity.rows], k, progress)


def _fit_means(activity: Activity, k: int, _: Limits, progress: Progress) -> Fit:
    means = _stacked_means(activity, progress.part(0, 0.3))
    note = "The axes and their shares of the variance are those of the condition means."
    return replace(_principal(activity, means, k, progress.part(0.3, 1)), notes=(note,))


def _fit_fa(activity: Activity, k: int, limits: Limits, progress: Progress) -> Fit:
    fitted = activity.smoothed[activity.rows]
    em_run = fit_factors(fitted, _rank(activity, k), limits, progress)
    return _orthonormal(em_run, factor_scores(em_run.model, activity.smoothed), activity, fitted)


def _fit_gpfa(activity: Activity, k: int, limits: Limits, progress: Progress) -> Fit:
    k = _rank(activity, k)
    fitted, longest = activity.unsmoothed[activity.rows], gpfa.longest_segment(k)
    em_run = gpfa.fit_gpfa(fitted, gpfa.cut(activity.lengths, longest), k, limits, progress)
    lengths = np.diff(activity.trials.starts)
    latents = gpfa.gpfa_scores(em_run.model, activity.unsmoothed, lengths)
    timescales_ms = np.sort(np.exp(em_run.model.log_timescales)) * activity.trials.bin_s * 1000
    notes = [
        "GPFA fits the unsmoothed bins, so its shares are of their variance. Its timescales are "
        f"{', '.join(f'{each:,.0f}' for each in timescales_ms)} ms."
    ]
    if n_long := int((lengths > longest).sum()):
        notes.append(
            f"GPFA took {count(n_long, 'long trial')} in segments of up to {longest} bins."
        )
    return replace(_orthonormal(em_run, latents, activity, fitted), notes=tuple(notes))


def _orthonormal(em_run: EmRun, latents: Floats, activity: Activity, fitted: Floats) -> Fit:
    """The same fitted signal on orthonormal axes, along which the kept trials are uncorrelated."""
    basis, mixing = np.linalg.qr(em_run.model.loadings)
    values, rows = latents @ mixing.T, activity.rows
    values -= values[rows].mean(axis=0)
    _, spreads, turn = np.linalg.svd(values[rows], full_matrices=False)
    shares = spreads**2 / len(rows) / fitted.var(axis=0).sum()
    return Fit(basis @ turn.T, values @ turn.T, shares, em_run)


def _score_pca(training: Activity, held: Activity, axes: Floats, *_: object) -> float:
    """Each unit's unsmoothed bins are predicted from the other units alone, by least squares.

    Plain projection would let a unit predict its own noise, and so always favour more axes.
    """
    centre = _single_trials(training, SILENT).mean(axis=0)
    smoothed, actual = held.smoothed[held.rows] - centre, held.unsmoothed[held.rows] - centre
    leverage = (axes**2).sum(axis=1)
    predicted = (smoothed @ axes @ axes.T - leverage * smoothed) / np.maximum(1 - leverage, 1e-6)
    return float(1 - ((actual - predicted) ** 2).sum() / (actual**2).sum())


def _score_fa(
    training: Activity, held: Activity, k: int, limits: Limits, progress: Progress
) -> float:
    model = fit_factors(training.unsmoothed[training.rows], k, limits, progress).model
    return float(factor_log_likelihoods(model, held.unsmoothed[held.rows]).mean())


def _score_gpfa(
    training: Activity, held: Activity, k: int, limits: Limits, progress: Progress
) -> float:
    pieces, held_pieces = (gpfa.cut(each.lengths, gpfa.SHORT_SEGMENT) for each in (training, held))
    model = gpfa.fit_gpfa(training.unsmoothed[training.rows], pieces, k, limits, progress).model
    return gpfa.gpfa_log_likelihood(model, held.unsmoothed[held.rows], held_pieces) / len(held.rows)


def _by_axes(
    basis: Callable[[Activity, Progress], Floats],
    training: Activity,
    held: Activity,
    most: int,
    _: Limits,
    progress: Progress,
) -> list[Scorer]:
    """Principal axes are nested, so one fit serves every K."""
    axes = principal_axes(basis(training, progress), most, training.seed, progress)[0]
    return [partial(_score_pca, training, held, axes[:, : k + 1]) for k in range(axes.shape[1])]


def _by_refits(
    score: Callable[[Activity, Activity, int, Limits, Progress], float],
    training: Activity,
    held: Activity,
    most: int,
    limits: Limits,
    _: Progress,
) -> list[Scorer]:
    return [partial(score, training, held, k + 1, limits) for k in range(_rank(training, most))]


ITERATIONS = Option(
    "max_iterations", "Iterations", "The most steps that factor analysis or GPFA takes.", 500
)


def _projection(
    title: str,
    solve: Callable[[Activity, int, Limits, Progress], Fit],
    basis: Callable[[Activity, Progress], Floats],
) -> Method[Solver]:
    solver = Solver(solve, partial(_by_axes, basis), "Share of variance predicted")
    return Method("PC", solver, lambda _: False, title)


def _factor_model(
    title: str,
    prefix: str,
    solve: Callable[[Activity, int, Limits, Progress], Fit],
    score: Callable[[Activity, Activity, int, Limits, Progress], float],
) -> Method[Solver]:
    solver = Solver(solve, partial(_by_refits, score), "Log-likelihood per bin", MAX_FACTOR_UNITS)
    return Method(prefix, solver, lambda _: False, title, options=(ITERATIONS,))


METHODS = {
    "pca": _projection("PCA", _fit_pca, _single_trials),
    "pca-means": _projection("PCA of means", _fit_means, _stacked_means),
    "fa": _factor_model("Factor analysis", "F", _fit_fa, _score_fa),
    "gpfa": _factor_model("GPFA", "GP", _fit_gpfa, _score_gpfa),
}

OPTIONS: tuple[Option, ...] = (
    Option(
        "method",
        "Method",
        "PCA of single trials or of condition means, factor analysis, or Gaussian-process factor "
        "analysis, which learns its own smoothing.",
        "pca",
        {name: method.title for name, method in METHODS.items()},
    ),
    Option("k", "Latents", "How many latents to find.", most=MAX_LATENTS),
    ITERATIONS,
)
