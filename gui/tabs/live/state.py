"""The stream that is on show, and the newest frame of it, which the live views share."""

import time
from collections import deque

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from engine.core.arrays import Floats
from engine.data.dataset import Dataset
from engine.data.recipe import Scale
from engine.live.fit import N_AXES
from engine.live.paced import Replay
from engine.live.stream import Snapshot, Stream
from gui.model.document import Take
from gui.model.follow import on_show
from gui.model.session import Session
from gui.widgets.clock import FrameClock

STOP_WAIT_S = 0.05
DELAYED_FRAMES = 60
HEADROOM = 1.3
EMPTIEST = 0.45
GROW_S, SHRINK_S = 0.12, 0.8
THINNEST = 0.3


class LiveFeed(QObject):
    """Takes a snapshot for each frame while `page` is in sight.

    reach: (3,) how far each axis is drawn on either side of zero. It glides to fit the latents.
    delays_s: for recent frames, the longest that a sample took from arriving to being painted.
    """

    advanced = Signal()
    shown = Signal(float)  # new samples reached the screen, with this delay in seconds
    switched = Signal()  # started, stopped, paused or resumed

    def __init__(self, session: Session, page: QWidget) -> None:
        super().__init__(page)
        self._session = session
        self.stream: Stream | None = None
        self.take: Take | None = None  # the capture, unless its source can be run again
        self.scale = Scale.NONE
        self.snapshot: Snapshot | None = None
        self.reach: Floats = np.ones(N_AXES)
        self.delays_s: deque[float] = deque(maxlen=DELAYED_FRAMES)
        self._goal: Floats | None = None
        self._unpainted_s: float | None = None
        self._timed_from_s = 0.0
        self._clock = FrameClock(page, self._tick)
        self.shown.connect(lambda delay_s: self.delays_s.append(delay_s))
        on_show(page, self._restart_timing)
        session.changed.connect(self._follow_cleaning)
        session.closing.connect(lambda: self.stop(None))

    @property
    def running(self) -> bool:
        return bool(self.stream and self.stream.running)

    @property
    def titles(self) -> list[str]:
        return [f"PC{axis + 1}" for axis in range(self.stream.fit.n_axes if self.stream else 0)]

    def start(self, stream: Stream, scale: Scale = Scale.NONE) -> None:
        """`scale` is for the capture, once it is opened as data."""
        self.stop()
        self._set_take_aside()
        self.scale = scale
        self.stream, self.snapshot, self._goal = stream, None, None
        self.reach = np.ones(N_AXES)
        stream.start()
        self.set_paused(False)
        self.advanced.emit()

    def stop(self, wait_s: float | None = STOP_WAIT_S) -> None:
        if self.stream:
            self.stream.stop(wait_s)
            self._guard_capture(self.stream, arriving=False)
            self.switched.emit()

    def set_paused(self, paused: bool) -> None:
        if self.stream:
            stream = self.stream
            stream.paused = paused
            self._guard_capture(stream, arriving=stream.running and not paused)
            self._restart_timing()
            self._tick(0.0)
            self._clock.start()
            self.switched.emit()

    def _guard_capture(self, stream: Stream, arriving: bool) -> None:
        session, take = self._session, self.take
        if arriving and not stream.source.repeatable:
            # What was opened as data lacks the samples to come, so they are a take of their own.
            if not take or take.document or session.jobs.running("load"):
                take = self.take = self._take_of(stream)
                take.halt = lambda: self.set_paused(True) if take.arriving else None
            take.arriving = True
            session.takes.hold(take)
        elif take and take.arriving:
            take.arriving = False
            if not stream.capture.seconds:
                session.takes.drop(take)
            session.changed.emit()

    def _take_of(self, stream: Stream) -> Take:
        return Take(f"Capture of {stream.source.name}", lambda _: stream.dataset(), self.scale)

    def _set_take_aside(self) -> None:
        """It keeps only its samples, and lets go of the stream's far larger buffer."""
        stream, take, self.take = self.stream, self.take, None
        if stream and stream.capture.seconds:
            if not take:  # even a source that can be run again must survive a double click on Stop
                self._session.takes.hold(take := self._take_of(stream))

            def copied(dataset: Dataset) -> None:
                take.collect = lambda _: dataset

            session = self._session
            session.jobs.start(f"keep {take.number}", "", take.collect, copied, session.report)

    def painted(self) -> None:
        """The stage calls this when it has drawn the snapshot."""
        arrived_s, self._unpainted_s = self._unpainted_s, None
        if arrived_s is not None and arrived_s >= self._timed_from_s:
            # By the next turn of the event loop, the whole window has been painted and sent.
            QTimer.singleShot(0, self, lambda: self.shown.emit(time.monotonic() - arrived_s))

    def _follow_cleaning(self) -> None:
        """A replay must not go on with other sources than the window says that the data have."""
        source, dataset = self.stream.source if self.stream else None, self._session.dataset
        if not (self.running and isinstance(source, Replay) and dataset):
            return
        played = source.dataset
        raws = [each.cleaning.raw if each.cleaning else each for each in (played, dataset)]
        if played.cleaning is not dataset.cleaning and (
            raws[0] is raws[1] or played.provenance is dataset.provenance is not None
        ):
            self.stop()
            self._session.announced.emit("The replay stopped, as the removed sources changed.")

    def _restart_timing(self) -> None:
        self._timed_from_s = time.monotonic()
        self.delays_s.clear()

    def _tick(self, elapsed_s: float) -> bool:
        if not (stream := self.stream):
            return False
        snapshot = stream.snapshot()
        if len(snapshot.latents):
            before, self.snapshot = self.reach, snapshot
            self._unpainted_s = self._unpainted_s or snapshot.arrived_s
            # A pause must not catch the head outside a frame that was still growing.
            self._fit_reach(snapshot.latents, np.inf if stream.paused else elapsed_s)
            if snapshot.arrived_s is not None or self.reach is not before:
                self.advanced.emit()
        if stream.failure:
            failure, stream.failure = stream.failure, None
            self.stop()
            self._session.report(failure)
        return stream.running and not stream.paused

    def _fit_reach(self, latents: Floats, elapsed_s: float) -> None:
        needed = np.array([np.fmax.reduce(np.abs(axis), initial=0) for axis in latents.T])
        if not needed.any():
            return
        needed = np.maximum(needed, THINNEST * needed.max())
        if self._goal is None:
            self.reach = self._goal = HEADROOM * needed
        fits = (needed <= self._goal) & (needed >= EMPTIEST * self._goal)
        goal = self._goal = np.where(fits, self._goal, HEADROOM * needed)
        if np.abs(np.log(goal / self.reach)).max() > 0.01:
            ease = -np.expm1(-elapsed_s / np.where(goal > self.reach, GROW_S, SHRINK_S))
            self.reach = self.reach * (goal / self.reach) ** ease
