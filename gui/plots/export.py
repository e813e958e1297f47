"""The button that exports a plot, and the dialog that chooses its size and format."""

from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path

from PySide6.QtCore import QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QPixmap
from PySide6.QtWidgets import (
    QDialog,
    QDoubleSpinBox,
    QFormLayout,
    QLabel,
    QMenu,
    QSpinBox,
    QToolButton,
)

from engine.core.atomic import replacing
from engine.core.errors import InputError
from gui.model.session import Session
from gui.plots.figure import (
    FORMATS,
    MM_PER_INCH,
    FigureSize,
    encode_png,
    render_image,
    render_vector,
)
from gui.plots.view import PlotView
from gui.widgets.controls import STRETCH, Segmented, button, column, label, row, tool
from gui.widgets.files import ask_to_save, export_name, write_in_background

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
        self.format.set_value(str(QSettings().value("figure_format", FORMATS[0])))
        self.format.chosen.connect(lambda _: self._summarise())
        self.width_mm = self._number(size.width_mm, 40, 500, " mm")
        self.height_mm = self._number(size.height_mm, 30, 500, " mm")
        self.dpi = self._number(size.dpi, 72, 1200, " dpi")
        self.text_pt = QDoubleSpinBox(
            decimals=1, minimum=5, maximum=24, singleStep=0.5, suffix=" pt"
        )
        self.text_pt.setValue(size.text_pt)
        self.text_pt.setToolTip("Smaller text and markers leave more room for the data")
        self.text_pt.valueChanged.connect(lambda: self._refresh.start())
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
        form.addRow("Text", self.text_pt)
        form.addRow("Resolution", self.dpi)
        buttons = row(button("Close", self.reject), self.copy_button, self.save_button)
        side = column(form, 4, self.summary, STRETCH, buttons)
        self.setLayout(row(self.preview, side, margin=16, spacing=16))
        self._draw_preview()

    @property
    def figure_size(self) -> FigureSize:
        return FigureSize(
            self.width_mm.value(), self.height_mm.value(), self.dpi.value(), self.text_pt.value()
        )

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
        self._summarise()

    def _summarise(self) -> None:
        pixels = self.figure_size.pixels
        made = (
            f"{pixels.width():,} × {pixels.height():,} pixels."
            if self.format.value == "png"
            else "Lines and text stay sharp at any size."
        )
        self.summary.setText(
            f"{made} One journal column is about 85 mm wide, and two are about 175 mm. "
            "If names crowd each other, make the text smaller."
        )

    def _keep_size(self) -> FigureSize:
        size = self.figure_size
        QSettings().setValue("figure_size", list(astuple(size)))
        QSettings().setValue("figure_format", self.format.value)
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
    if not (isinstance(stored, list) and len(stored) == len(astuple(FigureSize()))):
        return FigureSize()
    width_mm, height_mm, dpi, text_pt = map(float, stored)
    return FigureSize(width_mm, height_mm, round(dpi), text_pt)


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


def export_button(session: Session, current_view: Callable[[], PlotView]) -> QToolButton:
    """The button that every plot has, to export or copy it."""
    widget = tool(session, "export", "Export or copy this plot", lambda: None)
    menu = QMenu(widget)
    menu.addAction("Export as PNG, SVG or PDF…", lambda: ask_to_export(current_view()))
    menu.addAction("Copy as Image", lambda: copy_figure(current_view(), saved_size()))
    widget.setMenu(menu)
    widget.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return widget
