"""What is worked out from the result for more than one view: K, stability, outliers."""

from dataclasses import dataclass
from functools import partial

from engine.analysis.choosing_k import Suggestion, suggest_k
from engine.analysis.new_rows import Projected, project
from engine.analysis.outliers import Outliers, find_outliers
from engine.progress import Progress
from engine.result import Result
from engine.stability import Prober, Stability, Sweep, axes_to_probe, quick_verdict
from gui.derive import Derived
from gui.session import Session


@dataclass(frozen=True, eq=False)
class Probe:
    """Replicates, with the fit that they are about."""

    result: Result
    stability: Stability


def suggestions(session: Session) -> tuple[Suggestion, ...]:
    if not (result := session.result):
        return ()
    key = (result.prepared, len(result.spectrum))
    latest = session.derive("suggestions", key, partial(suggest_k, result), "Suggesting K")
    return latest.current or ()


def loadings_verdict(session: Session) -> Stability | None:
    result = session.result
    if not (result and result.nested):
        return None
    work = partial(quick_verdict, result)
    return session.derive("verdict", result.components, work, "Checking stability").ready


def _prober(session: Session) -> Derived[tuple[Result, Prober]]:
    if not (result := session.result):
        return Derived(None)
    n_axes = axes_to_probe(result, session.kept)

    def work(progress: Progress) -> tuple[Result, Prober]:
        return result, Prober(result, n_axes, result.recipe.seed, None, progress)

    key = (result.components, result.recipe.flipped, n_axes)
    return session.derive("prober", key, work, "Preparing to perturb")


def probing(session: Session) -> Derived[Probe]:
    """While the next replicates are on their way, the value is the ones before."""
    prepared, perturbation = _prober(session), session.display.perturbation
    if not prepared.ready:
        before = None if prepared.problem else session.derived.latest("probe")
        return Derived(None, before, prepared.pending, prepared.problem)
    result, prober = prepared.ready

    def work(progress: Progress) -> Probe:
        streaming = progress.previewing(lambda so_far: Probe(result, so_far))
        return Probe(result, prober.probe(perturbation, progress=streaming))

    return session.derive("probe", (prober, perturbation), work, "Perturbing")


def sweeping(session: Session) -> Derived[Sweep]:
    prepared, k = _prober(session), session.kept
    if not prepared.ready:
        return Derived(None, None, prepared.pending, prepared.problem)
    prober = prepared.ready[1]
    return session.derive("sweep", (prober, k), partial(prober.sweep, k), "Trying every size")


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
    result, k = session.result, session.kept
    if not result:
        return Derived(None)

    def work(progress: Progress) -> tuple[Result, Outliers]:
        return result, find_outliers(result, k, progress)

    return session.derive("outliers", (result, k), work, "Looking for outliers")
