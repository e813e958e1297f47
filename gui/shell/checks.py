"""The bar above the plots: questions about the data, and what was done on clear evidence."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QWidget

from engine.analysis.dominance import dominance
from engine.core.arrays import read_only
from engine.core.options import Options
from engine.core.progress import Progress
from engine.data.checks import Check
from engine.data.dataset import Dataset, Role
from engine.data.orientation import opens_turned
from engine.data.presets import PRESET, UNPREPARED, with_preset
from engine.data.recipe import Recipe, Scale
from engine.readers import default_scale, read_again
from gui.model.document import Document
from gui.model.follow import Follower
from gui.model.looks import Looks
from gui.model.session import Session
from gui.widgets.controls import button, label, tool
from gui.widgets.layout import STRETCH, boxed, column, row

SHOWN = 2  # the rest wait behind a count
MIN_HEIGHT, MAX_HEIGHT = 40, 168
_OF_THE_FIT = {"exclude", "ignore", "scale"}  # any other change reads the source again


def checks_of(session: Session) -> list[Check]:
    """Questions first, and with those that were dismissed."""
    if not (document := session.document):
        return []
    found, result = list(document.dataset.checks), session.result
    if document.holds_counts:  # the window also offers the way back to the preset
        found += document.preset_checks or [UNPREPARED]
    if result and result.dataset is document.dataset and result.shares_fit_with(document.recipe):
        found += dominance(result)
    for each in document.answered:
        if each.change.keys() <= _OF_THE_FIT:
            stands = _is_in_effect(each, document)
        else:  # a rule that was overruled may offer the way back itself
            stands = not any(_are_alike(each, own) for own in document.dataset.checks)
        found += [each] * stands
    for each in document.upright.dataset.checks if document.upright else ():
        if "transpose" in each.change and not any(_are_alike(each, own) for own in found):
            found.append(Check(each.kind, _done(each), True, "Turn back", {"transpose": False}))
    return sorted(found, key=lambda each: each.applied)


def _are_alike(one: Check, other: Check) -> bool:
    return one.kind == other.kind and bool(one.change.keys() & other.change.keys())


def act_on(session: Session, check: Check) -> None:
    """Make the check's change as one undo step, and remember the way back."""
    if not (document := session.document):
        return
    if "encoding" in check.change:  # its change is only the likeliest of many
        session.encoding_wanted.emit()
        return
    if "transpose" in check.change:
        session.toggle_transposed()
        return
    if preset := check.change.get(PRESET.name):
        plain = replace(document.recipe, scale=default_scale(document.source))
        session.revise(check.action, recipe=with_preset(plain, str(preset)))
        return
    if not check.change.keys() <= _OF_THE_FIT:
        _read_again(session, document, check)
        return
    answered = tuple(each for each in document.answered if each.key != check.key)
    if not check.applied:
        answered += (replace(check, text=_done(check), applied=True, action="Undo"),)
    session.revise(check.action, recipe=_changed(document, check), answered=answered)


def _done(check: Check) -> str:
    return f"You chose “{check.action}” for this: {check.text}"


def _changed(document: Document, check: Check) -> Recipe:
    """The recipe with the check's change or, if it was applied, without."""
    recipe, change = document.recipe, check.change
    if (at := change.get("exclude")) is not None:
        merge = np.setdiff1d if check.applied else np.union1d
        return replace(recipe, excluded=read_only(merge(recipe.excluded, [int(at)])))
    if "scale" in change:
        return replace(recipe, scale=Scale.NONE if check.applied else Scale(str(change["scale"])))
    role = Role.MEASUREMENT if check.applied else Role.IGNORED
    pairs = zip(document.dataset.columns, recipe.roles, strict=True)
    roles = (role if each.name == change["ignore"] else own for each, own in pairs)
    return replace(recipe, roles=tuple(roles))


def _is_in_effect(check: Check, document: Document) -> bool:
    """The sidebar and the Data tab can take the change back too."""
    now, done = document.recipe, _changed(document, replace(check, applied=False))
    return (now.scale, now.roles, len(now.excluded)) == (done.scale, done.roles, len(done.excluded))


def _read_again(session: Session, document: Document, check: Check) -> None:
    from engine.project.links import Changed
    from gui.shell.projects.takeover import take_over

    if not (source := document.provenance):
        session.failed.emit("This data was made in the window, so it cannot be read again.")
        return
    choices = {name: v for name, v in {**source.given, **check.change}.items() if v is not None}
    # Row numbers may change, so the answers about the fit go; their effects are carried over.
    answered = [each for each in document.answered if not each.change.keys() <= _OF_THE_FIT]
    if check in answered:
        answered.remove(check)
    else:
        answered = [each for each in answered if not _are_alike(each, check)]
        answered.append(_way_back(check, source.given))
    looks = session.looks

    def work(progress: Progress) -> tuple[Document, Looks, list[str]]:
        dataset = read_again(source, choices, progress.part(0, 0.8))
        changed = [Changed(dataset, document.source.values)]
        before = _with_defaults_of(dataset, document)
        renewed, carried, notes = take_over(before, looks, changed, progress.part(0.8, 1))
        if renewed.upright and opens_turned(document.source) and not opens_turned(dataset):
            return renewed.upright, Looks(), []
        if opens_turned(dataset) and not (document.upright or opens_turned(document.source)):
            return replace(renewed.turned(), backing=document.backing), Looks(), []
        return renewed, carried, notes

    def done(outcome: tuple[Document, Looks, list[str]]) -> None:
        if session.document is not document:  # edited meanwhile, and those edits must stay
            if session.document and session.document.source is document.source:
                act_on(session, check)
            return
        renewed = replace(outcome[0], change=check.action, answered=tuple(answered))
        if renewed.upright:  # which Turn back returns to
            renewed = replace(renewed, upright=replace(renewed.upright, answered=renewed.answered))
        session.history.push(renewed, keep_sources=True)
        session.refresh()
        session.looks = outcome[1]
        session.refresh()
        if not all(each.is_unchanged() for each in source.files):
            session.announced.emit(
                "The file was read as it is now. It changed after it was opened."
            )
        elif len(document.recipe.excluded) or document.recipe.roles != document.dataset.roles:
            session.announced.emit(" ".join(outcome[2]))

    session.jobs.start("load", "Reading the data again", work, done, session.report)


def _way_back(check: Check, given: Options) -> Check:
    change = {name: given.get(name) for name in check.change}
    return Check(check.kind, _done(check), not check.applied, "Take that back", change)


def _with_defaults_of(new: Dataset, document: Document) -> Document:
    """Only the roles and scale that the user set carry over. The rest are the new reading's."""
    if document.recipe.scale == default_scale(document.source) and not document.dataset.trials:
        document = replace(document, recipe=replace(document.recipe, scale=default_scale(new)))
    if document.upright:
        return replace(document, upright=_with_defaults_of(new, document.upright))
    usual = {each.name: each.role for each in new.columns}
    pairs = zip(document.dataset.columns, document.recipe.roles, strict=True)
    roles = (usual.get(each.name, role) if role == each.role else role for each, role in pairs)
    return replace(document, recipe=replace(document.recipe, roles=tuple(roles)))


class CheckLine(QFrame):
    def __init__(self, session: Session, check: Check, is_question: bool) -> None:
        super().__init__()
        self.check = check
        self.setObjectName("question" if is_question else "done")
        self.text = label(check.text, wrap=True)
        self.text.setMinimumWidth(1)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.act = button(check.action, partial(act_on, session, check), "link")
        self.act.setAccessibleDescription(check.text)
        self.dismiss = tool(session, "close", "Dismiss", partial(self._dismiss, session))
        self.setLayout(row(4, (self.text, 1), self.act, self.dismiss, margin=2))
        self.act.setVisible(bool(check.change))

    def _dismiss(self, session: Session) -> None:
        if document := session.document:
            session.revise("Dismiss", dismissed=document.dismissed | {self.check.key})


class ChecksBar(QFrame):
    """Takes no room while there is nothing to say, and never more than `MAX_HEIGHT`."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._unfolded = session, False
        self.lines: list[CheckLine] = []
        self._list = column(spacing=3)
        self._content = boxed(self._list, "scrolled")
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setWidget(self._content)
        self.more = button("", self._toggle, "link")
        self.more.setMinimumWidth(64)
        layout = row((self._scroll, 1), column(5, self.more, STRETCH), spacing=4)
        layout.setContentsMargins(8, 6, 8, 0)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._checks: list[Check] = []
        self.hide()

    def follow(self, parent: QWidget) -> None:
        """A hidden widget follows nothing, so its `parent` does so for it."""
        session = self._session
        Follower(parent, session, self._update, lambda: (session.document, session.result))

    def _update(self) -> None:
        document = self._session.document
        dismissed = document.dismissed if document else frozenset()
        checks = [each for each in checks_of(self._session) if each.key not in dismissed]
        if checks != self._checks:
            self._checks = checks
            self._fill()

    def _toggle(self) -> None:
        self._unfolded = not self._unfolded
        self._fill()

    def _fill(self) -> None:
        for line in self.lines:
            self._list.removeWidget(line)
            line.hide()
            line.deleteLater()
        answered = self._session.document.answered if self._session.document else ()
        self.lines = [
            CheckLine(self._session, each, not (each.applied or each in answered))
            for each in self._checks[: None if self._unfolded else SHOWN]
        ]
        for line in self.lines:
            self._list.addWidget(line)
            line.show()
        rest = len(self._checks) - SHOWN
        self.more.setText("Fewer" if self._unfolded else f"{rest} more")
        self.more.setVisible(rest > 0)
        self.setVisible(bool(self.lines))
        self.updateGeometry()

    def minimumSizeHint(self) -> QSize:
        """The lines scroll before the window would grow."""
        return QSize(0, min(self.sizeHint().height(), MIN_HEIGHT))

    def sizeHint(self) -> QSize:
        width = self.width() - 16 - (self.more.sizeHint().width() + 20) * (not self.more.isHidden())
        return QSize(0, min(self._list.heightForWidth(width) + 6, MAX_HEIGHT))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self.updateGeometry()
