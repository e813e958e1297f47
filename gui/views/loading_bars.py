"""Loadings as bars: a line for each column, a panel for each component in the projection."""

import numpy as np

from gui.plot.bars import Bars, BarsView
from gui.session import Session


class LoadingBars(BarsView):
    title = "Loading bars"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: (session.linear, session.shown_components))

    def _gather(self) -> None:
        result, components = self.session.linear, self.session.shown_components
        if not result:
            self.set_bars(None)
            return
        titles = [result.component_name(each) for each in components]
        further = result.components.per_column
        values = np.column_stack([result.loadings_on(components), *further.values()])
        self.set_bars(
            Bars(result.columns, [*titles, *further], values, "Loading", n_apart=len(further))
        )
