"""The mean image and the components as images: eigenfaces, if the rows are faces."""

import math

import numpy as np

from engine.result import Result
from engine.words import percent
from gui.plot.tiles import Tile, TileView
from gui.rebuilding import choices_of
from gui.session import Session
from gui.thumbnails import as_image, session_pixels

PER_PAGE = 12


def page_count(result: Result) -> int:
    return math.ceil((result.n_components + 1) / PER_PAGE)


def shown_page(session: Session) -> int:
    return min(choices_of(session).page, page_count(session.linear) - 1) if session.linear else 0


class ComponentImages(TileView):
    title = "Component images"
    small_text = True

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(
            self._update,
            lambda: (
                session.linear,
                session.display.image_shape,
                [(index, index < session.kept) for index in self._components()],
            ),
        )

    def _components(self) -> range:
        """Those on the page. The mean comes first, as -1."""
        first = shown_page(self.session) * PER_PAGE - 1
        available = self.session.linear.n_components if self.session.linear else 0
        return range(first, min(first + PER_PAGE, available))

    def _update(self) -> None:
        result, pixels = self.session.linear, session_pixels(self.session)
        if not (result and pixels):
            self.set_tiles(())
            return
        data, tiles = result.prepared.data, []
        for index in self._components():
            if index < 0:
                mean = pixels.of_fitted(data.matrix.slots, data.moments.mean, int(result.rows[0]))
                tiles.append(Tile(as_image(mean, pixels.span), "Mean"))
                continue
            axis = result.axes[:, index]
            reach = float(np.abs(axis).max())
            span = (-reach if result.method.centres else 0, reach)
            image = as_image(pixels.of_fitted(data.matrix.slots, axis), span)
            share = percent(float(result.variance_ratio[index])) if result.has_shares else ""
            tiles.append(
                Tile(image, result.component_name(index), share, index >= self.session.kept)
            )
        zero = "mid grey" if result.method.centres else "black"
        faded = " Those beyond K are faded." if tiles[-1].faded else ""
        self.set_tiles(tiles, f"In a component, {zero} is zero.{faded}")
