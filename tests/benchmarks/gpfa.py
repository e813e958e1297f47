"""GPFA against Elephant on the simulated reach: `python -m tests.benchmarks.gpfa`.

Elephant runs with its defaults. Models are scored on whole trials by Elephant's own likelihood.
Eigenlens is timed twice: until it is as likely as Elephant's final model, and until it converges.
"""

import contextlib
import io
from functools import partial

import numpy as np
from elephant.gpfa import gpfa_core

from engine.core.progress import SILENT
from engine.samples.reaching import simulate_reaching
from engine.trials.latents import gpfa
from engine.trials.latents.accelerated_em import Limits
from tests.benchmarks.timing import best_of, machine

N_TRIALS = 56


def as_elephant(model):
    k = len(model.log_timescales)
    return {
        "covType": "rbf",
        "gamma": np.exp(-2 * model.log_timescales),
        "eps": np.full(k, gpfa.ROUGHNESS),
        "C": model.loadings,
        "d": model.offsets,
        "R": np.diag(np.exp(model.log_noise)),
        "notes": {"RforceDiagonal": True},
    }


def as_sequences(dataset):
    trials = dataset.trials
    values = trials.unsmoothed[:, dataset.starting_slots]
    sequences = np.empty(len(trials), [("T", int), ("y", object)])
    for trial, length in enumerate(np.diff(trials.starts)):
        sequences[trial] = length, values[trials.rows_of(trial)].T
    return sequences


def by_elephant(sequences, k):
    np.random.seed(0)  # noqa: NPY002 - Elephant cuts its segments with the global generator
    with contextlib.redirect_stdout(io.StringIO()):
        return gpfa_core.fit(sequences, k)[0]


def compare(k):
    dataset = simulate_reaching(N_TRIALS).dataset
    values = dataset.trials.unsmoothed[:, dataset.starting_slots]
    lengths = np.diff(dataset.trials.starts)
    sequences = as_sequences(dataset)

    def ours(most_iterations):
        pieces = gpfa.cut(lengths, gpfa.longest_segment(k))
        return gpfa.fit_gpfa(values, pieces, k, Limits(most_iterations), SILENT)

    def height(parameters):
        return gpfa_core.exact_inference_with_ll(sequences, parameters)[1]

    ((their_s, parameters),) = best_of(1, partial(by_elephant, sequences, k))
    goal = height(parameters)
    print(f"K = {k}, {len(values)} bins: Elephant {their_s:.2f} s, log-likelihood {goal:.1f}")
    limits = (2**power for power in range(10))
    enough = next(each for each in limits if height(as_elephant(ours(each).model)) >= goal)
    for aim, limit in (("as likely", enough), ("converged", 500)):
        ((our_s, em_run),) = best_of(2, partial(ours, limit))
        reached = height(as_elephant(em_run.model))
        gap = abs(gpfa.gpfa_log_likelihood(em_run.model, values, lengths) / reached - 1)
        print(
            f"  {aim}: {our_s:.3f} s ({their_s / our_s:.1f}x), {em_run.iterations} iterations, "
            f"{reached:.1f}, which our own likelihood matches to {gap:.0e}"
        )


if __name__ == "__main__":
    print(machine())
    compare(3)
    compare(8)
