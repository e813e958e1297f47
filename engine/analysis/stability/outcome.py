"""What the replicates say about the axes. Components count from 0.

Principal angles: Björck and Golub (1973), "Numerical methods for computing angles between linear
subspaces".
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from engine.analysis.stability.perturbation import Perturbation
from engine.analysis.stability.refit import Replicates, percentile_interval
from engine.analysis.stability.resampling import Drawing
from engine.core.arrays import Floats, read_only
from engine.core.errors import InputError
from engine.core.wording import listing
from engine.methods.result import Result

Group = tuple[int, ...]
Groups = tuple[Group, ...]

MAX_GROUPS_NAMED = 3

MIXED = 0.05  # mean squared cosine, or about 13 degrees, from which two axes count as mixing
ADRIFT = 0.25  # mean squared sine, or 30 degrees, from which a subspace does not hold
MIN_RATIO = 0.01  # for an eigenvalue that a resample loses altogether


@dataclass(frozen=True)
class Verdict:
    """If `open_ended`, the last group has no firm end. If `exhaustive`, no axis lies beyond it.

    A `doubt` is the reason why nothing can be claimed, and is said in place of any claim.
    """

    groups: Groups
    open_ended: bool
    exhaustive: bool
    name: Callable[[int], str]
    doubt: str = ""

    def for_k(self, k: int) -> str:
        if self.doubt:
            return self.doubt
        reached = [group for group in self.groups if group[0] < max(k, 1)]
        alone, together = self._describe(reached)
        home = reached[-1]
        if k > self._n_axes and not self.exhaustive:
            advice = f"K = {k} is beyond the {self._n_axes} probed"
        elif self._is_open(home):
            advice = f"K = {k} has no firm edge" + (f", so prefer {home[0]}" if home[0] else "")
        elif k <= home[-1]:
            choices = " or ".join(str(edge) for edge in (home[0], home[-1] + 1) if edge)
            sole = sum(len(group) > 1 for group in reached) == 1
            split = "them" if sole else self._names(home)
            advice = f"K = {k} splits {split}, so prefer {choices}"
            if sole:
                return _sentences(alone, f"{together[0]}; {advice}")
        else:
            advice = f"K = {min(k, self._n_axes)} is a stable choice"
        return _sentences(alone, "; ".join(together), advice)

    def on(self, components: Iterable[int]) -> str:
        if self.doubt:
            return self.doubt
        chosen = sorted(set(components))
        alone, clauses = self._describe([each for each in self.groups if set(each) & set(chosen)])
        if beyond := [index for index in chosen if index >= self._n_axes]:
            clauses.append(
                f"{self._names(beyond)} {'was' if len(beyond) == 1 else 'were'} not probed"
            )
        return _sentences(alone, "; ".join(clauses))

    @property
    def _n_axes(self) -> int:
        return self.groups[-1][-1] + 1

    def _is_open(self, group: Group) -> bool:
        return self.open_ended and group == self.groups[-1]

    def _describe(self, groups: Sequence[Group]) -> tuple[str, list[str]]:
        """A clause on the axes that stand alone, and clauses on the rest."""
        closed = [group for group in groups if not self._is_open(group)]
        single = [group[0] for group in closed if len(group) == 1]
        several = [group for group in closed if len(group) > 1]
        clauses = []
        if several:
            first, *others = map(self._names, several)
            named = several[:1] if len(several) > MAX_GROUPS_NAMED else several
            kind = "pair" if all(len(group) == 2 for group in named) else "group"
            clause = f"{first} are stable only as a {kind}"
            if len(several) > MAX_GROUPS_NAMED:
                others = [f"{len(others)} later groups"]
            clauses.append(clause + (f", as are {', and '.join(others)}" if others else ""))
        if len(closed) < len(groups):
            clauses.append(self._describe_open(groups[-1]))
        return (f"{self._names(single)} can be read alone" if single else ""), clauses

    def _describe_open(self, group: Group) -> str:
        if self.exhaustive:
            return f"{self._names(group)} {'is' if len(group) == 1 else 'are'} not stable"
        if len(group) == 1:
            return f"{self.name(group[0])} may mix with later axes"
        return f"from {self.name(group[0])} on, the axes mix and cannot be read alone"

    def _names(self, indices: Sequence[int]) -> str:
        if len(indices) > 2 and indices[-1] - indices[0] == len(indices) - 1:
            return f"{self.name(indices[0])} to {self.name(indices[-1])}"
        return listing([self.name(index) for index in indices])


def _sentences(*clauses: str) -> str:
    return " ".join(f"{clause[0].upper()}{clause[1:]}." for clause in clauses if clause)


@dataclass(frozen=True, eq=False)
class Stability:
    """Figures are worked out when first asked for. Where it exists, one axis more than `n_axes`
    was refitted, to tell whether the last group ends there. Resampling has a `drawing`.
    """

    perturbation: Perturbation
    n_axes: int
    n_replicates: int
    finished: bool
    notes: tuple[str, ...]
    _replicates: Replicates = field(repr=False)
    drawing: Drawing | None = None

    @property
    def fan(self) -> Floats:
        """(n_replicates, n_axes, n_axes): `[r, j]` is refitted axis j in the original axes."""
        return read_only(self._fan[:, : self.n_axes, : self.n_axes])

    @property
    def eigenvalues(self) -> Floats:
        """(n_replicates, n_axes)."""
        return read_only(self._replicates.variances[: self.n_replicates, : self.n_axes])

    @cached_property
    def axis_angles_deg(self) -> Floats:
        """(n_replicates, n_axes) from 0 to 90, between axes of the same rank."""
        others = np.sum(self._fan**2 * (1 - np.eye(self._fan.shape[1])), axis=2)
        sines = np.sqrt(others + self._outside.diagonal(axis1=1, axis2=2))
        angles = np.degrees(np.arctan2(sines, self._fan.diagonal(axis1=1, axis2=2)))
        return read_only(np.asarray(angles[:, : self.n_axes]))

    def subspace_angles_deg(self, k: int) -> Floats:
        """(n_replicates,) the largest principal angle between the spans of the first `k` axes."""
        self._check_probed(k - 1)
        cosines = np.linalg.svd(self._fan[:, :k, :k], compute_uv=False)[:, -1]
        return np.asarray(np.degrees(np.arctan2(np.sqrt(self._squared_sines(k)), cosines)))

    @cached_property
    def eigenvalue_intervals(self) -> Floats:
        """(2, n_axes) 95 %: for the true eigenvalues if resampling, else of the perturbed ones."""
        if self.perturbation.kind != "resampling":
            return read_only(percentile_interval(self.eigenvalues))
        result = self._replicates.space.result
        if self._too_short:
            return read_only(_possible(np.repeat([[0], [np.inf]], self.n_axes, axis=1), result))
        # Resampling pushes eigenvalues apart as sampling did, so its quantiles would double that
        # bias. Reflecting them undoes it; the interval is then stretched to do without that too.
        fitted = result.variances[: self.n_axes]
        shifts = np.log(np.maximum(self.eigenvalues / fitted, MIN_RATIO))
        low, high = percentile_interval(shifts)
        bias = np.median(shifts, axis=0)
        reach = np.array([np.minimum(bias, 0) - high, np.maximum(bias, 0) - low])
        reach += self._replicates.space.eigenvalue_slack()[:, : self.n_axes]
        return read_only(_possible(fitted * np.exp(reach), result))

    def loading_intervals(self, component: int) -> Floats:
        """(2, n_columns) the middle 95 % of the refitted loadings."""
        self._check_probed(component)
        if self._too_short:
            return np.outer([-1, 1], self._replicates.space.result.preprocessed.data.spread)
        return self._replicates.loading_intervals(component, self.n_replicates)

    @property
    def mixing(self) -> Floats:
        """(n_axes, n_axes): `[j, i]` is the mean squared cosine of refitted j with original i."""
        return read_only(self._mixing[: self.n_axes, : self.n_axes])

    @property
    def groups(self) -> Groups:
        """Runs of axes that are stable only together. Every probed axis is in one."""
        return self._verdict.groups

    @property
    def open_ended(self) -> bool:
        """Whether the last group may run on past the axes probed."""
        return self._verdict.open_ended

    def verdict(self, k: int) -> str:
        """Which axes can be read alone, and whether `k` is a sound place to cut."""
        return self._verdict.for_k(k)

    def verdict_on(self, components: Iterable[int]) -> str:
        return self._verdict.on(components)

    @property
    def _too_short(self) -> bool:
        return bool(self.drawing and self.drawing.too_short)

    @property
    def _fan(self) -> Floats:
        return self._replicates.fan[: self.n_replicates]

    @property
    def _outside(self) -> Floats:
        return self._replicates.outside[: self.n_replicates]

    @cached_property
    def _mixing(self) -> Floats:
        return np.asarray(np.mean(self._fan**2, axis=0))

    @cached_property
    def _verdict(self) -> Verdict:
        result = self._replicates.space.result
        if self.drawing and self.drawing.doubt:
            groups: Groups = (tuple(range(self.n_axes)),)
            return Verdict(groups, True, False, result.component_name, self.drawing.doubt)
        ends = [0, *(k for k in range(1, self.n_axes) if self._holds(k)), self.n_axes]
        groups = tuple(tuple(range(start, stop)) for start, stop in pairwise(ends))
        last = self.n_axes == result.n_components
        closed = self._holds(self.n_axes) and (result.complete or not last)
        return Verdict(groups, not closed, last and result.complete, result.component_name)

    def _holds(self, k: int) -> bool:
        """Whether the first `k` axes keep to themselves."""
        crossing = (self._mixing[:k, k:] + self._mixing[k:, :k].T) / 2
        return bool(crossing.max(initial=0) < MIXED and self._squared_sines(k).mean() < ADRIFT)

    def _squared_sines(self, k: int) -> Floats:
        leaving = self._fan[:, :k, k:]
        products = leaving @ leaving.transpose(0, 2, 1) + self._outside[:, :k, :k]
        return np.asarray(np.maximum(np.linalg.eigvalsh(products)[:, -1], 0))

    def _check_probed(self, component: int) -> None:
        if not 0 <= component < self.n_axes:
            raise InputError(f"Components 1 to {self.n_axes} were probed, not {component + 1}.")


def _possible(intervals: Floats, result: Result) -> Floats:
    """(2, n) cut to what eigenvalues that descend, and add up to the total variance, can be."""
    total, ranks = result.total_variance, np.arange(1, intervals.shape[1] + 1)
    low, high = intervals[0].copy(), intervals[1]
    low[0] = max(low[0], total / len(result.columns))
    high = np.minimum.accumulate(np.minimum(high, total / ranks))
    # Rounding must not push a bound past the estimate itself.
    fitted = result.variances[: len(ranks)]
    return np.array([np.minimum(low, fitted), np.maximum(high, fitted)])
