"""The session's work, as a report or a project takes it, and a project's put back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QWidget

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.project.archive import read_project
from engine.project.links import Changed
from engine.project.setup import Setup
from engine.project.work import Work
from engine.tasks.trajectories import CrossValidate, Trajectories
from gui.model.analyses import finding_outliers, projecting, suggestions
from gui.model.document import Backing, Document
from gui.model.looks import Display, Looks
from gui.model.session import Session
from gui.tabs.compare.state import adopt_judged, judged_at_hand
from gui.tabs.explore.loadings import LoadingsLook
from gui.tabs.separate.state import SeparateLook, prepare_saved, separation_of
from gui.tabs.shared.rebuilding import ReconstructLook
from gui.tabs.stability.state import StabilityLook, probe_again, stability_at_hand, trial_column
from gui.tabs.trajectories.state import TrajectoryLook, cross_validating, fitting_latents
from gui.widgets.view_state import views_of

LOOKS = (Display, LoadingsLook, StabilityLook, ReconstructLook, SeparateLook, TrajectoryLook)


def work_of(session: Session) -> Work:
    """The settings, with the results that are finished for exactly those settings."""
    document, result = session.document, session.result
    assert document
    with session.scheduler.at_hand_only():
        outliers, projected = finding_outliers(session).ready, projecting(session).ready
        return Work(
            **document.decided,
            perturbation=session.looks[StabilityLook].perturbation,
            trial_column=trial_column(session),
            result=result,
            suggestions=suggestions(session),
            outliers=outliers[1] if outliers else None,
            projected=projected[1] if projected else None,
            stability=stability_at_hand(session),
            separation=separation_of(session),
            latents=fitting_latents(session).ready,
            dimension=cross_validating(session).ready,
            judged=judged_at_hand(session),
        )


def take_project(session: Session, window: QWidget) -> Work:
    """Instant, and safe to write from another thread, since all that it holds is frozen."""
    work = work_of(session)
    views = {
        **views_of(session, window),
        **session.looks.by_id(LOOKS),
        "selected": session.selected,
        "playhead-s": session.playhead.seconds,
    }
    return replace(
        work,
        trial_column=session.display.trials,  # the choice, even while it has no effect
        probed=work.stability is not None,
        result=None if session.fit.pending else work.result,
        views=views,
    )


def _document_of(setup: Setup, backing: Backing) -> Document:
    upright = _document_of(setup.upright, backing) if setup.upright else None
    return replace(Document(**setup.decided), upright=upright, backing=backing)


@dataclass(frozen=True)
class Loaded:
    """`put_back` is for the GUI thread to call. If linked files have `changed`, it gives their
    present data the project's settings, and `notes` say what does not carry over."""

    put_back: Callable[[Session], None]
    changed: list[str]
    notes: list[str]


def load_project(path: Path, progress: Progress) -> Loaded:
    """Does the slow part of opening."""
    changed: list[Changed] = []
    notes: list[str] = []
    project = read_project(path, progress.part(0, 0.9), changed)
    views = dict(project.views)
    document = _document_of(project, Backing())
    looks = Looks.take_from(views, LOOKS).changing(Display, trials=project.trial_column)
    looks = looks.changing(StabilityLook, perturbation=project.perturbation)
    selected, playhead_s = views.pop("selected", np.empty(0, np.intp)), views.pop("playhead-s", 0.0)
    if changed:
        from gui.shell.projects.takeover import take_over

        try:
            document, looks, notes = take_over(document, looks, changed, progress.part(0.9, 1))
        except InputError as error:
            raise InputError(
                f"Cannot open {path.name}: {changed[0].dataset.name} has changed since it was "
                f"saved, and no longer suits its settings. {error}"
            ) from None
        project, selected, playhead_s = Work(**document.decided), selected[:0], 0.0
    document = replace(document, change=f"Open {path.name}")
    separation = project.separation and prepare_saved(project.separation, progress.part(0.9, 1))

    def put_back(session: Session) -> None:
        session.restore(document, project.result, views)
        if separation:
            separation(session)
        for task in (Trajectories.of(document), CrossValidate.of(document)):
            if saved := getattr(project, task.slot):
                session.scheduler.adopt(task.slot, task.key, saved)
        adopt_judged(session, project.judged)
        session.opened.emit()
        session.looks, session.selected = looks, selected
        session.refresh()
        session.playhead.seek(playhead_s)
        if project.probed:
            probe_again(session)

    return Loaded(put_back, [each.dataset.name for each in changed], notes)
