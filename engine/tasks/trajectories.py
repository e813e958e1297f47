"""Finding the latent paths of trials, and how many there are."""

from dataclasses import dataclass, replace
from typing import Self

from engine.core.options import Options
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.data.recipe import Recipe
from engine.project.setup import Setup
from engine.tasks.task import Task
from engine.trials.latents import Dimension, Latents, choose_dimension, fit_latents

_OF_COMPONENTS = ("method", "options", "k", "variance_target", "at_least", "flipped")


def _preparation(recipe: Recipe) -> Recipe:
    """Without what concerns the components alone. Any other field, even a new one, counts."""
    usual = Recipe(())
    return replace(recipe, **{name: getattr(usual, name) for name in _OF_COMPONENTS})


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
