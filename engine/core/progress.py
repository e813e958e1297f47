"""The one callback that carries progress, previews and cancellation."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class Progress:
    """Call with the fraction done, at least every 0.1 s; the call raises `Cancelled` to stop.

    `listener(fraction, message, preview)` may be called from any thread.
    """

    listener: Callable[[float, str, object], None] | None = None
    start: float = 0.0
    stop: float = 1.0
    message: str = ""

    def __call__(self, fraction: float, preview: object = None) -> None:
        if self.listener is not None:
            self.listener(self._overall(fraction), self.message, preview)

    def part(self, start: float, stop: float, message: str = "") -> "Progress":
        """The callback for a step that spans `start` to `stop` of this one."""
        return replace(
            self,
            start=self._overall(start),
            stop=self._overall(stop),
            message=message or self.message,
        )

    def each(self, items: Collection[Item]) -> Iterator[Item]:
        """The items, with a report before each."""
        for index, item in enumerate(items):
            self(index / len(items))
            yield item

    def parts(self, items: Collection[Item]) -> Iterator[tuple[Item, "Progress"]]:
        """Each item with the callback for its equal part of this step."""
        for index, item in enumerate(items):
            yield item, self.part(index / len(items), (index + 1) / len(items))

    def previewing(self, wrap: Callable[[Any], object]) -> "Progress":
        """The same callback, with each preview passed through `wrap`."""
        if (listener := self.listener) is None:
            return self

        def listen(fraction: float, message: str, preview: object) -> None:
            listener(fraction, message, None if preview is None else wrap(preview))

        return replace(self, listener=listen)

    def _overall(self, fraction: float) -> float:
        return self.start + (self.stop - self.start) * min(max(fraction, 0.0), 1.0)


SILENT = Progress()
