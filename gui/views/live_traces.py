"""The stream's latents against time, scrolling to the left."""

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter

from engine.arrays import Floats
from engine.words import percent
from gui.live_feed import LiveFeed
from gui.plot.curves import draw_curve
from gui.plot.paint import (
    END,
    MIDDLE,
    START,
    draw_text,
    number,
    pen,
    round_step,
    tick_text,
    ticks,
    use_text,
)
from gui.plot.view import PaintedView
from gui.session import Session


def envelope(latents: Floats, n_projected: int, step: int) -> tuple[Floats, Floats]:
    """Ages in samples (m,) and values (3, m): the least and greatest of every `step` samples.

    The groups are fixed in the stream, so that a peak keeps its shape as it scrolls.
    """
    if step < 3 or len(latents) < step:
        return np.arange(len(latents), dtype=np.float64)[::-1], latents.T
    starts = np.arange((len(latents) - n_projected) % step, len(latents), step)
    lanes = np.ascontiguousarray(latents.T)
    extremes = [each.reduceat(lanes, starts, axis=1) for each in (np.fmin, np.fmax)]
    ages = np.repeat(len(latents) - 1.0 - starts, 2)
    return ages, np.stack(extremes, axis=-1).reshape(len(lanes), -1)


class LiveTraces(PaintedView):
    title = "Live latents"

    def __init__(self, session: Session, feed: LiveFeed) -> None:
        super().__init__(session)
        self._feed = feed
        feed.advanced.connect(self.repaint_soon)
        self.follow(self.repaint_soon, tuple)

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        feed, theme = self._feed, self.theme
        if not (feed.stream and (snapshot := feed.snapshot)):
            self.draw_message(painter, rect, "The components will scroll by here.")
            return
        text_px, capacity = theme.text_px, feed.stream.history.capacity
        inner = QRectF(rect.adjusted(4.2 * text_px, 0, -8, -3.2 * text_px).toRect())
        ages, lanes = envelope(
            snapshot.latents, snapshot.n_projected, capacity // max(int(inner.width()), 1)
        )
        x = inner.right() - ages * inner.width() / capacity
        height = inner.height() / len(feed.titles)
        boxes = [
            QRectF(inner.left(), inner.top() + axis * height, inner.width(), height).adjusted(
                0, 1.9 * text_px, 0, 0
            )
            for axis in range(len(feed.titles))
        ]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self._draw_time(painter, boxes, capacity / feed.stream.source.rate_hz)
        for axis, box in enumerate(boxes):
            self._draw_lane(painter, box, float(feed.reach.max()))
            top = box.top() - 0.8 * text_px
            use_text(painter, theme.font(bold=True), theme.text)
            draw_text(painter, box.left(), top, feed.titles[axis])
            use_text(painter, theme.font(step=-1), theme.muted)
            share = f"{percent(float(snapshot.shares[axis]))} of the variance"
            draw_text(painter, box.right(), top, share, END)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for axis, box in enumerate(boxes):
            y = box.center().y() - (lanes[axis] / feed.reach.max()).clip(-1, 1) * box.height() / 2
            draw_curve(painter, x, y, theme.group(axis))

    def _draw_time(self, painter: QPainter, boxes: list[QRectF], span_s: float) -> None:
        theme, last = self.theme, boxes[-1]
        step_s = round_step(4.5 * theme.text_px * span_s / max(last.width(), 1))
        painter.setFont(theme.font(step=-1))
        for tick in ticks(-span_s, 0, step_s):
            x = last.right() + tick / span_s * last.width()
            painter.setPen(pen(theme.grid))
            painter.drawLines([QLineF(x, box.top(), x, box.bottom()) for box in boxes])
            painter.setPen(pen(theme.muted))
            draw_text(painter, x, last.bottom() + 4, tick_text(tick), MIDDLE, START)
        use_text(painter, theme.font(), theme.text)
        foot = last.bottom() + 2.4 * theme.text_px
        draw_text(painter, last.center().x(), foot, "Time from the newest sample (s)", MIDDLE)

    def _draw_lane(self, painter: QPainter, box: QRectF, reach: float) -> None:
        theme, mark = self.theme, round_step(0.36 * reach)
        painter.setFont(theme.font(step=-1))
        for tick in (-mark, 0.0, mark):
            y = box.center().y() - tick / reach * box.height() / 2
            painter.setPen(pen(theme.grid if tick else theme.border))
            painter.drawLine(QLineF(box.left(), y, box.right(), y))
            painter.setPen(pen(theme.muted))
            draw_text(painter, box.left() - 5, y, number(tick), END)
        painter.setPen(pen(theme.border))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(box)
