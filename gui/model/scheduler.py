"""The one scheduler: fits and whatever views derive from them, each worked out only once."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.tasks.task import Task
from gui.model.errors import headline, log_unexpected
from gui.model.jobs import Jobs

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Derived(Generic[Value]):
    """Something worked out in the background. While `pending`, `value` is the previous one or,
    with `previewed`, as much of the new one as there is."""

    key: object
    value: Value | None = None
    pending: bool = False
    problem: str = ""
    previewed: bool = False
    cancelled: bool = False

    @property
    def current(self) -> Value | None:
        return self.value if self.previewed else self.ready

    @property
    def ready(self) -> Value | None:
        return None if self.pending else self.value

    @property
    def state(self) -> object:
        """Differs whenever there is something else to show."""
        return self.ready, self.pending, self.problem

    def holding_up(self, value: Any = None) -> "Derived[Any]":
        """The state of a later step, which shows `value` while it waits for this one."""
        return Derived(None, value, self.pending, self.problem, cancelled=self.cancelled)


def explain(error: Exception) -> str:
    """A failure in words for the user."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, Cancelled):
        return "Cancelled."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    log_unexpected(error)
    return headline(error)


class Scheduler:
    """Keeps the latest value in each slot, and calls `on_change` when one arrives."""

    def __init__(self, jobs: Jobs, on_change: Callable[[], None]) -> None:
        self._jobs, self._on_change = jobs, on_change
        self._known: dict[str, Derived[Any]] = {}
        self._series: dict[str, object] = {}
        self._wanted: dict[str, object] = {}
        self._at_hand_only = False

    @property
    def cancelled(self) -> list[str]:
        """The slots whose work no view can start until `run_again`."""
        return [slot for slot, at in self._known.items() if at.cancelled and at.key is not None]

    def run_again(self) -> None:
        """Forget what was cancelled, so that the views in sight ask for it anew."""
        for slot in self.cancelled:
            del self._known[slot]
        self._on_change()

    @contextmanager
    def at_hand_only(self) -> Iterator[None]:
        """Within this, asking gives what there is, and starts no work that has a title."""
        before, self._at_hand_only = self._at_hand_only, True
        try:
            yield
        finally:
            self._at_hand_only = before

    def run(self, task: Task[Value]) -> Derived[Value]:
        work = partial(task.run, earlier=self.latest(task.slot))
        return self.derive(task.slot, task.key, work, task.doing)

    def derive(
        self,
        slot: str,
        key: object,
        work: Callable[[Progress], Value],
        title: str = "",
        series: object = None,
        after_drawing: bool = False,
        then: Callable[[Value | None], None] | None = None,
    ) -> Derived[Value]:
        """The outcome of `work` for `key`, started now if need be.

        Within one `series`, such as the steps of a drag, a job is replaced only once it has shown
        something. Otherwise keys that come faster than the work would freeze the picture.

        after_drawing: it waits for the work without a title, which is what views draw from.
        then: called at the end, in place of `on_change`, with the value that was on show. It
            judges the outcome, so the slot keeps no key, and asking again starts again.
        """
        known, self._wanted[slot] = self._known.get(slot), key
        if known and known.key == key:
            return known
        if title and self._at_hand_only:
            return Derived(None)
        in_series = series is not None and self._series.get(slot) == series
        if known and in_series and known.pending and not known.previewed:
            return known
        self._series[slot] = series

        def settle(value: Value | None, error: Exception | None = None) -> None:
            shown, cancelled = self.latest(slot), isinstance(error, Cancelled)
            settled = None if then else self._wanted[slot] if cancelled else key
            problem = explain(error) if error else ""
            self._known[slot] = Derived(settled, value, problem=problem, cancelled=cancelled)
            if then:
                then(shown)
            else:
                self._on_change()

        def preview(value: Value) -> None:
            self._known[slot] = Derived(key, value, pending=True, previewed=True)
            self._on_change()

        self._known[slot] = Derived(key, known.value if known else None, pending=True)
        blocked = self._is_drawing if after_drawing else None
        self._jobs.start(slot, title, work, settle, partial(settle, None), preview, blocked=blocked)
        return self._known[slot]

    def _is_drawing(self) -> bool:
        return any(job.slot in self._known for job in self._jobs.brief)

    def __getitem__(self, slot: str) -> Derived[Any]:
        """Whatever the slot holds, for whichever key."""
        return self._known.get(slot) or Derived(None)

    def latest(self, slot: str) -> Any:
        return self[slot].value

    def knows(self, slot: str, key: object) -> bool:
        """Whether the work for `key` is under way or over."""
        return slot in self._known and self._known[slot].key == key

    def adopt(self, slot: str, key: object, value: object) -> None:
        """Take a value that was worked out before, such as one from a project."""
        self._jobs.drop(slot)
        self._known[slot] = Derived(key, value)

    def abandon(self, slot: str) -> None:
        """Stop deriving something that is no longer wanted; a finished value stays for Redo."""
        if self._jobs.running(slot):
            del self._known[slot]
            self._jobs.drop(slot)

    def clear(self, keep: Collection[str] = ()) -> None:
        """The values in `keep` stay on show until their successors arrive."""
        for slot in self._known:
            self._jobs.drop(slot)
        self._series, self._wanted = {}, {}
        self._known = {slot: Derived(object(), self.latest(slot)) for slot in keep}
