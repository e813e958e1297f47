"""Smooth markers, for as many points as can be drawn one by one."""

import math
from collections.abc import Callable

import numpy as np
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap, QPolygonF

from engine.core.arrays import Floats, Ints
from gui.model.theme import Theme
from gui.plots.paint import pen, tint

HOLLOW = 256  # added to a colour code to make a style
# For each shape after the circle: its corners, the first one's angle, and its reach.
POLYGONS = ((3, -90, 1.35), (4, 45, 1.25), (4, 0, 1.3))
SHEET_COLUMNS = 32

DrawMarker = Callable[[QPainter, QPointF, float, int], None]


def draw_marker(
    painter: QPainter,
    centre: QPointF,
    radius: float,
    colour: QColor,
    theme: Theme,
    shape: int = 0,
    hollow: bool = False,
) -> None:
    painter.setPen(
        pen(colour, radius * 0.42) if hollow else pen(tint(theme.surface, 0.75), radius * 0.18)
    )
    painter.setBrush(QColor(theme.surface) if hollow else colour)
    radius *= 0.8 if hollow else 1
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
