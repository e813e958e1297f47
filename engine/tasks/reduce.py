"""Fitting a table's components."""

from dataclasses import dataclass
from typing import Self

from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.methods.result import Result
from engine.project.setup import Setup
from engine.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Reduce(Task[Result]):
    slot = "result"
    doing = "Fitting"

    dataset: Dataset
    recipe: Recipe

    @classmethod
    def of(cls, setup: Setup) -> Self:
        return cls(setup.dataset, setup.recipe)

    def run(self, progress: Progress = SILENT, earlier: Result | None = None) -> Result:
        return reduce(self.dataset, self.recipe, progress, earlier)
