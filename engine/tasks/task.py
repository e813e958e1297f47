"""The one record of a piece of work: its settings, its key, and how it is run and described."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from engine.core.progress import SILENT, Progress
from engine.data.recipe import Recipe
from engine.methods.result import Result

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
        return type(self), _key_of_fields(self, names)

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


def _key_of_fields(record: Any, without: tuple[str, ...] = ()) -> object:
    names = [each.name for each in fields(record) if each.compare and each.name not in without]
    return {name: _key_of(getattr(record, name)) for name in names}


def _key_of(value: object) -> object:
    """Settings count by their values, and data by identity, as they are never written to."""
    if isinstance(value, Recipe):
        return _key_of_fields(value)
    if isinstance(value, Result):  # those that share a fit differ only in how much is scored
        return value.components, value.recipe.flipped
    if isinstance(value, np.ndarray):
        return _Values(value)
    return dict(value) if isinstance(value, Mapping) else value


@dataclass(frozen=True, eq=False)
class _Values:
    array: np.ndarray

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Values) and (
            self.array is other.array or np.array_equal(self.array, other.array)
        )
