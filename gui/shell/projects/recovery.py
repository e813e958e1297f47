"""Copies of unsaved work, written as it changes and offered again after a crash.

Each window writes into a folder of its own, which it locks. One whose lock can be taken was left
by a process that is gone.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, QTimer
from PySide6.QtWidgets import QApplication, QFrame, QSizePolicy, QWidget

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.recipe import Recipe
from engine.readers import PROJECT_SUFFIX
from gui.model.document import Document, Take
from gui.model.scheduler import explain
from gui.model.session import Session
from gui.shell.projects.controller import ProjectController
from gui.tabs.stability.state import stability_at_hand
from gui.widgets.controls import button, label
from gui.widgets.layout import row

LOOK_EVERY_MS = 2000
BYTES_PER_S = 4e6  # a large copy is renewed less often, to spare the disk
SMALL_BYTES = 32 << 20  # larger data is linked if it can be, and its results are left out
WORK = "work"


def recovery_folder() -> Path:
    place = QStandardPaths.StandardLocation.AppLocalDataLocation
    return Path(QStandardPaths.writableLocation(place)) / "recovery"


def _lock(folder: Path) -> QLockFile | None:
    lock = QLockFile(str(folder / "lock"))
    lock.setStaleLockTime(0)  # only the end of its process makes it stale, and never its age
    return lock if lock.tryLock(0) else None


class Recovery(QObject):
    """`orphans` are the copies that earlier runs left, newest first."""

    def __init__(
        self, session: Session, window: QWidget, project_controller: ProjectController
    ) -> None:
        super().__init__(window)
        self._session, self._window, self._controller = session, window, project_controller
        self._locks: dict[Path, QLockFile] = {}
        self._folder: Path | None = None
        self._copied: dict[str, object] = {}
        self._rests: dict[str, int] = {}
        self._complained = False
        self.orphans = sorted(self._find_orphans(), key=lambda path: -path.stat().st_mtime)
        self._timer = QTimer(self, interval=LOOK_EVERY_MS)
        self._timer.timeout.connect(self.renew)
        self._timer.start()
        session.opened.connect(self._rests.clear)

    def _find_orphans(self) -> Iterator[Path]:
        for folder in recovery_folder().glob("*/"):
            if lock := _lock(folder):
                self._locks[folder] = lock
                yield from folder.glob(f"[!.]*{PROJECT_SUFFIX}")

    def recover(self, orphan: Path, on_open: Callable[[], None]) -> None:
        def opened() -> None:
            document = self._session.document
            assert document
            take = document.backing.take = Take(document.dataset.name, lambda _: document.dataset)
            self._session.refresh()
            # It becomes this window's own copy, so that there is never a moment without one.
            with suppress(OSError):
                orphan.replace(self._copy_of(_name_of(take)))
            self.orphans = [each for each in self.orphans if each != orphan]
            self._copied[_name_of(take)] = None
            on_open()

        self._controller.before_replacing(partial(self._controller.open, orphan, opened))

    def discard(self, orphan: Path) -> None:
        self.orphans.remove(orphan)
        orphan.unlink(missing_ok=True)

    def renew(self) -> None:
        """Bring the copies in line with what is unsaved."""
        session = self._session
        document = session.document
        wanted: dict[str, Take | None] = {_name_of(take): take for take in session.takes}
        if document and self._controller.edited:
            # The work on a take holds its data, so one copy serves both.
            take = document.backing.take
            wanted[_name_of(take) if take and not take.saved else WORK] = None
        for name, take in wanted.items():
            self._rests[name] = self._rests.get(name, 0) - 1
            if self._rests[name] >= 0 or session.jobs.running(f"copy {name}"):
                continue
            if take:
                state = object() if take.arriving else take.document or take.collect
                if state != self._copied.get(name):
                    self._write(name, state, partial(_write_take, take))
            elif (state := self._state_of_work()) != self._copied.get(name):
                self._write(name, state, self._writer_of_work())
        for name in self._copied.keys() - wanted.keys():
            if not session.jobs.running(f"copy {name}"):
                self._copy_of(name).unlink(missing_ok=True)
                del self._copied[name]

    def _state_of_work(self) -> object:
        session = self._session
        return session.document, session.looks, stability_at_hand(session) is not None

    def _writer_of_work(self) -> Callable[[Path, Progress], object]:
        from engine.project.archive import write_project
        from gui.shell.projects.contents import take_project

        project = take_project(self._session, self._window)
        if project.dataset.values.nbytes >= SMALL_BYTES:
            project = project.without_results()
        return lambda path, progress: write_project(path, project, progress, SMALL_BYTES)

    def _write(self, name: str, state: object, write: Callable[[Path, Progress], object]) -> None:
        def work(progress: Progress) -> int:
            write(path, progress)
            return path.stat().st_size if path.exists() else 0

        def written(n_bytes: int) -> None:
            self._rests[name] = int(n_bytes / BYTES_PER_S * 1000 / LOOK_EVERY_MS)

        def failed(error: Exception) -> None:
            self._copied[name] = None  # so that it is tried again
            self._complain(explain(error))

        try:
            path = self._copy_of(name)
        except OSError as error:
            self._complain(error.strerror or "")
            return
        self._copied[name] = state
        self._session.jobs.start(f"copy {name}", "", work, written, failed)

    def _complain(self, cause: str) -> None:
        if not self._complained:
            self._complained = True
            self._session.failed.emit(
                f"Your work could not be copied for recovery after a crash, so save it. {cause}"
            )

    def _copy_of(self, name: str) -> Path:
        if self._folder is None:
            recovery_folder().mkdir(parents=True, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(dir=recovery_folder()))
            if lock := _lock(self._folder):
                self._locks[self._folder] = lock
        return self._folder / f"{name}{PROJECT_SUFFIX}"

    def close(self) -> None:
        """Call once the jobs have ended. Orphans that were not decided on stay for next time."""
        self._timer.stop()
        for folder, lock in self._locks.items():
            lock.unlock()
            if not any(orphan.parent == folder for orphan in self.orphans):
                shutil.rmtree(folder, ignore_errors=True)
        self._locks.clear()


def _name_of(take: Take) -> str:
    return f"take {take.number}"


def _write_take(take: Take, path: Path, progress: Progress) -> None:
    from engine.project.archive import write_project
    from engine.project.work import Work

    if not (document := take.document):
        try:
            dataset = take.collect(progress)
        except InputError:  # nothing has arrived yet
            return
        document = Document(dataset, Recipe(dataset.roles, take.scale))
    write_project(path, Work(**document.decided), progress, SMALL_BYTES)


class RecoveryBar(QFrame):
    """Offers the work that a crash left unsaved, one piece at a time."""

    def __init__(self, recovery: Recovery) -> None:
        super().__init__()
        self._recovery = recovery
        self.setObjectName("offer")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.text = label(wrap=True)
        self.recover = button("Recover", self._recover, "primary")
        self.later = button("Later", self.hide, tip="Ask again when Eigenlens next starts")
        self.discard = button("Discard", self._discard)
        content = row(6, self.text, self.recover, self.later, self.discard, margin=8)
        content.setStretchFactor(self.text, 1)
        self.setLayout(content)
        self._offer_next()

    def _offer_next(self) -> None:
        if not self._recovery.orphans:
            self.hide()
            return
        from engine.project.archive import read_title

        orphan = self._recovery.orphans[0]
        try:
            on = f" on {read_title(orphan)}"
        except InputError:  # Recover gives the cause
            on = ""
        when = datetime.fromtimestamp(orphan.stat().st_mtime)
        self.text.setText(
            f"Eigenlens ended unexpectedly. Your unsaved work{on} was kept as it stood on "
            f"{when.day} {when:%B} at {when:%H:%M}."
        )

    def _recover(self) -> None:
        self._recovery.recover(self._recovery.orphans[0], self._offer_next)

    def _discard(self) -> None:
        self._recovery.discard(self._recovery.orphans[0])
        self._offer_next()
        # Or a double click would also discard the next one, unseen.
        self.discard.setEnabled(False)
        wait_ms = QApplication.doubleClickInterval()
        QTimer.singleShot(wait_ms, self, lambda: self.discard.setEnabled(True))
