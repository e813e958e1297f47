"""Say so when the file of data that stay on disk is changed under the window."""

from weakref import WeakSet

from PySide6.QtCore import QTimer

from engine.data.dataset import Dataset
from engine.data.mapped import LOST, is_lost, is_mapped
from gui.model.session import Session

POLL_MS = 500


def watch_source(session: Session) -> None:
    told: WeakSet[Dataset] = WeakSet()

    def look() -> None:
        source = session.document.source if session.document else None
        if not (source and source.provenance and is_mapped(source.values)) or source in told:
            return
        if is_lost(source.values):
            told.add(source)
            session.failed.emit(LOST)
        elif not all(each.is_unchanged() for each in source.provenance.files):
            told.add(source)
            session.failed.emit(
                f"{source.name} has changed on disk. Your work goes on with the numbers as they "
                "were when it was opened. Open it again for the new ones."
            )

    timer = QTimer(session, interval=POLL_MS)
    timer.timeout.connect(look)
    session.closing.connect(timer.stop)
    timer.start()
