"""What is worked out from the result for more than one view: K, a quick verdict, outliers."""

from functools import partial

from engine.analysis.choosing_k import Suggestion, suggest_k
from engine.analysis.new_rows import Projected, project
from engine.analysis.outliers import Outliers, find_outliers
from engine.analysis.stability import Perturbation, Stability, axes_to_probe, quick_verdict
from engine.core.progress import Progress
from engine.methods.result import Result
from engine.tasks.stability import Probe
from gui.model.scheduler import Derived
from gui.model.session import Session

CROWD_ROWS = 10_000


def judged(stability: Stability) -> Stability:
    """With many axes the groups are slow to find, so the worker finds them. They are kept."""
    _ = stability.groups
    return stability


def _is_crowd(result: Result) -> bool:
    """A crowd is drawn sooner if nothing competes with it for the cores."""
    return len(result.rows) >= CROWD_ROWS


def suggestions(session: Session) -> tuple[Suggestion, ...]:
    if not (result := session.principal):
        return ()
    key, work = (result.preprocessed, len(result.spectrum)), partial(suggest_k, result)
    found = session.derive(
        "suggestions", key, work, "Suggesting K", after_drawing=_is_crowd(result)
    )
    return found.current or ()


def loadings_verdict(session: Session) -> Stability | None:
    result = session.principal
    if not (result and result.nested) or result.dataset.pairwise:
        return None
    trials = session.display.trials

    def work(progress: Progress) -> Stability:
        if trials is None:
            return judged(quick_verdict(result, progress))
        # Rows of one trial are alike, so resampling them singly would flatter every axis.
        task = Probe(result, axes_to_probe(result, 3), Perturbation("resampling"), trials)
        return judged(task.run(progress.previewing(lambda _: None)))

    key, crowd = (result.components, trials), _is_crowd(result)
    return session.derive("verdict", key, work, "Checking stability", after_drawing=crowd).ready


def projecting(session: Session) -> Derived[tuple[Result, Projected]]:
    """The second file, if there is one, on the fitted axes."""
    result, k = session.result, session.kept
    if not (result and session.document and (dataset := session.document.new_rows)):
        return Derived(None)

    def work(progress: Progress) -> tuple[Result, Projected]:
        return result, project(result, dataset, k, progress)

    return session.derive("new rows", (result, dataset, k), work, "Projecting new rows")


def projected_rows(session: Session) -> Projected | None:
    """While K moves this may lag a step, but it always belongs to the fit on show."""
    latest = projecting(session).value
    return latest[1] if latest and latest[0] is session.result else None


def finding_outliers(session: Session) -> Derived[tuple[Result, Outliers]]:
    if not (result := session.principal) or result.dataset.pairwise:
        return Derived(None)

    def work(progress: Progress) -> tuple[Result, Outliers]:
        return result, find_outliers(result, progress)

    return session.derive("outliers", (result,), work, "Looking for outliers")
