"""Unexpected errors, from any thread, as reports for the window to offer."""

import platform
import sys
import threading
import traceback
from pathlib import Path

from PySide6.QtCore import QObject, Signal

LIBRARIES = ("eigenlens", "PySide6-Essentials", "pyqtgraph", "numpy", "scipy", "numba")


class _UnexpectedErrors(QObject):
    happened = Signal(object)


UNEXPECTED = _UnexpectedErrors()


def log_unexpected(error: BaseException) -> None:
    traceback.print_exception(error)
    UNEXPECTED.happened.emit(error)


def catch_unexpected() -> None:
    """From now on, an error that nothing handles is reported and the app goes on."""
    sys.excepthook = lambda _kind, error, _traceback: log_unexpected(error)
    threading.excepthook = lambda failure: log_unexpected(failure.exc_value or failure.exc_type())


def headline(error: BaseException) -> str:
    return f"Eigenlens met an unexpected error ({type(error).__name__}: {error})."


def report_of(error: BaseException) -> str:
    """The versions and the traceback, without the name of the user's home folder."""
    from importlib.metadata import version

    lines = [", ".join(f"{name} {version(name)}" for name in LIBRARIES)]
    lines += [f"Python {platform.python_version()} on {platform.platform()}", ""]
    home = str(Path.home())
    trace = "".join(traceback.format_exception(error))
    return "\n".join([*lines, trace.replace(home, "~") if len(home) > 1 else trace])
