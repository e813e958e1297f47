"""`show`: the window, from a script or a notebook. Importing this needs no Qt.

The window has a process of its own, since its set-up changes the whole process. Data go there and
results come back as project files in a temporary folder; requests and answers are lines on pipes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

import resources
from engine.api import Project, as_dataset, results_of
from engine.api.inputs import paths_in
from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.data.provenance import Provenance
from engine.data.recipe import Recipe
from engine.project.archive import read_project, write_project
from engine.project.work import Work
from engine.readers import read_again

GIVEN, TAKEN, SELECTED = "given.eigenlens", "taken.eigenlens", "selected.bin"


def show(data: Any, *, rate_hz: float | None = None, block: bool = False) -> "Viewer":
    """Open the window on a path, several paths, an array or a data frame.

    Returns once the window is up or, with `block`, once it is closed. The window outlives a script.
    With `rate_hz` the rows are moments of a recording. Raises `RuntimeError` if there is no screen.
    """
    viewer = Viewer(data, rate_hz)
    if block:
        viewer.wait()
    return viewer


class Viewer:
    """A window that `show` opened. Once it is closed, it answers as the window was last."""

    def __init__(self, data: Any, rate_hz: float | None = None) -> None:
        self._data = data  # for its index
        self._folder = Path(tempfile.mkdtemp(prefix="eigenlens-"))
        self._lock, self._asked = threading.Lock(), 0
        self._last: dict[str, Any] | None = None
        removal = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        try:
            self._start(_files_for(data, rate_hz, self._folder))
        except BaseException:
            removal()
            raise

    def selection(self) -> Ints:
        """The selected rows, by position from 0: for `array[rows]` or `frame.iloc[rows]`."""
        self._ask("selection")
        return np.fromfile(self._folder / SELECTED, "<i8")

    def project(self) -> Project:
        """The data and results now in the window, as `load` gives them. Waits for a running fit."""
        answer = self._ask("project")
        if answer["problem"]:
            raise InputError(answer["problem"])
        work = read_project(self._folder / TAKEN)
        return results_of(work, self._data if answer["as_given"] else None)

    def wait(self, timeout_s: float | None = None) -> bool:
        """Wait until the window is closed, and say whether it is."""
        self._reaper.join(timeout_s)
        return not self._reaper.is_alive()

    def close(self) -> None:
        """Close the window without asking. `project` still gives what it held."""
        with suppress(RuntimeError):  # it has ended already
            self._ask("close")
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Eigenlens window, {'closed' if self.wait(0) else 'open'}>"

    def _start(self, paths: list[Path]) -> None:
        home = resources.ROOT.parents[__name__.count(".") - 1]  # whence this module was imported
        settings = os.environ | {
            "PYTHONPATH": os.pathsep.join([*filter(None, sys.path), str(home)])
        }
        with tempfile.TemporaryFile() as complaints:
            process = self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "gui.shell.guest", self._folder, *paths],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                env=settings,
                bufsize=0,
                start_new_session=True,  # interrupting a cell must not close the window
            )
            assert process.stdin and process.stdout
            self._requests, self._answers = process.stdin, process.stdout
            weakref.finalize(self, self._requests.close)
            weakref.finalize(self, self._answers.close)
            self._reaper = threading.Thread(target=process.wait, daemon=True)
            self._reaper.start()
            if not self._answers.readline():
                complaints.seek(0)
                raise RuntimeError(complaints.read().decode(errors="replace").strip())

    def _ask(self, request: str) -> dict[str, Any]:
        """Requests are numbered, so that the answer to an interrupted one is passed over."""
        with self._lock:
            self._asked += 1
            with suppress(OSError):  # the window has closed, and its last answer is waiting
                self._requests.write(f"{self._asked} {request}\n".encode())
            while self._last is None:
                if not (line := self._answers.readline()):
                    raise RuntimeError("The window ended before it could hand anything back.")
                answer: dict[str, Any] = json.loads(line)
                if answer["to"] == self._asked:
                    return answer
                if answer["to"] is None:
                    self._last = answer
            return self._last


def _files_for(data: Any, rate_hz: float | None, folder: Path) -> list[Path]:
    """The paths that `data` names; or none, once it has been written to `folder`."""
    if rate_hz is None and (paths := [path.absolute() for path in paths_in(data)]):
        if lacking := [path for path in paths if not path.exists()]:
            raise InputError(f"There is no file {lacking[0]}.")
        return paths
    dataset = read_again(Provenance(table=as_dataset(data, rate_hz)), {})
    if not dataset.checks:  # then nothing will ask for the table as it came
        dataset = replace(dataset, provenance=None)
    write_project(folder / GIVEN, Work(dataset, Recipe(dataset.roles)))
    return []
