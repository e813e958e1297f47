"""Pictures of one size in a grid, each under its title."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from gui.model.session import Session
from gui.plots.paint import pen
from gui.plots.text import MIDDLE, draw_caption, draw_text, shorten, use_text
from gui.plots.view import PaintedView

GAP = 10
FADED = 0.3


@dataclass(frozen=True, eq=False)
class Tile:
    image: QImage
    title: str
    detail: str = ""
    faded: bool = False


class TileView(PaintedView):
    """Subclasses call `set_tiles`. `boxes` are where the pictures were last drawn."""

    small_text = False

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.tiles: Sequence[Tile] = ()
        self.boxes: list[QRectF] = []
        self._caption = ""

    def set_tiles(self, tiles: Sequence[Tile], caption: str = "") -> None:
        self.tiles, self._caption = tiles, caption
        self.repaint_soon()

    def tile_at(self, position: QPointF) -> int | None:
        boxes = enumerate(self.boxes[: len(self.tiles)])
        return next((index for index, box in boxes if box.contains(position)), None)

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        self.boxes = []
        if not self.tiles:
            return
        theme, step = self.theme, -1 if self.small_text else 0
        line = (theme.text_px + step) * (1.35 if self.small_text else 1.8)
        above = line if any(tile.title for tile in self.tiles) else 0
        below = line if any(tile.detail for tile in self.tiles) else 0
        rect = draw_caption(painter, rect, self._caption, theme)
        self.boxes, room = self._lay_out(rect, above, below)
        for tile, box in zip(self.tiles, self.boxes, strict=True):
            self._draw_picture(painter, tile, box)
            x = box.center().x()
            colour = theme.muted if tile.faded else theme.text
            font = use_text(painter, theme.font(True, step), colour)
            draw_text(painter, x, box.top() - line / 2, shorten(font, tile.title, room), MIDDLE)
            font = use_text(painter, theme.font(step=step), theme.muted)
            draw_text(painter, x, box.bottom() + line / 2, shorten(font, tile.detail, room), MIDDLE)

    def _draw_picture(self, painter: QPainter, tile: Tile, box: QRectF) -> None:
        # Large pixels stay square, as they are the data; small ones would alias.
        image, zoom = tile.image, box.width() * self.pixel_ratio / tile.image.width()
        if zoom < 1:
            size = (box.size() * self.pixel_ratio).toSize()
            image = image.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
        elif self.print_ratio:  # readers of SVG and PDF blur what they enlarge
            image = image.scaled(image.size() * math.ceil(zoom))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, zoom < 2.5)
        painter.setOpacity(FADED if tile.faded else 1)
        painter.drawImage(box, image)
        painter.setOpacity(1)
        painter.setPen(pen(self.theme.border))
        painter.drawRect(box.adjusted(-0.5, -0.5, 0.5, 0.5))

    def _lay_out(self, rect: QRectF, above: float, below: float) -> tuple[list[QRectF], float]:
        """The boxes of the grid with the largest pictures, and the width that text may take."""
        n_tiles, image = len(self.tiles), self.tiles[0].image
        aspect = image.width() / image.height()

        def width_with(n_across: int) -> float:
            tallest = rect.height() / math.ceil(n_tiles / n_across) - above - below - GAP / 2
            return min(rect.width() / n_across - GAP, tallest * aspect)

        # Three pictures that are to be compared must not break into two and one.
        options = (n for n in range(n_tiles, 0, -1) if n_tiles > 4 or n_tiles % n == 0)
        n_across = max(options, key=width_with)
        width = max(math.floor(width_with(n_across)), 4)
        height = max(round(width / aspect), 4)
        across = min(rect.width() / n_across, width + 4 * GAP)
        down = height + above + below + GAP / 2
        left = rect.center().x() - (across * (n_across - 1) + width) / 2
        top = rect.center().y() - down * math.ceil(n_tiles / n_across) / 2 + above + GAP / 4
        places = (divmod(index, n_across) for index in range(n_tiles))
        return [
            QRectF(round(left + column * across), round(top + line * down), width, height)
            for line, column in places
        ], across - 4
