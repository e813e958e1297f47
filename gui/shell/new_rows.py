"""Brings in a second file, to see on the first one's axes."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.analysis.new_rows import project
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.readers import SUFFIXES, read
from engine.writers.tables import write_projected
from gui.model.analyses import projecting
from gui.model.session import Session
from gui.widgets.files import ask_to_open, ask_to_write


def ask_to_project(session: Session, parent: QWidget) -> None:
    ask_to_open(parent, "Choose a file to project", SUFFIXES, partial(_project, session))


def _project(session: Session, paths: list[Path]) -> None:
    result, document, k = session.result, session.document, session.kept
    if not (result and document):
        return

    def work(progress: Progress) -> Dataset:
        if paths[1:]:
            raise InputError("Only one file can be projected at a time.")
        dataset = read(paths[0], progress.part(0, 0.7))
        dataset = document.turned_alike(dataset)
        # A file that does not match is refused here, rather than kept as a broken overlay.
        project(result, dataset, k, progress.part(0.7, 1))
        return dataset

    def done(dataset: Dataset) -> None:
        if session.dataset is result.dataset:
            session.revise("Project a File", new_rows=dataset)
            session.accepted.emit()

    session.jobs.start("second file", f"Reading {paths[0].name}", work, done, session.report)


def remove_projected(session: Session) -> None:
    session.revise("Remove Projected Rows", new_rows=None)


def ask_to_export_projected(session: Session, parent: QWidget) -> None:
    if ready := projecting(session).ready:
        write = partial(write_projected, ready[1], ready[0], session.kept)
        ask_to_write(session, parent, "projected", "csv", write)
