"""The net under the reading rules: whether one row or one column makes most of PC1."""

import numpy as np

from engine.core.wording import percent
from engine.data.checks import Check
from engine.data.dataset import Dataset, Role
from engine.data.recipe import Scale
from engine.methods.result import Result

DOMINANT_SHARE = 0.5
MIN_ROWS = 5
CHANCE = 1e-4
WIDER = 4  # than the median deviation of the other columns
MANY_COLUMNS = 20  # from here on they are taken to share a unit, which standardising would lose


def dominance(result: Result) -> tuple[Check, ...]:
    """At most one question. It takes one look at PC1's scores and one at its axis."""
    if result.dataset.pairwise or not (result.nested and result.scores.shape[1]):
        return ()
    found = _row(result) or _column(result)
    return (found,) if found else ()


def _row(result: Result) -> Check | None:
    dataset, scores = result.dataset, result.scores[:, 0]
    if len(scores) < MIN_ROWS or dataset.signal or dataset.trials:
        return None
    at = int(max(scores.argmax(), scores.argmin(), key=lambda each: abs(scores[each])))
    share = float(scores[at] / np.linalg.norm(scores)) ** 2 if scores[at] else 0.0
    if not (share > DOMINANT_SHARE and _chance(share, len(scores)) < CHANCE):
        return None
    row = int(result.rows[at])
    text = f"Row {row + 1}{_name_of(dataset, row)} alone makes {percent(share)} of PC1."
    return Check("dominant-row", text, False, "Leave it out", {"exclude": row})


def _chance(share: float, n_rows: int) -> float:
    """Grubbs's test: among few normal scores, one often makes most of the sum of squares."""
    from scipy.special import betainc

    rest = max(1 - share * n_rows / (n_rows - 1), 0.0)
    return n_rows * float(betainc((n_rows - 2) / 2, 0.5, rest))


def _name_of(dataset: Dataset, row: int) -> str:
    for column in dataset.columns:
        if column.text and column.role is Role.LABEL and len(column.text.names) == dataset.n_rows:
            return f" ({dataset.cell(row, column)})"
    return ""


def _column(result: Result) -> Check | None:
    """Of two or three like columns one is bound to lead, so it must be far wider too."""
    axis, spread = result.axes[:, 0], result.preprocessed.data.spread
    at = int(np.abs(axis).argmax())
    if len(axis) < 2 or (share := float(axis[at]) ** 2) <= DOMINANT_SHARE:
        return None
    if (wider := spread[at] / np.median(np.delete(spread, at))) < WIDER:
        return None
    name = result.columns[at]
    text = (
        f"The column {name} alone makes {percent(share)} of PC1, as it spreads {wider:,.0f} times "
        "as widely as a typical column."
    )
    if len(axis) < MANY_COLUMNS:
        return Check("dominant-column", text, False, "Standardise", {"scale": Scale.STANDARD.value})
    return Check("dominant-column", text, False, "Leave it out", {"ignore": name})
