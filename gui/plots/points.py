"""Draws every point of a cloud, as markers, as pixels or as a density, and the legend to them."""

import math
from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap, QPolygonF

from engine.core.arrays import Bools, Floats, Ints
from gui.model.colouring import NO_VALUE, Colouring
from gui.model.theme import Theme
from gui.plots import raster
from gui.plots.camera import Lens
from gui.plots.paint import pen, tint, use_fill
from gui.plots.scales import colour_bar_width, draw_colour_bar
from gui.plots.text import draw_text, shorten, text_width, use_text, wrap

HOLLOW = 256  # added to a colour code to make a style
# For each shape after the circle: its corners, the first one's angle, and its reach.
POLYGONS = ((3, -90, 1.35), (4, 45, 1.25), (4, 0, 1.3))
SHEET_COLUMNS = 32

DrawMarker = Callable[[QPainter, QPointF, float, int], None]
MAX_MARKERS = 8_000
MAX_NAME_LINES = 4


def draw_marker(
    painter: QPainter,
    centre: QPointF,
    radius: float,
    colour: str | QColor,
    theme: Theme,
    shape: int = 0,
    hollow: bool = False,
) -> None:
    if hollow:
        use_fill(painter, theme.surface, pen(colour, radius * 0.42))
        radius *= 0.8
    else:
        use_fill(painter, colour, pen(tint(theme.surface, 0.75), radius * 0.18))
    if not shape:
        painter.drawEllipse(centre, radius, radius)
        return
    corners, first_deg, reach = POLYGONS[shape - 1]
    angles = np.radians(first_deg + np.arange(corners) * 360 / corners)
    outline = [centre + QPointF(math.cos(each), math.sin(each)) * radius * reach for each in angles]
    painter.drawPolygon(QPolygonF(outline))


class MarkerSheet:
    """Every style in use, drawn once, to be stamped many times in a single call."""

    def __init__(self, styles: Ints, radius: float, ratio: float, draw: DrawMarker) -> None:
        self._zoom = 1.5 * ratio
        self._cell = math.ceil(radius * self._zoom * 3.2) + 2
        self._pixmap = QPixmap(self._cell * SHEET_COLUMNS, self._cell * 2 * HOLLOW // SHEET_COLUMNS)
        self._pixmap.fill(Qt.GlobalColor.transparent)
        self._fragments = PrimitiveArray(QPainter.PixmapFragment, 10)
        with QPainter(self._pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for style in np.unique(styles).tolist():
                line, place = divmod(style, SHEET_COLUMNS)
                centre = QPointF(place + 0.5, line + 0.5) * self._cell
                draw(painter, centre, radius * self._zoom, style)

    def stamp(
        self, painter: QPainter, places: Floats, styles: Ints, sizes: Floats, opacity: Floats
    ) -> None:
        """Draws at `places` (2, n), in order, each marker `sizes` times its radius."""
        self._fragments.resize(len(styles))
        # A fragment is x, y, source left, top, width, height, two scales, a turn and an opacity.
        fragments = self._fragments.ndarray()
        fragments[:, :2] = places.T
        fragments[:, 3], fragments[:, 2] = np.multiply(np.divmod(styles, SHEET_COLUMNS), self._cell)
        fragments[:, 4:6] = self._cell
        fragments[:, 6:8] = sizes[:, None] / self._zoom
        fragments[:, 8] = 0
        fragments[:, 9] = opacity
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        first, count = self._fragments.drawargs()
        painter.drawPixmapFragments(first, count, self._pixmap)


class Points:
    """`places` (3, n) float32 in scene units, with (n,) colour `codes` and two (n,) flags."""

    def __init__(
        self,
        places: Floats,
        codes: Ints,
        hollow: Bools,
        selected: Bools,
        colouring: Colouring,
        theme: Theme,
    ) -> None:
        self.places, self.codes, self.hollow, self.selected = places, codes, hollow, selected
        self.colouring, self.theme = colouring, theme
        self.palette = colouring.palette(theme)
        self.any_selected = bool(selected.any())
        self.as_markers = len(codes) <= MAX_MARKERS
        self.radius = float(np.interp(np.log10(len(codes) + 1), [2, 3.3, 3.9], [4.6, 3.2, 2.3]))
        self.radius *= (theme.text_px / 12) ** 2
        self._sheets: dict[float, MarkerSheet] = {}
        self._picture: tuple[object, Ints] | None = None

    def draw(self, painter: QPainter, lens: Lens, ratio: float, vector: bool) -> None:
        """`ratio` is device pixels to a point; `vector` draws markers as shapes, for print."""
        painter.save()
        if self.as_markers:
            self._draw_markers(painter, lens, ratio, vector)
        else:
            self._draw_pixels(painter, lens, ratio)
        painter.restore()

    def draw_density(self, painter: QPainter, lens: Lens) -> None:
        cell_px = float(np.interp(np.log10(len(self.codes) + 1), [2, 4, 6], [22, 8, 3]))
        grid = raster.Grid(lens, 1 / cell_px)
        strength = 0.45 if self.any_selected else 1.0
        self._draw_picture(
            painter, grid, lambda: raster.density(grid, self.places, self._colours, strength)
        )

    def draw_one(self, painter: QPainter, centre: QPointF, radius: float, style: int) -> None:
        code = style % HOLLOW
        shape = self.colouring.shape(code, self.theme) if self.as_markers else 0
        colour = QColor(*self.palette[code].tolist())
        draw_marker(painter, centre, radius, colour, self.theme, shape, style >= HOLLOW)

    @cached_property
    def only_selected(self) -> "Points":
        keep = self.selected
        parts = (self.places[:, keep], self.codes[keep], self.hollow[keep], keep[keep])
        return Points(*parts, self.colouring, self.theme)

    @cached_property
    def _colours(self) -> Floats:
        return self.palette.T.astype(np.float64).take(self.codes, axis=1)

    @cached_property
    def _keys(self) -> Ints:
        return np.asarray(
            self.selected * raster.SELECTED | raster.lottery(len(self.codes)) | self.codes
        )

    def _draw_pixels(self, painter: QPainter, lens: Lens, ratio: float) -> None:
        radius_px = (2 if len(self.codes) < 50_000 else 1) * (self.theme.text_px / 12) ** 2
        grid = raster.Grid(lens, ratio, margin=max(1, round(radius_px * ratio)) + 1)
        ease = lens.camera.ease

        def render() -> Ints:
            winners = raster.scatter(grid, self.places, self._keys)
            return raster.shade(winners, self.palette, ease, self.any_selected)

        self._draw_picture(painter, grid, render)

    def _draw_picture(
        self, painter: QPainter, grid: raster.Grid, render: Callable[[], Ints]
    ) -> None:
        """Hovering and the lasso repaint without moving the camera, so the image is kept."""
        viewpoint = (grid.lens.camera, grid.lens.rect, grid.ratio)
        if self._picture is None or self._picture[0] != viewpoint:
            self._picture = (viewpoint, render())
        grid.draw(painter, self._picture[1])

    def _draw_markers(self, painter: QPainter, lens: Lens, ratio: float, vector: bool) -> None:
        x, y, nearness = projected = lens.project(self.places)
        ease, rect = lens.camera.ease, lens.rect.adjusted(-8, -8, 8, 8)
        by = (nearness,) if ease else (self._keys, self.hollow)
        order = np.lexsort((*by, self.selected))
        in_sight = (x > rect.left()) & (x < rect.right()) & (y > rect.top()) & (y < rect.bottom())
        order = order[in_sight[order]]
        sizes = (1 + ease * (nearness - 0.5) * 0.9) * np.where(self.selected, 1.2, 1)
        opacity = 0.9 * raster.fog(nearness, ease)
        if self.any_selected:
            opacity = np.where(self.selected, 1, opacity * raster.DIMMED)
        styles = self.codes + self.hollow * HOLLOW
        if vector:
            for each in order:
                painter.setOpacity(opacity[each])
                centre = QPointF(x[each], y[each])
                self.draw_one(painter, centre, self.radius * sizes[each], int(styles[each]))
        elif len(order):
            if ratio not in self._sheets:
                self._sheets[ratio] = MarkerSheet(styles, self.radius, ratio, self.draw_one)
            self._sheets[ratio].stamp(
                painter, projected[:2, order], styles[order], sizes[order], opacity[order]
            )


def plain_points(places: Floats, radius: float, theme: Theme) -> Points:
    """Points at `places` (3, n) that belong to no group and cannot be selected."""
    codes, no = np.full(places.shape[1], NO_VALUE, np.uint8), np.zeros(places.shape[1], np.bool_)
    points = Points(places, codes, no, no, Colouring(codes, {}), theme)
    points.radius = radius
    return points


def key_points(colouring: Colouring, theme: Theme) -> Points:
    """No points at all, for the legend of a plot that draws its own marks."""
    no = np.zeros(0, np.bool_)
    return Points(np.zeros((3, 0), np.float32), colouring.codes[:0], no, no, colouring, theme)


def draw_legend(
    painter: QPainter, rect: QRectF, points: Points, hidden: Collection[int]
) -> tuple[QRectF, dict[int, QRectF]]:
    """Draws down the right of `rect`. Returns the room left, and where each group's entry lies."""
    colouring, theme = points.colouring, points.theme
    if not colouring.title:
        return rect, {}
    font, line = theme.font(), theme.text_px * 1.6
    swatch = theme.text_px * 1.4
    bar_height = min(rect.height() * 0.5, 180) + line if colouring.span else 0
    per_column = max(1, int((rect.height() - bar_height - 8) / line) - 1)
    n_columns = max(1, math.ceil(len(colouring.groups) / per_column))
    name_lines = min(max(per_column // max(len(colouring.groups), 1), 1), MAX_NAME_LINES)
    per_column = math.ceil(len(colouring.groups) / n_columns)
    widths = [swatch + text_width(font, name) + 6 for name in colouring.groups.values()]
    widths.append(text_width(theme.font(bold=True), colouring.title) / n_columns + 2)
    if colouring.span:
        widths.append(colour_bar_width(colouring.span, theme))
    width = min(max(widths), rect.width() * 0.3 / n_columns)
    if n_columns > 1 and width < min(max(widths), swatch + 1.5 * theme.text_px):
        return rect, {}  # markers with no room for a name would only take room from the picture
    left, top = rect.right() - width * n_columns, rect.top() + 4

    title_font = use_text(painter, theme.font(bold=True), theme.text)
    draw_text(
        painter, left, top + line / 2, shorten(title_font, colouring.title, width * n_columns)
    )
    if colouring.span:
        corner = QPointF(left + 1, top + line * 1.4)
        draw_colour_bar(painter, corner, bar_height - line, colouring.span, theme.ramp, theme)
    entries, leading, y = {}, theme.text_px * 1.2, 0.0
    for index, (code, name) in enumerate(colouring.groups.items()):
        across, down = divmod(index, per_column)
        lines = wrap(font, name, width - swatch - 4, name_lines)
        y = y if down else top + bar_height + line
        entry = QRectF(left + across * width, y, width, line + (len(lines) - 1) * leading)
        entries[code], y = entry, entry.bottom()
        painter.setOpacity(0.3 if code in hidden else 1)
        middle = entry.top() + line / 2
        points.draw_one(painter, QPointF(entry.left() + 6, middle), theme.text_px * 0.4, code)
        font.setStrikeOut(code in hidden)
        use_text(painter, font, theme.text)
        for order, text in enumerate(lines):
            draw_text(painter, entry.left() + swatch, middle + order * leading, text)
    painter.setOpacity(1)
    return rect.adjusted(0, 0, -width * n_columns - 6, 0), entries
