"""Renders any plot afresh, styled for paper, at a size in millimetres."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html import unescape

from PySide6.QtCore import QBuffer, QEvent, QMarginsF, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QFont, QImage, QPageSize, QPaintDevice, QPainter, QPainterPath, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

import resources
from engine.core.errors import InputError
from gui.model.theme import FONT_FAMILIES, PAPER
from gui.plots.view import PlotView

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
