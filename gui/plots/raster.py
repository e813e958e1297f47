"""Crowds of points, projected by NumPy straight into an image.

Each point carries a 32-bit key, and a pixel keeps the largest. From the top, its bits hold: whether
it is selected; a fixed lottery ticket; and its look (selected again, nearness, colour code). So
each group wins pixels in proportion to its points there: none is painted over, and in 3D a crowd
stays see-through.
"""

import math
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPolygonF

from engine.core.arrays import Bools, Floats, Ints, Numbers
from gui.plots.camera import Lens
from gui.plots.paint import use_fill

CHUNK = 32_768  # points whose temporaries stay in the cache
FOG_SHIFT, FOG_LEVELS = 8, 16
LOOK_BITS = 13
SELECTED = np.uint32(1 << 31 | 1 << LOOK_BITS - 1)
DIMMED = 0.22
LOTTERY_SEED = 0x5EED_F00D  # with a common seed, tickets would line up with simulated groups


class Grid:
    """Cells over the lens's rectangle, `ratio` to a point, inside a border of `margin` cells.

    Points out of sight land on the border's outermost cells.
    """

    def __init__(self, lens: Lens, ratio: float, margin: int = 1) -> None:
        self.lens, self.ratio, self.margin = lens, ratio, margin
        self.width = math.ceil(lens.rect.width() * ratio) + 2 * margin
        self.height = math.ceil(lens.rect.height() * ratio) + 2 * margin
        self.size = self.width * self.height

    def locate(self, points: Floats) -> Iterator[tuple[slice, Ints, Ints]]:
        """For each chunk of `points` (3, n): its slice, its cells and its levels of nearness."""
        lens = self.lens
        stretch = np.array([[self.ratio], [self.ratio], [FOG_LEVELS - 0.01]])
        corner = np.array([[lens.rect.left()], [lens.rect.top()], [0]])
        matrix = (stretch * lens.matrix).astype(np.float32)
        border = np.array([[self.margin], [self.margin], [0]])
        offset = (stretch * (lens.offset[:, None] - corner) + border).astype(np.float32)
        for start in range(0, points.shape[1], CHUNK):
            chunk = slice(start, start + CHUNK)
            places = matrix @ points[:, chunk]
            places += offset
            places[0].clip(0, self.width - 1, out=places[0])
            places[1].clip(0, self.height - 1, out=places[1])
            x, cells, levels = places.astype(np.int32)
            cells *= self.width
            cells += x
            yield chunk, cells, levels.view(np.uint32)

    def cells(self, points: Floats) -> Ints:
        found = np.empty(points.shape[1], np.intp)
        for chunk, cells, _ in self.locate(points):
            found[chunk] = cells
        return found

    def draw(self, painter: QPainter, pixels: Numbers) -> None:
        """Paints (size,) premultiplied ARGB `pixels` over the lens's rectangle."""
        layout = QImage.Format.Format_ARGB32_Premultiplied
        image = QImage(pixels.data, self.width, self.height, 4 * self.width, layout)
        inside = QRectF(image.rect()).adjusted(self.margin, self.margin, -self.margin, -self.margin)
        painter.drawImage(
            QRectF(self.lens.rect.topLeft(), inside.size() / self.ratio), image, inside
        )


def lottery(count: int) -> Ints:
    """(count,) tickets in place within a key; the same on every call."""
    tickets = np.random.default_rng(LOTTERY_SEED).integers(
        1 << 31 - LOOK_BITS, size=count, dtype=np.uint32
    )
    return tickets << LOOK_BITS


def scatter(grid: Grid, points: Floats, keys: Ints) -> Ints:
    """(size,) the winning key of each cell, with every point widened to the grid's margin."""
    winners = np.zeros(grid.size, np.uint32)
    for chunk, cells, looks in grid.locate(points):
        looks <<= FOG_SHIFT
        looks |= keys[chunk]
        np.maximum.at(winners, cells.astype(np.intp), looks)
    return _widen(winners, grid.width, grid.margin - 1)


def _widen(cells: Ints, width: int, radius: int) -> Ints:
    """The largest value within a disc of each cell, built from ever longer horizontal runs."""
    run, disc, reach = cells.copy(), np.zeros_like(cells), 0
    for rise in range(radius, -1, -1):
        while reach < math.isqrt(radius * radius + radius // 2 - rise * rise):
            reach += 1
            _spread(run, cells, reach)
        _spread(disc, run, rise * width)
    return disc


def _spread(target: Ints, source: Ints, shift: int) -> None:
    end = len(source) - shift
    np.maximum(target[shift:], source[:end], out=target[shift:])
    if shift:
        np.maximum(target[:end], source[shift:], out=target[:end])


def fog(nearness: Floats, ease: float) -> Floats:
    """Opacity that fades with distance, once the scene has lifted."""
    return np.asarray(1 - ease * 0.7 * np.clip(1.3 - 2.2 * nearness, 0, 1))


def shade(winners: Ints, palette: Numbers, ease: float, dim_unselected: bool) -> Ints:
    """(size,) pixels for `winners`, from a table by selection, fog level and colour code."""
    by_depth = fog(np.linspace(0, 1, FOG_LEVELS), ease)
    opacity = np.concatenate([by_depth * (DIMMED if dim_unselected else 1), by_depth])
    table = premultiply(palette.T[:, None, :], opacity[:, None])
    table[:, 0] = 0
    return table.ravel().take(winners & (1 << LOOK_BITS) - 1, mode="wrap")


def premultiply(colours: Numbers, opacity: Floats) -> Ints:
    """ARGB words from `colours` (3, ...) and `opacity` (...)."""
    red, green, blue = (colours * opacity).astype(np.uint32)
    return np.asarray((opacity * 255).astype(np.uint32) << 24 | red << 16 | green << 8 | blue)


def density(grid: Grid, points: Floats, colours: Floats, strength: float) -> Ints:
    """(size,) pixels: the mean of `colours` (3, n) in each cell, as opaque as its log count."""
    cells = grid.cells(points)
    counts = np.bincount(cells, minlength=grid.size)
    sums = np.array([np.bincount(cells, channel, grid.size) for channel in colours])
    fullest = counts.reshape(grid.height, grid.width)[1:-1, 1:-1].max(initial=2)
    level = np.minimum(np.log(np.maximum(counts, 1)) / math.log(fullest), 1)
    opacity = np.where(counts > 0, 0.2 + 0.8 * level, 0) * strength
    return premultiply(sums / np.maximum(counts, 1), opacity)


def enclosed(lens: Lens, points: Floats, outline: QPolygonF) -> Bools:
    """(n,) whether each point is in sight and inside `outline`, which is painted as a mask."""
    grid = Grid(lens, ratio=2)
    mask = np.zeros(grid.size, np.uint32)
    image = QImage(mask.data, grid.width, grid.height, QImage.Format.Format_ARGB32_Premultiplied)
    with QPainter(image) as painter:
        painter.setClipRect(image.rect().adjusted(1, 1, -1, -1))
        painter.translate(grid.margin, grid.margin)
        painter.scale(grid.ratio, grid.ratio)
        painter.translate(-lens.rect.topLeft())
        use_fill(painter, "white")
        painter.drawPolygon(outline, Qt.FillRule.WindingFill)
    return np.asarray(mask[grid.cells(points)] != 0)


def nearest(lens: Lens, points: Floats, position: QPointF, reach_px: float) -> int | None:
    """The point drawn nearest to `position`, if one is within reach."""
    matrix = lens.matrix[:2].astype(np.float32)
    offset = (lens.offset[:2] - (position.x(), position.y())).astype(np.float32)[:, None]
    best, least = None, reach_px**2
    for start in range(0, points.shape[1], CHUNK):
        gaps = np.square(matrix @ points[:, start : start + CHUNK] + offset)
        distances = gaps[0] + gaps[1]
        if distances[closest := int(distances.argmin())] < least:
            best, least = start + closest, float(distances[closest])
    return best
