"""The window as the guest of a Python program: the other end of `gui.show`."""

import json
import os
import shutil
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from gui.shell.startup import give_up

try:
    from PySide6.QtCore import QCoreApplication, QObject, Qt, Signal

    from gui.shell.app import run
except ImportError as error:
    give_up(str(error))

from engine.core.atomic import replacing
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.project.archive import read_project, write_project
from engine.project.work import Work
from gui.model.scheduler import explain
from gui.shell.projects.contents import take_project
from gui.shell.window import Window
from gui.show import GIVEN, SELECTED, TAKEN


class Guest(QObject):
    """Answers the host's requests. When the host is gone, it removes the folder and carries on."""

    _heard = Signal(int, str)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._alone = folder, threading.Event()
        self._waiting: list[int] = []
        self._given: Dataset | None = None
        self._last: Work | None = None
        self._answers = os.dup(1)
        os.dup2(2, 1)  # what a library prints must not pass for an answer

    def attend(self, window: Window) -> None:
        self._window, self._session = window, window.session
        if (given := self._folder / GIVEN).exists():
            dataset = self._given = read_project(given).source
            given.unlink()
            window.opener.open(dataset.name, lambda _: dataset)
        self._heard.connect(self._note)
        self._session.jobs.changed.connect(self._serve, Qt.ConnectionType.QueuedConnection)
        self._session.closing.connect(self._take_last)
        threading.Thread(target=self._listen, daemon=True).start()
        self._answer(0)

    def leave(self) -> None:
        """After the window has closed, so that writing does not hold it up."""
        if not self._alone.is_set():
            self._answer(None, self._write(self._last, SILENT))

    def _listen(self) -> None:
        # Unbuffered, as Python aborts on exit while a thread holds the lock of sys.stdin.
        with open(0, "rb", buffering=0, closefd=False) as requests:
            for line in requests:
                number, request = line.decode().split()
                self._heard.emit(int(number), request)
        self._alone.set()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _note(self, number: int, request: str) -> None:
        if request == "selection":
            self._answer(number)
        elif request == "close":
            self._window.close_without_asking()
            QCoreApplication.exit()  # a dialog or the manual may still be open
        else:
            self._waiting.append(number)
            self._serve()

    def _serve(self) -> None:
        if self._waiting and not self._session.jobs.shown:
            number = self._waiting.pop()
            self._waiting.clear()  # the host has given up on earlier ones
            self._session.jobs.start(
                "hand back",
                "Handing the work to Python",
                partial(self._write, self._taken()),
                partial(self._answer, number),
                lambda error: self._answer(number, explain(error)),
            )

    def _taken(self) -> Work | None:
        return take_project(self._session, self._window) if self._session.document else None

    def _take_last(self) -> None:
        self._waiting.clear()
        self._last = self._taken()

    def _write(self, work: Work | None, progress: Progress) -> str:
        """What went wrong, if anything."""
        if work is None:
            return "The window holds no data."
        try:
            write_project(self._folder / TAKEN, work, progress)
        except (InputError, OSError) as error:
            return explain(error)
        return ""

    def _answer(self, number: int | None, problem: str = "") -> None:
        """The last answer, on closing, has no number."""
        # Rows go by file: a long line would fill the pipe while the host is not reading.
        with suppress(OSError), replacing(self._folder / SELECTED) as temporary:
            self._session.selected.astype("<i8").tofile(temporary)
        document = self._session.document
        as_given = bool(document and document.source is self._given)
        answer = {"to": number, "problem": problem, "as_given": as_given}
        with suppress(OSError), open(self._answers, "w", closefd=False) as pipe:
            print(json.dumps(answer), file=pipe)


if __name__ == "__main__":
    folder, *paths = map(Path, sys.argv[1:])
    guest = Guest(folder)
    status = run(paths, guest.attend)
    guest.leave()
    sys.exit(status)
