"""Regularised iterative PCA, with its number of components chosen on held-out cells."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.parallel import spans
from engine.progress import Progress

RANKS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 23, 32)
FOLDS = 10
ENOUGH_HELD_OUT = 2000
TRIAL_CELL_ROUNDS = 4_000_000  # small tables can afford to run each trial to the end
FEWEST_ROUNDS = 15
MOST_ROUNDS = 200
SETTLED = 1e-4  # root mean square change of the estimates, in deviations
WORTHWHILE = 0.99  # more components must cut the held-out error to this share
PATIENCE = 3
LEAST_SHRINKAGE = 1e-9  # keeps a line with fewer values than components solvable


@dataclass(frozen=True, eq=False)
class Model:
    """Lines lie near `mean` (width,) plus the span of `basis` (width, rank).

    `trust` (rank,) is the share of each component's variance that is not noise.
    """

    mean: Floats
    basis: Floats
    trust: Floats

    @property
    def rank(self) -> int:
        return len(self.trust)

    def reordered(self, order: Ints) -> "Model":
        return Model(self.mean[order], self.basis[order], self.trust)

    def fill(self, lines: Floats) -> None:
        """Replace each NaN in `lines` (n, width) by the value that iterating would settle on."""
        weighted = self.basis * np.sqrt(self.trust)
        gappy = np.flatnonzero(np.isnan(lines).any(axis=1))
        for span in spans(len(gappy), 1024):
            block = lines[gappy[span]]
            missing = np.isnan(block)
            known = np.where(missing, 0, block - self.mean) @ weighted
            systems = np.empty((len(block), self.rank, self.rank))
            weights = missing.astype(np.float64)
            for index in range(self.rank):
                systems[:, index] = weights @ (weighted * -weighted[:, [index]])
            scores = np.linalg.solve(systems + np.eye(self.rank), known[..., None])[..., 0]
            lines[gappy[span]] = np.where(missing, self.mean + scores @ weighted.T, block)


def learn(sample: Floats, random: np.random.Generator, progress: Progress) -> Model:
    """The model of standardised `sample` (n, width), in which NaN marks a gap."""
    sample = np.ascontiguousarray(sample)
    missing = np.isnan(sample)
    rank = _best_rank(sample, missing, random, progress.part(0, 0.7))
    if rank == 0:
        return Model(np.zeros(sample.shape[1]), np.zeros((sample.shape[1], 0)), np.zeros(0))
    iteration = _Iteration(sample, missing, random)
    # Upwards, as in the trials, or a spare component could hold a gap at its first guess.
    for lower in RANKS[: RANKS.index(rank)]:
        iteration.run(lower, _affordable_rounds(sample.size), progress.part(0.7, 0.7))
    return iteration.run(rank, MOST_ROUNDS, progress.part(0.7, 1))


def _affordable_rounds(n_cells: int) -> int:
    return min(max(TRIAL_CELL_ROUNDS // n_cells, FEWEST_ROUNDS), MOST_ROUNDS)


def _best_rank(
    sample: Floats, missing: Bools, random: np.random.Generator, progress: Progress
) -> int:
    """The rank that best predicts known cells when they are hidden; 0 if the mean does."""
    fold_of = np.where(missing, -1, random.integers(FOLDS, size=sample.shape))
    n_folds = min(FOLDS, 1 + ENOUGH_HELD_OUT * FOLDS // (1 + int(np.count_nonzero(~missing))))
    hidden = [fold_of == fold for fold in range(n_folds)]
    trials = [(cells, _Iteration(sample, missing | cells, random)) for cells in hidden]

    def error() -> float:
        return sum(float(np.sum((trial.table[at] - sample[at]) ** 2)) for at, trial in trials)

    rounds = _affordable_rounds(n_folds * sample.size)
    best_rank, least_error, failures = 0, error(), 0
    for step, rank in enumerate(RANKS):
        if rank >= min(sample.shape) or failures == PATIENCE:
            break
        here = step / len(RANKS)
        for _, trial in trials:
            trial.run(rank, rounds, progress.part(here, here))
        if (reached := error()) < WORTHWHILE * least_error:
            best_rank, least_error, failures = rank, reached, 0
        else:
            failures += 1
    return best_rank


class _Iteration:
    """A table whose gaps are refilled in turn from its own shrunken components."""

    def __init__(self, sample: Floats, missing: Bools, random: np.random.Generator) -> None:
        self.table = np.where(missing, 0, sample)
        self._gaps = np.flatnonzero(missing)
        self._basis = np.zeros((sample.shape[1], 0))
        self._random = random

    def run(self, rank: int, rounds: int, progress: Progress) -> Model:
        """Iterate from the present estimates, with a `rank` above any that was run before."""
        width = self.table.shape[1]
        extra = self._random.standard_normal((width, rank - self._basis.shape[1]))
        self._basis = np.hstack([self._basis, extra])
        cells = self.table.reshape(-1)
        last_energy = 0.0
        for done in range(rounds):
            progress(done / rounds)
            model, rebuilt, energy = self._refit()
            estimates = rebuilt.reshape(-1)[self._gaps] + model.mean[self._gaps % width]
            change = np.sum((estimates - cells[self._gaps]) ** 2)
            cells[self._gaps] = estimates
            # Estimates also stand still while a new direction is too poor to be trusted.
            if change <= SETTLED**2 * len(estimates) and energy <= (1 + SETTLED) * last_energy:
                break
            last_energy = energy
        return model

    def _refit(self) -> tuple[Model, Floats, float]:
        """One step of subspace iteration: the model, the centred table as the model rebuilds it,
        and the sum of squares that the basis holds.
        """
        n_lines, width = self.table.shape
        rank = self._basis.shape[1]
        mean = np.ones(n_lines) @ self.table / n_lines
        centred = self.table - mean
        basis = np.linalg.qr(centred.T @ (centred @ self._basis)).Q
        scores = centred @ basis
        energies, rotation = np.linalg.eigh(scores.T @ scores)
        energies, rotation = np.maximum(energies[::-1], 1e-300), rotation[:, ::-1]
        self._basis = basis @ rotation
        # Filled cells have no residual, so they do not count as evidence of low noise.
        observed = max(1 - len(self._gaps) / self.table.size, 1e-3)
        freedom = max(n_lines - 1 - rank, 1) * (width - rank) * observed
        residual = max(float(np.vdot(centred, centred) - energies.sum()), 0)
        # In exact data, a component no larger than the estimates' own error is noise too.
        noise = max(residual / freedom, SETTLED**2) * (n_lines - 1)
        trust = np.clip(1 - np.minimum(noise, energies) / energies, 0, 1 - LEAST_SHRINKAGE)
        rebuilt = (scores @ (rotation * trust)) @ self._basis.T
        return Model(mean, self._basis, trust), rebuilt, float(energies.sum())
