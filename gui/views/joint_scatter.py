"""Two channels against each other as mixed, whitened and separated."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from engine.analysis.joint import Step, joint_steps
from gui.colouring import NO_VALUE, Colouring
from gui.plot.camera import Camera, Lens
from gui.plot.overlays import draw_arrow
from gui.plot.paint import MIDDLE, draw_caption, draw_text, pen, shorten, text_width, use_text
from gui.plot.points import Points
from gui.plot.view import PaintedView
from gui.separating import recorded, separation_of
from gui.session import Session

BOX = np.array([[-1.0] * 3, [1.0] * 3])
ARROW_REACH = 0.88


def shown_pair(session: Session, n_channels: int) -> tuple[int, int]:
    """The first two channels, if one of those chosen has gone."""
    return session.display.pair if max(session.display.pair) < n_channels else (0, 1)


class JointScatter(PaintedView):
    title = "Joint scatter"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.steps: list[tuple[Step, Points]] = []
        self._caption = ""
        self.follow(
            self._gather, lambda: (recorded(session), separation_of(session), session.display.pair)
        )

    def _gather(self) -> None:
        inputs, separation = recorded(self.session), separation_of(self.session)
        self.steps = []
        if inputs and (n_channels := len(inputs[0].names)) > 1:
            steps = joint_steps(inputs[0], shown_pair(self.session, n_channels), separation)
            self.steps = [(step, self._points(step)) for step in steps]
            self._caption = f"{steps[0].points.shape[1]:,} random moments. " + (
                "In a room every frequency has its own ICA directions, so none is drawn."
                if separation and separation.model.mixing.ndim == 3
                else "PCA finds right angles of most variance. ICA finds the sources’ own "
                "directions, which whitening brings to right angles."
            )
        self.repaint_soon()

    def _points(self, step: Step) -> Points:
        count = step.points.shape[1]
        places = np.zeros((3, count), np.float32)
        places[:2] = step.points / (1.15 * np.quantile(np.abs(step.points), 0.997) or 1)
        codes, no = np.full(count, NO_VALUE, np.uint8), np.zeros(count, np.bool_)
        points = Points(places, codes, no, no, Colouring(codes, {}), self.theme)
        points.radius = self.theme.text_px / 8
        return points

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        theme, em = self.theme, self.theme.text_px
        if not self.steps:
            self.draw_message(painter, rect, "This needs two channels.")
            return
        if not self.print_ratio:  # on paper the words would take the room of the plots
            rect = draw_caption(painter, rect, self._caption, theme)
        x = rect.left() + 4
        keys = (("PCA directions", theme.group(4)), ("ICA directions", theme.accent))
        for text, colour in keys[: 1 + any(step.ica.size for step, _ in self.steps)]:
            draw_arrow(
                painter, QLineF(x, rect.bottom() - em, x + 20, rect.bottom() - em), colour, 2
            )
            font = use_text(painter, theme.font(step=-1), theme.text)
            draw_text(painter, x + 25, rect.bottom() - em, text)
            x += text_width(font, text) + 40

        def side_with(columns: int) -> float:
            lines = math.ceil(4 / columns)
            return min(
                rect.width() / columns - 1.7 * em, (rect.height() - 2 * em) / lines - 3.4 * em
            )

        columns = max((1, 2, 4), key=side_with)
        side = max(side_with(columns), 10)
        for order, (step, points) in enumerate(self.steps):
            down, across = divmod(order, columns)
            left = rect.width() / columns * (across + 0.5) - side / 2 + 0.6 * em
            square = QRectF(left, down * (side + 3.4 * em) + 1.8 * em, side, side)
            self._draw_step(painter, square, step, points)

    def _draw_step(self, painter: QPainter, square: QRectF, step: Step, points: Points) -> None:
        theme, em, middle = self.theme, self.theme.text_px, square.center()
        use_text(painter, theme.font(bold=True), theme.text)
        draw_text(painter, middle.x(), square.top() - 0.9 * em, step.title, MIDDLE)
        font = use_text(painter, theme.font(step=-2), theme.muted)
        across, up = (shorten(font, name, square.width()) for name in step.axis_names)
        draw_text(painter, middle.x(), square.bottom() + 0.7 * em, across, MIDDLE)
        draw_text(painter, square.left() - 0.7 * em, middle.y(), up, MIDDLE, MIDDLE, -90)
        painter.setPen(pen(theme.border))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(square)
        painter.save()
        painter.setClipRect(square)
        points.draw(painter, Lens(Camera(), BOX, square), self.pixel_ratio, bool(self.print_ratio))
        for directions, colour in ((step.pca, theme.group(4)), (step.ica, theme.accent)):
            longest = np.linalg.norm(directions, axis=0).max(initial=1e-300)
            for x, y in directions.T / longest * ARROW_REACH * square.width() / 2:
                draw_arrow(painter, QLineF(middle, middle + QPointF(x, -y)), colour, em / 6)
        painter.restore()
