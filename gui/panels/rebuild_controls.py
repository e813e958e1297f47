"""K and the noise, what they cost and save, and the export of the rebuilt data."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QSlider

from engine.analysis.reconstruction import compression_ratio, predicted_errors
from engine.words import percent
from engine.writers.images import write_rebuilt_images
from engine.writers.rebuilt import write_rebuilt
from gui.files import ask_for_folder, ask_to_save, export_name, write_in_background
from gui.follow import Follower
from gui.panels.export_button import export_button
from gui.panels.scree import KControl
from gui.plot.paint import number
from gui.rebuilding import choices_of, choose, error_text, rebuilt_of
from gui.session import Session
from gui.thumbnails import session_pixels
from gui.views.rebuild_errors import RebuildErrors
from gui.widgets import STRETCH, Card, boxed, button, column, label, row

MOST_NOISE_PERCENT = 200
EXPORT_TIP = "Every row rebuilt from K components, which drops its own noise. No noise is added."
FIGURES = {
    "Error, all rows": "The root mean square that the discarded eigenvalues give, without noise",
    "Error, this row": "Against the original; with noise, before and after rebuilding",
    "Compression": "Numbers in the table for each one in the scores, axes, means and scales",
}


class RebuildControls(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.view = RebuildErrors(session)
        self.export = export_button(session, lambda: self.view)
        self.slider = KControl(session)
        self.noise = QSlider(Qt.Orientation.Horizontal)
        self.noise.setMaximum(MOST_NOISE_PERCENT)
        self.noise.setAccessibleName("Added noise")
        self.noise.setToolTip("Noise added to the row on show, against a column's typical SD")
        self.noise.valueChanged.connect(lambda level: choose(session, noise=level / 100))
        self.level = label()
        self.level.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.overall, self.own, self.ratio = (label(look="strong") for _ in FIGURES)
        self.table = button("Export CSV…", self._export_table, tip=EXPORT_TIP)
        self.images = button("Export images…", self._export_images, tip=EXPORT_TIP)
        controls = boxed(
            column(self._sliders(), self._figures(), STRETCH, row(self.table, self.images))
        )
        controls.setFixedWidth(300)
        self.stack(row(self.view, column(self.export, STRETCH), 8, controls, 4, spacing=0))
        Follower(self, session, self._tell, lambda: rebuilt_of(session))
        Follower(self, session, self._show_noise, lambda: choices_of(session).noise)
        Follower(
            self,
            session,
            lambda: self.images.setVisible(session_pixels(session) is not None),
            lambda: (session.principal, session.display.image_shape),
        )

    def _sliders(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setVerticalSpacing(6)
        lines = (("K", self.slider, self.slider.box), ("Noise", self.noise, self.level))
        for line, (title, slider, value) in enumerate(lines):
            for place, widget in enumerate((label(title, "strong"), slider, value)):
                grid.addWidget(widget, line, place)
        grid.setColumnStretch(1, 1)
        return grid

    def _figures(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setVerticalSpacing(5)
        values = (self.overall, self.own, self.ratio)
        for line, ((title, tip), value) in enumerate(zip(FIGURES.items(), values, strict=True)):
            value.setAlignment(Qt.AlignmentFlag.AlignRight)
            for place, widget in enumerate((label(title, "muted"), value)):
                widget.setToolTip(tip)
                grid.addWidget(widget, line, place)
        grid.setColumnStretch(1, 1)
        return grid

    def _show_noise(self) -> None:
        level = round(100 * choices_of(self._session).noise)
        with QSignalBlocker(self.noise):
            self.noise.setValue(level)
        self.level.setText(f"{level} %")

    def _tell(self) -> None:
        if not (rebuilt := rebuilt_of(self._session)):
            for figure in (self.overall, self.own, self.ratio):
                figure.clear()
            return
        trial, result, k = rebuilt.trial, rebuilt.trial.result, rebuilt.k
        self.overall.setText(error_text(result, predicted_errors(result)[k]))
        before = f"noisy {number(trial.noisy_error)} → " if trial.noisy_error else ""
        self.own.setText(before + error_text(result, rebuilt.error))
        kept = percent(result.spectrum[:k].sum())
        self.ratio.setText(f"{number(compression_ratio(result, k))} : 1, keeping {kept}")

    def _export_table(self) -> None:
        session, k = self._session, self._session.kept
        if result := session.principal:

            def save(path: Path) -> None:
                write_in_background(session, path, partial(write_rebuilt, result, k, path))

            ask_to_save(self, export_name(session, f"rebuilt k{k}", "csv"), save)

    def _export_images(self) -> None:
        session, k = self._session, self._session.kept
        if (result := session.principal) and (pixels := session_pixels(session)):

            def save(folder: Path) -> None:
                write = partial(write_rebuilt_images, result, k, pixels, folder)
                write_in_background(session, folder, write)

            ask_for_folder(self, export_name(session, f"rebuilt k{k}", ""), save)
