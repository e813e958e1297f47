"""The one state that every view draws from, and the gestures that change it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from engine.analysis.stability.trials import own_trial_column
from engine.core.arrays import Bools, Ints, read_only
from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset, Role
from engine.data.orientation import opens_turned
from engine.data.provenance import Unreadable
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce
from engine.methods.registry import METHODS
from engine.methods.result import Result
from engine.readers import ONE_AT_A_TIME, default_scale
from engine.tasks.reduce import Reduce
from gui.model.colouring import Colouring, colour_rows
from gui.model.document import Backing, Document, History, Take
from gui.model.fitter import Fitter
from gui.model.jobs import Jobs
from gui.model.looks import Display, Looks, Until, within
from gui.model.playhead import Playhead
from gui.model.scheduler import Derived, Scheduler, explain
from gui.model.takes import Takes
from gui.model.theme import LIGHT, Theme

CLEANING = "cleaning"  # the job that removes sources
MAX_NAMED = 100  # the points of a matrix start with their names, up to this many


class Session(QObject):
    """Views only read the attributes, and redraw on `changed`."""

    changed = Signal()
    failed = Signal(str)
    unreadable = Signal(object)  # follows `failed` with a Provenance whose choices may help
    encoding_wanted = Signal()  # the user asks to choose the text's encoding
    announced = Signal(str)
    opened = Signal()
    accepted = Signal()  # a file was taken, so any complaint about the last one is over
    closing = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.scheduler = Scheduler(self.jobs, self.changed.emit)
        self.derive = self.scheduler.derive
        self.playhead = Playhead(self)
        self.history = History()
        self.looks = Looks()
        self.theme: Theme = LIGHT
        self.fitter = Fitter(self.scheduler, self._fit_taken, self._fit_ended, self.changed.emit)
        self.selected: Ints = np.empty(0, np.intp)  # sorted rows of the data set
        self.dataset: Dataset | None = None
        self.saved_views: dict[str, Any] = {}  # of an opened project, until each is in sight
        self.muting: frozenset[int] = frozenset()  # the sources that CLEANING is removing
        self.takes = Takes(self.changed.emit)
        self._source: Dataset | None = None
        self._roles: tuple[Role, ...] = ()

    @property
    def display(self) -> Display:
        return self.looks[Display]

    @property
    def fit(self) -> Derived[Result]:
        return self.scheduler[Reduce.slot]

    @property
    def result(self) -> Result | None:
        """While a fit is pending, this is its draft or else the fit before."""
        return self.fit.value

    @property
    def document(self) -> Document | None:
        return self.history.at()

    @property
    def recipe(self) -> Recipe | None:
        return self.document.recipe if self.document else None

    @property
    def is_cleaned(self) -> bool:
        return bool(self.dataset and self.dataset.cleaning)

    @property
    def principal(self) -> Result | None:
        """The result, for views that need it to be made from principal components."""
        return self.result if self.result and self.result.on_principal else None

    @property
    def linear(self) -> Result | None:
        """The result, for views that need it to have loadings."""
        return self.result if self.result and self.result.has_axes else None

    @property
    def k(self) -> int:
        return self.result.k_for(self.recipe) if self.result and self.recipe else 0

    @property
    def kept(self) -> int:
        """K, or as many components as there are while a larger K is being fitted."""
        return min(self.k, self.result.n_components) if self.result else 0

    @property
    def components(self) -> tuple[int, ...]:
        """The components on the x, y and z axes; fewer than three if the fit has fewer."""
        return within(self.display.components, self.result.n_components if self.result else 0)

    @property
    def shown_components(self) -> tuple[int, ...]:
        return self.components if self.display.three_d else self.components[:2]

    @property
    def colouring(self) -> Colouring | None:
        if not (self.dataset and self.recipe):
            return None
        key = (self.dataset, self.recipe.roles, self.display.colour_by, self.display.clusters)
        return self.derive("colouring", key, lambda _: colour_rows(*key)).value

    def selection_mask(self) -> Bools:
        mask = np.zeros(self.dataset.n_rows if self.dataset else 0, np.bool_)
        mask[self.selected] = True
        return mask

    def open(
        self,
        name: str,
        load: Callable[[Progress], Dataset],
        scale: Scale | None = None,
        on_open: Callable[[], None] = lambda: None,
        take: Take | None = None,
        sheet: Dataset | None = None,
    ) -> None:
        """Read in the background. If that fails, what was open stays open.

        The data of a `take`, and pasted cells, are unsaved work from the start.
        A `sheet` labels its rows.
        """

        def work(progress: Progress) -> Document:
            dataset, backing = load(progress), Backing()
            change = f"Open {dataset.name}"
            recipe = Recipe(dataset.roles, scale or default_scale(dataset))
            read = Document(dataset, recipe, change=change, backing=backing)
            if opens_turned(dataset):
                read = replace(read.turned(progress.part(1, 1)), change=change, backing=backing)
            try:
                return (read.labelled(sheet) if sheet else read).started()
            except InputError as error:
                raise InputError(f"{error} {ONE_AT_A_TIME}") from None

        def opened(document: Document) -> None:
            dataset = document.source
            backing, source = document.backing, dataset.provenance
            backing.take = take
            if not take and source and source.pasted is not None:
                backing.take = Take(dataset.name, lambda _: dataset)
            if not backing.take:
                backing.mark(document)
            self.takes.replace(self.document)
            self._push(document)
            on_open()

        self.jobs.start("load", f"Reading {name}", work, opened, self.report)

    def open_take(self, take: Take, on_open: Callable[[], None] = lambda: None) -> None:
        """Show it as it was last worked on or, if that is trials on show, as it came."""
        take.halt()
        if not (left := take.document):
            self.open(take.name, take.collect, take.scale, on_open, take)
            return
        self.jobs.drop("load")
        if left is not self.document:
            self.takes.replace(self.document)
            self._push(replace(left, change=f"Open {take.name}"))
        elif left.before_trials:
            self.leave_trials()
        else:
            self.opened.emit()
        on_open()

    def leave_trials(self) -> None:
        """Go back to the recording or table that the trials were cut from."""
        if (document := self.document) and (uncut := document.before_trials):
            self.jobs.drop("load")
            dataset, recipe = uncut[0], Recipe(uncut[1], document.recipe.scale)
            muted = dataset.cleaning.removed if dataset.cleaning else frozenset()
            self.revise("Leave Trials", dataset=dataset, recipe=recipe, muted=muted)

    def restore(self, document: Document, result: Result | None, views: dict[str, Any]) -> None:
        """Take up saved work. The caller adds the rest, then emits `opened` and refreshes."""
        self.takes.replace(self.document)
        self.history.push(document)
        self._switch_to(document.dataset, result=result)
        self.saved_views, self._roles = views, document.recipe.roles

    def remake(
        self,
        change: str,
        make: Callable[[Progress], Dataset],
        keep: tuple[str, ...] = (),
        carry: Callable[[Dataset], Recipe] | None = None,
    ) -> None:
        """Swap in another version of the data, keeping the settings, the looks, and the
        derived values in `keep`. It arrives fitted, so that a slider can drive it. `carry` gives
        its recipe, where rows and columns need matching up."""
        if not (before := self.document):
            return
        refit = self.result is not None
        # Transposing drops labels, so the table as it came stays unless a file has it.
        in_files = before.source.provenance and before.source.provenance.files

        def work(progress: Progress) -> tuple[Document, Result | None]:
            dataset = replace(make(progress), name=before.dataset.name)
            recipe = replace(before.recipe, roles=dataset.roles, excluded=np.empty(0, np.intp))
            recipe = carry(dataset) if carry else recipe
            document = replace(
                before,
                dataset=dataset,
                recipe=recipe,
                change=change,
                muted=frozenset(),
                upright=None if in_files else before.upright,
            )
            return document, reduce(dataset, recipe, progress) if refit else None

        def made(outcome: tuple[Document, Result | None]) -> None:
            clusters = outcome[1].cluster_column if outcome[1] else None  # the rows are others now
            looks = self.looks.after(Until.REMADE).changing(Display, clusters=clusters)
            self.history.push(outcome[0])
            self._switch_to(outcome[0].dataset, keep, outcome[1])
            self.looks = looks
            self.refresh()

        self.jobs.start("load", "Preparing the data", work, made, self.report)
        self.changed.emit()

    def revise(self, change: str, gesture: str = "", merge: bool = False, **parts: Any) -> None:
        """Change the document, as one undo step called `change`; see `History.push`."""
        if document := self.document:
            self._push(replace(document, change=change, **parts), gesture, merge)

    def edit(self, change: str, gesture: str = "", merge: bool = False, **settings: Any) -> None:
        """Change the recipe."""
        if self.recipe:
            self.revise(change, gesture, merge, recipe=replace(self.recipe, **settings))

    def set_k(self, k: int) -> None:
        if k != self.k:
            self.edit("Change K", "k", merge=True, k=k, variance_target=None)

    def set_method(self, name: str) -> None:
        """K carries over only between methods that both count principal components."""
        if not (recipe := self.recipe) or name == recipe.method:
            return
        if not (METHODS[name].on_principal and METHODS[recipe.method].on_principal):
            recipe = replace(recipe, k=None, variance_target=None)
        recipe = replace(recipe, method=name, options={}, flipped=frozenset())
        self.revise("Change Method", recipe=recipe)

    def set_three_d(self, three_d: bool) -> None:
        """A flat map gains a third dimension, and a map that has at most three loses it again."""
        sizes = self.result.components.sizes if self.result else None
        self.show(three_d=three_d)
        if sizes and (self.k < 3 if three_d else sizes.usual < sizes.most == self.k == 3):
            self.set_k(min(3, sizes.most) if three_d else 2)

    def set_role(self, columns: list[int], role: Role) -> None:
        if self.recipe:
            roles = list(self.recipe.roles)
            for column in columns:
                roles[column] = role
            if tuple(roles) != self.recipe.roles:
                recipe = replace(self.recipe, roles=tuple(roles))
                # New channels are separated anew, unless the data rest on the old separation.
                held = self.document.muted if self.document and self.is_cleaned else frozenset()
                self.revise("Change Roles", recipe=recipe, muted=held)

    def flip(self, component: int) -> None:
        if self.recipe:
            self.edit("Flip Axis", flipped=self.recipe.flipped ^ {component})

    def exclude_selected(self) -> None:
        if self.recipe and len(self.selected):
            excluded = self.selection_mask()
            excluded[self.recipe.excluded] = True
            self.selected = self.selected[:0]
            self.edit("Exclude Rows", excluded=read_only(np.flatnonzero(excluded)))

    def restore_excluded(self) -> None:
        self.edit("Restore Rows", excluded=np.empty(0, np.intp))

    def toggle_transposed(self) -> None:
        if not (document := self.document):
            return
        if document.upright:
            self._push(replace(document.upright, change="Transpose"))
            return

        def turned(made: Document) -> None:
            self._push(replace(made.started(), change="Transpose", backing=document.backing))

        self.jobs.start("load", "Transposing", document.turned, turned, self.report)

    def step(self, offset: int) -> None:
        """Undo with -1, redo with 1."""
        if self.jobs.running(CLEANING):  # the last gesture is not a step yet
            self.jobs.drop(CLEANING)
            self.changed.emit()
        elif self.history.at(offset):
            self.history.position += offset
            self.refresh()

    def show(self, look: type = Display, /, **choices: Any) -> None:
        self.looks = self.looks.changing(look, **choices)
        if self.result:
            self.refresh()
        else:
            self.changed.emit()

    def select(self, rows: Ints, extend: bool = False) -> None:
        mask = self.selection_mask()
        mask &= extend
        mask[rows] = True
        self.selected = read_only(np.flatnonzero(mask))
        self.changed.emit()

    def clear_selection(self) -> None:
        self.select(self.selected[:0])

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.changed.emit()

    def report(self, error: Exception) -> None:
        (self.announced if isinstance(error, Cancelled) else self.failed).emit(explain(error))
        if isinstance(error, Unreadable):
            self.unreadable.emit(error.provenance)
        self.changed.emit()

    def want_result(self) -> None:
        """A table is fitted as it opens, but recordings and trials only once a view asks."""
        if not self.fitter.wanted:
            self.fitter.wanted = True
            self.refresh()

    def close(self) -> None:
        self.closing.emit()
        self.jobs.shut_down()

    def refresh(self) -> None:
        """Bring the result in line with the document."""
        if not (document := self.document):
            return
        self.takes.follow(document)
        if (
            self.dataset
            and self.dataset is not document.dataset
            and self.dataset.raw is document.dataset.raw
        ):
            # Only the removed sources differ, so the views, the sound and the separation stay.
            self.fitter.start_afresh(wanted=False)
            self.dataset = document.dataset
            self.looks = self.looks.changing(Display, clusters=None)
        if document.dataset is not self.dataset:
            before = self._source
            self._switch_to(document.dataset)
            if document.source is not before:
                self.playhead.seek(0.0)
                self.opened.emit()
        if document.recipe.roles != self._roles:
            # Roles decide the legend, and a group hidden in the old one could not be shown again.
            self._roles = document.recipe.roles
            self.looks = self.looks.changing(Display, hidden=frozenset())
        self.fitter.follow(document, max(self.display.components) + 1)
        self.changed.emit()

    def _push(self, document: Document, gesture: str = "", merge: bool = False) -> None:
        self.history.push(document, gesture, merge)
        self.refresh()

    def _switch_to(
        self, dataset: Dataset, keep: tuple[str, ...] = (), result: Result | None = None
    ) -> None:
        self.scheduler.clear(keep)
        self.fitter.start_afresh(dataset.signal is None and dataset.trials is None, result)
        self.dataset, self.saved_views = dataset, {}
        self.selected = self.selected[:0]
        named = dataset.pairwise is not None and dataset.n_rows <= MAX_NAMED
        self.looks = Looks().changing(Display, trials=own_trial_column(dataset), names=named)
        self._source = self.document.source if self.document else None

    def _fit_taken(self, result: Result, before: Result | None) -> None:
        if len(self.selected):
            self.selected = read_only(result.rows[self.selection_mask()[result.rows]])
        if clusters := result.cluster_column:
            self.looks = self.looks.changing(Display, clusters=clusters)
            if not before or before.recipe.method != result.recipe.method:
                self.looks = self.looks.changing(Display, colour_by="clusters", hidden=frozenset())

    def _fit_ended(self, back_to: Document | None) -> None:
        if back_to:
            # Go back to the settings that the picture shows; Redo tries again.
            self.history.return_to(back_to)
            self.announced.emit("Cancelled. The previous settings are back.")
            if not self.result or max(self.display.components) >= self.result.scores.shape[1]:
                self.looks = self.looks.changing(Display, components=Display.components)
        self.refresh()
