"""Maximum-likelihood factors of a correlation matrix, for tables and for trajectories alike.

Jöreskog (1967), "Some contributions to maximum likelihood factor analysis".
L-BFGS: Nocedal (1980), "Updating quasi-Newton matrices with limited storage".

Given the uniquenesses, the best loadings are eigenvectors. So only the logarithms of the
uniquenesses are searched, by L-BFGS within their bounds.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.core.threads import single_threaded_blas
from engine.linalg.covariance import Covariance

REMEMBERED_STEPS = 8
LONGEST_STEP = 2.0
MAX_HALVINGS = 20
LEAST_FREEDOM = 0.03  # keeps the step finite for a column that is a factor by itself
MAX_INVERTED_COLUMNS = 300


@dataclass(frozen=True, eq=False)
class Factors:
    """`loadings` (n_columns, k), unrotated, and `uniquenesses` (n_columns,).

    `misfit` is log |model| + trace(correlation / model), which falls as the likelihood rises.
    """

    loadings: Floats
    uniquenesses: Floats
    misfit: float
    iterations: int
    converged: bool


@dataclass(frozen=True, eq=False)
class _Point:
    """The best fit for these `logs` of the uniquenesses, and the misfit's `slope` along each.

    `reach` is roughly the step that a unit of slope calls for.
    """

    logs: Floats
    loadings: Floats
    misfit: float
    slope: Floats
    reach: Floats
    guess: Floats


def likeliest_factors(
    correlation: Covariance,
    k: int,
    least: float,
    most_iterations: int,
    tolerance: float,
    progress: Progress,
) -> Factors:
    """No uniqueness goes below `least`. Converged means that no slope exceeds `tolerance`."""
    floor = float(np.log(least))
    history: list[tuple[Floats, Floats]] = []
    with single_threaded_blas():
        start = np.log(np.maximum(_start(correlation, k), least))
        point = _evaluate(correlation, k, start, None, 1.0, progress.part(0, 0))
        for done in range(most_iterations + 1):
            free = (point.logs > floor) | (point.slope < 0)
            steepest = float(np.abs(point.slope * free).max())
            if steepest <= tolerance or done == most_iterations:
                break
            waiting = progress.part(done / (done + 15), done / (done + 15))
            step = _direction(point.slope * free, point.reach * free, history)
            step *= LONGEST_STEP / max(np.abs(step).max(), LONGEST_STEP)
            rounding = 1e-14 * np.exp(-point.logs).sum()
            for _ in range(MAX_HALVINGS):
                logs = np.maximum(point.logs + step, floor)
                trial = _evaluate(correlation, k, logs, point.guess, steepest, waiting)
                if trial.misfit <= point.misfit + rounding:
                    break
                step /= 3
            moved, bent = trial.logs - point.logs, (trial.slope - point.slope) * free
            if ((trial.logs == floor) != (point.logs == floor)).any() or moved @ bent <= 0:
                history = []
            else:
                history = [*history[1 - REMEMBERED_STEPS :], (moved, bent)]
            point = trial
    uniquenesses = np.where(point.logs > floor, np.exp(point.logs), least)
    return Factors(point.loadings, uniquenesses, point.misfit, done, bool(steepest <= tolerance))


def posterior(loadings: Floats, noise: Floats) -> tuple[Floats, float]:
    """Weights (n_columns, k) that give the factors' expected values, and the model's log |cov|."""
    weighted = loadings / noise[:, None]
    precision = np.eye(weighted.shape[1]) + loadings.T @ weighted
    log_determinant = np.linalg.slogdet(precision)[1] + np.log(noise).sum()
    return weighted @ np.linalg.inv(precision), float(log_determinant)


def _start(correlation: Covariance, k: int) -> Floats:
    """Jöreskog's start, from what the other columns leave unexplained, where that is cheap."""
    size = correlation.n_columns
    if correlation.as_rows or size > MAX_INVERTED_COLUMNS:
        return np.full(size, 0.5)
    inverse = np.linalg.inv(correlation.cells + 1e-8 * np.eye(size))
    return np.asarray((1 - 0.5 * k / size) / inverse.diagonal())


def _evaluate(
    correlation: Covariance,
    k: int,
    logs: Floats,
    guess: Floats | None,
    steepest: float,
    progress: Progress,
) -> _Point:
    """Far from the optimum, where `steepest` is large, rough eigenvectors will do."""
    progress(0)
    scale = np.exp(-logs / 2)
    residual = min(steepest, 1.0) / 100
    pairs, guess = correlation.leading(scale, k, guess, residual, progress)
    values = np.maximum(pairs.values, 1)
    vectors = pairs.vectors * ((values > 1) / values)[:, None]
    squares, precisions = vectors**2, scale**2
    misfit = logs.sum() + precisions.sum() + np.sum(np.log(values) + 1 - values)
    slope = 1 - precisions + (values - 1) @ squares
    # Where the columns are many, the best step is log(1 - slope); this is its ratio to -slope.
    reach = 1 / np.sqrt(np.maximum(1 - slope, 0.1))
    reach /= np.maximum(1 - squares.sum(axis=0), LEAST_FREEDOM) ** 2
    loadings = vectors.T * np.sqrt(values - 1) / scale[:, None]
    return _Point(logs, loadings, float(misfit), slope, reach, guess)


def _direction(slope: Floats, reach: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """The L-BFGS step, from earlier steps and the change of slope over each."""
    step, shares = -slope, []
    for moved, bent in reversed(history):
        shares.append(moved @ step / (moved @ bent))
        step = step - shares[-1] * bent
    step = step * reach
    for (moved, bent), share in zip(history, reversed(shares), strict=True):
        step = step + (share - bent @ step / (moved @ bent)) * moved
    return np.where(reach > 0, step, 0)
