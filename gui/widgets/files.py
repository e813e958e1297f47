"""File dialogs, and the list of recent files."""

import re
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from engine.core.progress import Progress
from engine.readers import SUFFIXES
from gui.model.session import Session

# Unlike the ends of "figure 1.2" and "survey.v2".
FILE_TYPE = re.compile(r"\.[A-Za-z]{2,}\d?")
MAX_RECENT = 8
KINDS = {"eigenlens": "Eigenlens project"}


def with_suffix_confirmed(
    parent: QWidget,
    typed: Path,
    suffix: str,
    on_choice: Callable[[Path], None],
    ask_again: Callable[[], None],
) -> None:
    """Add `suffix` to a name without one, and ask before that replaces a file.

    A system's own dialog asks only about the name as it was typed.
    """
    has_type = FILE_TYPE.fullmatch(typed.suffix)
    path = typed if has_type else typed.with_name(f"{typed.name.rstrip('.')}.{suffix}")
    if path == typed or not path.exists():
        on_choice(path)
        return
    box = QMessageBox(QMessageBox.Icon.Warning, "Replace the file?", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{path.name} already exists in {path.parent}. Replace it?")
    replace = box.addButton("Replace", QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton("Choose Another Name", QMessageBox.ButtonRole.RejectRole))
    box.finished.connect(lambda: on_choice(path) if box.clickedButton() is replace else ask_again())
    box.finished.connect(box.deleteLater)
    box.open()


def recent_files() -> list[Path]:
    stored = QSettings().value("recent_files", [], list)
    return [Path(each) for each in stored] if isinstance(stored, list) else []


def remember(path: Path) -> None:
    paths = dict.fromkeys([path.absolute(), *recent_files()])
    QSettings().setValue("recent_files", [str(each) for each in paths][:MAX_RECENT])
    # So that exports are offered beside the data, also when it was dropped.
    QSettings().setValue("folder", str(path.absolute().parent))


def forget_recent() -> None:
    QSettings().remove("recent_files")


def ask_to_open(
    parent: QWidget, title: str, suffixes: tuple[str, ...], on_choice: Callable[[list[Path]], None]
) -> None:
    patterns = " ".join(f"*{suffix}" for suffix in suffixes)
    dialog = _dialog(parent, title, f"Data ({patterns});;All files (*)", on_choice)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.open()


def ask_to_save(
    parent: QWidget, name: str, on_choice: Callable[[Path], None], title: str = "Export"
) -> None:
    """The dialog adds the suffix of `name` to a name without one, and asks before replacing."""
    suffix = Path(name).suffix[1:]
    again = partial(ask_to_save, parent, name, on_choice, title)

    def chosen(paths: list[Path]) -> None:
        with_suffix_confirmed(parent, paths[0], suffix, on_choice, again)

    dialog = _dialog(parent, title, f"{KINDS.get(suffix, suffix.upper())} (*.{suffix})", chosen)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(name)
    dialog.open()


def ask_for_folder(parent: QWidget, name: str, on_choice: Callable[[Path], None]) -> None:
    """Asks where to put a new folder, and numbers its `name` if need be to replace nothing."""

    def chosen(paths: list[Path]) -> None:
        places = (paths[0] / (f"{name}_{order}" if order > 1 else name) for order in count(1))
        on_choice(next(place for place in places if not place.exists()))

    ask_for_existing_folder(parent, f"Choose where to put the folder {name}", chosen)


def ask_for_existing_folder(
    parent: QWidget, title: str, on_choice: Callable[[list[Path]], None]
) -> None:
    dialog = _dialog(parent, title, "", on_choice)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def data_stem(session: Session) -> str:
    """The data's name without its file type. Other dots stay, as they may tell two runs apart."""
    name = session.dataset.name if session.dataset else ""
    endings = [len(each) for each in SUFFIXES if name.lower().endswith(each)]
    return name[: len(name) - max(endings, default=0)]


def export_name(session: Session, what: str, suffix: str, raw: bool = False) -> str:
    """What comes from cleaned data is named so, unless it is made from the `raw` recording."""
    stem = data_stem(session) + " cleaned" * (session.is_cleaned and not raw)
    return f"{stem} {what}.{suffix}".lower().replace(" ", "_").removesuffix(".")


def ask_to_write(
    session: Session,
    parent: QWidget,
    what: str,
    suffix: str,
    write: Callable[[Path, Progress], object],
    then: Callable[[], object] = lambda: None,
    raw: bool = False,
) -> None:
    """Ask where to save `what`, then write it in the background. With no `suffix`, a folder."""
    ask = ask_to_save if suffix else ask_for_folder
    name = export_name(session, what, suffix, raw)
    ask(parent, name, lambda path: write_in_background(session, path, partial(write, path), then))


def write_in_background(
    session: Session,
    path: Path,
    write: Callable[[Progress], object],
    then: Callable[[], object] = lambda: None,
) -> None:
    def done(notes: object) -> None:
        remarks = " ".join(notes) if isinstance(notes, tuple) else ""
        session.announced.emit(f"Saved {path}" + f". {remarks}" * bool(remarks))
        then()

    session.jobs.start(
        f"export {path}", f"Writing {path.name}", write, done, session.report, saves=True
    )


def _dialog(
    parent: QWidget, title: str, kinds: str, on_choice: Callable[[list[Path]], None]
) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(QSettings().value("folder", "")), kinds)

    def chosen() -> None:
        paths = [Path(each) for each in dialog.selectedFiles()]
        QSettings().setValue("folder", str(paths[0].parent))
        on_choice(paths)

    dialog.accepted.connect(chosen)
    dialog.finished.connect(dialog.deleteLater)
    return dialog
