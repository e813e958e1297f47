"""A row beside the same rebuilt, as images, curves or a table, with the ways to choose it."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QSpinBox, QStackedWidget

from engine.analysis.reconstruction import Rebuilt, in_deviations
from engine.core.arrays import Floats, Ints, Numbers
from engine.core.wording import number
from engine.data.images import Shape, possible_shapes, shape_text, strongest_colour
from engine.data.spectra import spectral_axis
from gui.model.follow import Same
from gui.model.session import Session
from gui.plots.chart import ChartView, make_plot
from gui.plots.export import export_button
from gui.plots.paint import draw_line, use_fill
from gui.plots.scales import (
    colour_bar_width,
    draw_colour_bar,
    round_step,
    shaded_image,
    tick_text,
    ticks,
)
from gui.plots.text import END, MIDDLE, draw_text, shorten, text_width, use_text
from gui.plots.thumbnails import as_image, session_pixels
from gui.plots.tiles import Tile, TileView
from gui.plots.view import PaintedView, PlotView
from gui.tabs.shared.rebuilding import (
    describe_column,
    error_text,
    rebuilt_of,
    row_labels,
    series_colours,
    show_row,
    shown_row,
    step_row,
)
from gui.widgets.controls import (
    CENTRED,
    ElidedLabel,
    Picker,
    Segmented,
    apply_on_enter,
    label,
    tool,
)
from gui.widgets.layout import Card, row
from gui.widgets.view_state import keep_control

MAX_SMOOTH_POINTS = 1000
LEAST_REACH = 3


class RebuiltCurves(ChartView):
    """A row as a curve along the columns, the same rebuilt, and beneath them the difference."""

    title = "Rebuilt curve"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.lower = make_plot()
        self.lower.setXLink(self.plot)
        both = pg.GraphicsLayout()
        self.setCentralItem(both)
        both.setContentsMargins(0, 0, 10, 0)
        both.setSpacing(0)
        for order, (plot, share) in enumerate([(self.plot, 3), (self.lower, 2)]):
            both.addItem(plot, order, 0)
            both.layout.setRowStretchFactor(order, share)
            plot.getAxis("left").setWidth(5.5 * self.theme.text_px)
            plot.setDownsampling(auto=True, mode="peak")
        self.plot.hideAxis("bottom")
        self.noisy, self.original, self.rebuilt = (self.plot.plot() for _ in range(3))
        self.noise, self.difference = self.lower.plot(), self.lower.plot()
        self._places: Floats = np.zeros(0)
        self.follow(
            self._dress, lambda: (found := rebuilt_of(session)) and found.trial.result.columns
        )
        self.follow(self._draw, lambda: rebuilt_of(session))

    def _dress(self) -> None:
        if not (rebuilt := rebuilt_of(self.session)):
            return
        columns, theme = rebuilt.trial.result.columns, self.theme
        counted = (np.arange(1.0, len(columns) + 1), "Column, in the file's order")
        self._places, unit = spectral_axis(columns) or counted
        self.plot.getAxis("left").dress(theme, "Value")
        self.lower.getAxis("left").dress(theme, "Difference")
        self.lower.getAxis("bottom").dress(theme, unit or "Column name")
        low, high = self._places.min() - 0.5, self._places.max() + 0.5
        self.lower.setLimits(xMin=low, xMax=high)
        self.span_x(low, high)

    def _draw(self) -> None:
        if not (rebuilt := rebuilt_of(self.session)):
            for curve in (*self.plot.listDataItems(), *self.lower.listDataItems()):
                curve.clear()
            return
        trial, colours = rebuilt.trial, series_colours(self.theme)
        smooth = len(self._places) <= MAX_SMOOTH_POINTS
        rising = slice(None, None, 1 if self._places[0] <= self._places[-1] else -1)
        for curve, values, colour in (
            (self.noisy, trial.noisy, colours.noisy),
            (self.original, trial.original, colours.original),
            (self.rebuilt, rebuilt.values, colours.rebuilt),
            (self.noise, trial.noisy - trial.original, colours.noisy),
            (self.difference, rebuilt.difference, colours.difference),
        ):
            line = self.line(colour)
            curve.setData(self._places[rising], values[rising], pen=line, antialias=smooth)
        for curve in (self.noisy, self.noise):
            curve.setVisible(trial.noisy_error > 0)
        noisy = [("Noisy", colours.noisy)] if trial.noisy_error else []
        key = [(f"Row {trial.row + 1:,}", colours.original), *noisy]
        key.append((f"Rebuilt, K = {rebuilt.k:,}", colours.rebuilt))
        self.set_key([*key, ("Rebuilt − original", colours.difference)])

    def describe(self, position: QPointF) -> str:
        if not (rebuilt := rebuilt_of(self.session)):
            return ""
        place = self.plot.vb.mapSceneToView(position).x()
        return describe_column(rebuilt, int(np.abs(self._places - place).argmin()))


class RebuiltImages(TileView):
    """An image, the same rebuilt from K components, and their difference."""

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
        slots = result.preprocessed.data.matrix.slots
        shown = [("Original", trial.original, f"Row {trial.row + 1:,}")]
        if trial.noisy_error:
            shown.append(("Noisy", trial.noisy, f"Error {error_text(result, trial.noisy_error)}"))
        error = f"Error {error_text(result, rebuilt.error)}"
        shown.append((f"Rebuilt, K = {rebuilt.k:,}", rebuilt.values, error))
        pictures = {title: pixels.of_fitted(slots, values, trial.row) for title, values, _ in shown}
        tiles = [Tile(as_image(pictures[title], span), title, detail) for title, _, detail in shown]
        difference = pixels.of_fitted(slots, rebuilt.difference)
        # One scale for every K, so that the difference is seen to fade.
        self._reach = (span[1] - span[0]) / 2
        levels = strongest_colour(difference) / self._reach / 2 + 0.5
        shades = shaded_image(levels, self.theme.poles)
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


class RebuiltTable(PaintedView):
    """A row and the same rebuilt, a line for each column: as dots on one scale, and as numbers."""

    title = "Rebuilt row"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.shown: Ints = np.zeros(0, np.intp)  # the columns that have a line
        self._rebuilt: Rebuilt | None = None
        self._area = QRectF()
        self.follow(self._update, lambda: rebuilt_of(session))

    def _update(self) -> None:
        self._rebuilt = rebuilt_of(self.session)
        self.repaint_soon()

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        if not (rebuilt := self._rebuilt):
            return
        trial, theme, em = rebuilt.trial, self.theme, self.theme.text_px
        colours = series_colours(theme)
        series = [("Original", trial.original, colours.original)]
        if trial.noisy_error:
            series.append(("Noisy", trial.noisy, colours.noisy))
        series.append(("Rebuilt", rebuilt.values, colours.rebuilt))
        places = in_deviations(rebuilt)[[0, 1, 2] if trial.noisy_error else [0, 2]]
        height = rect.height() - 5.5 * em
        room = max(1, int(height / (1.3 * em)))
        self.shown = np.sort(np.argsort(-np.abs(places[-1] - places[0]), kind="stable")[:room])
        font = use_text(painter, theme.font(step=-1), theme.text)
        names = [trial.result.columns[each] for each in self.shown]
        left = rect.left() + min(max(text_width(font, each) for each in names), rect.width() / 4)
        cell = 6 * em
        width = max(rect.right() - cell * (len(series) + 1) - left - 20, 20)
        height = min(height, 6 * em * len(names))
        self._area = QRectF(left + 14, rect.top() + 2.2 * em, width, height)
        for y, name in zip(self._middles(), names, strict=True):
            draw_text(painter, left + 4, y, shorten(font, name, left - rect.left()), END)
        self._draw_dots(painter, places[:, self.shown], [colour for *_, colour in series])
        for order, (title, values, colour) in enumerate(series, 1):
            self._draw_numbers(painter, self._area.right() + cell * order, title, values, colour)
        self._draw_numbers(painter, rect.right() - 4, "Difference", rebuilt.difference)
        use_text(painter, theme.font(bold=True), theme.text)
        heading = f"Row {trial.row + 1:,}, K = {rebuilt.k:,}"
        draw_text(painter, self._area.center().x(), self._area.top() - em, heading, MIDDLE)
        use_text(painter, font, theme.muted)
        foot = self._area.bottom() + 2.4 * em
        draw_text(painter, self._area.center().x(), foot, "SD from the mean", MIDDLE)
        if len(names) < places.shape[1]:
            caption = f"The {len(names)} that differ most, of {places.shape[1]:,} columns"
            draw_text(painter, rect.right() - 4, foot, caption, END)

    def _middles(self) -> Floats:
        line = self._area.height() / len(self.shown)
        return self._area.top() + line * (np.arange(len(self.shown)) + 0.5)

    def _draw_dots(self, painter: QPainter, places: Floats, colours: list[str]) -> None:
        """`places` (n_series, n_shown) in deviations; the original is first, the rebuilt last."""
        area, theme = self._area, self.theme
        reach = max(LEAST_REACH, math.ceil(np.abs(places).max()))
        per_deviation = area.width() / 2 / reach
        for tick in ticks(-reach, reach, max(1, round_step(2.5 * theme.text_px / per_deviation))):
            x = area.center().x() + tick * per_deviation
            colour = theme.grid if tick else theme.faint
            draw_line(painter, QLineF(x, area.top(), x, area.bottom()), colour)
            use_text(painter, theme.font(step=-1), theme.muted)
            draw_text(painter, x, area.bottom() + theme.text_px * 0.9, tick_text(tick), MIDDLE)
        across = area.center().x() + places.T * per_deviation
        for y, xs in zip(self._middles(), across, strict=True):
            draw_line(painter, QLineF(area.left(), y, area.right(), y), theme.grid)
            draw_line(painter, QLineF(xs[0], y, xs[-1], y), series_colours(theme).difference, 2)
            painter.setPen(Qt.PenStyle.NoPen)
            for order, (x, colour) in enumerate(zip(xs, colours, strict=True)):
                radius = theme.text_px * (0.3 if order else 0.42)
                painter.setBrush(QColor(colour))
                painter.drawEllipse(QPointF(x, y), radius, radius)

    def _draw_numbers(
        self, painter: QPainter, right: float, title: str, values: Floats, colour: str = ""
    ) -> None:
        theme, top = self.theme, self._area.top() - self.theme.text_px
        font = use_text(painter, theme.font(bold=True, step=-1), theme.text)
        draw_text(painter, right, top, title, END)
        if colour:
            use_fill(painter, colour)
            painter.drawEllipse(QPointF(right - text_width(font, title) - 7, top), 3.5, 3.5)
        use_text(painter, theme.font(step=-1), theme.text)
        for y, value in zip(self._middles(), values[self.shown], strict=True):
            draw_text(painter, right, y, number(value, 4 if colour else 3), END)

    def describe(self, position: QPointF) -> str:
        if not (self._rebuilt and self._area.top() < position.y() < self._area.bottom()):
            return ""
        column = int(self.shown[np.abs(self._middles() - position.y()).argmin()])
        last = len(self._rebuilt.values) - 1
        return describe_column(self._rebuilt, min(column, last))


FORMS: dict[type[PlotView], str] = {
    RebuiltImages: "Image",
    RebuiltCurves: "Curve",
    RebuiltTable: "Table",
}


class RebuiltRowPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._views: dict[type[PlotView], PlotView] = {}
        self._stack = QStackedWidget()
        self._shapes: list[Shape] = []
        self.previous = tool(session, "previous", "Previous row", lambda: step_row(session, -1))
        self.next = tool(session, "next", "Next row", lambda: step_row(session, 1))
        for stepper in (self.previous, self.next):
            stepper.setAutoRepeat(True)
        self.number = QSpinBox(minimum=1)
        self.number.setAlignment(CENTRED)
        self.number.setAccessibleName("The row on show")
        self.number.setFixedWidth(74)
        apply_on_enter(self.number)
        self.number.valueChanged.connect(self._go_to)
        self.name = ElidedLabel("muted")
        self.shape = Picker("The rows' shape as images, height by width", 11, self._pick_shape)
        self.form = Segmented(FORMS, on_choice=self._show_form)
        keep_control(session, "reconstruct.form", self.form, "image curve table")
        self.export = export_button(session, lambda: self.view)
        stepping = row(self.previous, self.number, self.next, spacing=2)
        which = (label("Row", "muted"), stepping, (self.name, 1))
        self.stack(row(4, *which, self.shape, self.form, self.export), self._stack)
        self.follow(
            self._suit_the_data,
            lambda: (
                Same(session.principal and session.principal.preprocessed),
                session.display.image_shape,
            ),
        )
        self.follow(
            self._name_row, lambda: (session.principal, shown_row(session), Same(session.selected))
        )

    @property
    def view(self) -> PlotView:
        return self._views[self.form.value]

    def _go_to(self, number: int) -> None:
        if number == shown_row(self._session):  # the down arrow must pass over excluded rows too
            step_row(self._session, -1)
        else:
            show_row(self._session, number - 1)

    def _name_row(self) -> None:
        session, shown = self._session, shown_row(self._session)
        if not session.principal:
            return
        with QSignalBlocker(self.number):
            self.number.setMaximum(session.principal.dataset.n_rows)
            self.number.setValue(shown + 1)
        several = f"one of {len(session.selected):,} selected" if len(session.selected) > 1 else ""
        self.name.setText(" · ".join(filter(None, [*row_labels(session, [shown]), several])))

    def _suit_the_data(self) -> None:
        if not (result := self._session.principal):
            return
        pixels = session_pixels(self._session)
        shapes = possible_shapes(result.dataset, result.recipe.roles)
        self._shapes = [(), *dict.fromkeys([*shapes, *([pixels.shape] if pixels else [])])]
        self.shape.set_items(["Not images", *map(shape_text, self._shapes[1:])])
        self.shape.setCurrentIndex(self._shapes.index(pixels.shape if pixels else ()))
        self.shape.view().setMinimumWidth(self.shape.view().sizeHintForColumn(0) + 24)
        self.shape.setVisible(len(self._shapes) > 1)
        self.form.buttons[RebuiltImages].setVisible(pixels is not None)
        if pixels:
            self._show_form(RebuiltImages)
        else:
            self._show_form(RebuiltCurves if spectral_axis(result.columns) else RebuiltTable)

    def _pick_shape(self, index: int) -> None:
        self._session.show(image_shape=self._shapes[index])

    def _show_form(self, form: type[PlotView]) -> None:
        if form not in self._views:
            self._views[form] = form(self._session)
            self._stack.addWidget(self._views[form])
        self.form.set_value(form)
        self._stack.setCurrentWidget(self.view)
