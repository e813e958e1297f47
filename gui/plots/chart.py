"""A pyqtgraph plot with axes, dressed in the theme."""

import html
import math
from collections.abc import Sequence
from typing import Self

import pyqtgraph as pg
from PySide6.QtGui import QColor, QMouseEvent, QPen

from gui.model.session import Session
from gui.model.theme import Theme
from gui.plots.paint import pen
from gui.plots.scales import round_step, tick_text
from gui.plots.view import PlotView


class Axis(pg.AxisItem):
    """Plain numbers at one level of ticks; with `whole`, only at whole numbers."""

    def __init__(self, side: str, whole: bool = False) -> None:
        super().__init__(side)
        self._whole, self._powers = whole, False
        self.highest = math.inf  # past this, ticks get no number
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, tickLength=3, hideOverlappingLabels=False)

    def use_powers(self) -> None:
        """The values are logarithms, and the ticks read as powers of ten."""
        self._whole = self._powers = True

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        room = 52 if self.orientation == "bottom" else 24
        step = round_step(abs(high - low) * room / max(size, room) or 1)
        return [(max(step, 1) if self._whole else step, 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        numbers = (10.0**value if self._powers else value * scale for value in values)
        return [tick_text(each) if each <= self.highest else "" for each in numbers]

    def dress(self, theme: Theme, title: str, colour: str = "") -> None:
        self.setPen(pen(theme.border))
        self.setTextPen(pen(colour or theme.muted))
        self.setTickFont(theme.font(step=-1))
        self.label.setFont(theme.font())
        if self.orientation == "bottom":
            self.setHeight(3 * theme.text_px)
        self.setLabel(html.escape(title), color=colour or theme.muted)


def make_plot(whole_x: bool = False) -> pg.PlotItem:
    axes = {"bottom": Axis("bottom", whole_x), "left": Axis("left"), "right": Axis("right")}
    plot = pg.PlotItem(axisItems=axes, enableMenu=False)
    plot.hideButtons()
    plot.hideAxis("right")
    plot.setMouseEnabled(x=True, y=False)
    plot.layout.setContentsMargins(4, 8, 10, 4)
    return plot


class ChartView(PlotView):
    """The wheel zooms along x, a drag pans, and a double click shows everything."""

    whole_x = False

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.plot = make_plot(self.whole_x)
        self.setCentralItem(self.plot)

    def line(self, colour: str | QColor, width: float = 1.0, dashed: bool = False) -> QPen:
        line = pen(colour, width * self.line_scale, dashed)
        line.setCosmetic(True)
        return line

    def set_key(self, entries: Sequence[tuple[str, str]]) -> None:
        """A line above the plot that gives each name its colour."""
        parts = (
            f"<span style='color:{colour}'>●</span> {html.escape(name)}" for name, colour in entries
        )
        self.plot.titleLabel.item.setFont(self.theme.font())
        self.plot.setTitle(
            ("&nbsp;" * 5).join(parts), color=self.theme.text, size=f"{self.theme.text_px}px"
        )

    def span_x(self, low: float, high: float) -> None:
        self.plot.setLimits(xMin=low, xMax=high)
        self.plot.setXRange(low, high, padding=0)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.plot.setXRange(*self.plot.vb.state["limits"]["xLimits"], padding=0)

    def twin(self, print_ratio: float) -> Self:
        twin = super().twin(print_ratio)
        zoom = self.plot.viewRange()[0]
        twin.follow(lambda: twin.plot.setXRange(*zoom, padding=0), tuple)
        return twin
