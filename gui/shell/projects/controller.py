"""Saves and opens projects, and asks before unsaved work is lost."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, Qt, Signal
from PySide6.QtWidgets import QMessageBox, QWidget

from engine.core.progress import Progress
from engine.core.wording import listing
from engine.readers import PROJECT_SUFFIX
from gui.model.document import Document, Take
from gui.model.session import Session
from gui.widgets.files import ask_to_save, data_stem, remember

Buttons = QMessageBox.StandardButton
Then = Callable[[], object]


class _SavedElsewhere(Exception):
    """The project's file is no longer the one that this work last read or wrote."""

    def __init__(self, stamp: object) -> None:
        self.stamp = stamp


class ProjectController(QObject):
    saved = Signal()

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._window = session, window

    @property
    def path(self) -> Path | None:
        """The project that the open work belongs to."""
        return self._session.document.backing.path if self._session.document else None

    @property
    def unsaved(self) -> bool:
        """Whether closing would lose anything."""
        return self.edited or bool(self._session.takes)

    @property
    def edited(self) -> bool:
        """Whether the work on show is unsaved."""
        document = self._session.document
        return bool(document and not document.backing.holds(document, self._session.looks))

    def open(self, path: Path, on_open: Then | None = None) -> None:
        """With `on_open`, the file is a copy that was recovered, and not the work's own place."""
        from engine.project.archive import stamp_of
        from gui.shell.projects.contents import Loaded, load_project

        session = self._session

        def work(progress: Progress) -> tuple[object, Loaded]:
            # Stamped first: a save that comes in between then counts as another's.
            return stamp_of(path), load_project(path, progress)

        def loaded(outcome: tuple[object, Loaded]) -> None:
            stamp, opening = outcome
            if not opening.changed:
                take_up(stamp, opening)
                return
            offer = "The data as it is now can take over the settings, and be fitted again."
            self._choose(
                "Linked data has changed",
                f"{listing(opening.changed)} has changed since {path.name} was saved.",
                "\n".join(
                    [f"{offer} The project’s file stays as it is.\n", *opening.notes]
                ).strip(),
                {"Use the Changed Data": partial(take_up, stamp, opening)},
            )

        def take_up(stamp: object, opening: Loaded) -> None:
            opening.put_back(session)
            if on_open:
                on_open()
            # With changed data it is new work, as the file alone still has the earlier results.
            elif (document := session.document) and not opening.changed:
                document.backing.mark(document, path.absolute(), session.looks)
                document.backing.stamps[_real(path)] = stamp
                remember(path)
            self.saved.emit()

        session.jobs.start("load", f"Opening {path.name}", work, loaded, session.report)

    def save(self, then: Then = lambda: None) -> None:
        if self.path:
            self._write(then, self.path)
        else:
            self.save_as(then)

    def save_as(self, then: Then = lambda: None) -> None:
        if self._session.dataset:
            name = self.path.name if self.path else data_stem(self._session) + PROJECT_SUFFIX
            ask_to_save(self._window, name, partial(self._write, then), "Save project")

    def _write(self, then: Then, path: Path) -> None:
        from engine.project.archive import stamp_of, write_project
        from gui.shell.projects.contents import take_project

        session = self._session
        document, looks = session.document, session.looks
        project = take_project(session, self._window)
        assert document
        if path.suffix.lower() != PROJECT_SUFFIX:
            session.failed.emit(
                f"Nothing was saved: a project’s name must end in {PROJECT_SUFFIX}."
            )
            return

        place, stamps = _real(path), document.backing.stamps

        def work(progress: Progress) -> list[str]:
            # Windows take turns, so that none saves between another's look and its write.
            lock = QLockFile(str(place.with_name(f".{place.name}.lock")))
            while not lock.tryLock(100) and lock.error() == QLockFile.LockError.LockFailedError:
                progress(0.0)
            try:
                if (found := stamp_of(place)) is not None and found != stamps.get(place, found):
                    raise _SavedElsewhere(found)
                links = write_project(path, project, progress)
                stamps[place] = stamp_of(place)
            finally:
                lock.unlock()
            return links

        def failed(error: Exception) -> None:
            if not isinstance(error, _SavedElsewhere):
                session.report(error)
                return

            def overwrite() -> None:
                stamps[place] = error.stamp
                self._write(then, path)

            def keep_both() -> None:
                others = (path.with_stem(f"{path.stem} {order}") for order in count(2))
                beside = next(each for each in others if not each.exists())
                stamps[_real(beside)] = None  # another window may be taking the same name
                self._write(then, beside)

            self._choose(
                "Saved elsewhere",
                f"{path.name} has been changed by another window or program.",
                "Keep Both saves your work beside it, under a numbered name. Replace loses "
                "the other’s changes.",
                {"Keep Both": keep_both, "Replace": overwrite},
            )

        def written(links: list[str]) -> None:
            document.backing.mark(document, path.absolute(), looks)
            session.takes.mark_saved(document)
            remember(path)
            linked = f". The data is linked, not copied, so keep {listing(links)}." * bool(links)
            session.announced.emit(f"Saved {path}{linked}")
            self.saved.emit()
            then()

        session.jobs.start("save", f"Saving {path.name}", work, written, failed, saves=True)

    def before_replacing(self, then: Then, keeps_data: bool = False) -> None:
        """Settings that take a click to make again are not asked about; Undo brings them back."""
        session, document = self._session, self._session.document

        def forgo() -> None:
            session.takes.forgone = document
            then()

        if document and self.edited and _is_hard_to_redo(document, keeps_data):
            question = f"Save your work on {document.dataset.name} first?"
            self._ask(question, partial(self.save, then), forgo)
        else:
            then()

    def open_take(self, take: Take, then: Callable[[], None] = lambda: None) -> None:
        begin = partial(self._session.open_take, take, then)
        if take is self._take_on_show:
            begin()
        else:
            self.before_replacing(begin)

    def save_take(self, take: Take) -> None:
        if take is self._take_on_show:
            self.save()
        else:
            self.open_take(take, self.save)

    def discard_take(self, take: Take) -> None:
        drop = partial(self._session.takes.drop, take)
        self._ask(f"Save {take.name} first?", partial(self.save_take, take), drop)

    @property
    def _take_on_show(self) -> Take | None:
        return self._session.document.backing.take if self._session.document else None

    def before_closing(self, then: Then) -> None:
        """Nothing is dropped on the way, so that a later Cancel keeps everything."""
        session = self._session
        others = [each for each in session.takes if each is not self._take_on_show]

        def ask_next() -> None:
            if not others:
                then()
                return
            take = others.pop()
            save = partial(session.open_take, take, partial(self.save, ask_next))
            self._ask(f"Save {take.name} ({take.began}) before closing?", save, ask_next)

        if session.dataset and self.edited:
            question = f"Save your work on {session.dataset.name} before closing?"
            self._ask(question, partial(self.save, ask_next), ask_next)
        else:
            ask_next()

    def _choose(self, title: str, text: str, detail: str, choices: Mapping[str, Then]) -> None:
        """The first choice is the default, and loses nothing. Cancel is added."""
        box = QMessageBox(self._window, text=text, textFormat=Qt.TextFormat.PlainText)
        box.setWindowTitle(title)
        box.setInformativeText(detail)
        roles = (QMessageBox.ButtonRole.AcceptRole, QMessageBox.ButtonRole.DestructiveRole)
        buttons = [box.addButton(*pair) for pair in zip(choices, roles, strict=False)]
        box.addButton(Buttons.Cancel)
        box.setDefaultButton(buttons[0])

        def answered() -> None:
            box.deleteLater()
            for each, act in zip(buttons, choices.values(), strict=True):
                if box.clickedButton() is each:
                    act()

        box.finished.connect(answered)
        box.open()

    def _ask(self, question: str, save: Then, then: Then) -> None:
        box = QMessageBox(self._window, text=question, textFormat=Qt.TextFormat.PlainText)
        box.setWindowTitle("Unsaved work")
        box.setInformativeText("A project keeps the data, the settings, the results and the views.")
        box.setStandardButtons(Buttons.Save | Buttons.Discard | Buttons.Cancel)
        box.button(Buttons.Discard).setText("Don’t Save")
        box.setDefaultButton(Buttons.Save)

        def answered(answer: int) -> None:
            box.deleteLater()
            if answer == Buttons.Save:
                save()
            elif answer == Buttons.Discard:
                then()

        box.finished.connect(answered)
        box.open()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_hard_to_redo(document: Document, keeps_data: bool) -> bool:
    recipe, backing = document.recipe, document.backing
    picked_by_hand = (
        len(recipe.excluded) or document.muted or recipe.roles != document.dataset.roles
    )
    return bool(picked_by_hand or backing.path or not (backing.exists or keeps_data))
