"""Perturbing a fitted table, to see which of its axes hold."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from engine.analysis.stability import Perturbation, Prober, Stability, axes_to_probe
from engine.analysis.stability.prober import MAX_AXES
from engine.analysis.stability.trials import trial_codes
from engine.core.progress import SILENT, Progress
from engine.core.wording import count
from engine.data.dataset import Role
from engine.methods.result import Result
from engine.tasks.task import Task

if TYPE_CHECKING:
    from engine.project.work import Work
    from engine.tasks.report import Report
    from engine.writers.folder import Write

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
        prober = prober or self.prober()
        return prober.probe(self.perturbation, self.replicates, progress)

    @staticmethod
    def describe(work: "Work", report: "Report") -> None:
        result, found, k = probed(work)
        report.notes += found.notes
        report.fields |= _fields(result, found, k)
        report.summary += _summary(result, found, k)

    @staticmethod
    def files(work: "Work") -> dict[str, "Write"]:
        from engine.writers.tables import STABILITY_TABLES, write_stability

        return {
            f"{name}.csv": partial(write_stability, name, *probed(work))
            for name in STABILITY_TABLES
        }


def probed(work: "Work") -> tuple[Result, Stability, int]:
    """The fit, its replicates, and how many of the kept axes they cover."""
    assert work.result and work.stability
    return work.result, work.stability, min(work.k, MAX_AXES)


def _fields(result: Result, found: Stability, k: int) -> dict[str, object]:
    """Lists cover the first K axes; a group that K splits is given whole."""
    groups = [group for group in found.groups if group[0] < k]
    return {
        "perturbation": found.perturbation.description,
        "replicates": found.n_replicates,
        "scale": result.recipe.scale,
        "n_rows": len(result.rows),
        "columns": result.columns,
        "k": k,
        "axis_angles_deg": np.median(found.axis_angles_deg[:, :k], axis=0).tolist(),
        "subspace_angle_deg": float(np.median(found.subspace_angles_deg(k))),
        "groups": [[index + 1 for index in group] for group in groups],
        "open_ended": found.open_ended and len(groups) == len(found.groups),
        "eigenvalues": result.variances[:k].tolist(),
        "eigenvalue_intervals": found.eigenvalue_intervals.T[:k].tolist(),
        "resampled": found.drawing.unit if found.drawing else None,
        "verdict": found.verdict(k),
    }


def _summary(result: Result, found: Stability, k: int) -> list[str]:
    refits = f"{count(found.n_replicates, 'refit')} after {found.perturbation.description}"
    lines = [f"{result.dataset.name}: {refits}", "", _line("", "variance", "95 % interval", "turn")]
    angles = np.median(found.axis_angles_deg, axis=0)
    for index in range(min(k + 1, found.n_axes)):
        low, high = found.eigenvalue_intervals[:, index]
        figures = f"{result.variances[index]:#.5g}", f"{low:#.5g} to {high:#.5g}"
        lines.append(_line(result.component_name(index), *figures, f"{angles[index]:.3g} deg"))
    together = np.median(found.subspace_angles_deg(k))
    span = f"The span of the first {count(k, 'axis', 'axes')} turns by {together:.3g} deg (median)."
    return [*lines, "", span, found.verdict(k)]


def _line(name: str, variance: str, interval: str, turn: str) -> str:
    return f"{name:<6}{variance:>12}{interval:>27}{turn:>15}"
