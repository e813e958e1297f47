"""Rows that lie far out within the first K components (T²), or far from them (Q).

T²: Hotelling (1931), "The generalization of Student's ratio".
Q: Jackson and Mudholkar (1979), "Control procedures for residuals associated with principal
component analysis".
FAST-MCD: Rousseeuw and Van Driessen (1999), "A fast algorithm for the minimum covariance
determinant estimator".
The edge of noise: Marchenko and Pastur (1967), "Distribution of eigenvalues for some sets of random
matrices".

Both depend only on the span of the K components, which ICA and varimax share with PCA. This K is
the outlier model's own, and has nothing to do with the K on display.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Bools, Floats, Ints, read_only
from engine.core.progress import SILENT, Progress
from engine.core.threads import in_threads, spans
from engine.core.wording import count
from engine.methods.decomposition.pca import FIRST_COMPONENTS
from engine.methods.result import Result

CLUSTER_SHARE, MIN_CLUSTER_ROWS = 0.05, 6
MIN_GROUPS, MIN_GROUP_ROWS = 3, 2
SAME_DIRECTION = 0.85  # a cosine
USUAL_SPACING = 0.95  # a quantile, over the ordinary rows
COMPARED_ROWS = 1500
BLOCK_CELLS = 1 << 17
MIN_BLOCK_ROWS = 16
ROUNDING = 1e-9
ROWS_PER_COMPONENT = 5
CLEAR_DROP = 3  # from one eigenvalue to the next
MAX_LEVERAGE = 0.99  # a row that is a component by itself would be infinitely far out
MIN_VARIANCE = 1e-3  # of a component's, for when the ordinary rows do not vary along it
ONE_ROW = 0.7  # of a component's variance
MIN_ROWS = 10
MAX_SCATTER_ROWS = 20_000
CONCENTRATIONS, REWEIGHTINGS = 2, 4
COMPARED_CELLS = 4_000_000

CONFIDENCE = 0.99
LEVEL = 1 - (1 - CONFIDENCE) / 2  # T² and Q share the false alarms
MAX_ORDINARY_BEYOND = 0.015
POWERS = np.linspace(1 / 3, 0.01, 12)
MAX_VALUES = 20_000
CORE = 0.7  # of the values are taken to be ordinary from the start
TAIL, MIN_TAIL = 0.2, 8
FENCE = 4.5  # mean excesses; one in 90 of a Pareto tail lies further out
SHORT_TAIL = 6  # over the number of excesses, is added to that for the error in their mean


def in_one_direction(offsets: Floats, far: Bools, apart: bool = False) -> Bools:
    """The `far` rows whose `offsets` (n, any) point the way that a cluster's worth of them do.

    With `apart`, most of the rows that point that way must be far ones.
    """
    directions = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-300)
    some = directions[far][:: max(-(-int(far.sum()) // COMPARED_ROWS), 1)]
    alike = directions[far] @ some.T > SAME_DIRECTION
    sizes = alike.sum(axis=0)
    centres = (sizes >= MIN_CLUSTER_ROWS) & (sizes > CLUSTER_SHARE * len(far))
    if apart:
        centres &= sizes > np.sum(directions[~far] @ some.T > SAME_DIRECTION, axis=0)
    members = np.zeros_like(far)
    members[far] = alike[:, centres].any(axis=1)
    return members


def in_small_groups(points: Floats, far: Bools) -> Bools:
    """The `far` ones of `points` (n, any) that form several groups, as dense as the other rows.

    One or two small groups may be a shared fault; many are what clustered data look like.
    """
    from scipy.sparse.csgraph import connected_components

    members = np.zeros_like(far)
    if min(far.sum(), (~far).sum()) < MIN_GROUPS * MIN_GROUP_ROWS:
        return members
    products = points @ points.T
    squares = products.diagonal() + products.diagonal()[:, None] - 2 * products
    spacings = np.partition(squares[~far], MIN_GROUP_ROWS - 1)[:, MIN_GROUP_ROWS - 1]
    usual = np.quantile(spacings, USUAL_SPACING)
    _, groups = connected_components(squares[np.ix_(far, far)] <= usual, directed=False)
    large = np.bincount(groups) >= MIN_GROUP_ROWS
    # Scattered rows fall into some groups by chance, but not most of them.
    if large.sum() >= MIN_GROUPS and large[groups].mean() > 0.5:
        members[far] = large[groups]
    return members


@dataclass(frozen=True, eq=False)
class Subspace:
    """The first K principal `axes` (n_columns, k), and the `deviations` (k,) along them.

    In units of those, the ordinary rows have their mean at `centre` (k,), and the symmetric
    `whitening` (k, k) gives them unit covariance.
    """

    axes: Floats
    deviations: Floats
    centre: Floats
    whitening: Floats

    @classmethod
    def of(cls, result: Result, k: int) -> "Subspace":
        """With every fitted row taken as ordinary."""
        deviations = np.sqrt(result.principal.variances[:k])
        k = len(deviations)
        return cls(result.principal.axes[:, :k], deviations, np.zeros(k), np.eye(k))

    @property
    def k(self) -> int:
        return len(self.deviations)

    def split(self, centred: Floats) -> tuple[Floats, Floats]:
        """Scores of unit variance (n, k), and residuals (n, n_columns)."""
        scores = centred @ self.axes
        if self.k == len(self.axes):
            return scores / self.deviations, np.zeros_like(centred)
        return scores / self.deviations, centred - scores @ self.axes.T

    def whiten(self, scores: Floats) -> Floats:
        return (scores - self.centre) @ self.whitening

    def about(self, scores: Floats) -> "Subspace":
        """With these unit-variance `scores` (n, k) as the ordinary rows."""
        variances, turn = np.linalg.eigh(np.atleast_2d(np.cov(scores.T)))
        whitening = turn / np.sqrt(np.maximum(variances, MIN_VARIANCE)) @ turn.T
        return replace(self, centre=scores.mean(axis=0), whitening=whitening)

    def distances(self, centred: Floats) -> Floats:
        """(3, n) T², Q, and the T² about all fitted rows, which measures leverage."""
        scores, residuals = self.split(centred)
        return np.array([*map(_squared_lengths, (self.whiten(scores), residuals, scores))])


@dataclass(frozen=True, eq=False)
class Outliers:
    """`t2`, `q` and `beyond` (either limit) are (n_fit,). Q is in the units of the scaled data.

    Each row is measured as if it had been left out of the fit, so the limits hold for new rows too.
    `q_limit` is None if the components of `space` leave nothing over.
    """

    space: Subspace
    t2: Floats
    q: Floats
    t2_limit: float
    q_limit: float | None
    confidence: float
    beyond: Bools
    notes: tuple[str, ...]

    @property
    def k(self) -> int:
        return self.space.k

    @property
    def basis(self) -> str:
        return (
            f"Outliers are judged with K = {self.k}, chosen from the data, by "
            f"{100 * self.confidence:g} % limits calibrated on the fitted rows."
        )


def _marchenko_pastur_k(result: Result, most: int) -> int:
    """How many components pass the upper edge of the Marchenko-Pastur law, which noise reaches."""
    n_rows, n_columns = result.preprocessed.data.shape
    edge = (1 + np.sqrt(n_columns / (n_rows - 1))) ** 2 / n_columns
    # Of a large table, only those that are always computed: asking for more must change nothing.
    most = most if result.complete else min(most, FIRST_COMPONENTS)
    return max(int(np.sum(result.spectrum[:most] > edge)), 1)


def _before_last_drop(variances: Floats) -> int:
    """How many of the leading `variances` are all clearly above all the rest."""
    least, largest = np.minimum.accumulate(variances), np.maximum.accumulate(variances[::-1])[::-1]
    return int(np.flatnonzero(least[:-1] > CLEAR_DROP * largest[1:]).max(initial=0)) + 1


def _supported_scores(result: Result, positions: Ints, progress: Progress) -> Floats:
    """(n, K) unit-variance scores of these rows, on the components that the data support."""
    data = result.preprocessed.data
    most = max(data.shape[0] // ROWS_PER_COMPONENT, 1)
    k, n_leading = _marchenko_pastur_k(result, most), min(most + 1, FIRST_COMPONENTS)
    space = Subspace.of(result, max(k, n_leading))
    scores = np.empty((len(positions), space.k))
    for span in progress.each(row_blocks(len(positions), data.shape[1])):
        scores[span] = data.read(positions[span]) @ space.axes
    # Strong components can push weaker ones under the edge, and outliers can fill in the drop.
    for spreads in (space.deviations, _robust_spreads(scores)):
        k = max(k, _before_last_drop(spreads[:n_leading] ** 2))
    scores /= space.deviations
    # A last component that is mostly one row is that row's fault, which belongs in Q.
    while k > 1 and np.max(scores[:, k - 1] ** 2) > ONE_ROW * (data.shape[0] - 1):
        k -= 1
    return scores[:, :k]


def _robust_spreads(scores: Floats) -> Floats:
    return np.asarray(np.quantile(np.abs(scores - np.median(scores, axis=0)), CORE, axis=0))


def find_outliers(result: Result, progress: Progress = SILENT) -> Outliers:
    result.require_samples("Finding outliers")
    data = result.preprocessed.data
    n_rows, distances = data.shape[0], np.empty((3, data.shape[0]))
    space, ordinary = _robust_subspace(result, progress.part(0, 0.3))
    k = space.k

    def measure(blocks: Iterator[slice]) -> None:
        for rows in blocks:
            distances[:, rows] = space.distances(data.read(rows))

    in_threads(measure, row_blocks(*data.shape), progress.part(0.3, 1))
    t2 = _leave_one_out_t2(distances[0], ordinary)
    q = distances[1] / _one_minus_leverage(distances[2], n_rows) ** 2  # the PRESS residual
    t2_limit, q_limit, notes = calibrated_limit(t2), None, []
    if not result.complete or k < len(result.spectrum):
        q_limit = calibrated_limit(q)
    else:
        q = np.zeros(n_rows)
        notes.append(f"With {count(k, 'component')} nothing is left over, so Q has no limit.")
    if len(members := _clustered(result, space, t2, beyond_limits(t2, q, t2_limit, q_limit))) > 1:
        t2_limit = max(t2_limit, calibrated_limit(t2[members]))
        q_limit = q_limit and max(q_limit, calibrated_limit(q[members]))
        notes.append("Many far rows form clusters, so the limits were widened to hold them.")
    if n_rows < MIN_ROWS:
        notes.append(f"{count(n_rows, 'row')} are too few to tell outliers.")
    if len(result.filled_rows):
        notes.append("Filled cells fit the components well, so their rows have a smaller Q.")
    beyond = beyond_limits(t2, q, t2_limit, q_limit)
    progress(1.0)
    return Outliers(
        space, read_only(t2), read_only(q), t2_limit, q_limit, CONFIDENCE, beyond, (*notes,)
    )


def _robust_subspace(result: Result, progress: Progress) -> tuple[Subspace, Ints]:
    """The subspace, and the positions of the rows that gave it its centre and whitening.

    Outliers that lie together would hide each other by stretching the covariance. So it starts from
    the most central rows, by the concentration steps of Rousseeuw and Van Driessen's FAST-MCD, and
    then takes back all but those that stand apart.
    """
    n_rows, random = len(result.rows), np.random.default_rng(result.recipe.seed)
    some = np.sort(random.choice(n_rows, min(n_rows, MAX_SCATTER_ROWS), replace=False))
    scores = _supported_scores(result, some, progress)
    space = Subspace.of(result, scores.shape[1])
    if n_rows < MIN_ROWS:
        return space, some
    spreads = np.maximum(_robust_spreads(scores), MIN_VARIANCE)
    t2 = _squared_lengths((scores - np.median(scores, axis=0)) / spreads)
    for step in range(CONCENTRATIONS + REWEIGHTINGS):
        if step < CONCENTRATIONS:
            kept = t2 <= (1 + ROUNDING) * np.quantile(t2, CORE)
        else:
            kept = t2 <= fence(t2)
            kept |= in_one_direction(scores - space.centre, ~kept)
        space = space.about(scores[kept])
        t2 = _leave_one_out_t2(_squared_lengths(space.whiten(scores)), np.flatnonzero(kept))
    return space, some[kept]


def _one_minus_leverage(t2: Floats, n_rows: int) -> Floats:
    """One minus the leverage of rows that are among `n_rows`."""
    return 1 - np.minimum(1 / n_rows + t2 / (n_rows - 1), MAX_LEVERAGE)


def _leave_one_out_t2(t2: Floats, members: Ints) -> Floats:
    """With each of the `members`, which gave the mean and covariance, left out of them in turn."""
    n, left_out = len(members), t2.copy()
    left_out[members] *= n * max(n - 2, 1) / (n - 1) ** 2 / _one_minus_leverage(t2[members], n)
    return left_out


def _clustered(result: Result, space: Subspace, t2: Floats, beyond: Bools) -> Ints:
    """Positions of rows that are `beyond` a limit only by being in a cluster; perhaps a sample."""
    if beyond.mean() <= CLUSTER_SHARE:
        return np.empty(0, np.intp)
    most = min(COMPARED_ROWS, max(COMPARED_CELLS // len(result.columns), 100))
    some = np.sort(np.argsort(t2)[:: -(-len(t2) // most)])
    points, far = result.preprocessed.data.read(some), beyond[some]
    scores, residuals = space.split(points)
    members = in_one_direction(space.whiten(scores), far, apart=True)
    members |= in_one_direction((scores - space.centre) * space.deviations, far, apart=True)
    return some[members | in_one_direction(residuals, far) | in_small_groups(points, far)]


def contributions(result: Result, found: Outliers, positions: Ints) -> Floats:
    """(2, n_columns) each column's part of the mean T² and Q of these fitted rows.

    No part is negative: T² is split by turning the whitened scores back onto the columns.
    """
    space, parts = found.space, np.zeros((2, len(result.columns)))
    for span in row_blocks(len(positions), len(result.columns)):
        scores, residuals = space.split(result.preprocessed.data.read(positions[span]))
        offsets = space.whiten(scores) @ space.axes.T, residuals
        for part, offset, whole in zip(parts, offsets, (found.t2, found.q), strict=True):
            lengths = _squared_lengths(offset)
            part += (whole[positions[span]] / np.where(lengths > 0, lengths, 1)) @ offset**2
    return parts / len(positions)


def beyond_limits(t2: Floats, q: Floats, t2_limit: float, q_limit: float | None) -> Bools:
    beyond = t2 > (1 + ROUNDING) * t2_limit
    return read_only(beyond if q_limit is None else beyond | (q > (1 + ROUNDING) * q_limit))


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    return spans(n_rows, max(BLOCK_CELLS // n_columns, MIN_BLOCK_ROWS))


def _squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def calibrated_limit(values: Floats) -> float:
    """A limit for squared distances, calibrated on the distances themselves.

    Otsu (1979), "A threshold selection method from gray-level histograms".
    Hill (1975), "A simple general approach to inference about the tail of a distribution".
    Wilson and Hilferty (1931), "The distribution of chi-square".

    Rows that stand apart from the rest are set aside first, so that they cannot widen the limit
    that judges them. A long but unbroken tail is not set aside, and does widen it.

    What a share `LEVEL` of the ordinary ones among `values` (n,) stay under.
    """
    spaced = np.linspace(0, len(values) - 1, min(len(values), MAX_VALUES)).astype(int)
    ordinary = np.sort(values)[spaced]
    ordinary = ordinary[ordinary <= fence(ordinary)]
    # Some tails are too long for any power to straighten.
    floor = np.quantile(ordinary, 1 - MAX_ORDINARY_BEYOND)
    return max(_prediction_limit(ordinary), float(floor))


def fence(values: Floats) -> float:
    """Where the ordinary ones among `values` (n,) end; infinite if none stand apart."""
    # Ties, as in counts, would pass for a tail of no length.
    logs = np.log(np.sort(values[values > 0]))
    logs = logs[np.diff(logs, append=np.inf) > 1e-9]
    return float(np.exp(min(_end_of_pareto_tail(logs), _otsu_threshold(logs))))


def _otsu_threshold(logs: Floats) -> float:
    """Many outliers can touch the tail, and yet make a second hump. This is Otsu's threshold on the
    ascending `logs`, if it lies in a clear dip below a minority.
    """
    if (n := len(logs)) < 4 * MIN_TAIL:
        return np.inf
    trimmed = np.maximum(logs, logs[n // 4])  # values near zero have logs without bound
    sizes = np.arange(1, n)
    cut = int(np.argmax(np.cumsum(trimmed - trimmed.mean())[:-1] ** 2 / (sizes * (n - sizes)))) + 1
    upper, threshold = logs[cut:], float(logs[cut - 1 : cut + 1].mean())
    if cut < CORE * n:
        return np.inf
    dip, hump = (
        np.sum(np.abs(logs - at) < upper.std() / 2) for at in (threshold, np.median(upper))
    )
    return threshold if hump > 2 * dip and hump - dip > 2.5 * np.sqrt(hump + dip) else np.inf


def _end_of_pareto_tail(logs: Floats) -> float:
    """From the smallest of the ascending `logs`, more are admitted for as long as a Pareto tail
    through those admitted so far (Hill's estimator) reaches them.
    """
    n_admitted = max(int(CORE * len(logs)), MIN_TAIL + 1)
    while n_admitted < len(logs):
        tail = logs[n_admitted - max(int(TAIL * n_admitted), MIN_TAIL) - 1 : n_admitted]
        reach = FENCE + SHORT_TAIL / (len(tail) - 1)
        end = max(tail[0] + reach * np.mean(tail[1:] - tail[0]), tail[-1] + 1e-9)
        if (reached := int(np.searchsorted(logs, end))) <= n_admitted:
            return float(end)
        n_admitted = reached
    return np.inf


def _prediction_limit(values: Floats) -> float:
    """Student's prediction limit, on the power of `values` (n,) that is least skewed.

    A cube root makes a chi-square nearly normal (Wilson and Hilferty); longer tails need less.
    """
    from scipy.special import stdtrit

    unit = float(values.mean()) or 1.0
    powered = (values / unit) ** POWERS[:, None]
    means, deviations = powered.mean(axis=1), powered.std(axis=1, ddof=1)
    skews = np.mean((powered - means[:, None]) ** 3, axis=1) / np.maximum(deviations, 1e-12) ** 3
    best = np.abs(skews).argmin()
    reach = stdtrit(len(values) - 1, LEVEL) * np.sqrt(1 + 1 / len(values))
    return unit * float((means[best] + reach * deviations[best]) ** (1 / POWERS[best]))
