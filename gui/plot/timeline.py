"""A plot against trial time, under the shared playhead. Dragging on it scrubs."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPixmap

from engine.arrays import Floats
from gui.follow import Same
from gui.plot.markers import draw_marker
from gui.plot.paint import MIDDLE, START, draw_text, pen, round_step, tick_text, ticks, use_text
from gui.plot.paths import Paths
from gui.plot.view import PaintedView
from gui.session import Session
from gui.trajectories import laid_out, scrub


class Timeline(PaintedView):
    """Subclasses paint into `area` in `draw_content`, which is called only when that changes."""

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.paths: Paths | None = None
        self.area = QRectF(0, 0, 1, 1)
        self._picture: tuple[object, QPixmap] | None = None
        session.playhead.moved.connect(self._playhead_moved)
        self.follow(
            self._gather,
            lambda: (laid_out(session), session.display.trajectories, Same(session.selected)),
        )

    def draw_content(self, painter: QPainter, paths: Paths) -> None:
        """Paint what lies above the time axis."""

    def x_at(self, seconds: Floats | float) -> Floats:
        start_s, stop_s = self.paths.span_s if self.paths else (0, 1)
        return np.asarray(
            self.area.left() + (seconds - start_s) / (stop_s - start_s) * self.area.width()
        )

    def _gather(self) -> None:
        self.paths, self._picture = laid_out(self.session), None
        self.repaint_soon()

    def _playhead_moved(self) -> None:
        if self.isVisible():
            self.repaint_soon()

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        if not (paths := self.paths):
            return
        if self.print_ratio:
            self._draw_all(painter, rect, paths)
            return
        if self._picture is None or self._picture[0] != (rect, self.pixel_ratio):
            self._picture = (
                (rect, self.pixel_ratio),
                self.snapshot(rect, lambda own: self._draw_all(own, rect, paths)),
            )
        painter.drawPixmap(0, 0, self._picture[1])
        if self.session.display.trajectories.heads:
            x = float(self.x_at(np.clip(self.session.playhead.seconds, *paths.span_s)))
            painter.setPen(pen(self.theme.text, 1.5))
            painter.drawLine(QLineF(x, self.area.top(), x, self.area.bottom()))

    def _draw_all(self, painter: QPainter, rect: QRectF, paths: Paths) -> None:
        theme, em, (start_s, stop_s) = self.theme, self.theme.text_px, paths.span_s
        area = self.area = rect.adjusted(3.6 * em, 4 + em * bool(paths.event_names), -em, -1.7 * em)
        if min(area.width(), area.height()) < 8:
            return
        self.draw_content(painter, paths)
        use_text(painter, theme.font(step=-1), theme.muted)
        draw_text(painter, 0, area.bottom() + 4, "Time (s)", START, START)
        for tick in ticks(
            start_s, stop_s, round_step((stop_s - start_s) * 3.6 * em / area.width())
        ):
            x = float(self.x_at(tick))
            painter.drawLine(QLineF(x, area.bottom(), x, area.bottom() + 3))
            if x > 4.9 * em:
                draw_text(painter, x, area.bottom() + 4, tick_text(tick), MIDDLE, START)

    def draw_events(self, painter: QPainter, times_s: Floats) -> None:
        """Each event's line is headed by the marker that it has on the trajectories."""
        theme, area, em = self.theme, self.area, self.theme.text_px
        for shape, x in enumerate(self.x_at(times_s).tolist()):
            if area.left() <= x <= area.right():
                painter.setPen(pen(theme.faint, dashed=True))
                painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
                place = QPointF(x, area.top() - 0.6 * em)
                draw_marker(
                    painter, place, 0.36 * em, QColor(theme.text), theme, shape, hollow=True
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.paths and event.buttons():
            ends = (self.area.left(), self.area.right())
            scrub(self.session, float(np.interp(event.position().x(), ends, self.paths.span_s)))
