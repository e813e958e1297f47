"""The trajectories with their controls: axes, colour, what is drawn, playing and exports."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QKeySequence, QPainter, QPolygonF, QShortcut
from PySide6.QtWidgets import QCheckBox

from engine.core.arrays import Numbers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.writers.film import FRAMES_PER_S, check_mp4, write_film
from engine.writers.tables import write_latents
from gui.model.follow import Same
from gui.model.looks import swapped_in
from gui.model.session import Session
from gui.model.theme import icon
from gui.plots import raster
from gui.plots.camera import Camera
from gui.plots.export import export_button
from gui.plots.stage import SPIN_DEG_PER_S, Stage
from gui.tabs.shared.panels import reset_tool, spin_tool
from gui.tabs.trajectories.scene import TrajectoryScene
from gui.tabs.trajectories.state import (
    TrajectoryLook,
    change_look,
    describe_trial,
    fitting_latents,
    laid_out,
    scrub,
    select_trials,
    selected_trials,
)
from gui.widgets.clock import FrameClock
from gui.widgets.controls import Picker, Segmented, leave_number_box, set_quietly, slider, tool
from gui.widgets.files import ask_to_write
from gui.widgets.layout import STRETCH, Card, Panel, row
from gui.widgets.view_state import keep_control

SPEEDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 10.0)
STEPS = 1000
REACH_PX = 8
WIDTH, HEIGHT = 960, 720
ZOOM = 1.25
LONGEST_S = 20
REST_S = 1


class TrialPlayer(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.playing = False
        self.play = tool(session, "play", "Play or pause (Space)", self.toggle)
        self.stop = tool(session, "stop", "Stop, and show the whole trajectories", self._stop)
        self.loop = tool(session, "loop", "Loop", lambda: None, checkable=True, checked=True)
        self.position = slider("Time", self._scrub, maximum=STEPS, singleStep=10, pageStep=100)
        self.speeds = Picker("Speed, as a share of real time", 5, lambda _: None)
        self.speeds.set_items([f"{each:g}×" for each in SPEEDS])
        self.speeds.setCurrentIndex(SPEEDS.index(0.25))
        keep_control(session, "trajectories.speed", self.speeds, " ".join(f"{x:g}" for x in SPEEDS))
        keep_control(session, "trajectories.loop", self.loop)
        self.setLayout(row(self.play, self.stop, self.position, self.loop, self.speeds))
        self._clock = FrameClock(self, self._tick)
        QShortcut(QKeySequence("Space"), self).activated.connect(self.toggle)
        session.playhead.moved.connect(self._show_position)
        session.opened.connect(lambda: self._set_playing(False))
        self.follow(lambda: self._set_playing(self.playing), lambda: session.theme)
        self.follow(
            self._show_position, lambda: (laid_out(session), session.looks[TrajectoryLook].heads)
        )

    @property
    def speed(self) -> float:
        return SPEEDS[self.speeds.currentIndex()]

    def toggle(self) -> None:
        leave_number_box()
        session, paths = self._session, laid_out(self._session)
        if paths and not self.playing:
            under_way = (
                session.looks[TrajectoryLook].heads and session.playhead.seconds < paths.span_s[1]
            )
            scrub(session, session.playhead.seconds if under_way else paths.span_s[0])
        self._set_playing(bool(paths) and not self.playing)

    def _set_playing(self, playing: bool) -> None:
        self.playing = playing
        self.play.setIcon(icon("pause" if playing else "play", self._session.theme))
        self._clock.start()

    def _stop(self) -> None:
        self._set_playing(False)
        change_look(self._session, heads=False)

    def _scrub(self, step: int) -> None:
        if paths := laid_out(self._session):
            scrub(self._session, float(np.interp(step, (0, STEPS), paths.span_s)))

    def _show_position(self) -> None:
        session = self._session
        if self.isVisible() and (paths := laid_out(session)):
            step = np.interp(session.playhead.seconds, paths.span_s, (0, STEPS))
            set_quietly(self.position, round(float(step)) * session.looks[TrajectoryLook].heads)

    def _tick(self, elapsed_s: float) -> bool:
        paths = laid_out(self._session) if self.playing else None
        if paths and not self.position.isSliderDown():
            start_s, stop_s = paths.span_s
            seconds = max(self._session.playhead.seconds, start_s) + elapsed_s * self.speed
            if seconds >= stop_s:
                seconds = start_s if self.loop.isChecked() else stop_s
                self._set_playing(self.loop.isChecked())
            self._session.playhead.advance_to(seconds)
        return self.playing


class TrajectorySpace(Stage):
    """The population's state travelling through two or three latent dimensions."""

    title, camera_id = "Trajectories", "trajectories.camera"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.picture: TrajectoryScene | None = None
        self.camera = replace(self.camera, lift=float(session.looks[TrajectoryLook].three_d))
        session.playhead.moved.connect(self.repaint_if_seen)
        self.follow(
            self._gather,
            lambda: (
                laid_out(session),
                session.looks[TrajectoryLook],
                Same(session.selected),
                fitting_latents(session).problem,
            ),
        )

    def _gather(self) -> None:
        paths, look = laid_out(self.session), self.session.looks[TrajectoryLook]
        self.picture = None
        if paths:
            self.picture = TrajectoryScene(paths, look, selected_trials(self.session), self.theme)
        self.set_three_d(look.three_d and not (self.picture and len(self.picture.components) < 3))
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
        starts = places[..., :-1] - np.reshape(position.toTuple(), (2, 1, 1))
        steps = np.diff(places)
        along = -(starts * steps).sum(axis=0) / np.maximum((steps**2).sum(axis=0), 1e-9)
        distances = np.hypot(*(starts + along.clip(0, 1) * steps))
        gaps = np.nan_to_num(distances, nan=np.inf).min(axis=1, initial=np.inf)
        within_reach = gaps.min(initial=np.inf) < REACH_PX
        return int(self.picture.indices[gaps.argmin()]) if within_reach else None

    def group_at(self, position: QPointF) -> int | None:
        return None if self.session.looks[TrajectoryLook].by_epoch else super().group_at(position)

    def describe(self, position: QPointF) -> str:
        if self.group_at(position) is not None:
            return "Click to hide or show"
        if self.picture and (trial := self._trial_at(position)) is not None:
            return describe_trial(self.picture.paths.latents.dataset, trial)
        return ""

    def clicked(self, position: QPointF, extend: bool) -> None:
        session = self.session
        if (group := self.group_at(position)) is not None:
            change_look(session, hidden=session.looks[TrajectoryLook].hidden ^ {group})
        elif (trial := self._trial_at(position)) is not None:
            before = selected_trials(session) if extend else np.empty(0, np.intp)
            select_trials(session, np.setxor1d(before, [trial]))
        elif not extend:
            session.clear_selection()

    def lassoed(self, outline: QPolygonF, extend: bool) -> None:
        if self.picture and self.lens:
            values = self.picture.shown.values
            known = np.isfinite(values[0])
            inside = raster.enclosed(self.lens, values[:, known].astype(np.float32), outline)
            caught = self.picture.indices[np.nonzero(known)[0][inside]]
            if extend:
                caught = np.union1d(caught, selected_trials(self.session))
            select_trials(self.session, caught)


def film_trajectories(
    scene: TrajectoryScene,
    camera: Camera,
    speed: float,
    spinning: bool,
    path: Path,
    progress: Progress,
) -> tuple[str, ...]:
    """It ends by resting on the whole trajectories, since a player stays on the last frame.

    Returns a note if the film had to run faster than `speed`.
    """
    start_s, stop_s = scene.paths.span_s
    length_s = (stop_s - start_s) / speed
    n_frames = max(2, round(min(length_s, LONGEST_S) * FRAMES_PER_S))

    def frame(index: int) -> Numbers:
        image = QImage(WIDTH, HEIGHT, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(ZOOM)
        image.fill(QColor(scene.theme.surface))
        turned = camera.orbited(spinning * SPIN_DEG_PER_S * index / FRAMES_PER_S, 0)
        seconds = start_s + (stop_s - start_s) * index / (n_frames - 1)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            page = QRectF(0, 0, WIDTH / ZOOM, HEIGHT / ZOOM).adjusted(0, 6, -8, -6)
            scene.paint(painter, page, turned, seconds if index < n_frames else None, exact=False)
        rgb = image.convertToFormat(QImage.Format.Format_RGB888)
        return np.frombuffer(rgb.constBits(), np.uint8).reshape(HEIGHT, WIDTH, 3).copy()

    write_film(path, frame, n_frames + REST_S * FRAMES_PER_S, progress)
    return (f"It was sped up to play in {LONGEST_S} s.",) if length_s > LONGEST_S else ()


class TrajectoryPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        view = self.view = TrajectorySpace(session)
        view.setStatusTip(
            "Click a trial; drag to orbit or pan, scroll to zoom, Shift-drag to select"
        )
        self.player = TrialPlayer(session)
        self.space = Segmented({False: "2D", True: "3D"})
        self.space.chosen.connect(lambda three_d: change_look(session, three_d=three_d))
        self.pickers = [
            Picker(f"Latent on the {name} axis", 4, partial(self._pick, axis))
            for axis, name in enumerate("XYZ")
        ]
        self.colour = Segmented({False: "Condition", True: "Epoch"})
        self.colour.setToolTip("What the colours stand for")
        self.colour.chosen.connect(lambda by_epoch: change_look(session, by_epoch=by_epoch))
        self.trials, self.means = QCheckBox("Trials"), QCheckBox("Means")
        self.trials.clicked.connect(lambda shown: change_look(session, trials=shown))
        self.means.clicked.connect(lambda shown: change_look(session, means=shown))
        self.spin, reset = spin_tool(view), reset_tool(view)
        self.export = export_button(session, lambda: view)
        self.export.setToolTip("Export a figure, a film or the latents")
        menu = self.export.menu()
        menu.addSeparator()
        self.export_gif = menu.addAction("Film as GIF…", partial(self._export_film, "gif"))
        self.export_mp4 = menu.addAction("Film as MP4…", partial(self._export_film, "mp4"))
        self.export_latents = menu.addAction("Latents as CSV…", self._export_latents)
        top = row(self.space, *self.pickers, STRETCH, self.colour, reset, self.spin, self.export)
        self.stack(top, view, row((self.player, 1), 8, self.trials, self.means, 4))
        self.follow(
            self._update, lambda: (fitting_latents(session).state, session.looks[TrajectoryLook])
        )

    def _update(self) -> None:
        latest, look = fitting_latents(self._session), self._session.looks[TrajectoryLook]
        names = latest.value.names if latest.value else ()
        shown = look.components_of(len(names))[: 3 if look.three_d else 2]
        self.space.buttons[True].setEnabled(len(names) > 2)
        self.space.set_value(len(shown) == 3 or not names)
        for axis, picker in enumerate(self.pickers):
            picker.setVisible(axis < len(shown))
            picker.set_items(names)
            picker.setCurrentIndex(shown[axis] if axis < len(shown) else 0)
        self.colour.set_value(look.by_epoch)
        self.trials.setChecked(look.trials)
        self.means.setChecked(look.means)
        self.export.setEnabled(latest.ready is not None)

    def _pick(self, axis: int, latent: int) -> None:
        current = self._session.looks[TrajectoryLook].components_of(self.pickers[axis].count())
        change_look(self._session, components=swapped_in(current, axis, latent))

    def _export_latents(self) -> None:
        if latents := fitting_latents(self._session).ready:
            ask_to_write(self._session, self, "latents", "csv", partial(write_latents, latents))

    def _export_film(self, suffix: str) -> None:
        try:
            if suffix == "mp4":
                check_mp4()
        except InputError as error:
            self._session.report(error)
            return
        if scene := self.view.picture:
            camera = replace(self.view.camera, lift=float(self.space.value))
            write = partial(film_trajectories, scene, camera, self.player.speed, self.view.spinning)
            ask_to_write(self._session, self, "trajectories", suffix, write)
