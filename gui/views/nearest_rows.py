"""The rows nearest to the one on show, in the space of the K components. A click selects."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from gui.descriptions import row_summary
from gui.plot.paint import END, draw_caption, draw_text, number, shorten, use_text
from gui.plot.tiles import Tile, TileView
from gui.rebuilding import Nearest, nearest_of, row_labels, show_row
from gui.session import Session
from gui.thumbnails import as_image, session_pixels


class NearestRows(TileView):
    """Pictures where rows are images, and otherwise a bar for each distance."""

    title = "Nearest rows"
    small_text = True

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.nearest: Nearest | None = None
        self._names: list[str] = []
        self.follow(self._update, lambda: (nearest_of(session), session.display.image_shape))

    def _update(self) -> None:
        session = self.session
        nearest = self.nearest = nearest_of(session)
        rows = nearest.rows.tolist() if nearest else []
        self._names = row_labels(session, rows)
        if not (nearest and (pixels := session_pixels(session))):
            self.set_tiles(())
            return
        tiles = [
            Tile(as_image(pixels.of_row(row), pixels.span), name or f"Row {row + 1:,}", number(far))
            for row, name, far in zip(rows, self._names, nearest.distances, strict=True)
        ]
        self.set_tiles(tiles, nearest.caption)

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        super().draw(painter, rect)
        if self.nearest and not self.tiles:
            rect = draw_caption(painter, rect, self.nearest.caption, self.theme)
            self._draw_bars(painter, rect.adjusted(4, 0, -4, 0), self.nearest)

    def _draw_bars(self, painter: QPainter, rect: QRectF, nearest: Nearest) -> None:
        theme, em = self.theme, self.theme.text_px
        line = min(rect.height() / len(nearest.rows), 2.4 * em)
        start = rect.left() + rect.width() * (0.52 if any(self._names) else 0.3)
        per_unit = (rect.right() - start - 4.5 * em) / (float(nearest.distances.max()) or 1)
        for order, (row, distance) in enumerate(zip(nearest.rows, nearest.distances, strict=True)):
            self.boxes.append(QRectF(rect.left(), rect.top() + order * line, rect.width(), line))
            y = self.boxes[-1].center().y()
            title = " · ".join(filter(None, [f"Row {row + 1:,}", self._names[order]]))
            font = use_text(painter, theme.font(), theme.text)
            draw_text(painter, rect.left(), y, shorten(font, title, start - rect.left() - 8))
            bar = QRectF(start, y - line / 4, distance * per_unit, line / 2)
            painter.fillRect(bar, QColor(theme.accent))
            use_text(painter, font, theme.muted)
            draw_text(painter, rect.right(), y, number(distance), END)

    def _row_at(self, position: QPointF) -> int | None:
        pairs = zip(self.nearest.rows if self.nearest else (), self.boxes, strict=False)
        return next((int(row) for row, box in pairs if box.contains(position)), None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self._row_at(event.position())
        if row is not None and event.button() == Qt.MouseButton.LeftButton:
            show_row(self.session, row)

    def describe(self, position: QPointF) -> str:
        dataset, recipe, row = self.session.dataset, self.session.recipe, self._row_at(position)
        if not (dataset and recipe) or row is None:
            return ""
        return "\n".join([*row_summary(dataset, recipe.roles, row, None), "Click to select"])
