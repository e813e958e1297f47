"""The bootstrap, by the most faithful route that the size of the data allows.

Efron (1979), "Bootstrap methods: another look at the jackknife".
In the space of the scores: Fisher, Caffo, Schwartz and Zipunnikov (2016), "Fast, exact bootstrap
principal component analysis for p > 1 million".
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.analysis.stability.drawing import Drawing
from engine.analysis.stability.refit import Eigenpairs, Refit, Space
from engine.core.arrays import Floats, Ints
from engine.core.progress import Progress
from engine.core.threads import cancellable, in_threads, spans
from engine.core.wording import count
from engine.data.mapped import in_memory
from engine.data.matrix import CACHE_CELLS

EXACT_SECONDS = 0.08
CHUNK_CELLS = 1_000_000
SPARE_SCORES = 20
MIN_ROWS_PER_COLUMN = 10  # from which passes over the rows are most of a refit's cost
MAX_SAMPLED_ROWS = 20_000
MIN_SAMPLED_ROWS = 200


@dataclass(frozen=True)
class Budget:
    """What a replicate may take if exact, and the limits on the approximations to it."""

    exact_seconds: float
    exact_seconds_if_narrow: float  # lower, as bundling narrow data loses next to nothing
    most_columns: int
    most_scores: int
    most_bundles: int
    bundle_cells: int
    cells_read: int | None = None


THOROUGH = Budget(EXACT_SECONDS, 0.015, 200, 200, 1000, 8_000_000)
QUICK = Budget(0.003, 0.003, 100, 50, 400, 2_000_000, cells_read=2_000_000)


def refit_seconds(n_rows: int, width: int) -> float:
    """A fixed, rough price of one refit, so that every machine takes the same route."""
    side = min(n_rows, width)
    return n_rows * (2e-8 + width * (3e-9 + 1.5e-11 * side)) + 1e-7 * side**2


def plan_bootstrap(
    space: Space, drawing: Drawing, budget: Budget, seed: int, progress: Progress
) -> tuple[Space, Refit, tuple[str, ...]]:
    result, notes = space.result, []
    if result.complete and not space.standardises and result.n_components < space.width:
        space = replace(space, n_scores=result.n_components)  # nothing is lost, and it is smaller
    too_slow = refit_seconds(space.n_rows, space.width) > budget.exact_seconds
    if space.width > (budget.most_columns if too_slow else space.most_width):
        n_scores = min(result.n_components, max(budget.most_scores, space.n_axes + SPARE_SCORES))
        scaling = ", and the columns are not standardised anew" if space.standardises else ""
        space = replace(space, n_scores=n_scores)
        rest = ", the rest count by their variance alone" if space.truncated else ""
        if rest or scaling:
            notes.append(
                f"Approximate: the scores on the first {count(n_scores, 'component')} are "
                f"resampled{rest}{scaling}."
            )
    narrow = space.width <= budget.most_columns
    allowed = budget.exact_seconds_if_narrow if narrow else budget.exact_seconds
    readable = space.n_rows * space.cells_per_row <= (budget.cells_read or np.inf)
    if readable and refit_seconds(space.n_rows, space.width) <= allowed:
        return space, _Rows(space, drawing, progress).refit, tuple(notes)
    bundles = _Bundles(space, drawing, budget, np.random.default_rng(seed), progress)
    return space, bundles.refit, (*notes, *bundles.notes)


def draw_counts(n_units: int, random: np.random.Generator, share: float = 1.0) -> Ints:
    """(n_units,) how often each is drawn into one resample."""
    return np.bincount(random.integers(n_units, size=round(share * n_units)), minlength=n_units)


class _Rows:
    """Exact: each row that is drawn enters once, weighted by how often it was drawn."""

    def __init__(self, space: Space, drawing: Drawing, progress: Progress) -> None:
        units = drawing.units
        self._space, self._units, self._share = space, units, drawing.share
        self._n_units = space.n_rows if units is None else int(units.max()) + 1
        self._rows = np.empty((space.n_rows, space.width))
        for span in spans(space.n_rows, max(CHUNK_CELLS // space.cells_per_row, 1)):
            progress(span.start / space.n_rows)
            self._rows[span] = space.read(np.arange(span.start, span.stop))

    def refit(self, random: np.random.Generator) -> Eigenpairs:
        counts = draw_counts(self._n_units, random, self._share)
        if self._units is not None:
            counts = counts[self._units]
        if self._space.n_rows >= MIN_ROWS_PER_COLUMN * self._space.width and not self._space.graded:
            return self._space.fit_covariance(self._covariance(counts))
        drawn = np.flatnonzero(counts)
        weights, factor = counts[drawn].astype(float), self._rows.take(drawn, axis=0)
        total = weights.sum()
        factor -= np.dot(weights / total, factor)
        factor *= np.sqrt(weights / (total - 1))[:, None]
        return self._space.fit_factor(factor)

    def _covariance(self, counts: Ints) -> Floats:
        """Rows drawn equally often share one product, which saves centring and weighting them."""
        width, total = self._space.width, counts.sum()
        products, sums = np.zeros((width, width)), np.zeros(width)
        for times in range(1, int(counts.max()) + 1):
            block = self._rows.take(np.flatnonzero(counts == times), axis=0)
            products += times * (block.T @ block)
            sums += np.dot(np.full(len(block), float(times)), block)
        return np.asarray((products - np.outer(sums, sums / total)) / (total - 1))


class _Bundles:
    """Rows are dealt into random bundles, whose sums are taken once and then resampled.

    A sum of bundles varies just as a sum of rows does. Where only a sample of the rows can be read,
    it gives the variation about the full covariance.
    """

    def __init__(
        self,
        space: Space,
        drawing: Drawing,
        budget: Budget,
        random: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._space, size = space, space.width + 1
        units, self._share = drawing.units, drawing.share
        positions, weights = _sample_rows(space, budget, random, progress)
        self.notes: tuple[str, ...] = ()
        if len(positions) < space.n_rows:
            self.notes += (
                f"Approximate: the variation is estimated from {len(positions):,} of the "
                f"{space.n_rows:,} rows, the most influential among them.",
            )
        if units is None:
            units = np.arange(len(positions))
        else:  # rows that are alike add up in step, so each stands for all that it was drawn from
            units, weights = units[positions], weights**2
        n_units = int(units.max()) + 1
        n_bundles = min(n_units, budget.most_bundles, budget.bundle_cells // size**2)
        if n_bundles < n_units:
            self.notes += (f"Approximate: rows are resampled in {n_bundles:,} random bundles.",)
        members = cancellable(partial(_deal, units, n_units, n_bundles, random), progress)
        step = max(CHUNK_CELLS // space.cells_per_row, 1)
        # A last column of ones makes the products hold the sums and the count as well.
        self._products = np.zeros((n_bundles, size, size))

        def add_up(bundles: Iterator[int]) -> None:
            for bundle in bundles:
                for span in spans(len(members[bundle]), step):
                    if span.start:
                        progress(bundle / n_bundles)
                    chosen = members[bundle][span]
                    block = np.ones((len(chosen), size))
                    block[:, :-1] = space.read(positions[chosen])
                    block *= np.sqrt(weights[chosen])[:, None]
                    self._products[bundle] += block.T @ block

        in_threads(add_up, range(n_bundles), progress)
        self._whole = np.zeros((size, size))
        self._whole[:-1, :-1] = space.covariance() * (space.n_rows - 1)
        self._whole[-1, -1] = space.n_rows

    def refit(self, random: np.random.Generator) -> Eigenpairs:
        counts = draw_counts(len(self._products), random, self._share)
        surplus = counts / counts.mean() - 1
        products = self._whole + np.tensordot(surplus, self._products, 1)
        sums, total = products[-1, :-1], products[-1, -1]
        centred = products[:-1, :-1] - np.outer(sums, sums / total)
        return self._space.fit_covariance(centred / (total - 1))


def _sample_rows(
    space: Space, budget: Budget, random: np.random.Generator, progress: Progress
) -> tuple[Ints, Floats]:
    """Positions, and weights under which they vary as much as all the rows would.

    A row's chance grows with its leverage, so that an outlier which makes an axis is never missed.
    """
    wanted = space.n_rows
    if budget.cells_read is not None:
        affordable = budget.cells_read // space.cells_per_row
        wanted = min(max(affordable, MIN_SAMPLED_ROWS), MAX_SAMPLED_ROWS)
    if wanted >= space.n_rows:
        return np.arange(space.n_rows), np.ones(space.n_rows)
    scores = space.result.scores[:, : space.n_axes]
    n_scores = scores.shape[1]  # which is also the mean leverage
    inverse_variances = 1 / space.result.variances[:n_scores]
    positions, weights = [], []
    for span in spans(space.n_rows, CACHE_CELLS // n_scores):
        progress(0)
        chances = np.square(in_memory(scores[span])) @ inverse_variances + n_scores
        chances *= wanted / (2 * n_scores * space.n_rows)
        chosen = np.flatnonzero(random.random(len(chances)) < chances)
        positions.append(chosen + span.start)
        weights.append(1 / np.sqrt(np.minimum(chances[chosen], 1)))
    return np.concatenate(positions), np.concatenate(weights)


def _deal(units: Ints, n_units: int, n_bundles: int, random: np.random.Generator) -> list[Ints]:
    """For each bundle, the places in `units` that fall to it."""
    bundle_of = (random.permutation(n_units) % n_bundles).astype(np.int16)[units]
    ends = np.cumsum(np.bincount(bundle_of))
    return list(np.split(np.argsort(bundle_of, kind="stable"), ends[:-1]))
