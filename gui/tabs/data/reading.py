"""How a file was read, as controls that read it again: a strip, and a dialog for failures."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QDoubleSpinBox, QPlainTextEdit, QWidget

from engine.core.options import Options, Value
from engine.data.provenance import Provenance
from engine.readers.choices import ENCODING, HEADER_ROW, MATRIX, SEPARATOR, SHEET, TABLE
from gui.model.session import Session
from gui.tabs.data.encodings import readings_of, show_readings
from gui.tabs.shared.tab import Opening
from gui.widgets.controls import Picker, button, label
from gui.widgets.layout import STRETCH, Card, column, row
from gui.widgets.option_form import FormHolder, OptionForm

_PARTS = (SHEET.name, MATRIX.name)  # these choose the data, and the rest say how to read it
_CONTROL_HEIGHT = 26
_SHOWN_LINES = 200
_SHOWN_CHARACTERS = 300


def _used(source: Provenance) -> dict[str, Value]:
    return {option.name: option.default for option in source.offered}


def _without_automatic(choices: Options) -> dict[str, Value]:
    return {name: value for name, value in choices.items() if value is not None}


def _form(source: Provenance, on_change: Callable[[str, Value], None]) -> OptionForm:
    """The usual form, with its controls side by side under their titles."""
    readings = readings_of(source)
    captions: dict[int | str, str] = {each.codec: each.caption for each in readings}
    options = [
        replace(each, choices=captions) if each.name == ENCODING.name else each
        for each in source.offered
    ]
    # The titles of tables need the whole width, and a text file's other choices fill a line.
    is_crowded = len(options) > 4 and options[0].name == TABLE.name
    form = OptionForm(options, on_change, across=True, above=int(is_crowded))
    if isinstance(picker := form.controls.get(ENCODING.name), Picker):
        show_readings(picker, readings)
    for control in form.controls.values():
        control.setFixedHeight(_CONTROL_HEIGHT)  # a number box is taller than a list by itself
    box = form.controls.get(HEADER_ROW.name)
    if isinstance(box, QDoubleSpinBox) and box.minimum() == 0:
        box.setSpecialValueText("None")
    form.show_values({})
    return form


class ReadingStrip(FormHolder):
    """Takes no room for data that offer no choices. `on_read` follows a reading that it began."""

    def __init__(self, session: Session, opener: Opening, on_read: Callable[[], None]) -> None:
        super().__init__(session)
        self._opener, self._on_read = opener, on_read
        self._asked: Options | None = None
        tip = "Forget your choices, and work them out from the file"
        self.reset = button("Back to automatic", self._reset, "link", tip)
        heading = row(label("READ AS", "heading"), STRETCH, self.reset)
        heading.addStrut(26)
        content = column(heading, self.form_layout, spacing=0)
        self.card = Card(session)
        self.card.stack(row(4, content, 4, spacing=0), 2)
        self._room = column(self.card)
        self.setLayout(self._room)
        self.follow(self._show, lambda: self._source)
        session.encoding_wanted.connect(self._list_encodings)
        # Queued, so that it follows the window's own turn to the tab that suits the data.
        session.opened.connect(self._welcome, Qt.ConnectionType.QueuedConnection)

    @property
    def _source(self) -> Provenance | None:
        document = self._session.document
        return document.provenance if document else None

    def _show(self) -> None:
        source = self._source or Provenance()
        used = _used(source)
        shape = [(option.name, option.choices, option.default is None) for option in source.offered]
        files = source.files if ENCODING.name in used else ()  # whose names the encodings show
        self.hold([*shape, *files], lambda: _form(source, self._change), used)
        self.reset.setVisible(any(name not in _PARTS for name in source.given))
        self.card.setVisible(self.form is not None)
        self._room.setContentsMargins(0, 0, 0, 8 if self.form else 0)

    def _list_encodings(self) -> None:
        """Open the list of encodings, each with the names as they would read."""
        self._on_read()
        self._show()
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # the list hangs below it
        if self.form and isinstance(picker := self.form.controls.get(ENCODING.name), Picker):
            picker.setFocus()
            picker.showPopup()

    def _change(self, name: str, value: Value) -> None:
        if not (source := self._source):
            return
        used = _used(source)
        if value == used[name]:
            return
        # Another sheet has a layout of its own. Otherwise, the sheet in sight stays.
        parts = {part: used[part] for part in _PARTS if part in used}
        choices = {name: value} if name in _PARTS else {**parts, **source.given, name: value}
        if name == TABLE.name:
            choices.pop(HEADER_ROW.name, None)  # it belongs to the table in sight
        self._read(source, _without_automatic(choices))

    def _reset(self) -> None:
        if source := self._source:
            self._read(source, {key: each for key, each in source.given.items() if key in _PARTS})

    def _read(self, source: Provenance, choices: Options) -> None:
        self._asked = choices
        self._opener.read_again(source, choices)
        self._show()  # the controls describe the data in sight, which stay if the reading fails

    def _welcome(self) -> None:
        if self._source and self._source.given is self._asked:
            self._asked = None
            self._on_read()


class ReadingDialog(QDialog):
    def __init__(self, parent: QWidget, opener: Opening, source: Provenance, cause: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose how to read it")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._opener, self._source = opener, source
        self._used = _used(source)
        self._choices = {
            name: self._used[name] for name in source.given if self._used.get(name) is not None
        }
        self.form = _form(source, self._change)
        self.lines = QPlainTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.lines.setAccessibleName("The first lines of the file")
        self.lines.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.lines.setTabChangesFocus(True)
        self.read = button("Read", self._read, "primary")
        self.read.setDefault(True)
        buttons = row(STRETCH, button("Cancel", self.reject), self.read)
        parts = (label(cause, wrap=True), self.form, self.lines, buttons)
        self.setLayout(column(*parts, margin=16, spacing=12))
        self.setMinimumWidth(620)
        self._show_lines()

    def _change(self, name: str, value: Value) -> None:
        self._choices = _without_automatic({**self._choices, name: value})
        if name == ENCODING.name:
            self._show_lines()

    def _show_lines(self) -> None:
        from engine.readers.text import first_lines

        encoding = (self._used | self._choices).get(ENCODING.name) or "utf-8"
        lines = first_lines(self._source, str(encoding)) if SEPARATOR.name in self._used else []
        numbered = (
            f"{number:>3}  {line[:_SHOWN_CHARACTERS]}".replace("\t", " → ")
            for number, line in enumerate(lines[:_SHOWN_LINES], 1)
        )
        self.lines.setPlainText("\n".join(numbered))
        if not lines:
            self.lines.hide()

    def _read(self) -> None:
        self._opener.read_again(self._source, self._choices)
        self.accept()
