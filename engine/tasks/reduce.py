"""Fitting a table's components."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.methods.result import Result
from engine.project.setup import Setup
from engine.tasks.task import Task

if TYPE_CHECKING:
    from engine.project.work import Judged, Work
    from engine.tasks.report import Report
    from engine.writers.folder import Write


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

    @staticmethod
    def describe(work: "Work", report: "Report", judged: "Judged | None" = None) -> None:
        from engine.tasks.reduce_output import describe

        describe(work, report, judged)

    @staticmethod
    def files(work: "Work") -> dict[str, "Write"]:
        from engine.tasks.reduce_output import files

        return files(work)
