"""Beside the rebuilt row: the components as images, a walk along them, and the nearest rows."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import QScrollArea

from engine.analysis.reconstruction import walk
from engine.core.arrays import Floats
from engine.core.wording import number, percent
from engine.methods.result import Result
from gui.model.descriptions import row_summary
from gui.model.follow import Same
from gui.model.session import Session
from gui.plots.export import export_button
from gui.plots.text import END, draw_caption, draw_text, shorten, use_text
from gui.plots.thumbnails import as_image, session_pixels
from gui.plots.tiles import Tile, TileView
from gui.tabs.shared.rebuilding import (
    Nearest,
    ReconstructLook,
    nearest_of,
    row_labels,
    show_row,
    shown_row,
)
from gui.widgets.controls import RIGHT, Segmented, button, label, set_quietly, slider, tool
from gui.widgets.layout import STRETCH, Panel, boxed, form_grid, row

PER_PAGE = 12
MAX_WALKED = 50
MAX_DEVIATIONS = 4
TICKS_PER_DEVIATION = 10


def page_count(result: Result) -> int:
    return math.ceil((result.n_components + 1) / PER_PAGE)


def shown_page(session: Session) -> int:
    last = page_count(session.linear) - 1 if session.linear else 0
    return min(session.looks[ReconstructLook].page, last)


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
        data, tiles = result.preprocessed.data, []
        for index in self._components():
            if index < 0:
                mean = pixels.of_fitted(
                    data.matrix.slots, data.matrix.undo(data.moments.mean), int(result.rows[0])
                )
                tiles.append(Tile(as_image(mean, pixels.span), "Mean"))
                continue
            axis = result.axes[:, index]
            reach = float(np.abs(axis).max())
            span = (-reach if result.method.centres else 0, reach)
            image = as_image(pixels.of_fitted(data.matrix.slots, axis), span)
            share, name = "", result.component_name(index)
            if result.has_explained_variance:
                share = percent(float(result.explained_variance_ratio[index]))
            tiles.append(Tile(image, name, share, index >= self.session.kept))
        zero = "mid grey" if result.method.centres else "black"
        faded = " Those beyond K are faded." if tiles[-1].faded else ""
        self.set_tiles(tiles, f"In a component, {zero} is zero.{faded}")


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
        for order, (near, distance) in enumerate(zip(nearest.rows, nearest.distances, strict=True)):
            self.boxes.append(QRectF(rect.left(), rect.top() + order * line, rect.width(), line))
            y = self.boxes[-1].center().y()
            title = " · ".join(filter(None, [f"Row {near + 1:,}", self._names[order]]))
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


class WalkedImage(TileView):
    """The image that is reached by walking along the components."""

    title = "Walked image"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(self._update, lambda: (Same(self._walked()), session.display.image_shape))

    def _walked(self) -> tuple[Floats, int] | None:
        """The fitted pixels, and the row that the others come from."""
        session, choices = self.session, self.session.looks[ReconstructLook]
        if not (result := session.principal):
            return None
        row, k = (shown_row(session), session.kept) if choices.walk_from_row else (None, 0)
        key = (result, row, k, choices.steps)
        rest = int(result.rows[0]) if row is None else row
        return session.derive("walk", key, lambda _: (walk(*key), rest)).value

    def _update(self) -> None:
        session = self.session
        result, walked, pixels = session.principal, self._walked(), session_pixels(session)
        if not (result and pixels):
            self.set_tiles(())
        elif walked and len(walked[0]) == len(result.columns):
            picture = pixels.of_fitted(result.preprocessed.data.matrix.slots, *walked)
            self.set_tiles([Tile(as_image(picture, pixels.span), "")])


class ComponentsPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = ComponentImages(session)
        self.previous = tool(session, "previous", "Earlier components", lambda: self._turn(-1))
        self.next = tool(session, "next", "Later components", lambda: self._turn(1))
        self.page = label(look="muted")
        self.export = export_button(session, lambda: self.view)
        tools = row(self.previous, self.page, self.next, STRETCH, self.export)
        self.stack(tools, self.view, spacing=2)
        self.follow(self._update, lambda: (session.linear, shown_page(session)))

    def _turn(self, offset: int) -> None:
        self._session.show(ReconstructLook, page=shown_page(self._session) + offset)

    def _update(self) -> None:
        if result := self._session.linear:
            page, pages = shown_page(self._session), page_count(result)
            self.page.setText(f"Page {page + 1} of {pages}")
            for each in (self.previous, self.page, self.next):
                each.setVisible(pages > 1)
            self.previous.setEnabled(page > 0)
            self.next.setEnabled(page + 1 < pages)


class WalkPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = WalkedImage(session)
        self.start = Segmented({False: "From the mean", True: "From this row"})
        self.start.chosen.connect(
            lambda from_row: session.show(ReconstructLook, walk_from_row=from_row)
        )
        self.reset = button("Reset", lambda: session.show(ReconstructLook, steps=()), "link")
        self.export = export_button(session, lambda: self.view)
        reach = MAX_DEVIATIONS * TICKS_PER_DEVIATION
        self.sliders = [
            slider("", lambda _: self._walk(), minimum=-reach, maximum=reach)
            for _ in range(MAX_WALKED)
        ]
        reading = partial(label, look="muted", alignment=RIGHT, minimumWidth=54, maximumWidth=54)
        self._lines = [(label(), each, reading()) for each in self.sliders]
        grid = form_grid(self._lines, 4)
        grid.setContentsMargins(4, 0, 8, 0)
        grid.setAlignment(Qt.AlignmentFlag.AlignTop)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(boxed(grid, "scrolled"))
        top = row(self.start, self.reset, STRETCH, self.export)
        self.stack(top, (self.view, 5), (scroller, 4))
        self.follow(self._update, lambda: (session.principal, session.looks[ReconstructLook]))

    def _walk(self) -> None:
        steps = tuple(each.value() / TICKS_PER_DEVIATION for each in self.sliders)
        self._session.show(ReconstructLook, steps=steps)

    def _update(self) -> None:
        if not (result := self._session.principal):
            return
        choices = self._session.looks[ReconstructLook]
        self.start.set_value(choices.walk_from_row)
        steps = choices.steps or (0.0,) * MAX_WALKED
        for index, ((name, handle, value), step) in enumerate(zip(self._lines, steps, strict=True)):
            for widget in (name, handle, value):
                widget.setVisible(index < result.n_components)
            name.setText(result.component_name(index))
            handle.setAccessibleName(f"Walk along {name.text()}")
            set_quietly(handle, round(step * TICKS_PER_DEVIATION))
            value.setText(f"{step:+.1f} SD".replace("-", "−") if step else "0 SD")


class NearestPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = NearestRows(session)
        self.export = export_button(session, lambda: self.view)
        tools = row(4, label("Click a row to select it", "muted"), STRETCH, self.export, spacing=0)
        self.stack(tools, self.view, spacing=2)
