"""What the whole-app benchmark does in the window, each time in a new process.

A gesture takes the window and the input's path, sets the scene, and returns the action to time.
Nothing here imports a library that the window would load on first use.
"""

import json
from functools import partial
from pathlib import Path

from PySide6.QtTest import QTest

from tests.benchmarks.screen import open_window, settle, watch_stalls

BETWEEN_GESTURES_MS = 100


def finish(window):
    """One job's outcome can start the next."""
    settle(window)
    while window.session.jobs.busy:
        settle(window)


def opening(window, path):
    return partial(window.opener.open_paths, [path])


def _open(window, path):
    opening(window, path)()
    finish(window)


def fitting(window, path, method, k, options):
    _open(window, path)
    session = window.session

    def act():
        session.edit("Change Method", method=method, k=k, options=options, seed=1)  # not reused

    return act


def turning_to(window, path, tab):
    _open(window, path)
    return partial(window.workspace.show_tab, tab)


def separating(window, path):
    _open(window, path)
    return window.workspace.sidebar.separation.separate.click


def finding_latents(window, path, method, k):
    from gui.tabs.trajectories.state import bin_again

    _open(window, path)
    session = window.session
    session.revise("Change Method", latent_options={"method": method, "k": k})

    def act():
        window.workspace.show_tab("trajectories")
        bin_again(session)

    return act


def _project(path):
    return path.with_suffix(".eigenlens")


def saving(window, path):
    _open(window, path)
    return partial(window.project_controller._write, lambda: None, _project(path))


def reopening(window, path):
    saving(window, path)()
    finish(window)
    return partial(window.opener.open_paths, [_project(path)])


def reporting(window, path):
    from gui.shell.report import ReportExport

    _open(window, path)
    page = path.with_suffix(".html")

    def act():
        page.unlink(missing_ok=True)
        ReportExport(window, page)
        while window.findChild(ReportExport) and not page.exists():
            settle(window)

    return act


def measure(path, gesture):
    """Print the seconds that the gesture took, and the longest stall since the window opened."""
    name, *arguments = json.loads(gesture)
    with open_window() as window:
        failures = []
        window.session.failed.connect(failures.append)
        with watch_stalls() as whole:
            act = globals()[name](window, Path(path), *arguments)
            QTest.qWait(BETWEEN_GESTURES_MS)
            with watch_stalls() as watch:
                act()
                finish(window)
        assert not failures and not window.session.fit.problem, (
            failures,
            window.session.fit.problem,
        )
    print(json.dumps({"seconds": watch.seconds, "stall_ms": whole.worst_ms}))
