"""Resampling a table with filled gaps, without imputing it anew for each replicate.

Only the known cells carry evidence. Along a direction in which the fills keep a share r of the
variance, imputing anew would magnify any change in the filled rows by about 1 / r: the inverse of
the observed information, taken as a Kronecker product. So the rows are magnified once, and their
variation is laid about the fitted covariance. Any way of drawing rows then works unchanged.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analysis.stability.refit import Eigenpairs, Space
from engine.analysis.stability.resampling import SPARE_SCORES, Budget
from engine.core.arrays import Floats, Ints
from engine.core.wording import count, percent
from engine.data.imputation import sample_lines

LEAST_KEPT = 0.02
NEGLIGIBLE_SHARE = 0.01  # of the variance; so little is not worth leaving the columns for


def allowing_for_gaps(space: Space, budget: Budget) -> tuple[Space, tuple[str, ...]]:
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
    if data.unseen.ndim == 2 and space.width <= budget.most_columns:
        return _Imputed(result, space.n_axes), notes
    if share < NEGLIGIBLE_SHARE:
        return space, (f"Approximate: resampling passes over {doubt}.",)
    n_scores = min(result.n_components, max(budget.most_scores, space.n_axes + SPARE_SCORES))
    scaling = ", and the columns are not standardised anew" if space.standardises else ""
    scores = f"the scores on the first {count(n_scores, 'component')} are resampled{scaling}"
    return _Imputed(result, space.n_axes, n_scores), (*notes, f"Approximate: {scores}.")


@dataclass(frozen=True, eq=False)
class _Imputed(Space):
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
        kept = np.clip(1 - lost, LEAST_KEPT, 1)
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
