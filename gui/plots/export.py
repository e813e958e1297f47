"""Exports any plot, drawn afresh for paper: the rendering, its dialog and its button."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from html import unescape
from pathlib import Path

from PySide6.QtCore import QBuffer, QEvent, QMarginsF, QRectF, QSettings, QSize, QSizeF, Qt, QTimer
from PySide6.QtGui import (
    QFont,
    QGuiApplication,
    QImage,
    QPageSize,
    QPaintDevice,
    QPainter,
    QPainterPath,
    QPdfWriter,
    QPixmap,
)
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDoubleSpinBox,
    QFormLayout,
    QMenu,
    QSpinBox,
    QToolButton,
)

import resources
from engine.core.atomic import replacing
from engine.core.errors import InputError
from gui.model.session import Session
from gui.model.theme import FONT_FAMILIES, PAPER
from gui.plots.view import PlotView
from gui.widgets.controls import CENTRED, Segmented, button, label, tool
from gui.widgets.files import ask_to_save, export_name, write_in_background
from gui.widgets.layout import STRETCH, column, row

_TEXT = re.compile(r"<text ([^>]*)>([^<]*)</text>")
_ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')
_TRACED_PX = 1000  # large, so that no outline is fitted to pixels
_STEPS = {
    QPainterPath.ElementType.MoveToElement: "M",
    QPainterPath.ElementType.LineToElement: "L",
    QPainterPath.ElementType.CurveToElement: "C",
    QPainterPath.ElementType.CurveToDataElement: " ",
}
MM_PER_INCH = 25.4
POINTS_PER_INCH = 96  # plots are laid out in screen pixels of this size
USUAL_TEXT_PT = PAPER.text_px * 72 / POINTS_PER_INCH
MAX_PIXELS = 60_000_000
FORMATS = ("png", "svg", "pdf")
PREVIEW = QSize(520, 430)


def portable(svg: str) -> str:
    """Latin text falls back on common fonts. None is sure to have Korean, which gets outlines."""
    fallback = f'font-family="{FONT_FAMILIES[0]}, Helvetica, Arial, sans-serif"'
    return _TEXT.sub(_outlined, svg.replace(f'font-family="{",".join(FONT_FAMILIES)}"', fallback))


def _outlined(text: re.Match[str]) -> str:
    """The text itself stays, unseen, so that it can be searched."""
    if not re.search(resources.HANGUL, text[2]):
        return text[0]
    style = dict(_ATTRIBUTE.findall(text[1]))
    font = QFont(FONT_FAMILIES)
    font.setPixelSize(_TRACED_PX)
    font.setWeight(QFont.Weight(int(style["font-weight"])))
    outline = QPainterPath()
    outline.addText(0, 0, font, unescape(text[2]))
    points = map(outline.elementAt, range(outline.elementCount()))
    steps = "".join(f"{_STEPS[each.type]}{each.x:.0f},{each.y:.0f}" for each in points)
    scale = float(style["font-size"]) / _TRACED_PX
    return (
        f'<path fill="{style["fill"]}" fill-opacity="{style["fill-opacity"]}" fill-rule="nonzero" '
        f'stroke="none" transform="translate({style["x"]},{style["y"]}) scale({scale:g})" '
        f'd="{steps}"/>\n'
    ) + re.sub(r'fill-opacity="[^"]*"', 'fill-opacity="0"', text[0], count=1)


@dataclass(frozen=True)
class FigureSize:
    """In SVG and PDF, `dpi` applies only to parts that are images, such as a crowd of points.

    text_pt: the size of ordinary text. Markers and lines grow and shrink with it.
    """

    width_mm: float = 85.0
    height_mm: float = 70.0
    dpi: int = 600
    text_pt: float = USUAL_TEXT_PT

    def at(self, dpi: float) -> QSizeF:
        return QSizeF(self.width_mm, self.height_mm) * dpi / MM_PER_INCH

    @property
    def layout_dpi(self) -> float:
        """How many of the plot's own pixels make an inch."""
        return POINTS_PER_INCH * USUAL_TEXT_PT / self.text_pt

    @property
    def pixels(self) -> QSize:
        return self.at(self.dpi).toSize()


def render_image(view: PlotView, size: FigureSize) -> QImage:
    with _twin(view, size, line_scale=size.dpi / size.layout_dpi) as twin:
        image = QImage(size.pixels, QImage.Format.Format_RGB32)
        image.fill(Qt.GlobalColor.white)
        _paint(twin, image, QSizeF(size.pixels))
    # Set afterwards, or Qt would scale the text by it.
    image.setDotsPerMeterX(round(size.dpi / MM_PER_INCH * 1000))
    image.setDotsPerMeterY(image.dotsPerMeterX())
    return image


def render_vector(view: PlotView, size: FigureSize, kind: str) -> bytes:
    """The bytes of a file of `kind` "svg" or "pdf"."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    page = size.at(size.layout_dpi)
    with _twin(view, size) as twin:
        if kind == "pdf":
            pdf = QPdfWriter(buffer)
            pdf.setResolution(POINTS_PER_INCH)
            sheet = QSizeF(size.width_mm, size.height_mm)
            exact = QPageSize.SizeMatchPolicy.ExactMatch
            pdf.setPageSize(QPageSize(sheet, QPageSize.Unit.Millimeter, "", exact))
            pdf.setPageMargins(QMarginsF())
            pdf.setTitle(view.title)
            pdf.setCreator("Eigenlens")
            _paint(twin, pdf, size.at(POINTS_PER_INCH))
            return bytes(buffer.data().data())
        svg = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        svg.setOutputDevice(buffer)
        svg.setResolution(POINTS_PER_INCH)
        svg.setViewBox(QRectF(0, 0, page.width(), page.height()))
        svg.setTitle(view.title)
        svg.setDescription("Drawn by Eigenlens")
        _paint(twin, svg, page)
    text = bytes(buffer.data().data()).decode()
    text = text.replace(
        "<svg", f'<svg width="{size.width_mm:g}mm" height="{size.height_mm:g}mm"', 1
    )
    return portable(text).encode()


def encode_png(image: QImage) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


@contextmanager
def _twin(view: PlotView, size: FigureSize, line_scale: float = 1.0) -> Iterator[PlotView]:
    if size.pixels.width() * size.pixels.height() > MAX_PIXELS:
        raise InputError(
            f"A figure can have at most {MAX_PIXELS // 10**6} million pixels. "
            "Lower its size or its dpi."
        )
    twin = view.twin(size.dpi / size.layout_dpi)
    twin.line_scale = line_scale
    try:
        twin.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        twin.resize(size.at(size.layout_dpi).toSize())
        twin.show()
        for _ in range(2):  # axes learn how wide their numbers are by being painted
            twin.grab()
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        yield twin
    finally:
        twin.hide()
        twin.deleteLater()


def _paint(twin: PlotView, device: QPaintDevice, page: QSizeF) -> None:
    for item in twin.scene().items():
        if hasattr(item, "setExportMode"):
            item.setExportMode(True, {"antialias": True, "resolutionScale": twin.line_scale})
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        target = QRectF(0, 0, page.width(), page.height())
        painter.fillRect(target, Qt.GlobalColor.white)
        twin.scene().render(
            painter, target, QRectF(twin.rect()), Qt.AspectRatioMode.IgnoreAspectRatio
        )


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
        self.preview = label(alignment=CENTRED)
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
