"""Perturbing a fitted table, to see which of its axes hold."""

from dataclasses import dataclass
from typing import Self

from engine.analysis.stability import Perturbation, Prober, Stability, axes_to_probe
from engine.analysis.stability.trials import trial_codes
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Role
from engine.methods.result import Result
from engine.tasks.task import Task

REPLICATES = 200


@dataclass(frozen=True, eq=False)
class Probe(Task[Stability]):
    """trial_column: rows that agree in this column are resampled together.
    single_rows: rows are resampled singly even if they run in time.
    """

    slot = "stability"
    doing = "Perturbing"

    result: Result
    n_axes: int
    perturbation: Perturbation
    trial_column: int | None = None
    single_rows: bool = False
    replicates: int = REPLICATES

    @classmethod
    def of(cls, result: Result, k: int, perturbation: Perturbation, column: int | None) -> Self:
        """`column` holds the trials for as long as it is a label and the rows are resampled."""
        if column is not None and (
            perturbation.kind != "resampling" or result.recipe.roles[column] is not Role.LABEL
        ):
            column = None
        # Trials start as what is drawn, so having none is the choice of single rows.
        single_rows = column is None and result.dataset.trials is not None
        return cls(result, axes_to_probe(result, k), perturbation, column, single_rows)

    @property
    def prober_key(self) -> object:
        return self.key_without("perturbation", "replicates")

    def prober(self, progress: Progress = SILENT) -> Prober:
        """It keeps what it prepares, so it is worth keeping while `prober_key` stays the same."""
        result, column = self.result, self.trial_column
        units = None if column is None else trial_codes(result, result.dataset.columns[column])
        seed = result.recipe.seed
        return Prober(result, self.n_axes, seed, units, progress, single_rows=self.single_rows)

    def run(
        self,
        progress: Progress = SILENT,
        earlier: Stability | None = None,
        prober: Prober | None = None,
    ) -> Stability:
        return (prober or self.prober()).probe(self.perturbation, self.replicates, progress)
