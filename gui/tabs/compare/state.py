"""What the Compare tab derives from the session: one fit for each pane, one after another."""

from dataclasses import replace

from engine.analysis.trustworthiness import trustworthiness
from engine.core.progress import Progress
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.project.setup import Contender
from engine.project.work import Judged
from gui.model.derive import Derived
from gui.model.document import Document
from gui.model.follow import Same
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


def _recipe(document: Document, contender: Contender) -> Recipe:
    """The same rows, columns and scaling as in Explore."""
    plain = replace(document.recipe, k=None, variance_target=None, flipped=frozenset())
    return replace(plain, method=contender.method, options=contender.options)


def _key(document: Document, contender: Contender) -> object:
    own = document.recipe
    return (
        document.dataset,
        own.roles,
        own.scale,
        own.steps,
        Same(own.excluded),
        contender,
    )


def comparing(session: Session, pane: int) -> Derived[Judged]:
    """A pane waits for those before it, so that each is timed with the cores to itself."""
    document, slot, entered = session.document, f"compare {pane}", contenders(session)
    if not document or pane >= len(entered):
        session.derived.abandon(slot)
        return Derived(None)
    key, recipe = _key(document, entered[pane]), _recipe(document, entered[pane])
    if not session.derived.knows(slot, key) and (
        session.jobs.running("fit") or any(comparing(session, each).pending for each in range(pane))
    ):
        session.derived.abandon(slot)
        return Derived(None, pending=True)
    reuse = session.fitter.recent.fit_for(recipe)

    def work(progress: Progress) -> Judged:
        result = reduce(document.dataset, recipe, progress.part(0, 0.9).previewing(Judged), reuse)
        judging = progress.part(0.9, 1, "Judging the neighbours")
        return Judged(result, trustworthiness(result, 2, judging))

    latest = session.derive(slot, key, work, "Comparing")
    if latest.ready:
        session.fitter.recent.add(latest.ready.result)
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
    """Starts no work."""
    assert session.document
    return tuple(
        session.derived.at_hand(f"compare {pane}", _key(session.document, contender))
        for pane, contender in enumerate(contenders(session))
    )


def adopt_judged(session: Session, saved: tuple[Judged | None, ...]) -> None:
    assert session.document
    for pane, (contender, judged) in enumerate(zip(contenders(session), saved, strict=False)):
        if judged:
            session.derived.adopt(f"compare {pane}", _key(session.document, contender), judged)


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
        session.revise("Change Method", recipe=_recipe(document, entered[pane]), compared=entered)
