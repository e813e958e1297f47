"""What a project holds: taken from the session, written, read, and put back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from engine.arrays import Ints
from engine.audio.separation import Separation
from engine.errors import InputError
from engine.neural.latents import Dimension, Latents
from engine.progress import Progress
from engine.project.archive import read_project, write_project
from engine.project.links import Changed
from engine.project.types import ENGINE_TYPES, Types, types_in
from engine.result import Result
from gui.comparing import Judged, adopt_judged, judged_at_hand
from gui.document import Display, Document
from gui.probed import probe_again, stability_at_hand
from gui.separating import prepare_saved, separation_at_hand
from gui.session import Session
from gui.trajectories import adopt_fits, fits_at_hand
from gui.view_state import views_of

TYPES: Types = {
    **ENGINE_TYPES,
    **types_in("gui.document", "Document", "Display", "TrajectoryLook", "Contender"),
    **types_in("gui.comparing", "Judged"),
    **types_in("engine.analysis.trust", "Trust"),
    **types_in(__name__, "Project"),
}


@dataclass(frozen=True, eq=False)
class Project:
    """A result that is missing is worked out again. `views` is described in `gui.view_state`.

    probed: the Stability tab had run, so that the report had its verdict.
    """

    document: Document
    display: Display = field(default_factory=Display)
    selected: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    playhead_s: float = 0.0
    views: Mapping[str, Any] = field(default_factory=dict)
    result: Result | None = None
    separation: Separation | None = None
    latents: Latents | None = None
    dimension: Dimension | None = None
    compared: tuple[Judged | None, ...] = ()
    probed: bool = False

    def without_results(self) -> "Project":
        return replace(
            self, result=None, separation=None, latents=None, dimension=None, compared=()
        )

    def write(
        self, path: Path, progress: Progress, linked_from_bytes: int | None = None
    ) -> list[str]:
        """Returns the files that were linked rather than copied."""
        title = self.document.dataset.name
        return write_project(path, title, self, TYPES, progress, linked_from_bytes)


def take_project(session: Session, window: QWidget) -> Project:
    """Instant, and safe to write from another thread, since all that it holds is frozen."""
    assert session.document
    return Project(
        session.document,
        session.display,
        session.selected,
        session.playhead.seconds,
        views_of(session, window),
        None if session.jobs.running("fit") else session.result,
        separation_at_hand(session),
        *fits_at_hand(session),
        judged_at_hand(session),
        stability_at_hand(session) is not None,
    )


@dataclass(frozen=True)
class Opening:
    """`put_back` is for the GUI thread to call. If linked files have `changed`, it gives their
    present data the project's settings, and `notes` say what does not carry over."""

    put_back: Callable[[Session], None]
    changed: list[str]
    notes: list[str]


def load_project(path: Path, progress: Progress) -> Opening:
    """Does the slow part of opening."""
    changed: list[Changed] = []
    notes: list[str] = []
    project: Project = read_project(path, Project, TYPES, progress.part(0, 0.9), changed)
    if changed:
        from gui.projects.takeover import take_over

        try:
            document, display, notes = take_over(
                project.document, project.display, changed, progress.part(0.9, 1)
            )
        except InputError as error:
            raise InputError(
                f"Cannot open {path.name}: {changed[0].dataset.name} has changed since it was "
                f"saved, and no longer suits its settings. {error}"
            ) from None
        project = Project(document, display, views=project.views)
    document = replace(project.document, change=f"Open {path.name}")
    if document.upright:
        document = replace(document, upright=replace(document.upright, backing=document.backing))
    separation = project.separation and prepare_saved(project.separation, progress.part(0.9, 1))

    def put_back(session: Session) -> None:
        session.restore(document, project.result, dict(project.views))
        if separation:
            separation(session)
        adopt_fits(session, project.latents, project.dimension)
        adopt_judged(session, project.compared)
        session.opened.emit()
        session.display, session.selected = project.display, project.selected
        session.refresh()
        session.playhead.seek(project.playhead_s)
        if project.probed:
            probe_again(session)

    return Opening(put_back, [each.dataset.name for each in changed], notes)
