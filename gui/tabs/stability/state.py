"""The Stability tab's choices, and the replicates that it derives from the session."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, TypeVar

from engine.analysis.stability import (
    Perturbation,
    Prober,
    Stability,
    Sweep,
    axes_to_probe,
)
from engine.analysis.stability.trials import trial_codes
from engine.core.progress import Progress
from engine.data.dataset import Role
from engine.methods.result import Result
from gui.model.analyses import judged, nothing_slow
from gui.model.derive import Derived
from gui.model.looks import Kept, Until
from gui.model.session import Session

Reading = TypeVar("Reading")


RESAMPLING = Perturbation("resampling")
PROBE_SLOTS = ("probe", "angles", "loading intervals")


@dataclass(frozen=True)
class StabilityLook:
    """`probed_axis` is the component whose loadings are shown with intervals."""

    perturbation: Annotated[Perturbation, Kept(None)] = RESAMPLING
    probed_axis: Annotated[int, Kept("stability.probed-axis", Until.FILE_CHANGED)] = 0


@dataclass(frozen=True, eq=False)
class Probe:
    """Replicates, with the fit that they are about."""

    result: Result
    stability: Stability
    trials: int | None


def trial_column(session: Session) -> int | None:
    """The column of trials, for as long as it is a label and the rows are resampled."""
    column, result = session.display.trials, session.principal
    if (
        column is None
        or not result
        or session.looks[StabilityLook].perturbation.kind != "resampling"
    ):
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
    prepared, perturbation = _prober(session), session.looks[StabilityLook].perturbation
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
            probe = Probe(result, judged(so_far), trials)
            due = started + 3 * (time.perf_counter() - started)
            return probe

        stability = prober.probe(perturbation, progress=progress.previewing(preview))
        return Probe(result, judged(stability), trials)

    series = (prober, perturbation.kind)
    latest = session.derive("probe", (prober, perturbation), work, "Perturbing", series)
    return latest if _fits(session, latest.value) else replace(latest, value=None)


def _fits(session: Session, probe: Probe | None) -> bool:
    """Replicates may lag a step behind a slider, but never stand for another fit or question."""
    result = session.principal
    if not (probe and result) or probe.trials != trial_column(session):
        return False
    if probe.stability.perturbation.kind != session.looks[StabilityLook].perturbation.kind:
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
