"""Draws every point of a cloud: as markers, as pixels when they are many, or as a density."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPainter

from engine.core.arrays import Bools, Floats, Ints
from gui.model.colouring import Colouring
from gui.model.theme import Theme
from gui.plots import raster
from gui.plots.camera import Lens
from gui.plots.markers import HOLLOW, MarkerSheet, draw_marker

MAX_MARKERS = 8_000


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
        order = (
            np.lexsort((nearness, self.selected))
            if ease
            else np.lexsort((self._keys, self.hollow, self.selected))
        )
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
