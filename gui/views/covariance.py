"""The covariance or correlation matrix of the fitted columns."""

from functools import partial

import numpy as np

from engine.analysis.covariance import covariance
from engine.progress import Progress
from engine.result import Result
from gui.derive import Derived
from gui.plot.heat_map import Cells, HeatMap
from gui.session import Session


class CovarianceView(HeatMap):
    title = "Matrix"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, self._latest)

    def _latest(self) -> Derived[Cells] | None:
        result, correlation = self.session.result, self.session.display.correlation
        if not result:
            return None
        work = partial(_cells, result, correlation)
        key = (result.prepared, correlation)
        return self.session.derive("covariance", key, work, "Comparing columns")

    def _gather(self) -> None:
        if (latest := self._latest()) and not latest.pending:
            self.set_cells(latest.value, latest.problem)
        else:
            self.set_cells(None)


def _cells(result: Result, correlation: bool, progress: Progress) -> Cells:
    matrix, positions = covariance(result, correlation, progress)
    names = [result.columns[each] for each in positions]
    caption = "Pearson correlation" if correlation else "Covariance, in the columns' own units"
    if len(names) < len(result.columns):
        caption += f": {len(names):,} evenly spaced columns of {len(result.columns):,}"
    reach = 1.0 if correlation else float(np.abs(matrix).max()) or 1.0
    return Cells(matrix, names, names, reach, caption + ".", square=True)
