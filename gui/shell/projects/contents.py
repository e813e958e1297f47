"""What a project holds: taken from the session, written, read, and put back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.project.archive import read_project
from engine.project.links import Changed
from engine.project.setup import Setup
from engine.project.work import Work
from gui.model.analyses import probe_again, stability_at_hand
from gui.model.document import Backing, Display, Document, TrajectoryLook
from gui.model.separating import prepare_saved, separation_at_hand
from gui.model.session import Session
from gui.tabs.compare.state import adopt_judged, judged_at_hand
from gui.tabs.trajectories.state import adopt_fits, fits_at_hand
from gui.widgets.view_state import views_of

_DISPLAY_IDS = {
    "explore.components": "components",
    "explore.three-d": "three_d",
    "explore.colour-by": "colour_by",
    "explore.clusters": "clusters",
    "explore.hidden": "hidden",
    "explore.ellipses": "ellipses",
    "explore.arrows": "arrows",
    "explore.names": "names",
    "explore.density": "density",
    "explore.correlation": "correlation",
    "explore.image-shape": "image_shape",
    "separate.span-s": "span_s",
    "separate.loop-s": "loop_s",
    "separate.lane-form": "lane_form",
    "separate.heard-source": "heard_source",
    "separate.heard-channel": "heard_channel",
    "separate.hear-rest": "hear_rest",
    "separate.pair": "pair",
    "separate.unmixing": "unmixing",
    "separate.frequency-hz": "frequency_hz",
    "stability.probed-axis": "probed_axis",
}
_TRAJECTORY_IDS = {
    "trajectories.components": "components",
    "trajectories.three-d": "three_d",
    "trajectories.by-epoch": "by_epoch",
    "trajectories.trials": "trials",
    "trajectories.means": "means",
    "trajectories.heads": "heads",
    "trajectories.hidden": "hidden",
}
_RECONSTRUCT_IDS = {
    "reconstruct.row": "row",
    "reconstruct.noise": "noise",
    "reconstruct.page": "page",
    "reconstruct.steps": "steps",
    "reconstruct.walk-from-row": "walk_from_row",
}


def take_project(session: Session, window: QWidget) -> Work:
    """Instant, and safe to write from another thread, since all that it holds is frozen."""
    assert session.document
    display, (latents, dimension) = session.display, fits_at_hand(session)
    choices = display.reconstruct
    views = {
        **views_of(session, window),
        **{key: getattr(display, name) for key, name in _DISPLAY_IDS.items()},
        **{key: getattr(display.trajectories, name) for key, name in _TRAJECTORY_IDS.items()},
        **{key: choices[name] for key, name in _RECONSTRUCT_IDS.items() if name in choices},
        "selected": session.selected,
        "playhead-s": session.playhead.seconds,
    }
    return Work(
        **session.document.decided,
        perturbation=display.perturbation,
        trial_column=display.trials,
        probed=stability_at_hand(session) is not None,
        result=None if session.jobs.running("fit") else session.result,
        separation=separation_at_hand(session),
        latents=latents,
        dimension=dimension,
        judged=judged_at_hand(session),
        views=views,
    )


def _display_of(work: Work, views: dict[str, Any]) -> Display:
    """Takes the display's values out of `views`."""

    def taken(ids: dict[str, str]) -> dict[str, Any]:
        found = {name: views.pop(key) for key, name in ids.items() if key in views}
        return found | {name: frozenset(found[name]) for name in found.keys() & {"hidden"}}

    return Display(
        **taken(_DISPLAY_IDS),
        perturbation=work.perturbation,
        trials=work.trial_column,
        trajectories=TrajectoryLook(**taken(_TRAJECTORY_IDS)),
        reconstruct=taken(_RECONSTRUCT_IDS),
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
    document, display = _document_of(project, Backing()), _display_of(project, views)
    selected, playhead_s = views.pop("selected", np.empty(0, np.intp)), views.pop("playhead-s", 0.0)
    if changed:
        from gui.shell.projects.takeover import take_over

        try:
            document, display, notes = take_over(document, display, changed, progress.part(0.9, 1))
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
        adopt_fits(session, project.latents, project.dimension)
        adopt_judged(session, project.judged)
        session.opened.emit()
        session.display, session.selected = display, selected
        session.refresh()
        session.playhead.seek(playhead_s)
        if project.probed:
            probe_again(session)

    return Loaded(put_back, [each.dataset.name for each in changed], notes)
