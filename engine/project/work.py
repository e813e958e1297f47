"""Everything that was done to one data set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from engine.analysis.choosing_k import Suggestion
from engine.analysis.dominance import dominance
from engine.analysis.new_rows import Projected
from engine.analysis.outliers import Outliers
from engine.analysis.stability import Perturbation, Stability
from engine.analysis.trustworthiness import Trust
from engine.data.checks import Check
from engine.methods.result import Result
from engine.project.setup import Setup
from engine.signals.separation import Separation
from engine.trials.latents import Dimension, Latents


@dataclass(frozen=True, eq=False)
class Judged:
    """`trust` is of the first two components, and is None while the layout is a draft."""

    result: Result
    trust: Trust | None = None


@dataclass(frozen=True, eq=False)
class Work(Setup):
    """A setup, and whichever results exist for it. `schema.toml` says which a project keeps.

    trial_column: rows that agree in this column are resampled together.
    probed: stability was asked for.
    k_rule: the rule in `RULES` that set the recipe's K, if one did.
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
    def checks(self) -> tuple[Check, ...]:
        """The questions that were not dismissed, and then all that was applied."""
        found = (*self.dataset.checks, *self.preset_checks)
        found += tuple(dominance(self.result) if self.result else ())
        asked = [each for each in found if not each.applied and each.key not in self.dismissed]
        return (*asked, *(each for each in found if each.applied))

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
