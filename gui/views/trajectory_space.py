"""The population's state travelling through two or three latent dimensions."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPolygonF

from gui.follow import Same
from gui.plot import raster
from gui.plot.stage import Stage
from gui.plot.trajectory_scene import TrajectoryScene
from gui.session import Session
from gui.trajectories import (
    change_look,
    describe_trial,
    fitting_latents,
    laid_out,
    select_trials,
    selected_trials,
)

REACH_PX = 8


class TrajectorySpace(Stage):
    title, camera_id = "Trajectories", "trajectories.camera"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.picture: TrajectoryScene | None = None
        self.legend: dict[int, QRectF] = {}
        self.camera = replace(self.camera, lift=float(session.display.trajectories.three_d))
        session.playhead.moved.connect(self._playhead_moved)
        self.follow(
            self._gather,
            lambda: (
                laid_out(session),
                session.display.trajectories,
                Same(session.selected),
                fitting_latents(session).problem,
            ),
        )

    def _gather(self) -> None:
        paths, look = laid_out(self.session), self.session.display.trajectories
        self.picture = (
            TrajectoryScene(paths, look, selected_trials(self.session), self.theme)
            if paths
            else None
        )
        self.set_three_d(look.three_d and not (self.picture and len(self.picture.components) < 3))
        self.repaint_soon()

    def _playhead_moved(self) -> None:
        if self.isVisible():
            self.repaint_soon()

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        if not self.picture:
            self.lens = None
            self.draw_message(painter, rect, fitting_latents(self.session).problem or "Fitting…")
            return
        seconds = self.session.playhead.seconds if self.picture.look.heads else None
        self.lens, self.legend = self.picture.paint(
            painter, rect, self.camera, seconds, bool(self.print_ratio)
        )
        self.draw_lasso(painter)

    def _trial_at(self, position: QPointF) -> int | None:
        """The trial whose line, not only whose bins, passes nearest."""
        if not (self.picture and self.lens and self.lens.rect.contains(position)):
            return None
        values = self.picture.shown.values
        places = self.lens.project(values.reshape(3, -1))[:2].reshape(2, *values.shape[1:])
        starts, steps = (
            places[..., :-1] - np.reshape(position.toTuple(), (2, 1, 1)),
            np.diff(places),
        )
        along = (-(starts * steps).sum(axis=0) / np.maximum((steps**2).sum(axis=0), 1e-9)).clip(
            0, 1
        )
        gaps = np.nan_to_num(np.hypot(*(starts + along * steps)), nan=np.inf).min(
            axis=1, initial=np.inf
        )
        return (
            int(self.picture.indices[gaps.argmin()])
            if gaps.min(initial=np.inf) < REACH_PX
            else None
        )

    def _group_at(self, position: QPointF) -> int | None:
        if self.session.display.trajectories.by_epoch:
            return None
        return next((code for code, entry in self.legend.items() if entry.contains(position)), None)

    def describe(self, position: QPointF) -> str:
        if self._group_at(position) is not None:
            return "Click to hide or show"
        trial = self._trial_at(position)
        return (
            describe_trial(self.picture.paths.latents.dataset, trial)
            if self.picture and trial is not None
            else ""
        )

    def clicked(self, position: QPointF, extend: bool) -> None:
        session = self.session
        if (group := self._group_at(position)) is not None:
            change_look(session, hidden=session.display.trajectories.hidden ^ {group})
        elif (trial := self._trial_at(position)) is not None:
            select_trials(
                session,
                np.setxor1d(selected_trials(session), [trial]) if extend else np.array([trial]),
            )
        elif not extend:
            session.clear_selection()

    def lassoed(self, outline: QPolygonF, extend: bool) -> None:
        if self.picture and self.lens:
            values = self.picture.shown.values
            known = np.isfinite(values[0])
            inside = raster.enclosed(self.lens, values[:, known].astype(np.float32), outline)
            caught = self.picture.indices[np.nonzero(known)[0][inside]]
            select_trials(
                self.session,
                np.union1d(caught, selected_trials(self.session)) if extend else caught,
            )
