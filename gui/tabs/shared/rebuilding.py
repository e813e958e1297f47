"""The row that the Reconstruct tab shows, and what is worked out from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from engine.analysis.reconstruction import Rebuilt, nearest_rows, rebuild_trial, start_trial
from engine.core.arrays import Floats, Ints
from engine.core.wording import count, number
from engine.data.dataset import Reason
from engine.data.recipe import Scale
from engine.methods.result import Result
from gui.model.descriptions import label_columns, naming_column
from gui.model.looks import Kept, Until
from gui.model.session import Session
from gui.model.theme import Theme

MAX_NEAREST = 12


@dataclass(frozen=True)
class ReconstructLook:
    """The Reconstruct tab's choices. Explore shows the components' pictures too.

    row: the one on show, as long as the selection holds it or is empty.
    noise: as a share of the columns' typical deviation.
    page: of the components' pictures.
    steps: deviations along each component, from the row on show or else from the mean.
    """

    row: Annotated[int, Kept("reconstruct.row", Until.FILE_CHANGED)] = 0
    noise: Annotated[float, Kept("reconstruct.noise", Until.FILE_CHANGED)] = 0.0
    page: Annotated[int, Kept("reconstruct.page", Until.FILE_CHANGED)] = 0
    steps: Annotated[tuple[float, ...], Kept("reconstruct.steps", Until.FILE_CHANGED)] = ()
    walk_from_row: Annotated[bool, Kept("reconstruct.walk-from-row", Until.FILE_CHANGED)] = False


@dataclass(frozen=True, eq=False)
class Nearest:
    row: int
    k: int
    rows: Ints
    distances: Floats

    @property
    def caption(self) -> str:
        return f"Nearest to row {self.row + 1:,}, by distance over {count(self.k, 'component')}."


class SeriesColours(NamedTuple):
    original: str
    noisy: str
    rebuilt: str
    difference: str


def shown_row(session: Session) -> int:
    """A fitted row of the data set; 0 while there is no fit."""
    if not (result := session.principal):
        return 0
    row, selected = session.looks[ReconstructLook].row, session.selected
    if len(selected) and _at_or_after(selected, row) != row:
        row = int(selected[0])
    return _at_or_after(result.rows, row)


def show_row(session: Session, row: int) -> None:
    """Select `row`, or the next one that was fitted."""
    if session.principal:
        row = _at_or_after(session.principal.rows, row)
        session.select(np.array([row]))
        session.show(ReconstructLook, row=row)


def step_row(session: Session, offset: int) -> None:
    """Step round the selection if it has several rows, and otherwise round all of them."""
    if not session.principal:
        return
    several = len(session.selected) > 1
    rows = session.selected if several else session.principal.rows
    row = int(rows[(np.searchsorted(rows, shown_row(session)) + offset) % len(rows)])
    if several:
        session.show(ReconstructLook, row=row)
    else:
        show_row(session, row)


def rebuilt_of(session: Session) -> Rebuilt | None:
    """The newest that is ready. It carries its own row, K and fit, so it is never mislabelled."""
    if not session.principal or session.principal.dataset.pairwise:
        return None
    key, k = (
        (session.principal, shown_row(session), session.looks[ReconstructLook].noise),
        session.kept,
    )
    if not (trial := session.derive("trial", key, lambda _: start_trial(*key)).value):
        return None
    return session.derive("rebuilt", (trial, k), lambda _: rebuild_trial(trial, k)).value


def nearest_of(session: Session) -> Nearest | None:
    if not (result := session.principal):
        return None
    row, k = shown_row(session), session.kept
    return session.derive(
        "nearest",
        (result, row, k),
        lambda progress: Nearest(row, k, *nearest_rows(result, row, k, MAX_NEAREST, progress)),
    ).value


def error_unit(result: Result) -> str:
    return "SD" if result.recipe.scale == Scale.STANDARD else ""


def error_text(result: Result, error: float) -> str:
    return f"{number(error)} {error_unit(result)}".strip()


def series_colours(theme: Theme) -> SeriesColours:
    return SeriesColours(theme.text, theme.faint, theme.accent, theme.group(4))


def describe_column(rebuilt: Rebuilt, column: int) -> str:
    trial = rebuilt.trial
    series = {
        "Original": trial.original,
        **({"Noisy": trial.noisy} if trial.noisy_error else {}),
        "Rebuilt": rebuilt.values,
        "Difference": rebuilt.difference,
    }
    lines = (f"{title}: {number(values[column], 6)}" for title, values in series.items())
    return "\n".join([trial.result.columns[column], *lines])


def row_labels(session: Session, rows: Sequence[int]) -> list[str]:
    """Each row's name, or else its first label; empty if it has neither."""
    dataset, recipe = session.dataset, session.recipe
    if not (dataset and recipe and (labels := label_columns(dataset, recipe.roles))):
        return [""] * len(rows)
    column = naming_column(dataset, recipe.roles) or labels[0]
    cells = [dataset.cell(row, column) for row in rows]
    if column.slot is None:
        return cells
    # A bare number needs its column's name, and "class" says more than "Column 785".
    title = "class" if column.reason == Reason.CLASS and column.name[-1].isdigit() else column.name
    return [cell and f"{title} {cell}" for cell in cells]


def _at_or_after(rows: Ints, row: int) -> int:
    return int(rows[min(int(np.searchsorted(rows, row)), len(rows) - 1)])
