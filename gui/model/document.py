"""What the user has decided: the undoable document and its history."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from PySide6.QtCore import QTime

from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.recipe import Scale
from engine.project.setup import Setup
from gui.model.looks import Looks

SMALL_BYTES = 16 << 20
_numbers = count(1)


@dataclass(eq=False)
class Take:
    """`collect` gives what there is so far, on any thread; more is `arriving` until `halt`.

    document: the latest work on it, once it has been opened. Every step of that work holds the
        data as it came, so a project saved from any of them saves the take.
    """

    name: str
    collect: Callable[[Progress], Dataset]
    scale: Scale = Scale.STANDARD
    arriving: bool = False
    halt: Callable[[], object] = lambda: None
    document: "Document | None" = None
    saved: bool = False
    number: int = field(default_factory=lambda: next(_numbers))
    began: str = field(default_factory=lambda: QTime.currentTime().toString())


class Backing:
    """What could be had again from disk, shared by all the documents since the data was opened."""

    def __init__(self) -> None:
        self.path: Path | None = None  # of the project
        self.take: Take | None = None  # if no file could give the data again
        self.stamps: dict[Path, object] = {}  # of project files, as this work last met them
        self._document: weakref.ref[Document] | None = None
        self._looks: Looks | None = None

    @property
    def exists(self) -> bool:
        return self._document is not None

    def mark(
        self, document: "Document", path: Path | None = None, looks: Looks | None = None
    ) -> None:
        """`document` is in the project at `path` or, with none, is its source just as read."""
        self._document, self.path, self._looks = weakref.ref(document), path, looks

    def holds(self, document: "Document", looks: Looks) -> bool:
        return bool(
            self._document and self._document() is document and self._looks in (None, looks)
        )


@dataclass(frozen=True, eq=False)
class Document(Setup):
    """One step of the history; `change` names the step that led here."""

    upright: "Document | None" = None
    change: str = ""
    backing: Backing = field(default_factory=Backing)


class History:
    """A list of documents and a position in it."""

    def __init__(self) -> None:
        self.documents: list[Document] = []
        self.position = -1
        self._gestures: weakref.WeakKeyDictionary[Document, str] = weakref.WeakKeyDictionary()

    def at(self, offset: int = 0) -> Document | None:
        index = self.position + offset
        return self.documents[index] if 0 <= index < len(self.documents) else None

    def return_to(self, document: Document) -> None:
        """If it was merged away, it comes back as the step before the current one."""
        if document not in self.documents:
            self.documents.insert(self.position, document)
        self.position = self.documents.index(document)

    def push(
        self, document: Document, gesture: str = "", merge: bool = False, keep_sources: bool = False
    ) -> None:
        """With `merge`, a run of the same `gesture`, such as a drag, becomes one step.

        With `keep_sources`, earlier readings of the same data stay too, if they are small.
        """
        current = self.at()
        kept = self.documents[: self.position + 1]
        self._gestures[document] = gesture
        if current and merge and self._gestures[current] == gesture:
            kept.pop()
        if current and current.source is not document.source:
            # One file back undoes a stray drop; any more would only hold memory.
            # What trials were cut from costs none, as they hold it.
            uncut = document.before_trials
            sources = (current.source, uncut and uncut[0].raw)
            cheap = keep_sources and document.source.values.nbytes < SMALL_BYTES
            kept = [
                each
                for each in kept
                if each.source in sources or (cheap and each.backing is document.backing)
            ]
        self.documents = [*kept, document]
        self.position = len(kept)
