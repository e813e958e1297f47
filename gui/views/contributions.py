"""The columns that are responsible for the selected rows' T² and Q."""

import numpy as np

from engine.analysis.outliers import Outliers, contributions
from engine.arrays import Ints
from engine.result import Result
from engine.words import count
from gui.analyses import finding_outliers
from gui.derive import Derived
from gui.follow import Same
from gui.plot.bars import Bars, BarsView
from gui.session import Session

MOST_CELLS = 2_000_000


class Contributions(BarsView):
    title = "Contributions"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._gather, lambda: self._latest().value)

    def _latest(self) -> Derived[Bars | None]:
        latest, rows = finding_outliers(self.session).value, self.session.selected
        if not (latest and len(rows)):
            return Derived(None)
        key = (*latest, Same(rows))
        return self.session.derive("contributions", key, lambda _: _bars(*latest, rows))

    def _gather(self) -> None:
        self.set_bars(self._latest().value, "Select rows to see which columns are responsible.")


def _bars(result: Result, found: Outliers, rows: Ints) -> Bars | None:
    positions = np.flatnonzero(np.isin(result.rows, rows))
    if not len(positions):
        return None
    some = positions[:: -(-len(positions) * len(result.columns) // MOST_CELLS)]
    parts = contributions(result, found, some)
    who = f"Row {rows[0] + 1:,}" if len(rows) == 1 else f"Mean of {count(len(some), 'row')}"
    who += f" out of {len(positions):,}" * (len(some) < len(positions))
    shown = 1 if found.q_limit is None else 2
    return Bars(result.columns, ["T²", "Q"][:shown], parts[:shown].T, who, n_apart=shown)
