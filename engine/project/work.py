"""Everything that was done to one data set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from engine.analysis.choosing_k import Suggestion
from engine.analysis.new_rows import Projected
from engine.analysis.outliers import Outliers
from engine.analysis.stability import Perturbation, Stability
from engine.analysis.trustworthiness import Trust
from engine.core.options import Options
from engine.data.dataset import Cleaning, Dataset
from engine.data.provenance import Provenance
from engine.data.recipe import Recipe
from engine.methods.result import Result
from engine.signals.separation import Separation
from engine.trials.latents import Dimension, Latents


@dataclass(frozen=True)
class Contender:
    """A method in a comparison."""

    method: str
    options: Options = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Judged:
    """`trust` is of the first two components, and is None while the layout is a draft."""

    result: Result
    trust: Trust | None = None


@dataclass(frozen=True, eq=False)
class Setup:
    """The data, and what the user has decided about it.

    upright: the same before the data was transposed.
    separate: the time of the last request to separate.
    muted: the sources that are removed, from 0.
    new_rows: a second file to project onto the fit.
    """

    dataset: Dataset
    recipe: Recipe
    upright: "Setup | None" = None
    separation_options: Options = field(default_factory=dict)
    separate: int | None = None
    muted: frozenset[int] = frozenset()
    new_rows: Dataset | None = None
    latent_options: Options = field(default_factory=dict)
    compared: tuple[Contender, ...] = ()

    @property
    def source(self) -> Dataset:
        """The data as it was read."""
        return (self.upright or self).dataset.raw

    @property
    def provenance(self) -> Provenance | None:
        return (self.upright or self).dataset.provenance

    @property
    def cleaning(self) -> Cleaning | None:
        return (self.upright or self).dataset.cleaning

    @property
    def decided(self) -> dict[str, Any]:
        """The fields of `Setup` alone, to make one of its subclasses from."""
        return {each.name: getattr(self, each.name) for each in fields(Setup)}


@dataclass(frozen=True, eq=False)
class Work(Setup):
    """A setup, and whichever results exist for it. `schema.toml` says which a project keeps.

    trial_column: rows that agree in this column are resampled together.
    probed: stability was asked for.
    k_rule: the title of the rule that set the recipe's K, if one did.
    views: how the window showed it, by stable ids.
    """

    perturbation: Perturbation = field(default_factory=lambda: Perturbation("resampling"))
    trial_column: int | None = None
    probed: bool = False
    k_rule: str = ""

    result: Result | None = None
    suggestions: tuple[Suggestion, ...] = ()
    outliers: Outliers | None = None
    projected: Projected | None = None
    stability: Stability | None = None
    separation: Separation | None = None
    latents: Latents | None = None
    dimension: Dimension | None = None
    judged: tuple[Judged | None, ...] = ()
    views: Mapping[str, Any] = field(default_factory=dict)

    def without_results(self) -> "Work":
        return replace(self, result=None, separation=None, latents=None, dimension=None, judged=())

    @property
    def k(self) -> int:
        result = self.result
        return min(result.k_for(self.recipe), result.n_components) if result else 0

    @property
    def commands(self) -> list[str]:
        """The subcommands whose results exist."""
        results = {
            "reduce": self.result,
            "stability": self.stability,
            "separate": self.separation,
            "trajectories": self.latents,
        }
        return [name for name, found in results.items() if found]
