"""The question that a file dialog cannot be trusted to ask."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

# Unlike the ends of "figure 1.2" and "survey.v2".
FILE_TYPE = re.compile(r"\.[A-Za-z]{2,}\d?")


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
    path = (
        typed
        if FILE_TYPE.fullmatch(typed.suffix)
        else typed.with_name(f"{typed.name.rstrip('.')}.{suffix}")
    )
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
