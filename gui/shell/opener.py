"""The ways in which data comes in: a dialog, a drop, the clipboard, a recent file or a sample."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from engine.core.options import Options
from engine.core.progress import Progress
from engine.core.wording import count
from engine.data.dataset import Dataset
from engine.data.provenance import Provenance
from engine.data.recipe import Scale
from engine.readers import (
    PROJECT_SUFFIX,
    SOUND_SUFFIXES,
    SUFFIXES,
    read_again,
    read_many,
    read_pasted,
)
from engine.samples import Sample
from gui.model.document import Take
from gui.model.session import Session
from gui.shell.projects.controller import ProjectController
from gui.shell.sample_sheets import add_labels, may_be_sheet, sheet_among, takes_labels
from gui.widgets.files import ask_for_existing_folder, ask_to_open, remember


class Opener:
    def __init__(self, session: Session, window: QWidget) -> None:
        self._session, self._window = session, window
        self.project_controller = ProjectController(session, window)

    def ask(self) -> None:
        ask_to_open(self._window, "Open", (PROJECT_SUFFIX, *SUFFIXES), self.open_paths)

    def ask_folder(self) -> None:
        ask_for_existing_folder(
            self._window, "Open a folder of images or Parquet parts", self.open_paths
        )

    def open_paths(self, paths: list[Path]) -> None:
        """Several files are the channels of one recording, or a table and its sample sheet."""
        if len(paths) == 1 and paths[0].suffix.lower() == PROJECT_SUFFIX:
            self.project_controller.before_replacing(
                partial(self.project_controller.open, paths[0])
            )
            return
        is_sound = any(path.name.lower().endswith(SOUND_SUFFIXES) for path in paths)
        if len(paths) == 2 and not is_sound and any(map(may_be_sheet, paths)):
            session, work = self._session, partial(sheet_among, paths)
            session.jobs.start("load", "Reading 2 files", work, self._open_pair, session.report)
            return
        name = paths[0].name if len(paths) == 1 else count(len(paths), "file")

        def opened() -> None:
            if len(paths) == 1:
                remember(paths[0])

        self.open(name, partial(read_many, paths), on_open=opened)

    def _open_pair(self, pair: tuple[Path, Dataset]) -> None:
        path, sheet = pair
        load, opened = partial(read_many, [path]), partial(remember, path)
        self.project_controller.before_replacing(
            partial(self._session.open, path.name, load, on_open=opened, sheet=sheet)
        )

    def open(
        self,
        name: str,
        load: Callable[[Progress], Dataset],
        scale: Scale | None = None,
        on_open: Callable[[], None] = lambda: None,
    ) -> None:
        """`Session.open`, once any work that it would replace has been asked about."""
        self.project_controller.before_replacing(
            partial(self._session.open, name, load, scale, on_open)
        )

    def read_again(self, source: Provenance, choices: Options) -> None:
        """Open `source` with other reading choices, which replace any that it was read with."""
        document, load = self._session.document, partial(read_again, source, choices)
        # The new reading holds the same pasted text, so it carries on the same take.
        take = document.backing.take if document and source.pasted is not None else None
        if not (document and document.provenance is source):
            take = None
        begin = partial(self._session.open, "the data again", load, take=take)
        if document and document is self._session.takes.forgone:
            begin()  # a second try at an opening that was already agreed to
        else:
            self.project_controller.before_replacing(begin, keeps_data=take is not None)

    def open_take(self, take: Take) -> None:
        self.project_controller.open_take(take)

    def record(self) -> None:
        from gui.shell.record_dialog import RecordDialog

        self.project_controller.before_replacing(
            lambda: RecordDialog(self._session, self._window).open()
        )

    def open_sample(self, sample: Sample) -> None:
        self.open(sample.title, sample.load, sample.scale)

    def paste(self) -> None:
        content = QGuiApplication.clipboard().mimeData()
        if content and self.accepts(content):
            self.take(content)
        else:
            self._session.failed.emit(
                "The clipboard holds no table. Copy some cells, with their headings, first."
            )

    @staticmethod
    def accepts(content: QMimeData) -> bool:
        return any(url.isLocalFile() for url in content.urls()) or (
            content.hasText() and not content.hasUrls()
        )

    def take(self, content: QMimeData) -> None:
        """Open what was dropped or pasted: files, or cells as text. A sample sheet is joined."""
        paths = [Path(url.toLocalFile()) for url in content.urls() if url.isLocalFile()]
        if len(paths) == 1 and takes_labels(self._session) and may_be_sheet(paths[0]):
            add_labels(self._session, paths, otherwise=partial(self.open_paths, paths))
        elif paths:
            self.open_paths(paths)
        else:
            self.open("the pasted table", partial(read_pasted, content.text()))
