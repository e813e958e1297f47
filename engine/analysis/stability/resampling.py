"""The bootstrap, of rows, trials or blocks, by the most faithful route that their size allows.

Efron (1979), "Bootstrap methods: another look at the jackknife".
In the space of the scores: Fisher, Caffo, Schwartz and Zipunnikov (2016), "Fast, exact bootstrap
principal component analysis for p > 1 million".
The block bootstrap: Carlstein (1986), "The use of subseries values for estimating the variance of a
general statistic from a stationary sequence".
Drawing fewer: Rao and Wu (1988), "Resampling inference with complex survey data".
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from engine.analysis.parallel_analysis import within_chance
from engine.analysis.serial import Serial, serial_dependence
from engine.analysis.stability.refit import NORMAL_95, Eigenpairs, Refit, Space
from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.threads import cancellable, in_threads, spans
from engine.core.wording import count, percent
from engine.data.imputation import sample_lines
from engine.data.mapped import in_memory
from engine.data.matrix import CACHE_CELLS
from engine.methods.result import Result

FEW_UNITS = 30
UNRELATED = (
    "No axis can be read: unrelated series that change as slowly as these give a first component "
    "as large."
)

EXACT_SECONDS = 0.08
CHUNK_CELLS = 1_000_000
SPARE_SCORES = 20
MIN_ROWS_PER_COLUMN = 10  # from which passes over the rows are most of a refit's cost
MAX_SAMPLED_ROWS = 20_000
MIN_SAMPLED_ROWS = 200

MIN_KEPT = 0.02
NEGLIGIBLE_SHARE = 0.01  # of the variance; so little is not worth leaving the columns for


@dataclass(frozen=True, eq=False)
class Drawing:
    """`units` (n_fit,) number from 0 the rows that are drawn together; None for single rows.

    `doubt` says why no axis may be claimed, however still it holds. If `too_short`, no interval may
    be either. `share` is how many units a resample draws, as a share of their number.
    """

    unit: Literal["row", "group", "block"]
    units: Ints | None
    notes: tuple[str, ...]
    doubt: str = ""
    too_short: bool = False
    share: float = 1.0


def choose_drawing(
    result: Result, groups: Ints | None, single_rows: bool, progress: Progress
) -> Drawing:
    """The `groups` (n_fit,) or `single_rows` that were asked for, or else what the data need.

    Blocks do not overlap (Carlstein 1986), so they are drawn just as trials are.
    """
    n_rows, trials = len(result.rows), result.dataset.trials
    if groups is not None and not (trials and _are_trials(groups, result.rows, trials.starts)):
        return _in_groups(groups)
    serial = serial_dependence(result, progress.part(0, 0.2))
    if serial is None and groups is not None:
        return _in_groups(groups)
    if serial is None or single_rows:
        alike = ["Neighbouring moments are alike, so resampling them overstates stability."]
        return Drawing("row", None, (*alike * bool(serial), *_few(n_rows, "row")))
    doubt = serial.too_short
    if not doubt and within_chance(result, serial, progress.part(0.2, 1)):
        doubt = UNRELATED
    if serial.by_trial:
        return _in_groups(serial.units, doubt)
    size = "about " * bool(n_rows % serial.n_units) + count(round(n_rows / serial.n_units), "row")
    note = f"The rows run as a time series, so {serial.n_units:,} blocks of {size} were resampled."
    notes: tuple[str, ...]
    if serial.too_short:
        notes = (note, "The intervals span all that is possible, and the angles are too small.")
        return Drawing("block", serial.units, notes, doubt, too_short=True)
    notes = (note, *_few(serial.n_units, "block"))
    return Drawing("block", serial.units, notes, doubt, share=_share_to_draw(serial))


def _share_to_draw(serial: Serial) -> float:
    """Blocks vary too little: they are few, and their ends cut the dependence.

    Drawing fewer than there are makes up for both (after Rao and Wu 1988), as far as Student's t.
    """
    from scipy.special import stdtrit

    n_blocks = serial.n_units
    cut = min(serial.memory * n_blocks / len(serial.units), 1) / 2 * (1 - serial.memory**-2)
    return float((1 - cut) * (1 - 1 / n_blocks) * (NORMAL_95 / stdtrit(n_blocks - 1, 0.975)) ** 2)


def _are_trials(groups: Ints, rows: Ints, starts: Ints) -> bool:
    trial_of = np.searchsorted(starts, rows, side="right")
    return np.array_equal(np.diff(groups) != 0, np.diff(trial_of) != 0)


def _in_groups(units: Ints, doubt: str = "") -> Drawing:
    n_units = int(units.max()) + 1
    if n_units < 2:
        raise InputError("Resampling needs at least two groups of rows; there is one.")
    note = f"Resampled {count(n_units, 'group')} of rows, each as a whole."
    return Drawing("group", units, (note, *_few(n_units, "group")), doubt)


def _few(n_units: int, noun: str) -> list[str]:
    rough = f"With only {count(n_units, noun)}, resampling is a rough guide."
    return [rough] * (n_units < FEW_UNITS)


@dataclass(frozen=True)
class Budget:
    """What a replicate may take if exact, and the limits on the approximations to it."""

    exact_seconds: float
    exact_seconds_if_narrow: float  # lower, as bundling narrow data loses next to nothing
    max_columns: int
    max_scores: int
    max_bundles: int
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
    if space.width > (budget.max_columns if too_slow else space.max_width):
        whole, space = space, replace(space, n_scores=_affordable_scores(space, budget))
        rest = ", the rest count by their variance alone" if space.truncated else ""
        if rest or whole.standardises:
            notes.append(_scores_note(whole, space.width, rest))
    narrow = space.width <= budget.max_columns
    allowed = budget.exact_seconds_if_narrow if narrow else budget.exact_seconds
    readable = space.n_rows * space.cells_per_row <= (budget.cells_read or np.inf)
    if readable and refit_seconds(space.n_rows, space.width) <= allowed:
        return space, _Rows(space, drawing, progress).refit, tuple(notes)
    bundles = _Bundles(space, drawing, budget, np.random.default_rng(seed), progress)
    return space, bundles.refit, (*notes, *bundles.notes)


def _affordable_scores(space: Space, budget: Budget) -> int:
    return min(space.result.n_components, max(budget.max_scores, space.n_axes + SPARE_SCORES))


def _scores_note(space: Space, n_scores: int, rest: str = "") -> str:
    scaling = ", and the columns are not standardised anew" if space.standardises else ""
    scores = f"the scores on the first {count(n_scores, 'component')}"
    return f"Approximate: {scores} are resampled{rest}{scaling}."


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
        for span in progress.each(spans(space.n_rows, max(CHUNK_CELLS // space.cells_per_row, 1))):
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
        n_bundles = min(n_units, budget.max_bundles, budget.bundle_cells // size**2)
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


def allowing_for_imputation(space: Space, budget: Budget) -> tuple[Space, tuple[str, ...]]:
    """The space to resample in, and its notes."""
    result = space.result
    data = result.preprocessed.data
    if data.unseen is None:
        counted = ("Filled gaps count as measured, which overstates stability.",)
        return space, counted if len(result.filled_rows) else ()  # a fit from an old project
    lacking = data.unseen.trace() if data.unseen.ndim == 2 else data.unseen.sum()
    share = float(lacking / result.total_variance)
    doubt = f"the doubt in the filled cells, {percent(share)} of the variance"
    notes = (f"Resampling allows for {doubt}.",)
    if data.unseen.ndim == 2 and space.width <= budget.max_columns:
        return _Imputed(result, space.n_axes), notes
    if share < NEGLIGIBLE_SHARE:
        return space, (f"Approximate: resampling passes over {doubt}.",)
    n_scores = _affordable_scores(space, budget)
    return _Imputed(result, space.n_axes, n_scores), (*notes, _scores_note(space, n_scores))


@dataclass(frozen=True, eq=False)
class _Imputed(Space):
    """Resampling a table with filled gaps, without imputing it anew for each replicate.

    Only the known cells carry evidence. Along a direction in which the fills keep a share r of the
    variance, imputing anew would magnify any change in the filled rows by about 1 / r: the inverse
    of the observed information, taken as a Kronecker product. So the rows are magnified once, and
    their variation is laid about the fitted covariance. Any way of drawing rows then works
    unchanged.
    """

    def covariance(self) -> Floats:
        return super().covariance() + self._change[1]

    def eigenvalue_slack(self) -> Floats:
        """A component too weak for the model is in the known cells only, and so looks weaker
        still. The intervals also reach to where a Newton step, free of the model, would put it.
        """
        result, magnifier = self.result, self._change[0]
        if (modelled := result.preprocessed.data.modelled) is None:
            return super().eigenvalue_slack()
        if self.n_scores is not None:
            modelled = (
                result.axes[:, : self.n_scores].T @ modelled @ result.axes[:, : self.n_scores]
            )
        free = modelled + magnifier.T @ (super().covariance() - modelled) @ magnifier
        ratios = super().fit_covariance(free)[0] / result.variances[: self.n_axes]
        # Only upwards: leaving a component out of the model never makes it look larger.
        return np.array([np.zeros(self.n_axes), np.log(np.maximum(ratios, 1))])

    def read(self, positions: Ints) -> Floats:
        return super().read(positions) @ self._change[0]

    def fit_factor(self, factor: Floats) -> Eigenpairs:
        return self.fit_covariance(factor.T @ factor)

    def fit_covariance(self, covariance: Floats) -> Eigenpairs:
        return super().fit_covariance(covariance - self._change[1])

    @cached_property
    def _change(self) -> tuple[Floats, Floats]:
        """What magnifies the rows, and by how much their covariance then exceeds the fitted one."""
        result, n = self.result, self.n_scores or self.result.n_components
        data, variances = result.preprocessed.data, result.variances[:n]
        deviations = np.sqrt(variances)
        if data.moments.correlation is None:
            lost, turn = 1 - self._filled_variances(n) / variances, np.eye(n)
        else:
            lost, turn = np.linalg.eigh(data.unseen_in(result.axes[:, :n] / deviations))
        kept = np.clip(1 - lost, MIN_KEPT, 1)
        gain = 1 / kept
        if data.matrix.tall:
            # A model from a sample of the rows brings that sample's error into the fills.
            unsampled = self.n_rows / sample_lines(data.shape) - 1
            gain *= (1 + unsampled * (1 - kept**2) ** 2) ** 0.25
        axes = result.axes if self.n_scores is None else np.eye(n)
        into, back = (axes / deviations) @ turn, ((axes * deviations) @ turn).T
        magnifier = np.eye(self.width) + (into * (gain - 1)) @ back
        return magnifier, (back.T * (gain**2 * (1 - lost) - 1)) @ back

    def _filled_variances(self, n: int) -> Floats:
        result = self.result
        data = result.preprocessed.data
        assert data.unseen is not None
        if data.matrix.tall:
            return np.asarray(result.variances[:n] - data.unseen @ result.axes[:, :n] ** 2)
        return np.asarray(result.scores[:, :n].var(axis=0, ddof=1))
