"""Chooses the size and format of an exported plot, beside a preview of it."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QPixmap
from PySide6.QtWidgets import QDialog, QFormLayout, QLabel, QSpinBox

from engine.errors import InputError
from engine.writers.atomic import replacing
from gui.figure import (
    FORMATS,
    MM_PER_INCH,
    FigureSize,
    encode_png,
    render_image,
    render_vector,
)
from gui.files import ask_to_save, export_name, write_in_background
from gui.plot.view import PlotView
from gui.widgets import STRETCH, Segmented, button, column, label, row

PREVIEW = QSize(520, 430)


class FigureDialog(QDialog):
    def __init__(self, view: PlotView) -> None:
        super().__init__(view.window())
        self.setWindowTitle(f"Export {view.title.lower()}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._view = view
        self._refresh = QTimer(self, singleShot=True, interval=120)
        self._refresh.timeout.connect(self._draw_preview)
        size = saved_size()
        self.format = Segmented({each: each.upper() for each in FORMATS})
        self.width_mm = self._number(size.width_mm, 40, 500, " mm")
        self.height_mm = self._number(size.height_mm, 30, 500, " mm")
        self.dpi = self._number(size.dpi, 72, 1200, " dpi")
        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(PREVIEW)
        self.summary = label(look="muted", wrap=True)
        self.save_button = button("Save…", self._ask, "primary")
        self.save_button.setDefault(True)
        self.copy_button = button("Copy", self._copy)
        form = QFormLayout(verticalSpacing=8)
        form.addRow("Format", self.format)
        form.addRow("Width", self.width_mm)
        form.addRow("Height", self.height_mm)
        form.addRow("Resolution", self.dpi)
        buttons = row(button("Close", self.reject), self.copy_button, self.save_button)
        side = column(form, 4, self.summary, STRETCH, buttons)
        self.setLayout(row(self.preview, side, margin=16, spacing=16))
        self._draw_preview()

    @property
    def figure_size(self) -> FigureSize:
        return FigureSize(self.width_mm.value(), self.height_mm.value(), self.dpi.value())

    def _number(self, value: float, least: int, most: int, unit: str) -> QSpinBox:
        box = QSpinBox(minimum=least, maximum=most, value=round(value), suffix=unit)
        box.valueChanged.connect(lambda: self._refresh.start())
        return box

    def _draw_preview(self) -> None:
        size, ratio = self.figure_size, self.devicePixelRatioF()
        per_mm = min(PREVIEW.width() / size.width_mm, PREVIEW.height() / size.height_mm)
        image = render_image(self._view, replace(size, dpi=int(per_mm * MM_PER_INCH * ratio)))
        image.setDevicePixelRatio(ratio)
        self.preview.setPixmap(QPixmap.fromImage(image))
        self.summary.setText(
            f"{size.pixels.width():,} × {size.pixels.height():,} pixels as PNG. Text keeps its "
            "printed size. One journal column is about 85 mm wide, and two are about 175 mm."
        )

    def _keep_size(self) -> FigureSize:
        size = self.figure_size
        QSettings().setValue("figure_size", [size.width_mm, size.height_mm, size.dpi])
        self.accept()
        return size

    def _copy(self) -> None:
        copy_figure(self._view, self._keep_size())

    def _ask(self) -> None:
        view, suffix = self._view, self.format.value
        name = export_name(view.session, view.title, suffix)
        ask_to_save(self, name, lambda path: save_figure(view, self._keep_size(), path, suffix))


def ask_to_export(view: PlotView) -> None:
    FigureDialog(view).open()


def saved_size() -> FigureSize:
    stored = QSettings().value("figure_size", [], list)
    return FigureSize(*map(int, stored)) if isinstance(stored, list) else FigureSize()


def copy_figure(view: PlotView, size: FigureSize) -> None:
    try:
        QGuiApplication.clipboard().setImage(render_image(view, size))
        view.session.announced.emit(f"{view.title} copied, {size.width_mm:g} mm wide.")
    except InputError as error:
        view.session.report(error)


def save_figure(view: PlotView, size: FigureSize, path: Path, chosen_format: str) -> None:
    """A format named by the end of `path` wins over `chosen_format`."""
    kind = typed if (typed := path.suffix[1:].lower()) in FORMATS else chosen_format
    try:
        drawn = render_image(view, size) if kind == "png" else render_vector(view, size, kind)
    except InputError as error:
        view.session.report(error)
        return

    def write(_: object) -> None:
        with replacing(path) as temporary:
            temporary.write_bytes(drawn if isinstance(drawn, bytes) else encode_png(drawn))

    write_in_background(view.session, path, write)
