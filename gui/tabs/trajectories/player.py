"""Play, pause, scrub, loop and speed, for trial time."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QSlider, QWidget

from gui.model.follow import Follower
from gui.model.session import Session
from gui.model.theme import icon
from gui.tabs.trajectories.state import change_look, laid_out, scrub
from gui.widgets.clock import FrameClock
from gui.widgets.controls import Picker, leave_number_box, row, tool
from gui.widgets.view_state import keep_control

SPEEDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 10.0)
STEPS = 1000


class TrialPlayer(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.playing = False
        self.play = tool(session, "play", "Play or pause (Space)", self.toggle)
        self.stop = tool(session, "stop", "Stop, and show the whole trajectories", self._stop)
        self.loop = tool(session, "loop", "Loop", lambda: None)
        self.loop.setCheckable(True)
        self.loop.setChecked(True)
        self.position = QSlider(Qt.Orientation.Horizontal)
        self.position.setAccessibleName("Time")
        self.position.setRange(0, STEPS)
        self.position.setSingleStep(10)
        self.position.setPageStep(100)
        self.position.valueChanged.connect(self._scrub)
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
        Follower(self, session, lambda: self._set_playing(self.playing), lambda: session.theme)
        Follower(
            self,
            session,
            self._show_position,
            lambda: (laid_out(session), session.display.trajectories.heads),
        )

    @property
    def speed(self) -> float:
        return SPEEDS[self.speeds.currentIndex()]

    def toggle(self) -> None:
        leave_number_box()
        session, paths = self._session, laid_out(self._session)
        if paths and not self.playing:
            under_way = (
                session.display.trajectories.heads and session.playhead.seconds < paths.span_s[1]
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
            with QSignalBlocker(self.position):
                self.position.setValue(round(float(step)) * session.display.trajectories.heads)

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
