"""The list of encodings, each beside the file's names as they would read in it."""

from typing import NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from engine.data.provenance import Provenance
from engine.readers.choices import ENCODING, HEADER_ROW
from gui.widgets.controls import Picker
from gui.widgets.table import LEFT, Index

_SCRIPT_AT, _NAMES_AT, _WIDTH, _LINE_HEIGHT = 110, 250, 560, 24


class Reading(NamedTuple):
    codec: str
    caption: str
    script: str
    names: str


def readings_of(source: Provenance) -> list[Reading]:
    """The one in use, then the likeliest. There are none unless the source is a file of text."""
    used = {option.name: option.default for option in source.offered}
    if ENCODING.name not in used:
        return []
    from engine.readers.delimited import encoding
    from engine.readers.text import first_bytes

    names = encoding.specimen(first_bytes(source), int(used.get(HEADER_ROW.name) or 0))
    texts = encoding.readings(names, str(used[ENCODING.name] or ""), encoding.all_codecs())
    unreadable = "(not valid for this file)" if names else ""
    return [
        Reading(codec, *encoding.COMMON.get(codec, (codec, "")), text or unreadable)
        for codec, text in texts.items()
    ]


class ReadingsDelegate(QStyledItemDelegate):
    def __init__(self, picker: Picker, readings: list[Reading]) -> None:
        super().__init__(picker)
        self.readings = {each.caption: each for each in readings}

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(_WIDTH, _LINE_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if reading := self.readings.get(index.data()):
            painter.save()
            painter.setPen(option.palette.text().color())
            for left, text in ((_SCRIPT_AT, reading.script), (_NAMES_AT, reading.names)):
                room = option.rect.adjusted(left, 0, -8, 0)
                text = option.fontMetrics.elidedText(
                    text, Qt.TextElideMode.ElideRight, room.width()
                )
                painter.drawText(room, LEFT, text)
            painter.restore()


def show_readings(picker: Picker, readings: list[Reading]) -> None:
    picker.setItemDelegate(ReadingsDelegate(picker, readings))
    picker.view().setMinimumWidth(_WIDTH)
    picker.make_room_for("Windows-1252")
