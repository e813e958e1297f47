"""What every plot shares: the session, a theme, and a twin of itself for print."""

from collections.abc import Callable
from typing import Self

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPixmap
from PySide6.QtWidgets import QSizePolicy, QToolTip

from gui.model.follow import Follower
from gui.model.session import Session
from gui.model.theme import PAPER, Theme
from gui.plots.paint import paint_safely
from gui.plots.text import use_text
from gui.widgets.controls import as_tooltip


class PlotView(pg.GraphicsView):
    """`print_ratio`, device pixels per point, is set only on a twin that is being exported."""

    title = "Plot"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__()
        self.session = session
        self.print_ratio = print_ratio
        self.line_scale = self.pixel_ratio  # pyqtgraph's pens count device pixels
        self.setAccessibleName(self.title)
        self.setAcceptDrops(False)  # drops belong to the window
        self.setMinimumSize(120, 80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.follow(lambda: self.setBackground(QColor(self.theme.surface)), tuple)

    @property
    def theme(self) -> Theme:
        return PAPER if self.print_ratio else self.session.theme

    @property
    def pixel_ratio(self) -> float:
        return self.print_ratio or float(self.devicePixelRatioF())

    def follow(self, draw: Callable[[], None], inputs: Callable[[], object]) -> None:
        Follower(self, self.session, draw, lambda: (self.theme, inputs()))

    def twin(self, print_ratio: float) -> Self:
        """A new view of the same thing, styled for paper."""
        return self.blank_twin(print_ratio)

    def blank_twin(self, print_ratio: float) -> Self:
        return type(self)(self.session, print_ratio)

    def describe(self, position: QPointF) -> str:
        """The tooltip for what lies at `position`."""
        return ""

    def illustrate(self) -> str:
        """HTML for a picture of what was just described."""
        return ""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        text = "" if event.buttons() else self.describe(event.position())
        QToolTip.showText(
            event.globalPosition().toPoint(), text and self.illustrate() + as_tooltip(text), self
        )


class PaintedView(PlotView):
    """A plot that lays itself out in pixels, in `draw`."""

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self._backdrop: tuple[object, QPixmap] | None = None
        self.setCentralItem(_Canvas(self))

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        """Paint the plot into `rect`."""

    def repaint_soon(self) -> None:
        self.centralWidget.update()

    def repaint_if_seen(self) -> None:
        if self.isVisible():
            self.repaint_soon()

    def draw_backdrop(
        self, painter: QPainter, rect: QRectF, key: object, draw: Callable[[QPainter], None]
    ) -> None:
        """What lies under something that moves. On screen it is kept until `key` changes."""
        if self.print_ratio:
            draw(painter)
            return
        key = (key, rect, self.theme, self.pixel_ratio)
        if self._backdrop is None or self._backdrop[0] != key:
            pixmap = QPixmap((rect.size() * self.pixel_ratio).toSize().expandedTo(QSize(1, 1)))
            pixmap.setDevicePixelRatio(self.pixel_ratio)
            pixmap.fill(QColor(self.theme.surface))
            with QPainter(pixmap) as onto:
                onto.setRenderHint(QPainter.RenderHint.Antialiasing)
                draw(onto)
            self._backdrop = (key, pixmap)
        painter.drawPixmap(0, 0, self._backdrop[1])

    def draw_message(self, painter: QPainter, rect: QRectF, text: str) -> None:
        use_text(painter, self.theme.font(), self.theme.muted)
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)


class _Canvas(pg.GraphicsWidget):
    def __init__(self, view: PaintedView) -> None:
        super().__init__()
        self._view = view

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if not paint_safely(painter, lambda: self._view.draw(painter, self.rect())):
            self._view.draw_message(painter, self.rect(), "This plot could not be drawn.")
