"""The one record of a piece of work: its settings, its key, and how it is run and described."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

from engine.core.progress import SILENT, Progress
from engine.data.recipe import AFTER_FIT, Recipe
from engine.methods.result import Result, fit_key

if TYPE_CHECKING:
    from engine.project.work import Work
    from engine.tasks.report import Report
    from engine.writers.folder import Write

Outcome = TypeVar("Outcome")


@dataclass(frozen=True, eq=False)
class Task(ABC, Generic[Outcome]):
    """The fields of a subclass are its settings, and its `of` takes them from a `Setup`.

    slot: the field of `Work` that holds its outcome.
    doing: what the user is told while it runs.

    Writers are imported only in `files`, so that the window starts without them.
    """

    slot: ClassVar[str]
    doing: ClassVar[str]

    @property
    def key(self) -> object:
        """Equal for tasks that have the same outcome. It is quick to make and to compare."""
        return self.key_without()

    def key_without(self, *names: str) -> object:
        """The key of a first step, on which the settings of these names have no bearing."""
        counted = [each.name for each in fields(self) if each.compare and each.name not in names]
        return type(self), {name: _key_of(getattr(self, name)) for name in counted}

    @abstractmethod
    def run(self, progress: Progress = SILENT, earlier: Outcome | None = None) -> Outcome:
        """On any thread. `earlier` is the outcome before, to be reused or to be resembled."""

    @staticmethod
    def describe(work: "Work", report: "Report") -> None:
        """Add the outcome in `work` to `report`. One that is only drawn has nothing to add."""

    @staticmethod
    def files(work: "Work") -> dict[str, "Write"]:
        """How to write the outcome in `work`, by file name."""
        return {}


def _key_of(value: object) -> object:
    """Settings count by their values, and data by identity, as they are never written to."""
    if isinstance(value, Recipe):
        after_fit = [getattr(value, f.name) for f in fields(value) if f.metadata == AFTER_FIT]
        return fit_key(value), value.roles, after_fit
    if isinstance(value, Result):  # those that share a fit differ only in how much is scored
        return value.components, value.recipe.flipped
    return dict(value) if isinstance(value, Mapping) else value
