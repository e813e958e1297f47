"""An image, the same rebuilt from K components, and their difference."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from engine.arrays import Numbers
from engine.data.pixels import strongest_colour
from gui.plot.paint import colour_bar_width, draw_colour_bar, number, shaded_image
from gui.plot.tiles import Tile, TileView
from gui.rebuilding import error_text, rebuilt_of
from gui.session import Session
from gui.thumbnails import as_image, session_pixels


class RebuiltImages(TileView):
    title = "Rebuilt image"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self._pictures: dict[str, Numbers] = {}
        self._reach = 1.0
        self.follow(self._update, lambda: (rebuilt_of(session), session.display.image_shape))

    def _update(self) -> None:
        rebuilt, pixels = rebuilt_of(self.session), session_pixels(self.session)
        if not (rebuilt and pixels):
            self.set_tiles(())
            return
        trial, result, span = rebuilt.trial, rebuilt.trial.result, pixels.span
        slots = result.prepared.data.matrix.slots
        shown = [("Original", trial.original, f"Row {trial.row + 1:,}")]
        if trial.noisy_error:
            shown.append(("Noisy", trial.noisy, f"Error {error_text(result, trial.noisy_error)}"))
        shown.append(
            (
                f"Rebuilt, K = {rebuilt.k:,}",
                rebuilt.values,
                f"Error {error_text(result, rebuilt.error)}",
            )
        )
        pictures = {title: pixels.of_fitted(slots, values, trial.row) for title, values, _ in shown}
        tiles = [Tile(as_image(pictures[title], span), title, detail) for title, _, detail in shown]
        difference = pixels.of_fitted(slots, rebuilt.difference)
        # One scale for every K, so that the difference is seen to fade.
        self._reach = (span[1] - span[0]) / 2
        shades = shaded_image(
            strongest_colour(difference) / self._reach / 2 + 0.5, self.theme.poles
        )
        self._pictures = {**pictures, "Difference": difference}
        self.set_tiles([*tiles, Tile(shades, "Difference", "Rebuilt − original")])

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        span = (-self._reach, self._reach)
        super().draw(painter, rect.adjusted(0, 0, -colour_bar_width(span, self.theme) - 4, 0))
        for box in self.boxes[-1:]:
            corner = box.topRight() + QPointF(8, 0)
            draw_colour_bar(painter, corner, box.height(), span, self.theme.poles, self.theme)

    def describe(self, position: QPointF) -> str:
        if (index := self.tile_at(position)) is None:
            return ""
        box, image = self.boxes[index], self.tiles[index].image
        down = int((position.y() - box.top()) / (box.height() + 0.01) * image.height())
        across = int((position.x() - box.left()) / (box.width() + 0.01) * image.width())
        lines = (
            f"{title}: {', '.join(number(value, 5) for value in picture[down, across].flat)}"
            for title, picture in self._pictures.items()
        )
        return "\n".join([f"{down} down, {across} across", *lines])
