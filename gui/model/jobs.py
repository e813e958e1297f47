"""Long work on background threads. The newest job in a slot wins."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from engine.core.errors import Cancelled
from engine.core.progress import Progress

Value = TypeVar("Value")
PAINT_S = 0.04
PULSE_MS = 10
GIVE_WAY_S = 0.025, 0.2  # from and until how long after the event loop's last pulse


@dataclass(eq=False)
class Job:
    """A job without a title is too brief to show or to cancel. One that `saves` outlasts a quit."""

    slot: str
    title: str
    on_done: Callable[[Any], None]
    on_failure: Callable[[Exception], None]
    on_preview: Callable[[Any], None] | None
    saves: bool = False
    fraction: float = 0.0
    step: str = ""
    previewed: bool = False
    stop: threading.Event = field(default_factory=threading.Event)


class Jobs(QObject):
    """Callbacks run on the GUI thread, and only for a job that is still the newest in its slot."""

    changed = Signal()
    _delivery = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._current: dict[str, Job] = {}
        self._threads: list[threading.Thread] = []
        self._delivery.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._pulsed_at = 0.0
        self._pulse = QTimer(self, interval=PULSE_MS)
        self._pulse.timeout.connect(self._note_pulse)

    @property
    def busy(self) -> bool:
        return bool(self._current)

    @property
    def shown(self) -> list[Job]:
        return [job for job in self._current.values() if job.title]

    @property
    def brief(self) -> list[Job]:
        return [job for job in self._current.values() if not job.title]

    def running(self, slot: str) -> bool:
        return slot in self._current

    def start(
        self,
        slot: str,
        title: str,
        work: Callable[[Progress], Value],
        on_done: Callable[[Value], None],
        on_failure: Callable[[Exception], None],
        on_preview: Callable[[Any], None] | None = None,
        saves: bool = False,
        blocked: Callable[[], bool] | None = None,
    ) -> None:
        """Run `work`. `on_failure` also hears of a cancellation by the user, as `Cancelled`.

        With `blocked`, it begins once that is false and the window has had a turn to paint.
        """
        self.drop(slot)
        job = self._current[slot] = Job(slot, title, on_done, on_failure, on_preview, saves)
        thread = threading.Thread(target=self._run, args=(job, work), name=slot)
        if not self._pulse.isActive():
            self._pulse.start()
            self._note_pulse()

        def begin(was_free: bool) -> None:
            if job.stop.is_set():
                return
            free = not (blocked and blocked())
            if free and was_free:
                self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
                thread.start()
            else:
                QTimer.singleShot(PULSE_MS, self, partial(begin, free))

        begin(was_free=blocked is None)
        self.changed.emit()

    def drop(self, slot: str) -> None:
        """Stop a job whose outcome nobody wants any more."""
        if job := self._current.pop(slot, None):
            job.stop.set()
            self.changed.emit()

    def cancel(self) -> None:
        """Stop what the user can see, and say so at once: the threads wind down on their own."""
        for job in self.shown:
            if self._current.get(job.slot) is job:
                self.drop(job.slot)
                job.on_failure(Cancelled())

    def shut_down(self) -> None:
        for job in list(self._current.values()):
            if not job.saves:
                self.drop(job.slot)
        for thread in self._threads:
            thread.join()

    def _note_pulse(self) -> None:
        self._pulsed_at = time.monotonic()
        if not self.busy:
            self._pulse.stop()

    def _give_way(self, job: Job) -> None:
        """Rest while the event loop is late: it draws several times as fast with the GIL free."""
        late, hopeless = GIVE_WAY_S
        while late < time.monotonic() - self._pulsed_at < hopeless and not job.stop.wait(0.003):
            pass

    def _run(self, job: Job, work: Callable[[Progress], object]) -> None:
        def listen(fraction: float, step: str, preview: object) -> None:
            self._give_way(job)
            if job.stop.is_set():
                raise Cancelled
            job.fraction, job.step = fraction, step
            if preview is not None and job.on_preview:
                self._delivery.emit((job, job.on_preview, preview, False))
                if not job.previewed:
                    # The first picture is painted sooner if it need not compete for the GIL.
                    job.previewed = True
                    if job.stop.wait(PAINT_S):
                        raise Cancelled

        try:
            self._delivery.emit((job, job.on_done, work(Progress(listen)), True))
        except Exception as error:
            self._delivery.emit((job, job.on_failure, error, True))

    def _deliver(self, parcel: tuple[Job, Callable[[Any], None], object, bool]) -> None:
        job, callback, value, finished = parcel
        if self._current.get(job.slot) is not job:
            return
        if finished:
            del self._current[job.slot]
        callback(value)
        self.changed.emit()
