"""What the window shows while nothing is open: a drop target, the samples and recent files."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from engine.samples import SAMPLES, Sample
from gui.model.theme import ICONS
from gui.shell.opener import Opener
from gui.widgets.controls import as_tooltip, button, label
from gui.widgets.files import recent_files
from gui.widgets.layout import STRETCH, boxed, column, row

CONTENT_WIDTH = 1020
RECENT_SHOWN = 4
TILES_ACROSS = 4


class Welcome(QWidget):
    def __init__(self, opener: Opener) -> None:
        super().__init__()
        logo = QLabel(pixmap=QIcon(str(ICONS / "app.svg")).pixmap(56))
        headline = label("Drop a table or a recording here", "hero")
        formats = label(
            "CSV, Excel, SPSS, Stata, Parquet, ARFF, Matrix Market, NumPy, MAT, HDF5, NWB, "
            "images, sound, EDF, or a project",
            "muted",
        )
        for each in (logo, headline, formats):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.open_button = button("Open a file…", opener.ask, "primary")
        self.paste_button = button("Paste from a spreadsheet", opener.paste)
        buttons = row(
            STRETCH,
            self.open_button,
            self.paste_button,
            button("Record…", opener.record),
            STRETCH,
            spacing=10,
        )
        drop = boxed(column(logo, 4, headline, formats, 12, buttons, margin=24), "drop")
        self.samples = {each.key: self._tile(each, opener) for each in SAMPLES}
        self.recent = [
            button(
                self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, 180),
                partial(opener.open_paths, [path]),
                "link",
                as_tooltip(str(path)),
            )
            for path in recent_files()[:RECENT_SHOWN]
        ]
        tiles = QGridLayout()
        tiles.setSpacing(10)
        for order, tile in enumerate(self.samples.values()):
            tiles.addWidget(tile, *divmod(order, TILES_ACROSS))
        parts = column(
            drop,
            14,
            label("OR TRY A SAMPLE", "heading"),
            tiles,
            spacing=8,
        )
        if self.recent:
            parts.addLayout(column(8, row(label("RECENT", "heading"), 6, *self.recent, STRETCH)))
        content = boxed(parts)
        content.setFixedWidth(CONTENT_WIDTH)
        self.setLayout(column(STRETCH, row(STRETCH, content, STRETCH), STRETCH, margin=8))

    @staticmethod
    def _tile(sample: Sample, opener: Opener) -> QPushButton:
        tile = button("", partial(opener.open_sample, sample), "tile")
        tile.setAccessibleName(f"Open the sample {sample.title}")
        summary = label(sample.summary.replace(" × ", "\u00a0×\u00a0"), "caption", wrap=True)
        picture = QLabel(pixmap=QIcon(str(ICONS / "samples" / f"{sample.key}.svg")).pixmap(48))
        picture.setFixedWidth(48)
        words = column(STRETCH, label(sample.title, "strong"), summary, STRETCH, spacing=2)
        tile.setLayout(row(picture, words, margin=10, spacing=10))
        return tile
