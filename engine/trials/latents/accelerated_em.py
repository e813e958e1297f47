"""Expectation-maximisation with momentum, which never accepts a lower likelihood.

Nesterov's momentum with restarts: O'Donoghue and Candès (2015), "Adaptive restart for accelerated
gradient schemes".
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress

_CALM_STEPS = 3


class Model(NamedTuple):
    """A unit's value is `loadings` (n_units, k) times the latents, plus `offsets`, plus noise.

    Variances and timescales (in bins; none for factor analysis) are held as logarithms, so that
    momentum keeps them positive.
    """

    loadings: Floats
    offsets: Floats
    log_noise: Floats
    log_timescales: Floats


@dataclass(frozen=True)
class Limits:
    """A fit has converged when steps gain less than `tolerance` nats for each fitted value."""

    iterations: int
    tolerance: float = 1e-7


@dataclass(frozen=True, eq=False)
class EmRun:
    model: Model
    iterations: int
    converged: bool


def accelerated_em(
    start: Model,
    improve: Callable[[Model], tuple[float, Model]],
    limits: Limits,
    progress: Progress,
) -> EmRun:
    """`improve` gives a model's log-likelihood for each fitted value, and a better model."""
    best = proposal = target = start
    height, streak, calm = -np.inf, 0, 0
    for iteration in range(1, limits.iterations + 1):
        progress(np.log(iteration) / np.log(limits.iterations + 1))
        reached, improved = improve(proposal)
        calm = calm + 1 if abs(reached - height) < limits.tolerance else 0
        if reached >= height:
            best, height = proposal, reached
            proposal = _blend(improved, target, -streak / (streak + 3))
            target, streak = improved, streak + 1
        else:
            # Drop the momentum; if there was none, a timescale overshot, so go half as far.
            proposal = target = target if streak > 1 else _blend(target, best, 0.5)
            streak = 0
        if calm == _CALM_STEPS:
            return EmRun(best, iteration, True)
    return EmRun(best, limits.iterations, False)


def _blend(model: Model, other: Model, share: float) -> Model:
    return Model(*(own + share * (far - own) for own, far in zip(model, other, strict=True)))
