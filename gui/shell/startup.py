"""Says why Qt cannot start, where it would otherwise abort. Importing this needs no Qt."""

import os
import sys
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

ADVICE = (
    "The window needs a screen and Qt's system libraries. On Debian or Ubuntu, 'make run' in the\n"
    "source folder installs them; they are listed there in scripts/system-packages.txt.\n"
    "'eigenlens reduce FILE' needs neither."
)


def give_up(cause: str) -> NoReturn:
    print(f"Eigenlens cannot open its window: {cause}\n{ADVICE}", file=sys.stderr, flush=True)
    # An exception cannot pass through Qt, which aborts as soon as its message handler returns.
    os._exit(1)


def start_qt() -> "QApplication":
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler
    from PySide6.QtWidgets import QApplication

    def report(kind: QtMsgType, _context: object, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            give_up("Qt could not reach a screen.")
        print(message, file=sys.stderr)

    qInstallMessageHandler(report)
    app = QApplication(sys.argv[:1])
    qInstallMessageHandler(None)
    return app
