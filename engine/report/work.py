"""Everything that was done to one data set."""

from dataclasses import dataclass, field

from engine.analysis.choosing_k import Suggestion
from engine.analysis.new_rows import Projected
from engine.analysis.outliers import Outliers
from engine.audio.cleaning import Cleaning
from engine.audio.separation import Separation
from engine.data.dataset import Dataset, Role
from engine.data.provenance import Provenance
from engine.neural.latents import Dimension, Latents
from engine.options import Options
from engine.recipe import Recipe
from engine.result import Result
from engine.stability import Perturbation, Stability


@dataclass(frozen=True, eq=False)
class Work:
    """The settings, and then whichever results exist for them.

    upright: the data set and its roles before it was transposed.
    trial_column: rows that agree in this column are resampled together.
    muted: the sources that were removed, from 0.
    k_rule: the title of the rule that set the recipe's K, if one did.
    """

    dataset: Dataset
    recipe: Recipe
    upright: tuple[Dataset, tuple[Role, ...]] | None = None
    perturbation: Perturbation = field(default_factory=lambda: Perturbation("resampling"))
    trial_column: int | None = None
    separation_options: Options = field(default_factory=dict)
    muted: frozenset[int] = frozenset()
    latent_options: Options = field(default_factory=dict)
    k_rule: str = ""

    result: Result | None = None
    suggestions: tuple[Suggestion, ...] = ()
    outliers: Outliers | None = None
    projected: Projected | None = None
    stability: Stability | None = None
    separation: Separation | None = None
    latents: Latents | None = None
    dimension: Dimension | None = None

    @property
    def provenance(self) -> Provenance | None:
        return (self.upright[0] if self.upright else self.dataset).provenance

    @property
    def cleaning(self) -> Cleaning | None:
        return (self.upright[0] if self.upright else self.dataset).cleaning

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
