"""What the user has decided: the undoable document, its history, and how it is displayed."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QTime

from engine.analysis.stability import Perturbation
from engine.core.progress import Progress
from engine.data.dataset import Column, Dataset
from engine.data.recipe import Scale
from engine.project.setup import Setup
from gui.model.colouring import ColourChoice

LaneForm = Literal["waves", "spectra", "both"]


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
        self._display: Display | None = None

    @property
    def exists(self) -> bool:
        return self._document is not None

    def mark(
        self, document: "Document", path: Path | None = None, display: "Display | None" = None
    ) -> None:
        """`document` is in the project at `path` or, with none, is its source just as read."""
        self._document, self.path, self._display = weakref.ref(document), path, display

    def holds(self, document: "Document", display: "Display") -> bool:
        return bool(
            self._document and self._document() is document and self._display in (None, display)
        )


@dataclass(frozen=True, eq=False)
class Document(Setup):
    """One step of the history; `change` names the step that led here."""

    upright: "Document | None" = None
    change: str = ""
    backing: Backing = field(default_factory=Backing)


def within(wanted: tuple[int, ...], available: int) -> tuple[int, ...]:
    """The components for the x, y and z axes, with spare ones for any that do not exist."""
    existing = [each for each in wanted if each < available]
    spare = [each for each in range(min(available, 3)) if each not in existing]
    return tuple((existing + spare)[: min(available, 3)])


def swapped_in(current: tuple[int, ...], axis: int, component: int) -> tuple[int, ...]:
    """Picking a component that is on another axis swaps the two."""
    chosen = [current[axis] if each == component else each for each in current]
    chosen[axis] = component
    return tuple(chosen)


@dataclass(frozen=True)
class TrajectoryLook:
    """`heads` is on from playing or scrubbing until Stop; `hidden` holds colour codes."""

    components: tuple[int, ...] = (0, 1, 2)
    three_d: bool = True
    by_epoch: bool = False
    trials: bool = True
    means: bool = True
    heads: bool = False
    hidden: frozenset[int] = frozenset()

    def components_of(self, available: int) -> tuple[int, ...]:
        return within(self.components, available)


@dataclass(frozen=True)
class Display:
    """Choices that change the picture but not the numbers, and so stand outside undo.

    components: those on the x, y and z axes.
    colour_by: a column of the data set, or None for one colour.
    clusters: the latest that were found, which stay on offer as a colouring for any method.
    hidden: colour codes of the groups switched off in the legend.
    span_s, lane_form: the time in sight and how traces are drawn; None suits the recording.
    heard_source: None to hear `heard_channel`, which with `hear_rest` lacks the muted sources.
    pair: the channels in the joint scatter.
    trials: a label column; rows that agree in it are resampled together.
    probed_axis: the component whose loadings are shown with intervals.
    image_shape: the user's own, in place of the data set's.
    reconstruct: the Reconstruct tab's choices.
    """

    components: tuple[int, ...] = (0, 1, 2)
    three_d: bool = False
    colour_by: ColourChoice = "auto"
    clusters: Column | None = None
    hidden: frozenset[int] = frozenset()
    ellipses: bool = False
    arrows: bool = False
    names: bool = False
    density: bool = False
    correlation: bool = True
    span_s: tuple[float, float] | None = None
    loop_s: tuple[float, float] | None = None
    lane_form: LaneForm | None = None
    heard_source: int | None = None
    heard_channel: int = 0
    hear_rest: bool = True
    pair: tuple[int, int] = (0, 1)
    unmixing: bool = False
    frequency_hz: int = 1000
    perturbation: Perturbation = field(default_factory=lambda: Perturbation("resampling"))
    trials: int | None = None
    probed_axis: int = 0
    trajectories: TrajectoryLook = field(default_factory=TrajectoryLook)
    image_shape: tuple[int, ...] | None = None
    reconstruct: Mapping[str, Any] = field(default_factory=dict)


class History:
    """A list of documents and a position in it."""

    def __init__(self) -> None:
        self.documents: list[Document] = []
        self.position = -1

    def at(self, offset: int = 0) -> Document | None:
        index = self.position + offset
        return self.documents[index] if 0 <= index < len(self.documents) else None

    def return_to(self, document: Document) -> None:
        """If it was merged away, it comes back as the step before the current one."""
        if document not in self.documents:
            self.documents.insert(self.position, document)
        self.position = self.documents.index(document)

    def push(self, document: Document, merge: bool = False) -> None:
        """With `merge`, a run of the same change, such as a drag, becomes one step."""
        current = self.at()
        kept = self.documents[: self.position + 1]
        if current and merge and current.change == document.change:
            kept.pop()
        if current and current.source is not document.source:
            # One file back undoes a stray drop; any more would only hold memory.
            # What trials were cut from costs none, as they hold it.
            uncut = document.before_trials
            sources = (current.source, uncut and uncut[0].raw)
            kept = [each for each in kept if each.source in sources]
        self.documents = [*kept, document]
        self.position = len(kept)
