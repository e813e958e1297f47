"""The results that a piece of work holds, with what follows from them without a new fit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from engine.analysis.new_rows import project
from engine.analysis.outliers import find_outliers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.project.work import Judged, Work
from engine.tasks.reduce import Reduce
from engine.tasks.report import Report
from engine.tasks.separate import Separate
from engine.tasks.stability import Probe
from engine.tasks.task import Task
from engine.tasks.trajectories import CrossValidate, Trajectories

TASKS: dict[str, type[Task[Any]]] = {
    "reduce": Reduce,
    "stability": Probe,
    "separate": Separate,
    "trajectories": Trajectories,
}
"""By the command that runs each."""

PANE_COMPONENTS = 2


def completed(work: Work, notes: list[str], progress: Progress, outliers: bool = False) -> Work:
    """`work` with the results that a project does not store. `notes` get those that failed."""
    if cleaning := work.cleaning:  # trials that were cut from a cleaned recording have only this
        work = replace(work, separation=cleaning.separation, muted=cleaning.removed)
    if not (result := work.result):
        return work
    k, other = work.k, work.new_rows
    wanted: dict[str, Callable[[], Any]] = {}
    if outliers and result.on_principal and not result.dataset.pairwise:
        wanted["outliers"] = lambda: find_outliers(result, progress.part(0, 0.1))
    if other:
        wanted["projected"] = lambda: project(result, other, k, progress.part(0.1, 0.2))
    if work.probed and result.nested:
        probe = Probe.of(result, k, work.perturbation, work.trial_column)
        wanted["stability"] = lambda: probe.run(progress.part(0.2, 1, probe.doing))
    for slot, make in wanted.items():
        try:
            work = replace(work, **{slot: getattr(work, slot) or make()})
        except InputError as error:
            notes.append(f"Left out a result ({slot}): {error}")
    return work


def reports_of(work: Work) -> dict[str, Report]:
    """One for each command whose result `work` holds."""
    reports = {name: Report(checks=work.checks) for name in work.commands}
    for name, report in reports.items():
        TASKS[name].describe(work, report)
    if work.dimension and not work.latents:
        CrossValidate.describe(work, reports.setdefault("trajectories", Report()))
    return reports


def panes_of(work: Work) -> dict[int, tuple[Work, Report]]:
    """Compare's finished panes, by their numbers from 1, each as a piece of work of its own."""
    return {at: _pane(judged) for at, judged in enumerate(work.judged, 1) if judged}


def _pane(judged: Judged) -> tuple[Work, Report]:
    result, report = judged.result, Report()
    work = Work(result.dataset, result.recipe, result=result)
    if work.k < min(PANE_COMPONENTS, result.n_components):  # it was drawn and judged with these
        work = replace(work, recipe=replace(work.recipe, k=PANE_COMPONENTS))
    Reduce.describe(work, report, judged)
    report.checks = work.checks
    return work, report
