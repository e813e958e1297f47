"""The columns that are responsible for the selected rows' T² and Q."""

import numpy as np

from engine.analysis.outliers import contributions
from engine.arrays import Ints
from engine.result import Result
from engine.words import count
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
        result, k, rows = self.session.principal, self.session.kept, self.session.selected
        if not (result and len(rows)):
            return Derived(None)
        key = (result, k, Same(rows))
        return self.session.derive("contributions", key, lambda _: _bars(result, k, rows))

    def _gather(self) -> None:
        self.set_bars(self._latest().value, "Select rows to see which columns are responsible.")


def _bars(result: Result, k: int, rows: Ints) -> Bars | None:
    positions = np.flatnonzero(np.isin(result.rows, rows))
    if not len(positions):
        return None
    some = positions[:: -(-len(positions) * len(result.columns) // MOST_CELLS)]
    parts = contributions(result, k, result.measurements(some))
    who = f"Row {rows[0] + 1:,}" if len(rows) == 1 else f"Mean of {count(len(some), 'row')}"
    who += f" out of {len(positions):,}" * (len(some) < len(positions))
    shown = 2 if k < result.most_components or not result.complete else 1
    return Bars(result.columns, ["T²", "Q"][:shown], np.column_stack(parts[:shown]), who)
