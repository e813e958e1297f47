"""Brings in a sample sheet, to label the rows by id."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.join import is_sheet_for
from engine.data.labels import groupings
from engine.readers import ONE_AT_A_TIME, PROJECT_SUFFIX, SOUND_SUFFIXES, SUFFIXES
from engine.readers.sample_sheet import read_sheet
from gui.model.document import Document
from gui.model.looks import Display
from gui.model.session import Session
from gui.widgets.files import ask_to_open

READING_SHEET = "sample sheet"  # the job
MAX_GUESSED_BYTES = 8 << 20  # a larger file is not read just to see whether it is a sheet


def takes_labels(session: Session) -> bool:
    return bool(session.dataset and not (session.dataset.signal or session.dataset.trials))


def may_be_sheet(path: Path) -> bool:
    is_other = path.name.lower().endswith((PROJECT_SUFFIX, *SOUND_SUFFIXES))
    return not is_other and path.is_file() and path.stat().st_size <= MAX_GUESSED_BYTES


def ask_for_labels(session: Session, parent: QWidget) -> None:
    ask_to_open(parent, "Choose a sample sheet", SUFFIXES, partial(add_labels, session))


def add_labels(
    session: Session, paths: list[Path], otherwise: Callable[[], None] | None = None
) -> None:
    """With `otherwise` the file is only tried, and that is called if it is no sheet."""
    if not (before := session.document):
        return

    def work(progress: Progress) -> Document | None:
        if not otherwise:
            labelled = before
            for path, step in progress.parts(paths):
                labelled = labelled.labelled(read_sheet(path, step))
            return labelled
        with suppress(InputError):  # opening it will say what is wrong
            if is_sheet_for(before.dataset, sheet := read_sheet(paths[0], progress)):
                return before.labelled(sheet)
        return None

    def done(labelled: Document | None) -> None:
        now = session.document
        if not now or now.backing is not before.backing or session.jobs.running("load"):
            return  # other data was asked for meanwhile
        if labelled and now is not before:  # edited meanwhile, and those edits must stay
            add_labels(session, paths, otherwise)
        elif labelled:
            _show(session, labelled, len(before.dataset.columns))
        elif otherwise:
            otherwise()

    session.jobs.drop("load")
    session.jobs.start(READING_SHEET, f"Reading {paths[0].name}", work, done, session.report)


def _show(session: Session, labelled: Document, first_new: int) -> None:
    """The rows are the same, so the views and the selection stay."""
    dataset, recipe = labelled.dataset, labelled.recipe
    looks, selected = session.looks, session.selected
    session.revise("Add Labels", dataset=dataset, recipe=recipe)
    session.looks, session.selected = looks, selected
    groups = (each for each in groupings(dataset, recipe.roles) if each >= first_new)
    session.show(Display, colour_by=next(groups, first_new), hidden=frozenset())
    session.accepted.emit()


def sheet_among(paths: list[Path], progress: Progress) -> tuple[Path, Dataset]:
    """Of two files, the data's path and the sheet, which is the one with fewer measurements."""
    small = [each for each in paths if may_be_sheet(each)]
    sheets = {}
    for path, step in progress.parts(small):
        with suppress(InputError):
            sheets[path] = read_sheet(path, step)
    if not sheets:
        raise InputError(f"Neither file is a sample sheet. {ONE_AT_A_TIME}")
    chosen = min(sheets, key=lambda path: len(sheets[path].starting_slots) * sheets[path].n_rows)
    return paths[1 - paths.index(chosen)], sheets[chosen]
