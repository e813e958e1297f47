"""The image that is reached by walking along the components."""

from engine.analysis.reconstruction import walk
from engine.arrays import Floats
from gui.follow import Same
from gui.plot.tiles import Tile, TileView
from gui.rebuilding import choices_of, shown_row
from gui.session import Session
from gui.thumbnails import as_image, session_pixels


class WalkedImage(TileView):
    title = "Walked image"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._update, lambda: (Same(self._walked()), session.display.image_shape))

    def _walked(self) -> tuple[Floats, int] | None:
        """The fitted pixels, and the row that the others come from."""
        session, choices = self.session, choices_of(self.session)
        if not (result := session.principal):
            return None
        row, k = (shown_row(session), session.kept) if choices.walk_from_row else (None, 0)
        key = (result, row, k, choices.steps)
        rest = int(result.rows[0]) if row is None else row
        return session.derive("walk", key, lambda _: (walk(*key), rest)).value

    def _update(self) -> None:
        result, walked, pixels = (
            self.session.principal,
            self._walked(),
            session_pixels(self.session),
        )
        if not (result and pixels):
            self.set_tiles(())
        elif walked and len(walked[0]) == len(result.columns):
            picture = pixels.of_fitted(result.prepared.data.matrix.slots, *walked)
            self.set_tiles([Tile(as_image(picture, pixels.span), "")])
