"""The choice of K: the scree plot, on which it can be dragged, and the other ways to set it."""

import textwrap
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import QSizePolicy, QSlider, QSpinBox

from engine.core.wording import count, number, percent
from engine.data.recipe import DEFAULT_VARIANCE_TARGET
from gui.model.analyses import suggestions
from gui.model.follow import Follower
from gui.model.session import Session
from gui.model.theme import LIGHT, Theme
from gui.plots.chart import ChartView
from gui.plots.export import export_button
from gui.plots.paint import paint_safely, pen, tint
from gui.plots.text import MIDDLE, draw_text, text_width, use_text
from gui.widgets.controls import CENTRED, ElidedLabel, Segmented, button, label
from gui.widgets.layout import STRETCH, Card, boxed, column, row

GAP_PX = 3
FIRST_SHOWN = 40
MAX_DOTS = 70
STRETCH_BELOW = 30  # percent
TARGETS = (0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Mark:
    x: int
    title: str
    meaning: str


class MarkBand(pg.GraphicsWidget):
    """`boxes` tells where each mark was drawn, in the scene."""

    def __init__(self, plot: pg.PlotItem) -> None:
        super().__init__()
        self._plot, self._theme = plot, LIGHT
        self._marks: list[Mark] = []
        self._current = 0
        self.boxes: dict[Mark, QRectF] = {}
        plot.layout.removeItem(plot.titleLabel)
        plot.layout.addItem(self, 0, 1)
        plot.sigXRangeChanged.connect(lambda: self.update())

    def set_marks(self, marks: list[Mark], current: int, theme: Theme) -> None:
        self._marks = [
            _merged([each for each in marks if each.x == x])
            for x in sorted({each.x for each in marks})
        ]
        self._current, self._theme = current, theme
        self._plot.layout.setRowFixedHeight(0, 2.1 * theme.text_px)
        self.update()

    def mark_at(self, position: QPointF) -> Mark | None:
        return next((mark for mark, box in self.boxes.items() if box.contains(position)), None)

    def paint(self, painter: QPainter, *_: object) -> None:
        paint_safely(painter, lambda: self._draw(painter))

    def _draw(self, painter: QPainter) -> None:
        theme, rect, font = self._theme, self.rect(), self._theme.font(step=-2)
        to_item = partial(self._plot.vb.mapFromViewToItem, self)
        places = [to_item(QPointF(mark.x, 0)).x() for mark in self._marks]
        texts = [f"{mark.title}: {mark.x}" for mark in self._marks]
        if sum(text_width(font, text) + 12 + GAP_PX for text in texts) > rect.width():
            texts = [mark.title for mark in self._marks]
        widths = [text_width(font, text) + theme.text_px * 0.7 for text in texts]
        lefts = _side_by_side(places, widths, rect.width())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.boxes = {}
        for mark, text, x, left, width in zip(
            self._marks, texts, places, lefts, widths, strict=True
        ):
            box, adopted = QRectF(left, 0.5, width, 1.35 * theme.text_px), mark.x == self._current
            painter.setPen(pen(theme.accent if adopted else theme.faint))
            if 0 <= x <= rect.width():
                stem = min(max(x, box.left() + 4), box.right() - 4)
                painter.drawLine(QLineF(stem, box.bottom(), x, rect.bottom() - 2))
                painter.setBrush(painter.pen().color())
                painter.drawEllipse(QPointF(x, rect.bottom() - 2), 1.4, 1.4)
            painter.setBrush(QColor(theme.accent_soft if adopted else theme.surface))
            painter.drawRoundedRect(box, 5, 5)
            use_text(painter, font, theme.text)
            draw_text(painter, box.center().x(), box.center().y(), text, MIDDLE)
            self.boxes[mark] = self.mapRectToScene(box)


def _merged(alike: list[Mark]) -> Mark:
    titles, meanings = zip(*((each.title, each.meaning) for each in alike), strict=True)
    return Mark(alike[0].x, ", ".join(titles), "\n".join(meanings))


def _side_by_side(places: list[float], widths: list[float], room: float) -> list[float]:
    """Left edges that keep boxes near their ascending `places`, apart, and within `room`."""
    lefts, edge = [], 0.5
    for place, width in zip(places, widths, strict=True):
        lefts.append(max(place - width / 2, edge))
        edge = lefts[-1] + width + GAP_PX
    edge = room - 0.5
    for index in reversed(range(len(lefts))):
        lefts[index] = min(lefts[index], edge - widths[index])
        edge = lefts[index] - GAP_PX
    return lefts


class ScreeView(ChartView):
    """The y range is the running total in percent; low bars are stretched to fill it."""

    title = "Scree plot"
    whole_x = True

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.kept = pg.BarGraphItem(x=[1], height=[0], width=0.74)
        self.rest = pg.BarGraphItem(x=[1], height=[0], width=0.74)
        self.curve = pg.PlotCurveItem(antialias=True)
        self.dots = pg.ScatterPlotItem(size=5, pen=None, antialias=True)
        self.cut = pg.InfiniteLine(angle=90)
        self.handle = pg.TextItem()
        for item in (self.kept, self.rest, self.curve, self.dots, self.cut, self.handle):
            self.plot.addItem(item, ignoreBounds=True)
        self.plot.showAxis("right")
        self.plot.setYRange(0, 122, padding=0)
        self.plot.getAxis("left").highest = 100
        self.plot.getAxis("right").setTicks([[(each, str(each)) for each in (0, 50, 100)]])
        self.plot.sigXRangeChanged.connect(self._place_handle)
        self.marks = MarkBand(self.plot)
        self._heights = np.zeros(0)
        self._dragging = False
        self.viewport().setCursor(Qt.CursorShape.SplitHCursor)
        self.follow(self._draw_spectrum, lambda: session.principal and session.principal.components)
        self.follow(self._draw_cut, lambda: (session.principal, session.k))
        self.follow(
            self._draw_marks, lambda: (suggestions(session), session.principal, session.recipe)
        )

    def _draw_marks(self) -> None:
        result, recipe = self.session.principal, self.session.recipe
        marks = [
            Mark(each.k, each.title, textwrap.fill(f"{each.title}: {each.meaning}", 70))
            for each in suggestions(self.session)
            if each.k
        ]
        target = (recipe and recipe.variance_target) or DEFAULT_VARIANCE_TARGET
        if result and (k := result.k_for_variance(target)):
            share = f"{100 * target:g} %"
            marks.append(
                Mark(k, share, f"The fewest components that hold {share} of the variance.")
            )
        self.marks.set_marks(marks, self.session.k, self.theme)

    def _draw_spectrum(self) -> None:
        result, theme = self.session.principal, self.theme
        if not result:
            return
        shares = 100 * result.spectrum
        stretch = 92 / shares.max() if shares.max() < STRETCH_BELOW else 1
        self._heights = shares * stretch
        numbers, total = np.arange(1, len(shares) + 1), np.cumsum(shares)
        self.curve.setData(numbers, total, pen=self.line(theme.group(1), 1.5))
        self.dots.setData(numbers[:MAX_DOTS], total[:MAX_DOTS], brush=theme.group(1))
        self.dots.setVisible(len(shares) <= MAX_DOTS)
        self.plot.getAxis("left").setScale(1 / stretch)
        self.plot.getAxis("left").dress(theme, "Variance (%)")
        self.plot.getAxis("right").dress(theme, "Cumulative (%)", theme.warning)
        self.plot.getAxis("bottom").dress(theme, "Principal component")
        self.span_x(0.4, len(shares) + 0.6)
        shown = min(len(shares), max(FIRST_SHOWN, 1.5 * self.session.k))
        self.plot.setXRange(0.4, shown + 0.6, padding=0)

    def _draw_cut(self) -> None:
        result, k, theme = self.session.principal, self.session.k, self.theme
        if not result:
            return
        numbers = np.arange(1, len(self._heights) + 1)
        for bars, part, colour in (
            (self.kept, slice(k), tint(theme.accent, 1)),
            (self.rest, slice(k, None), tint(theme.faint, 0.6)),
        ):
            bars.setVisible(len(numbers[part]) > 0)
            if len(numbers[part]):
                no_pen = pg.mkPen(None)
                bars.setOpts(x=numbers[part], height=self._heights[part], brush=colour, pen=no_pen)
        self.cut.setPen(self.line(theme.text, dashed=True))
        self.cut.setValue(k + 0.5)
        self.handle.setFont(theme.font(bold=True, step=-1))
        self.handle.setText(f"K = {k}: {percent(result.spectrum[:k].sum())}", theme.text)
        low, high = self.plot.viewRange()[0]
        if not low < k + 0.5 <= high:
            self.plot.setXRange(min(low, k - 0.6), max(high, k + 0.6), padding=0)
        self._place_handle()

    def _place_handle(self) -> None:
        low, high = self.plot.viewRange()[0]
        self.handle.setAnchor((1 if self.cut.value() > (low + high) / 2 else 0, 0.15))
        self.handle.setPos(self.cut.value(), 122)

    def _component_at(self, position: QPointF, lean: float = 0.0) -> int:
        """Counted from 1."""
        x = self.plot.vb.mapSceneToView(position).x()
        return min(max(int(np.floor(x + 0.5 - lean)), 1), len(self._heights))

    def describe(self, position: QPointF) -> str:
        result = self.session.principal
        if mark := self.marks.mark_at(position):
            return f"Click for K = {mark.x}.\n{mark.meaning}"
        if not (result and self.plot.vb.sceneBoundingRect().contains(position)):
            return ""
        index = self._component_at(position) - 1
        return (
            f"PC{index + 1} ({percent(result.spectrum[index])})\n"
            f"Eigenvalue {number(result.spectrum[index] * result.total_variance, 5)}\n"
            f"Cumulative {percent(result.spectrum[: index + 1].sum())}"
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """The left button moves K from anywhere, as a thin line is hard to hit; the middle pans."""
        left = event.button() == Qt.MouseButton.LeftButton
        mark = self.marks.mark_at(event.position())
        self._dragging = left and not mark and bool(self.session.principal)
        if left and mark:
            self.session.set_k(mark.x)
        elif self._dragging:
            self.mouseMoveEvent(event)
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragging and event.buttons():
            # Leaning left puts both a bar and the line just after it on that bar's K.
            self.session.set_k(self._component_at(event.position(), lean=0.13))
        else:
            on_mark, shapes = self.marks.mark_at(event.position()), Qt.CursorShape
            self.viewport().setCursor(shapes.PointingHandCursor if on_mark else shapes.SplitHCursor)
            super().mouseMoveEvent(event)


class KControl(QSlider):
    """A slider for K. Its `parts` add a caption, and a box for typing it."""

    def __init__(self, session: Session) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._session = session
        self.box = QSpinBox()
        self.parts = (label("K", "strong"), self, self.box)
        self.box.setKeyboardTracking(False)
        self.box.setAlignment(CENTRED)
        self.box.setFixedWidth(54)
        for control in (self, self.box):
            control.setMinimum(1)
            control.setAccessibleName("K, the number of components kept")
            control.valueChanged.connect(session.set_k)
        Follower(self, session, self._update, lambda: (session.result, session.k))

    def _update(self) -> None:
        if result := self._session.result:
            for control in (self, self.box):
                with QSignalBlocker(control):
                    sizes = result.components.sizes
                    control.setRange(sizes.least if sizes else 1, result.most_components)
                    control.setValue(self._session.k)
                    control.setEnabled(control.minimum() < control.maximum())


class ScreePanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = ScreeView(session)
        self.slider = KControl(session)
        self.targets = Segmented({each: f"{100 * each:.0f} %" for each in TARGETS})
        self.targets.setToolTip("Keep the fewest components that hold this much of the variance")
        self.targets.chosen.connect(
            lambda target: session.edit("Change K", "k", k=None, variance_target=target)
        )
        self.summary = label(look="strong")
        self.more = button("Compute more components", self._compute_more, "link")
        self.export = export_button(session, lambda: self.view)
        heading = row(label("COMPONENTS KEPT", "heading"), STRETCH, self.export)
        k = row(*self.slider.parts, spacing=8)
        target = row(label("Target", "muted"), self.targets, spacing=8)
        controls = boxed(column(heading, k, self.summary, target, self.more, STRETCH, spacing=8))
        controls.setFixedWidth(236)
        self.stack(row(self.view, controls, 4, spacing=14))
        self.follow(self._update, lambda: (session.principal, session.recipe))

    def _update(self) -> None:
        result, recipe, k = self._session.principal, self._session.recipe, self._session.k
        if not (result and recipe):
            return
        verb = "keeps" if k == 1 else "keep"
        share = percent(result.spectrum[:k].sum())
        self.summary.setText(f"{k:,} {verb} {share} of the variance")
        wanted = recipe.variance_target or DEFAULT_VARIANCE_TARGET
        met = (each for each in (wanted, *reversed(TARGETS)) if result.k_for_variance(each) == k)
        self.targets.set_value(next(met, None))
        self.more.setVisible(not result.complete)

    def _compute_more(self) -> None:
        if result := self._session.principal:
            self._session.edit("Compute More", k=2 * len(result.spectrum), variance_target=None)


class ComponentsStrip(Card):
    """In place of the scree plot, for a method whose K does not count principal components."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.slider = KControl(session)
        self.slider.setFixedWidth(180)
        self.summary = ElidedLabel("strong")
        self.time = label(look="muted")
        self.stack(row(4, *self.slider.parts, 8, (self.summary, 1), row(self.time, 4), spacing=8))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.follow(self._update, lambda: session.result)

    def _update(self) -> None:
        if not (result := self._session.result):
            return
        k = result.n_components
        text = count(k, "component" if result.has_axes else "dimension")
        if result.has_explained_variance:
            share = percent(result.explained_variance_ratio.sum())
            text += f" {'holds' if k == 1 else 'hold'} {share} of {result.method.share_of}"
        self.summary.setText(text)
        own = result.components
        self.time.setText("Still moving…" if own.draft else result.time_text)
