"""What the Compare tab derives from the session: one fit for each pane, one after another."""

from dataclasses import replace

from engine.analysis.trustworthiness import trustworthiness
from engine.core.progress import Progress
from engine.project.setup import Contender
from engine.project.work import Judged
from engine.tasks.reduce import Reduce
from gui.model.document import Document
from gui.model.scheduler import Derived
from gui.model.session import Session

MIN_PANES, MAX_PANES = 2, 4
SUGGESTED = ("pca", "tsne", "umap", "isomap")


def contenders(session: Session) -> tuple[Contender, ...]:
    """Until the user picks some: PCA, and the method of Explore or else t-SNE."""
    if not (document := session.document):
        return ()
    recipe = document.recipe
    own = Contender(recipe.method, recipe.options) if recipe.method != "pca" else Contender("tsne")
    return document.compared or (Contender("pca"), own)


def _task(document: Document, contender: Contender) -> Reduce:
    """The same rows, columns and scaling as in Explore."""
    plain = replace(document.recipe, k=None, variance_target=None, flipped=frozenset())
    return Reduce(
        document.dataset, replace(plain, method=contender.method, options=contender.options)
    )


def comparing(session: Session, pane: int) -> Derived[Judged]:
    """A pane waits for those before it, so that each is timed with the cores to itself."""
    document, slot, entered = session.document, f"compare {pane}", contenders(session)
    if not document or pane >= len(entered):
        session.scheduler.abandon(slot)
        return Derived(None)
    task = _task(document, entered[pane])
    if not session.scheduler.knows(slot, task.key) and (
        session.fit.pending or any(comparing(session, each).pending for each in range(pane))
    ):
        session.scheduler.abandon(slot)
        return Derived(None, pending=True)
    reuse = session.fitter.recent(task.recipe)

    def work(progress: Progress) -> Judged:
        result = task.run(progress.part(0, 0.9).previewing(Judged), reuse)
        if not result.dataset.has_points:
            result.require_samples("A comparison")
        judging = progress.part(0.9, 1, "Judging the neighbours")
        return Judged(result, trustworthiness(result, 2, judging))

    latest = session.derive(slot, task.key, work, "Comparing")
    if latest.ready:
        session.fitter.remember(latest.ready.result)
    return latest


def comparison_notes(session: Session) -> tuple[str, ...]:
    """Those on the data once, then each method's own under its title."""
    assert session.dataset
    shared, own = list(session.dataset.notes), []
    for judged in filter(None, judged_at_hand(session)):
        result = judged.result
        shared += [note for note in result.notes if note not in result.components.notes]
        own += [f"{result.method.title}: {note}" for note in result.components.notes]
        shared += [judged.trust.basis] if judged.trust else []
    return tuple(dict.fromkeys(shared + own))


def judged_at_hand(session: Session) -> tuple[Judged | None, ...]:
    with session.scheduler.at_hand_only():
        return tuple(comparing(session, pane).ready for pane in range(len(contenders(session))))


def adopt_judged(session: Session, saved: tuple[Judged | None, ...]) -> None:
    assert session.document
    for pane, (contender, judged) in enumerate(zip(contenders(session), saved, strict=False)):
        if judged:
            session.scheduler.adopt(
                f"compare {pane}", _task(session.document, contender).key, judged
            )


def change_pane(session: Session, pane: int, contender: Contender) -> None:
    before = contenders(session)
    if contender != before[pane]:
        session.revise(
            "Change Comparison", compared=(*before[:pane], contender, *before[pane + 1 :])
        )


def add_pane(session: Session) -> None:
    before = contenders(session)
    method = next(name for name in SUGGESTED if name not in {each.method for each in before})
    session.revise("Add to Comparison", compared=(*before, Contender(method)))


def remove_pane(session: Session, pane: int) -> None:
    before = contenders(session)
    session.revise("Remove from Comparison", compared=(*before[:pane], *before[pane + 1 :]))


def show_in_explore(session: Session, pane: int) -> None:
    if document := session.document:
        entered = contenders(session)
        session.revise(
            "Change Method", recipe=_task(document, entered[pane]).recipe, compared=entered
        )
