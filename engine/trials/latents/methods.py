"""The four methods: how each finds its axes, and how it scores trials that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.options import Option
from engine.core.progress import SILENT, Progress
from engine.core.wording import count
from engine.trials.latents import gpfa
from engine.trials.latents.accelerated_em import EmRun, Limits
from engine.trials.latents.activity import Activity, principal_axes
from engine.trials.latents.factors import factor_log_likelihoods, factor_scores, fit_factors
from engine.trials.latents.means import condition_means

MAX_LATENTS = 50
MAX_FACTOR_UNITS = 2000


@dataclass(frozen=True, eq=False)
class Fit:
    """Orthonormal `axes` (n_units, k), `values` (n_rows, k) and `shares` (k,) of the variance."""

    axes: Floats
    values: Floats
    explained_variance_ratio: Floats
    em_run: EmRun | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Method:
    """`basis` gives the values (n, n_units) whose principal axes the method starts from.

    `fit` takes those axes. `score` takes training and held-out trials and the axes; more is better.
    """

    title: str
    prefix: str
    basis: Callable[[Activity, Progress], Floats]
    fit: Callable[[Activity, Floats, Limits, Progress], Fit]
    score: Callable[[Activity, Activity, Floats, Limits, Progress], float]
    score_name: str
    most_units: int | None = None

    def check(self, activity: Activity) -> None:
        if self.most_units and len(activity.unit_names) > self.most_units:
            raise InputError(
                f"{self.title} takes at most {self.most_units:,} units, not "
                f"{len(activity.unit_names):,}. Use PCA."
            )

    def first_axes(self, activity: Activity, k: int, progress: Progress) -> Floats:
        basis = self.basis(activity, progress.part(0, 0.3))
        return principal_axes(basis, k, activity.seed, progress.part(0.3, 1))[0]


def _single_trials(activity: Activity, _: Progress) -> Floats:
    return activity.smoothed[activity.rows]


def _stacked_means(activity: Activity, progress: Progress) -> Floats:
    means = condition_means(activity.trials, activity.kept, activity.smoothed, progress)
    return np.concatenate([mean.values for mean in means])


def _shares(axes: Floats, fitted: Floats) -> Floats:
    return np.asarray((fitted @ axes).var(axis=0) / fitted.var(axis=0).sum())


def _fit_pca(activity: Activity, axes: Floats, _: Limits, progress: Progress) -> Fit:
    return Fit(axes, activity.smoothed @ axes, _shares(axes, _single_trials(activity, progress)))


def _fit_means(activity: Activity, axes: Floats, _: Limits, progress: Progress) -> Fit:
    shares = _shares(axes, _stacked_means(activity, progress))
    note = "The axes and their shares of the variance are those of the condition means."
    return Fit(axes, activity.smoothed @ axes, shares, notes=(note,))


def _fit_fa(activity: Activity, axes: Floats, limits: Limits, progress: Progress) -> Fit:
    fitted = activity.smoothed[activity.rows]
    em_run = fit_factors(fitted, axes.shape[1], limits, progress)
    return _orthonormal(em_run, factor_scores(em_run.model, activity.smoothed), activity, fitted)


def _fit_gpfa(activity: Activity, axes: Floats, limits: Limits, progress: Progress) -> Fit:
    fitted, longest = activity.unsmoothed[activity.rows], gpfa.longest_segment(axes.shape[1])
    em_run = gpfa.fit_gpfa(fitted, gpfa.cut(activity.lengths, longest), axes, limits, progress)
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
    training: Activity, held: Activity, axes: Floats, limits: Limits, progress: Progress
) -> float:
    model = fit_factors(training.unsmoothed[training.rows], axes.shape[1], limits, progress).model
    return float(factor_log_likelihoods(model, held.unsmoothed[held.rows]).mean())


def _score_gpfa(
    training: Activity, held: Activity, axes: Floats, limits: Limits, progress: Progress
) -> float:
    pieces, held_pieces = (gpfa.cut(each.lengths, gpfa.SHORT_SEGMENT) for each in (training, held))
    model = gpfa.fit_gpfa(training.unsmoothed[training.rows], pieces, axes, limits, progress).model
    return gpfa.gpfa_log_likelihood(model, held.unsmoothed[held.rows], held_pieces) / len(held.rows)


_PREDICTED = "Share of variance predicted"
_LIKELIHOOD = "Log-likelihood per bin"
METHODS = {
    "pca": Method("PCA", "PC", _single_trials, _fit_pca, _score_pca, _PREDICTED),
    "pca-means": Method("PCA of means", "PC", _stacked_means, _fit_means, _score_pca, _PREDICTED),
    "fa": Method(
        "Factor analysis", "F", _single_trials, _fit_fa, _score_fa, _LIKELIHOOD, MAX_FACTOR_UNITS
    ),
    "gpfa": Method(
        "GPFA", "GP", _single_trials, _fit_gpfa, _score_gpfa, _LIKELIHOOD, MAX_FACTOR_UNITS
    ),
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
    Option(
        "max_iterations", "Iterations", "The most steps that factor analysis or GPFA takes.", 500
    ),
)
