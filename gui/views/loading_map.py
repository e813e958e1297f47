"""The loadings of every column on the K components that are kept."""

import numpy as np

from gui.plot.heat_map import Cells, HeatMap
from gui.session import Session


class LoadingMap(HeatMap):
    title = "Loading heat map"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: (session.linear, session.kept))

    def _gather(self) -> None:
        result, k = self.session.linear, self.session.kept
        if not result:
            self.set_cells(None)
            return
        loadings = result.loadings_on(range(k))
        names = [result.component_name(each) for each in range(k)]
        reach = float(max(loadings.max(), -np.min(loadings)))
        caption = f"Loadings on the components kept (K = {k})."
        if len(loadings) > self.height():
            caption += " Not every column has a line of pixels; the curves show them all."
        self.set_cells(Cells(loadings, result.columns, names, reach, caption))
