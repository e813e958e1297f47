"""How well each number of latents predicts trials that were held out."""

import numpy as np

from gui.plot.whiskers import Whiskers, WhiskersView
from gui.session import Session
from gui.trajectories import cross_validating


class DimensionPlot(WhiskersView):
    title = "Cross-validation"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: cross_validating(session).ready)

    def _gather(self) -> None:
        if not (found := cross_validating(self.session).ready):
            self.set_whiskers(None)
            return
        colours = [self.theme.accent if k == found.best else self.theme.muted for k in found.ks]
        values = np.asarray(found.scores) + np.outer([-1, 0, 1], found.errors)
        caption = "Against the number of latents, with standard errors."
        names = [str(k) for k in found.ks]
        self.set_whiskers(
            Whiskers(names, colours, values, found.score_name, caption, from_zero=False)
        )
