"""Saves and opens projects, and asks before unsaved work is lost."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMessageBox, QWidget

from engine.project import SUFFIX
from engine.words import listing
from gui.document import Document
from gui.files import ask_to_save, data_stem, remember
from gui.session import Session

Buttons = QMessageBox.StandardButton
Then = Callable[[], object]


class Keeper(QObject):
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
        document = self._session.document
        return bool(document and not document.backing.holds(document, self._session.display))

    def open(self, path: Path, on_open: Then | None = None) -> None:
        """With `on_open`, the file is a copy that was recovered, and not the work's own place."""
        from gui.projects.contents import load_project

        session = self._session

        def loaded(put_back: Callable[[Session], None]) -> None:
            put_back(session)
            if on_open:
                on_open()
            elif document := session.document:
                document.backing.mark(document, path.absolute(), session.display)
                remember(path)
            self.saved.emit()

        work = partial(load_project, path)
        session.jobs.start("load", f"Opening {path.name}", work, loaded, session.report)

    def save(self, then: Then = lambda: None) -> None:
        if self.path:
            self._write(then, self.path)
        else:
            self.save_as(then)

    def save_as(self, then: Then = lambda: None) -> None:
        if self._session.dataset:
            name = self.path.name if self.path else data_stem(self._session) + SUFFIX
            ask_to_save(self._window, name, partial(self._write, then), "Save project")

    def _write(self, then: Then, path: Path) -> None:
        from gui.projects.contents import take_project

        session = self._session
        project = take_project(session, self._window)
        if path.suffix.lower() != SUFFIX:
            session.failed.emit(f"Nothing was saved: a project’s name must end in {SUFFIX}.")
            return

        def written(links: list[str]) -> None:
            project.document.backing.mark(project.document, path.absolute(), project.display)
            remember(path)
            linked = f". The data is linked, not copied, so keep {listing(links)}." * bool(links)
            session.announced.emit(f"Saved {path}{linked}")
            self.saved.emit()
            then()

        work = partial(project.write, path)
        session.jobs.start("save", f"Saving {path.name}", work, written, session.report, saves=True)

    def before_replacing(self, then: Then) -> None:
        """Settings that take a click to make again are not asked about; Undo brings them back."""
        document = self._session.document
        if document and self.unsaved and _is_hard_to_redo(document):
            self._ask(f"Save your work on {document.dataset.name} first?", self.save, then)
        else:
            then()

    def before_closing(self, then: Then) -> None:
        if self._session.dataset and self.unsaved:
            question = f"Save your work on {self._session.dataset.name} before closing?"
            self._ask(question, self.save, partial(self._ask_about_takes, then))
        else:
            self._ask_about_takes(then)

    def _ask_about_takes(self, then: Then) -> None:
        session = self._session
        if not session.takes:
            then()
            return
        name, take = next(iter(session.takes.items()))

        def save(proceed: Then) -> None:
            session.open(name, take, on_open=partial(self.save, proceed), replaceable=False)

        def go_on() -> None:
            session.takes.pop(name, None)
            self._ask_about_takes(then)

        self._ask(f"Save {name} before closing?", save, go_on)

    def _ask(self, question: str, save: Callable[[Then], None], then: Then) -> None:
        box = QMessageBox(self._window, text=question, textFormat=Qt.TextFormat.PlainText)
        box.setWindowTitle("Unsaved work")
        box.setInformativeText("A project keeps the data, the settings, the results and the views.")
        box.setStandardButtons(Buttons.Save | Buttons.Discard | Buttons.Cancel)
        box.button(Buttons.Discard).setText("Don’t Save")
        box.setDefaultButton(Buttons.Save)

        def answered(answer: int) -> None:
            box.deleteLater()
            if answer == Buttons.Save:
                save(then)
            elif answer == Buttons.Discard:
                then()

        box.finished.connect(answered)
        box.open()


def _is_hard_to_redo(document: Document) -> bool:
    recipe, backing = document.recipe, document.backing
    picked_by_hand = (
        len(recipe.excluded) or document.muted or recipe.roles != document.dataset.roles
    )
    return bool(picked_by_hand or backing.path or not backing.exists)
