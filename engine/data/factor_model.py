"""Factor analysis of a table with gaps, by EM on the known cells alone.

Rubin and Thayer (1982), "EM algorithms for ML factor analysis".
Liu, Rubin and Wu (1998), "Parameter expansion to accelerate EM: the PX-EM algorithm".

Parameter expansion keeps EM quick where there is little noise. Nothing here is random.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Bools, Floats
from engine.core.progress import Progress
from engine.core.threads import spans

RANKS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 23, 32)
PENALTY = 1.25  # log-likelihood that a parameter must earn; noise alone earns about AIC's 1
PATIENCE = 2
SETTLED = 1e-5  # gain in log-likelihood from one round, for each known cell
ROUNDS_WORK = 3e8  # in the units of `_Em.rounds`; small tables can afford to run to the end
MIN_ROUNDS, MAX_ROUNDS = 4, 100
POOLED_CELLS = 4  # each column's noise leans on that of the others, as if by so many cells
LEAST_NOISE = 1e-8
LINES_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Model:
    """A line is `mean` (width,), plus `loadings` (width, rank) times standard normal factors,
    plus independent noise of the variances `noise` (width,).
    """

    mean: Floats
    loadings: Floats
    noise: Floats

    @property
    def rank(self) -> int:
        return int(self.loadings.shape[1])

    def factors(self, lines: Floats) -> tuple[Floats, Floats]:
        """The factors' means (n, rank) and covariances (n, rank, rank), given the known cells."""
        known = ~np.isnan(lines)
        covariances = self.covariances(known)
        return self.means(np.where(known, lines - self.mean, 0), covariances), covariances

    def covariances(self, known: Bools) -> Floats:
        """(n, rank, rank) of the factors, for each pattern of `known` cells (n, width)."""
        weighted = self.loadings / self.noise[:, None]
        precision = np.tile(np.eye(self.rank), (len(known), 1, 1))
        for span in spans(len(weighted), LINES_AT_ONCE):
            precision += _summed(known[:, span], _outer(weighted[span], self.loadings[span]))
        return np.linalg.inv(precision)

    def means(self, centred: Floats, covariances: Floats) -> Floats:
        """(n, rank) of the factors, for `centred` lines with zeros in their gaps."""
        evidence = centred @ (self.loadings / self.noise[:, None])
        return np.asarray(np.einsum("nij,nj->ni", covariances, evidence))

    def predict(self, lines: Floats) -> tuple[Floats, Floats]:
        """The mean and variance (n, width) that each cell would have as a gap."""
        factors, covariances = self.factors(lines)
        variances = np.tile(self.noise, (len(lines), 1))
        flat = covariances.reshape(len(lines), self.rank**2)
        for span in spans(len(self.noise), LINES_AT_ONCE):
            some = self.loadings[span]
            variances[:, span] += flat @ _outer(some, some).reshape(len(some), self.rank**2).T
        return self.mean + factors @ self.loadings.T, variances

    def shared_doubt(self, lines: Floats, progress: Progress) -> Floats:
        """(width, width) the mean covariance of a line's gaps that comes from its factors."""
        width = len(self.noise)
        total = np.zeros((width, width))
        for span in spans(len(lines), LINES_AT_ONCE // 8):
            progress(span.start / len(lines))
            roots = np.linalg.cholesky(self.factors(lines[span])[1]).transpose(0, 2, 1)
            parts = ((roots @ self.loadings.T) * np.isnan(lines[span])[:, None]).reshape(-1, width)
            total += parts.T @ parts
        return total / len(lines)


def learn(sample: Floats, progress: Progress) -> Model:
    """The model of standardised `sample` (n, width) whose penalised likelihood is highest."""
    em, (n_lines, width) = _Em(sample), sample.shape
    best = model = em.unrelated()
    best_score, failures = em.expect(model)[0], 0
    for step, rank in enumerate(RANKS):
        if rank >= min(n_lines - 2, width) or failures == PATIENCE:
            break
        here = progress.part(step / len(RANKS), (step + 1) / len(RANKS))
        model, likelihood = em.run(em.widened(model, rank), here)
        n_parameters = min(rank * width - rank * (rank - 1) / 2, width * (width - 1) / 2)
        # As in the corrected AIC, a parameter costs more as they come to rival the cells.
        spare = max(1 - n_parameters / em.counts.sum(), 1e-3)
        if (score := likelihood - PENALTY * n_parameters / spare) > best_score:
            best, best_score, failures = model, score, 0
        else:
            failures += 1
    return em.run(best, progress.part(1, 1))[0] if best.rank else best


class _Em:
    def __init__(self, sample: Floats) -> None:
        self.sample = np.ascontiguousarray(sample)
        self.known = ~np.isnan(self.sample)
        self.zeroed = np.where(self.known, self.sample, 0)
        self.counts = self.known.sum(axis=0)
        # Lines with the same gaps share their factors' covariance, which is most of the work.
        packed = np.packbits(self.known, axis=1)
        _, first, self.pattern_of, self.repeats = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), True, True, True
        )
        self.patterns = self.known[first]
        self.squares = np.einsum("ij,ij->j", self.zeroed, self.zeroed)

    def unrelated(self) -> Model:
        return self._maximise(np.zeros((len(self.sample), 0)), np.zeros((len(self.patterns), 0, 0)))

    def widened(self, model: Model, rank: int) -> Model:
        """With further factors, started at the principal axes of what `model` leaves."""
        deviations = np.sqrt(model.noise)
        left = self._posterior(model)[2] / deviations
        tall = len(left) >= left.shape[1]
        values, vectors = np.linalg.eigh(left.T @ left if tall else left @ left.T)
        extra = slice(model.rank - rank, None)
        axes = vectors[:, extra] * np.sqrt(np.abs(values[extra])) if tall else vectors[:, extra]
        loadings = (axes if tall else left.T @ axes) * deviations[:, None] / np.sqrt(len(left))
        return Model(model.mean, np.hstack([model.loadings, loadings]), model.noise)

    def rounds(self, rank: int) -> int:
        n_lines, width = self.sample.shape
        work = self.sample.size * (15 + rank**2 / 8) + (n_lines + width) * (500 + 40 * rank**2)
        return int(np.clip(ROUNDS_WORK / work, MIN_ROUNDS, MAX_ROUNDS))

    def run(self, model: Model, progress: Progress) -> tuple[Model, float]:
        likelihood, *posterior = self.expect(model)
        rounds = self.rounds(model.rank)
        for done in range(rounds):
            progress(done / rounds)
            model, before = self._maximise(*posterior), likelihood
            likelihood, *posterior = self.expect(model)
            if abs(likelihood - before) < SETTLED * self.counts.sum():
                break
        return model, likelihood

    def expect(self, model: Model) -> tuple[float, Floats, Floats]:
        """The known cells' log-likelihood less a constant, and the factors' posterior."""
        factors, covariances, left = self._posterior(model)
        misfit = np.einsum("ij,ij->j", left, left) @ (1 / model.noise) + np.sum(factors**2)
        volume = (
            self.counts @ np.log(model.noise) - self.repeats @ np.linalg.slogdet(covariances)[1]
        )
        return -float(misfit + volume) / 2, factors, covariances

    def _posterior(self, model: Model) -> tuple[Floats, Floats, Floats]:
        """The factors' means by line, their covariances by pattern, and the cells' residuals."""
        covariances = model.covariances(self.patterns)
        left = self.zeroed - model.mean
        left *= self.known
        factors = np.empty((len(left), model.rank))
        for some in spans(len(left), LINES_AT_ONCE):
            factors[some] = model.means(left[some], covariances[self.pattern_of[some]])
        left -= factors @ model.loadings.T
        left *= self.known
        return factors, covariances, left

    def _maximise(self, factors: Floats, covariances: Floats) -> Model:
        """Regress each column's known cells on the factors and a constant."""
        (n_lines, width), rank = self.sample.shape, factors.shape[1]
        design = np.column_stack([factors, np.ones(n_lines)])
        targets = self.zeroed.T @ design
        slopes = np.empty((width, rank + 1))
        for span in spans(width, LINES_AT_ONCE):
            systems, total = LEAST_NOISE * np.eye(rank + 1), np.zeros((rank + 1, rank + 1))
            for some in spans(n_lines, LINES_AT_ONCE):  # all at once would take up to 170 MB
                products = _outer(design[some], design[some])
                products[:, :rank, :rank] += covariances[self.pattern_of[some]]
                systems = systems + _summed(self.known[some, span].T, products)
                total += products.sum(axis=0)
            slopes[span] = np.linalg.solve(systems, targets[span, :, None])[..., 0]
        left = np.maximum(self.squares - np.einsum("ij,ij->i", slopes, targets), 0)
        freedom = np.maximum(self.counts - 1 - rank, 0)
        pooled = left.sum() / max(freedom.sum(), 1)
        # Leaning is capped, or a column that others determine would be given their noise.
        own = np.where(freedom > 0, left / np.maximum(freedom, 1), np.inf)
        prior = np.minimum(pooled, POOLED_CELLS * own)
        noise = np.maximum((left + POOLED_CELLS * prior) / (freedom + POOLED_CELLS), LEAST_NOISE)
        # The expansion: whatever mean and covariance the factors took on go into the loadings.
        moments = total / n_lines
        centre = moments[rank, :rank]
        root = np.linalg.cholesky(moments[:rank, :rank] - np.outer(centre, centre))
        return Model(slopes[:, rank] + slopes[:, :rank] @ centre, slopes[:, :rank] @ root, noise)


def _outer(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ni,nj->nij", left, right))


def _summed(chosen: Bools, squares: Floats) -> Floats:
    """(n, k, k) for each row of `chosen` (n, m), the sum of those of `squares` (m, k, k)."""
    return np.tensordot(chosen.astype(np.float64), squares, 1)
