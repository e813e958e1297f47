"""Values that views work out from the session, in the background and only once."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from gui.model.errors import headline, log_unexpected
from gui.model.jobs import Jobs

Value = TypeVar("Value")
CANCELLED = "Cancelled."


@dataclass(frozen=True, eq=False)
class Derived(Generic[Value]):
    """Something worked out in the background. While `pending`, `value` is the previous one or,
    with `previewed`, as much of the new one as there is."""

    key: object
    value: Value | None = None
    pending: bool = False
    problem: str = ""
    previewed: bool = False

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


def explain(error: Exception) -> str:
    """A failure in words for the user."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, Cancelled):
        return CANCELLED
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    log_unexpected(error)
    return headline(error)


class Derivations:
    """Keeps the latest value in each slot, and calls `on_change` when one arrives."""

    def __init__(self, jobs: Jobs, on_change: Callable[[], None]) -> None:
        self._jobs, self._on_change = jobs, on_change
        self._known: dict[str, Derived[Any]] = {}
        self._series: dict[str, object] = {}
        self._wanted: dict[str, object] = {}
        self.quick_only = False  # while set, no work with a title is started

    @property
    def cancelled(self) -> list[str]:
        return [slot for slot, known in self._known.items() if known.problem == CANCELLED]

    def run_again(self) -> None:
        """Forget what was cancelled, so that the views in sight ask for it anew."""
        for slot in self.cancelled:
            del self._known[slot]
        self._on_change()

    def derive(
        self,
        slot: str,
        key: object,
        work: Callable[[Progress], Value],
        title: str = "",
        series: object = None,
    ) -> Derived[Value]:
        """The outcome of `work` for `key`, started now if need be.

        Within one `series`, such as the steps of a drag, a job is replaced only once it has shown
        something. Otherwise keys that come faster than the work would freeze the picture.
        """
        known, self._wanted[slot] = self._known.get(slot), key
        if known and known.key == key:
            return known
        if title and self.quick_only:
            return Derived(None)
        in_series = series is not None and self._series.get(slot) == series
        if known and in_series and known.pending and not known.previewed:
            return known
        self._series[slot] = series

        def settle(value: Value | None, problem: str = "") -> None:
            settled = self._wanted[slot] if problem == CANCELLED else key
            self._known[slot] = Derived(settled, value, problem=problem)
            self._on_change()

        def preview(value: Value) -> None:
            self._known[slot] = Derived(key, value, pending=True, previewed=True)
            self._on_change()

        self._known[slot] = Derived(key, known.value if known else None, pending=True)
        self._jobs.start(
            slot, title, work, settle, lambda error: settle(None, explain(error)), preview
        )
        return self._known[slot]

    def latest(self, slot: str) -> Any:
        """Whatever value the slot holds, for whichever key."""
        return self._known[slot].value if slot in self._known else None

    def knows(self, slot: str, key: object) -> bool:
        """Whether the work for `key` is under way or over."""
        return slot in self._known and self._known[slot].key == key

    def at_hand(self, slot: str, key: object) -> Any:
        """The finished value for `key`, or None. Starts no work."""
        known = self._known.get(slot)
        return known.ready if known and known.key == key else None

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
