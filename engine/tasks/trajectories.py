"""Finding the latent paths of trials, and how many there are."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Self

from engine.core.options import Options
from engine.core.progress import SILENT, Progress
from engine.core.wording import count
from engine.data.dataset import Dataset
from engine.data.recipe import AFTER_FIT, Recipe
from engine.project.setup import Setup
from engine.tasks.task import Task
from engine.trials.latents import Dimension, Latents, choose_dimension, fit_latents

if TYPE_CHECKING:
    from engine.project.work import Work
    from engine.tasks.report import Report
    from engine.writers.folder import Write


def _preparation(recipe: Recipe) -> Recipe:
    """Without what concerns the components alone. Any other field, even a new one, counts."""
    usual = Recipe(())
    chosen = [each.name for each in fields(recipe) if each.metadata == AFTER_FIT]
    return replace(
        recipe, **{name: getattr(usual, name) for name in ("method", "options", *chosen)}
    )


@dataclass(frozen=True, eq=False)
class Trajectories(Task[Latents]):
    slot = "latents"
    doing = "Fitting trajectories"

    dataset: Dataset
    recipe: Recipe
    options: Options

    @classmethod
    def of(cls, setup: Setup) -> Self:
        return cls(setup.dataset, _preparation(setup.recipe), setup.latent_options)

    def run(self, progress: Progress = SILENT, earlier: Latents | None = None) -> Latents:
        return fit_latents(self.dataset, self.recipe, self.options, progress, earlier)

    @staticmethod
    def describe(work: "Work", report: "Report") -> None:
        latents, trials = work.latents, work.dataset.trials
        assert latents and trials
        report.notes += latents.notes
        report.fields |= {
            "method": latents.method,
            "converged": latents.converged,
            "n_trials": len(latents.kept),
            "n_units": len(latents.unit_names),
            "conditions": list(trials.conditions.names),
            "bin_s": trials.bin_s,
            "k": len(latents.names),
            "shares": latents.explained_variance_ratio.tolist(),
        }
        sizes = (
            count(len(latents.kept), "trial"),
            count(len(latents.unit_names), "unit"),
            count(len(trials.conditions.names), "condition"),
        )
        labels = map(latents.label, range(len(latents.names)))
        report.summary += [f"{work.dataset.name}: {', '.join(sizes)}", latents.status, "", *labels]
        if work.dimension:
            CrossValidate.describe(work, report)

    @staticmethod
    def files(work: "Work") -> dict[str, "Write"]:
        from engine.writers.tables import write_latents

        assert work.latents
        return {"latents.csv": partial(write_latents, work.latents)}


@dataclass(frozen=True, eq=False)
class CrossValidate(Task[Dimension]):
    slot = "dimension"
    doing = "Cross-validating"

    dataset: Dataset
    recipe: Recipe
    options: Options

    @classmethod
    def of(cls, setup: Setup) -> Self:
        options = {name: value for name, value in setup.latent_options.items() if name != "k"}
        return cls(setup.dataset, _preparation(setup.recipe), options)

    def run(self, progress: Progress = SILENT, earlier: Dimension | None = None) -> Dimension:
        return choose_dimension(self.dataset, self.recipe, self.options, progress)

    @staticmethod
    def describe(work: "Work", report: "Report") -> None:
        assert work.dimension
        report.notes += work.dimension.notes
        report.fields["cross_validation"] = {
            "score_name": work.dimension.score_name,
            "ks": work.dimension.ks.tolist(),
            "scores": work.dimension.scores.tolist(),
            "errors": work.dimension.errors.tolist(),
        }

    @staticmethod
    def files(work: "Work") -> dict[str, "Write"]:
        from engine.writers.csv_file import write_csv

        found = work.dimension
        assert found
        table = [("k", found.ks), ("score", found.scores), ("error", found.errors)]
        return {"cross_validation.csv": lambda path, progress: write_csv(path, table, progress)}
