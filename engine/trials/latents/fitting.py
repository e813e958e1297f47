"""From a data set of trials to its latents, for the window and the command line alike."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Ints, read_only
from engine.core.options import Options, settle_options
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, percent
from engine.data.dataset import Dataset
from engine.data.recipe import Recipe, Scale
from engine.linalg.signs import signs_of
from engine.trials.latents.accelerated_em import Limits
from engine.trials.latents.activity import Activity, activity_of, principal_axes
from engine.trials.latents.means import ConditionMean, condition_means
from engine.trials.latents.methods import METHODS, OPTIONS, Fit

_DEFAULT_K_RANGE = (3, 8)
_NEAR_EQUAL = 0.9


@dataclass(frozen=True, eq=False)
class Latents:
    """`values` (n_rows, k) cover every row of `dataset`; only the trials at `kept` were fitted.

    `axes` (n_units, k) are orthonormal, and `shares` (k,) are of the variance that was fitted.
    """

    dataset: Dataset
    method: str
    kept: Ints
    values: Floats
    axes: Floats
    explained_variance_ratio: Floats
    unit_names: tuple[str, ...]
    means: tuple[ConditionMean, ...]
    converged: bool
    status: str
    notes: tuple[str, ...]

    @property
    def title(self) -> str:
        return METHODS[self.method].title

    @property
    def names(self) -> tuple[str, ...]:
        prefix = METHODS[self.method].prefix
        return tuple(f"{prefix}{index + 1}" for index in range(len(self.explained_variance_ratio)))

    @property
    def reversed_axes(self) -> Ints:
        """Those whose largest weight is negative."""
        return np.flatnonzero(signs_of(self.axes) < 0)

    def label(self, index: int) -> str:
        return f"{self.names[index]} ({percent(self.explained_variance_ratio[index])})"


def fit_latents(
    dataset: Dataset,
    recipe: Recipe,
    options: Options,
    progress: Progress = SILENT,
    like: Latents | None = None,
) -> Latents:
    """The axes point as those of `like` do, so that a refit does not flip the picture."""
    settled = settle_options(OPTIONS, options)
    name = str(settled["method"])
    method, limits = METHODS[name], Limits(int(settled["max_iterations"] or 1))
    activity = activity_of(dataset, recipe, progress.part(0, 0.05))
    method.fit.check(method.title, activity)
    wanted = int(settled["k"] or _default_k(activity, progress.part(0.05, 0.1)))
    fit = method.fit.solve(
        activity, wanted, limits, progress.part(0.1, 0.95, f"Fitting {method.title}")
    )
    k = len(fit.explained_variance_ratio)
    order, signs = _arrangement(fit, activity.unit_names, like)
    values = read_only(fit.values[:, order] * signs)

    notes = [*dataset.notes, *activity.notes, *fit.notes]
    if settled["k"] and k < wanted:
        notes.append(f"The data hold only {count(k, 'latent')}, not {wanted}.")
    if (order != np.arange(k)).any():
        notes.append("Axes of nearly equal variance keep the order that they had before.")
    held = percent(fit.explained_variance_ratio.sum())
    status = f"{method.title}: {count(k, 'latent')} with {held} of the variance."
    converged = fit.em_run is None or fit.em_run.converged
    if not converged:
        status = f"{method.title} did not converge in {count(limits.iterations, 'iteration')}."
        notes.append(f"{status} Raise the limit, or ask for fewer latents.")
    return Latents(
        dataset,
        name,
        read_only(activity.kept),
        values,
        read_only(fit.axes[:, order] * signs),
        read_only(fit.explained_variance_ratio[order]),
        activity.unit_names,
        condition_means(activity.trials, activity.kept, values, progress.part(0.95, 1)),
        converged,
        status,
        tuple(notes),
    )


def _default_k(activity: Activity, progress: Progress) -> int:
    """How many correlation eigenvalues pass the largest that independent noise would give."""
    fewest, most = _DEFAULT_K_RANGE
    values = activity.unsmoothed[activity.rows]
    variances = principal_axes(values, most, activity.seed, progress, Scale.STANDARD)[1]
    noise_edge = (1 + np.sqrt(values.shape[1] / len(values))) ** 2
    return max(int((variances > noise_edge).sum()), fewest)


def _arrangement(
    fit: Fit, unit_names: tuple[str, ...], like: Latents | None
) -> tuple[Ints, Floats]:
    """The order of the axes, then their signs. With no guide, the largest weight is positive."""
    k = len(fit.explained_variance_ratio)
    order, overlap = np.arange(k), np.zeros((k, k))
    if like is not None:
        _, now, before = np.intersect1d(unit_names, like.unit_names, return_indices=True)
        earlier = like.axes[before, :k]
        overlap[:, : earlier.shape[1]] = fit.axes[now].T @ earlier
    for place in [*range(k - 1)] * k:
        pair = order[place : place + 2]
        match = overlap[pair, place : place + 2] ** 2
        near_equal = (
            fit.explained_variance_ratio[pair].min()
            >= _NEAR_EQUAL * fit.explained_variance_ratio[pair].max()
        )
        if near_equal and np.trace(match[::-1]) > np.trace(match):
            order[place : place + 2] = pair[::-1].copy()
    agreement = overlap[order, np.arange(k)]
    return order, np.where(agreement == 0, signs_of(fit.axes)[order], np.sign(agreement))
