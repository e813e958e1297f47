"""Data that no file could give again: a recording, a live capture, pasted cells, recovered work.

One rule guards them all. A take is listed here from its first sample until it is saved or the user
agrees to drop it, wherever the undo history goes. The dot in the title, the question on closing,
the recovery copies and the bar that leads back to it all follow this list.
"""

from collections.abc import Callable, Iterator

from gui.model.document import Document, Take


class Takes:
    """Those that are unsaved, oldest first."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._held: dict[Take, None] = {}
        self.forgone: Document | None = None  # the user lets the next opening replace this

    def __iter__(self) -> Iterator[Take]:
        return iter(list(self._held))

    def __len__(self) -> int:
        return len(self._held)

    def hold(self, take: Take) -> None:
        take.saved, self._held[take] = False, None
        self._on_change()

    def drop(self, take: Take) -> None:
        self._held.pop(take, None)
        self._on_change()

    def mark_saved(self, document: Document) -> None:
        if take := document.backing.take:
            take.saved = True
            self.drop(take)

    def follow(self, document: Document) -> None:
        """`document` is on show. A dropped take that Undo brings back is guarded again."""
        if take := document.backing.take:
            take.document = document
            if not take.saved:
                self._held[take] = None

    def replace(self, document: Document | None) -> None:
        """Something else is opening in place of `document`."""
        if document and document is self.forgone and document.backing.take:
            self._held.pop(document.backing.take, None)
        self.forgone = None
