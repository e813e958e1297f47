"""The Stability tab's choices, and the replicates that it derives from the session."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, TypeVar

from engine.analysis.stability import Perturbation, Prober, Stability, Sweep
from engine.core.progress import Progress
from engine.methods.result import Result
from engine.tasks.stability import Probe as ProbeTask
from gui.model.analyses import judged
from gui.model.looks import Kept, Until
from gui.model.scheduler import Derived
from gui.model.session import Session

Reading = TypeVar("Reading")
RESAMPLING = Perturbation("resampling")
PROBE_SLOTS = (ProbeTask.slot, "angles", "loading intervals")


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


def _task(session: Session) -> ProbeTask | None:
    if not (result := session.principal) or result.dataset.pairwise:
        return None
    perturbation = session.looks[StabilityLook].perturbation
    return ProbeTask.of(result, session.kept, perturbation, session.display.trials)


def trial_column(session: Session) -> int | None:
    task = _task(session)
    return task.trial_column if task else None


def _prober(session: Session) -> Derived[tuple[Result, Prober]]:
    if not (task := _task(session)):
        return Derived(None)

    def work(progress: Progress) -> tuple[Result, Prober]:
        return task.result, task.prober(progress)

    return session.derive("prober", task.prober_key, work, "Preparing to perturb")


def probing(session: Session) -> Derived[Probe]:
    """While the next replicates are on their way, the value is the ones before."""
    prepared, task = _prober(session), _task(session)
    if not (task and prepared.ready):
        before = session.scheduler.latest(ProbeTask.slot)
        return prepared.holding_up(
            before if _fits(session, before) and not prepared.problem else None
        )
    (result, prober), trials = prepared.ready, task.trial_column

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

        stability = task.run(progress.previewing(preview), prober=prober)
        return Probe(result, judged(stability), trials)

    series = (prober, task.perturbation.kind)
    latest = session.derive(task.slot, task.key, work, task.doing, series)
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
        return prepared.holding_up()
    prober = prepared.ready[1]
    k = min(session.kept, prober.n_axes)
    return session.derive("sweep", (prober, k), partial(prober.sweep, k), "Trying every size")


def stability_at_hand(session: Session) -> Stability | None:
    with session.scheduler.at_hand_only():
        probe = probing(session).ready if session.result and session.result.nested else None
    return probe.stability if probe else None


def probe_again(session: Session) -> None:
    """See the replicates through, whichever tab is in sight, unless the settings change first."""
    document = session.document

    def advance() -> None:
        waiting = session.document is document and (session.fit.pending or probing(session).pending)
        if not waiting:
            session.changed.disconnect(advance)

    session.changed.connect(advance)
    advance()
