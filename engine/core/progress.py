"""The one callback that carries progress, previews and cancellation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any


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
