"""What is worked out from the result for more than one view: K, stability, outliers."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from engine.analysis.choosing_k import Suggestion, suggest_k
from engine.analysis.new_rows import Projected, project
from engine.analysis.outliers import Outliers, find_outliers
from engine.analysis.stability import (
    Perturbation,
    Prober,
    Stability,
    Sweep,
    axes_to_probe,
    quick_verdict,
)
from engine.analysis.stability.trials import trial_codes
from engine.core.progress import Progress
from engine.data.dataset import Role
from engine.methods.result import Result
from gui.model.derive import Derived
from gui.model.session import Session

Reading = TypeVar("Reading")
PROBE_SLOTS = ("probe", "angles", "loading intervals")
CROWD_ROWS = 10_000
PLOT_S = 0.08


@dataclass(frozen=True, eq=False)
class Probe:
    """Replicates, with the fit that they are about."""

    result: Result
    stability: Stability
    trials: int | None


def _judged(stability: Stability) -> Stability:
    """With many axes the groups are slow to find, so the worker finds them. They are kept."""
    _ = stability.groups
    return stability


def _let_the_plot_go_first(result: Result, progress: Progress) -> None:
    """On a worker. A crowd is drawn sooner if nothing competes with it for the cores."""
    if len(result.rows) >= CROWD_ROWS:
        time.sleep(PLOT_S)
        progress(0)


def suggestions(session: Session) -> tuple[Suggestion, ...]:
    if not (result := session.principal):
        return ()

    def work(progress: Progress) -> tuple[Suggestion, ...]:
        _let_the_plot_go_first(result, progress)
        return suggest_k(result, progress)

    key = (result.preprocessed, len(result.spectrum))
    return session.derive("suggestions", key, work, "Suggesting K").current or ()


def loadings_verdict(session: Session) -> Stability | None:
    result = session.principal
    if not (result and result.nested):
        return None

    trials = session.display.trials

    def work(progress: Progress) -> Stability:
        _let_the_plot_go_first(result, progress)
        if trials is None:
            return _judged(quick_verdict(result, progress))
        # Rows of one trial are alike, so resampling them singly would flatter every axis.
        units = trial_codes(result, result.dataset.columns[trials])
        prober = Prober(result, axes_to_probe(result, 3), result.recipe.seed, units)
        return _judged(
            prober.probe(Perturbation("resampling"), progress=progress.previewing(lambda _: None))
        )

    return session.derive("verdict", (result.components, trials), work, "Checking stability").ready


def trial_column(session: Session) -> int | None:
    """The column of trials, for as long as it is a label and the rows are resampled."""
    column, result = session.display.trials, session.principal
    if column is None or not result or session.display.perturbation.kind != "resampling":
        return None
    return column if result.recipe.roles[column] is Role.LABEL else None


def _prober(session: Session) -> Derived[tuple[Result, Prober]]:
    if not (result := session.principal):
        return Derived(None)
    n_axes, trials = axes_to_probe(result, session.kept), trial_column(session)

    def work(progress: Progress) -> tuple[Result, Prober]:
        units = None if trials is None else trial_codes(result, result.dataset.columns[trials])
        # Trials start as what is drawn, so having none is the choice of single rows.
        single = trials is None and result.dataset.trials is not None
        seed = result.recipe.seed
        return result, Prober(result, n_axes, seed, units, progress, single_rows=single)

    key = (result.components, result.recipe.flipped, n_axes, trials)
    return session.derive("prober", key, work, "Preparing to perturb")


def probing(session: Session) -> Derived[Probe]:
    """While the next replicates are on their way, the value is the ones before."""
    prepared, perturbation = _prober(session), session.display.perturbation
    if not prepared.ready:
        before = session.derived.latest("probe")
        before = before if _fits(session, before) and not prepared.problem else None
        return Derived(None, before, prepared.pending, prepared.problem)
    (result, prober), trials = prepared.ready, trial_column(session)

    def work(progress: Progress) -> Probe:
        due = 0.0

        def preview(so_far: Stability) -> Probe | None:
            """Judging takes no more than a third of the time."""
            nonlocal due
            if (started := time.perf_counter()) < due:
                return None
            probe = Probe(result, _judged(so_far), trials)
            due = started + 3 * (time.perf_counter() - started)
            return probe

        stability = prober.probe(perturbation, progress=progress.previewing(preview))
        return Probe(result, _judged(stability), trials)

    series = (prober, perturbation.kind)
    latest = session.derive("probe", (prober, perturbation), work, "Perturbing", series)
    return latest if _fits(session, latest.value) else replace(latest, value=None)


def _fits(session: Session, probe: Probe | None) -> bool:
    """Replicates may lag a step behind a slider, but never stand for another fit or question."""
    result = session.principal
    if not (probe and result) or probe.trials != trial_column(session):
        return False
    if probe.stability.perturbation.kind != session.display.perturbation.kind:
        return False
    remade = probe.result.dataset is not result.dataset
    same_signs = probe.result.recipe.flipped == result.recipe.flipped
    return remade or (probe.result.components is result.components and same_signs)


def read_probe(
    session: Session, slot: str, read: Callable[[Probe, int], Reading], choice: int
) -> Reading | None:
    """What `read` makes of the replicates in the background. `slot` is one of PROBE_SLOTS."""
    if not (probe := probing(session).value):
        return None
    latest = session.derive(
        slot, (probe, choice), lambda _: (probe, read(probe, choice)), series=probe.result
    ).value
    return latest[1] if latest and _fits(session, latest[0]) else None


def sweeping(session: Session) -> Derived[Sweep]:
    prepared = _prober(session)
    if not prepared.ready:
        return Derived(None, None, prepared.pending, prepared.problem)
    prober = prepared.ready[1]
    k = min(session.kept, prober.n_axes)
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
    if not (result := session.principal):
        return Derived(None)

    def work(progress: Progress) -> tuple[Result, Outliers]:
        return result, find_outliers(result, progress)

    return session.derive("outliers", (result,), work, "Looking for outliers")


@contextmanager
def nothing_slow(session: Session) -> Iterator[None]:
    before, session.derived.quick_only = session.derived.quick_only, True
    try:
        yield
    finally:
        session.derived.quick_only = before


def stability_at_hand(session: Session) -> Stability | None:
    with nothing_slow(session):
        probe = probing(session).ready if session.result and session.result.nested else None
    return probe.stability if probe else None


def probe_again(session: Session) -> None:
    """See the replicates through, whichever tab is in sight, unless the settings change first."""
    document = session.document

    def advance() -> None:
        waiting = session.document is document and (
            session.jobs.running("fit") or probing(session).pending
        )
        if not waiting:
            session.changed.disconnect(advance)

    session.changed.connect(advance)
    advance()
