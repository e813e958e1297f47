"""Named waveforms and spectrograms on a shared time axis, with a playhead and a loop."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QScrollBar

from engine.core.wording import number
from engine.signals.trace import Trace
from gui.model.session import Session
from gui.model.theme import Theme
from gui.plots.paint import draw_line, pen, tint, use_fill
from gui.plots.scales import round_step, shaded_image, tick_text, ticks
from gui.plots.text import END, MIDDLE, START, draw_text, shorten, text_box, use_text
from gui.plots.view import PaintedView
from gui.tabs.separate.state import LaneForm, SeparateLook

HEAD_EM = 12.5
PRINTED_HEAD_EM = 7.5
NO_KEY = " "  # of a lane that is heard only by a click
CLICK_SLACK_PX = 4
MIN_SAMPLES = 32
FIRST_SPAN_S = 20.0  # of slow signals, which are read a stretch at a time


@dataclass(frozen=True)
class Lane:
    """`key` plays it, and is empty for what cannot be heard. `before` is drawn faintly behind.

    `mute` is the caption of its mute switch, if it has one.
    """

    name: str
    trace: Trace
    colour: str
    form: LaneForm
    detail: str = ""
    tip: str = ""
    key: str = ""
    heard: bool = False
    mute: str = ""
    muted: bool = False
    before: Trace | None = None

    @property
    def least_height_em(self) -> float:
        return 3.4 if self.form == "both" else 2.7


def head_width(theme: Theme, printed: bool) -> float:
    return (PRINTED_HEAD_EM if printed else HEAD_EM) * theme.text_px


def mute_box(box: QRectF, theme: Theme) -> QRectF:
    em = theme.text_px
    return QRectF((HEAD_EM - 5.1) * em, box.center().y() - 0.85 * em, 4.5 * em, 1.7 * em)


def draw_lane(
    painter: QPainter,
    box: QRectF,
    lane: Lane,
    span_s: tuple[float, float],
    theme: Theme,
    printed: bool,
) -> None:
    area = box.adjusted(head_width(theme, printed), 0, 0, 0)
    if area.width() < 2:
        return
    _draw_head(painter, box, lane, theme, printed)
    painter.save()
    painter.setClipRect(area)
    painter.fillRect(area, tint(theme.raised, 0.45))
    painter.setOpacity(0.3 if lane.muted else 1)
    split = area.height() * {"both": 0.4, "waves": 1, "spectra": 0}[lane.form]
    if lane.form != "waves":
        _draw_spectrogram(painter, area.adjusted(0, split, 0, 0), lane, span_s, theme)
    if lane.form != "spectra":
        _draw_waves(painter, area.adjusted(0, 0, 0, split - area.height()), lane, span_s, theme)
    painter.restore()


def _draw_head(painter: QPainter, box: QRectF, lane: Lane, theme: Theme, printed: bool) -> None:
    em, middle = theme.text_px, box.center().y()
    left, right = 0.5 * em, head_width(theme, printed) - 0.6 * em
    if lane.heard and not printed:
        use_fill(painter, theme.accent_soft)
        painter.drawRoundedRect(QRectF(0, box.top(), (HEAD_EM - 0.3) * em, box.height()), 6, 6)
    if lane.key and not printed:
        cap = QRectF(left, middle - 0.75 * em, 1.5 * em, 1.5 * em)
        if lane.key != NO_KEY:
            _draw_switch(painter, cap, lane.key, theme.accent if lane.heard else "", theme)
        left = cap.right() + 0.5 * em
    if lane.mute and not printed:
        switch = mute_box(box, theme)
        _draw_switch(painter, switch, lane.mute, theme.warning if lane.muted else "", theme)
        right = switch.left() - 2
    font = use_text(painter, theme.font(bold=True, step=-1), theme.text)
    lift = 0.55 * em if lane.detail else 0
    draw_text(painter, left, middle - lift, shorten(font, lane.name, right - left))
    font = use_text(painter, theme.font(step=-2), theme.muted)
    detail = "removed" if lane.muted and printed else lane.detail
    draw_text(painter, left, middle + lift, shorten(font, detail, right - left))


def _draw_switch(painter: QPainter, box: QRectF, text: str, fill: str, theme: Theme) -> None:
    use_fill(painter, fill or theme.surface, pen(fill or theme.border))
    painter.drawRoundedRect(box, 4, 4)
    use_text(painter, theme.font(step=-1), theme.on_accent if fill else theme.muted)
    draw_text(painter, box.center().x(), box.center().y(), text, MIDDLE)


def _draw_waves(
    painter: QPainter, area: QRectF, lane: Lane, span_s: tuple[float, float], theme: Theme
) -> None:
    """Sound is scaled to its peak. Slow signals drift and spike, so they are centred on what is
    in sight and scaled to their usual swing."""
    reference = lane.before or lane.trace
    reach = (reference.peak if lane.key else 1.3 * reference.usual_peak) or 1
    layers = ((lane.before, tint(theme.warning, 0.55)), (lane.trace, QColor(lane.colour)))
    for trace, colour in layers:
        if trace is None:
            continue
        times_s, lows, highs = trace.envelope(*span_s, int(area.width()))
        zero = 0 if lane.key else np.median(lows + highs) / 2
        x = area.left() + (times_s - span_s[0]) / (span_s[1] - span_s[0]) * area.width()
        tops, feet = (
            area.center().y() - ((each - zero) / reach).clip(-2, 2) * (area.height() / 2 - 1)
            for each in (highs, lows)
        )
        if np.array_equal(lows, highs):
            painter.strokePath(pg.arrayToQPath(x, tops), pen(colour))
            continue
        # Each stretch reaches to its neighbour, so that a steep flank has no holes.
        tops[1:], feet[1:] = np.minimum(tops[1:], feet[:-1]), np.maximum(feet[1:], tops[:-1])
        outline = pg.arrayToQPath(np.r_[x, x[::-1]], np.r_[tops - 0.45, feet[::-1] + 0.45])
        # Smoothing a jagged outline costs more than all else, and a tall one hardly shows it.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, bool(np.mean(feet - tops) < 4))
        painter.fillPath(outline, colour)
    if not lane.key:
        _draw_range(painter, area, f"±{number(reach, 2)}", theme)


def _draw_spectrogram(
    painter: QPainter, area: QRectF, lane: Lane, span_s: tuple[float, float], theme: Theme
) -> None:
    levels = lane.trace.spectrogram(*span_s, int(area.width() / 1.5) + 1, int(area.height()))[::-1]
    stops = (theme.surface, lane.colour, theme.text)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(area, shaded_image(levels * np.sqrt(levels), stops))
    top_hz = lane.trace.highest_hz
    text = f"0–{top_hz / 1000:g} kHz" if top_hz >= 1000 else f"0–{top_hz:g} Hz"
    _draw_range(painter, area, text, theme)


def _draw_range(painter: QPainter, area: QRectF, text: str, theme: Theme) -> None:
    font = use_text(painter, theme.font(step=-3), theme.muted)
    box = text_box(font, area.right() - 3, area.top(), text, END, START)
    painter.fillRect(box.adjusted(-3, 0, 3, 0), tint(theme.surface, 0.85))
    draw_text(painter, box.left(), box.top(), text, START, START)


def is_audible(session: Session) -> bool:
    return bool(session.dataset and session.dataset.signal and session.dataset.signal.audible)


def duration_s(session: Session) -> float:
    dataset = session.dataset
    return dataset.n_rows / dataset.signal.rate_hz if dataset and dataset.signal else 1.0


def visible_span(session: Session) -> tuple[float, float]:
    whole_s = duration_s(session)
    first_s = whole_s if is_audible(session) else min(whole_s, FIRST_SPAN_S)
    return session.looks[SeparateLook].span_s or (0.0, first_s)


def lane_form(session: Session) -> LaneForm:
    return session.looks[SeparateLook].lane_form or ("both" if is_audible(session) else "waves")


def show_span(session: Session, start_s: float, length_s: float) -> None:
    length_s = min(length_s, duration_s(session))
    start_s = min(max(start_s, 0.0), duration_s(session) - length_s)
    session.show(SeparateLook, span_s=(start_s, start_s + length_s))


@dataclass
class _Drag:
    start: QPointF
    span_s: tuple[float, float]
    moved: bool = False


class LanesView(PaintedView):
    """Subclasses call `set_lanes`, and answer `chosen`. Lanes that do not fit are scrolled to."""

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.lanes: list[Lane] = []
        self.first = 0
        self.boxes: dict[int, QRectF] = {}  # where each lane in sight lies
        self.area = QRectF(0, 0, 1, 1)  # where the traces lie
        self._message = ""
        self._drag: _Drag | None = None
        self.scroll_bar = QScrollBar(self)
        self.scroll_bar.valueChanged.connect(self._scrolled)
        self.scroll_bar.hide()
        session.playhead.moved.connect(self.repaint_if_seen)
        self.follow(self.repaint_soon, lambda: session.looks[SeparateLook])

    def chosen(self, lane: int, on_mute: bool) -> None:
        """The lane's head was clicked."""

    def set_lanes(self, lanes: list[Lane], message: str = "") -> None:
        self.lanes, self._message = lanes, message
        self._fit_scroll_bar()
        self.repaint_soon()

    def twin(self, print_ratio: float) -> Self:
        twin = super().twin(print_ratio)
        twin.first = self.first
        return twin

    def x_at(self, seconds: float) -> float:
        start_s, stop_s = visible_span(self.session)
        return self.area.left() + (seconds - start_s) / (stop_s - start_s) * self.area.width()

    def seconds_at(self, x: float) -> float:
        start_s, stop_s = visible_span(self.session)
        share = min(max((x - self.area.left()) / self.area.width(), 0.0), 1.0)
        return start_s + share * (stop_s - start_s)

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        if not self.lanes:
            self.boxes = {}
            self.draw_message(painter, rect.adjusted(20, 0, -20, 0), self._message)
            return
        # The playhead moves on every frame, and the traces do not.
        key = (self.lanes, self.first, visible_span(self.session))
        self.draw_backdrop(painter, rect, key, lambda onto: self._draw_lanes(onto, rect))
        if self.print_ratio:
            return
        painter.setClipRect(self.area.adjusted(-1, 0, 1, 0))
        if loop_s := self.session.looks[SeparateLook].loop_s:
            left, right = (self.x_at(each) for each in loop_s)
            use_fill(painter, tint(self.theme.accent, 0.16), pen(self.theme.accent))
            painter.drawRect(QRectF(left, -2, right - left, self.area.bottom() + 4))
        if self.lanes[0].key or self.session.playhead.seconds:
            x = self.x_at(self.session.playhead.seconds)
            draw_line(
                painter, QLineF(x, self.area.top(), x, self.area.bottom()), self.theme.text, 1.5
            )

    def _room(self) -> int:
        least = self.lanes[0].least_height_em if self.lanes else 1
        return max(1, int((self.height() / self.theme.text_px - 1.7) / least))

    def _draw_lanes(self, painter: QPainter, rect: QRectF) -> None:
        theme, span_s = self.theme, visible_span(self.session)
        shown = range(len(self.lanes))[self.first : self.first + self._room()]
        body = rect.adjusted(0, 0, -self.scroll_bar.sizeHint().width(), -1.7 * theme.text_px)
        self.area = body.adjusted(head_width(theme, bool(self.print_ratio)), 0, 0, 0)
        height = body.height() / len(shown)
        self.boxes = {
            index: QRectF(0, round(order * height), body.width(), int(height) - 2)
            for order, index in enumerate(shown)
        }
        for index, box in self.boxes.items():
            draw_lane(painter, box, self.lanes[index], span_s, theme, bool(self.print_ratio))
        use_text(painter, theme.font(step=-1), theme.muted)
        length_s = span_s[1] - span_s[0]
        step_s = round_step(length_s * 5.5 * theme.text_px / max(self.area.width(), 1))
        draw_text(painter, 6, body.bottom() + 4, "Time (s)", START, START)
        for tick in ticks(*span_s, step_s):
            x = self.x_at(tick)
            painter.drawLine(QLineF(x, body.bottom() - 1, x, body.bottom() + 2))
            draw_text(painter, x, body.bottom() + 4, tick_text(tick), MIDDLE, START)

    def _fit_scroll_bar(self) -> None:
        spare = max(0, len(self.lanes) - self._room())
        self.scroll_bar.setRange(0, spare)
        self.scroll_bar.setPageStep(self._room())
        self.scroll_bar.setVisible(spare > 0 and not self.print_ratio)
        width = self.scroll_bar.sizeHint().width()
        self.scroll_bar.setGeometry(self.width() - width, 0, width, self.height())

    def resizeEvent(self, event: object) -> None:
        super().resizeEvent(event)
        if hasattr(self, "scroll_bar"):  # pyqtgraph calls this while it is being built
            self._fit_scroll_bar()

    def _scrolled(self, first: int) -> None:
        self.first = first
        self.repaint_soon()

    def _lane_at(self, position: QPointF) -> int | None:
        return next((index for index, box in self.boxes.items() if box.contains(position)), None)

    def describe(self, position: QPointF) -> str:
        lane = self._lane_at(position)
        return self.lanes[lane].tip if lane is not None and position.x() < self.area.left() else ""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position, lane = event.position(), self._lane_at(event.position())
        if self.lanes and position.x() >= self.area.left():
            self._drag = _Drag(position, visible_span(self.session))
        elif lane is not None:
            self.chosen(lane, mute_box(self.boxes[lane], self.theme).contains(position))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.position().x() < self.area.left():
            self.mousePressEvent(event)
        else:
            show_span(self.session, 0, duration_s(self.session))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        drag, x = self._drag, event.position().x()
        if not (drag and event.buttons()):
            super().mouseMoveEvent(event)
            return
        drag.moved |= abs(x - drag.start.x()) >= CLICK_SLACK_PX
        if drag.moved and event.buttons() & Qt.MouseButton.LeftButton and self.lanes[0].key:
            start_s, stop_s = sorted((self.seconds_at(drag.start.x()), self.seconds_at(x)))
            self.session.show(SeparateLook, loop_s=(start_s, stop_s) if stop_s > start_s else None)
        elif drag.moved:
            length_s = drag.span_s[1] - drag.span_s[0]
            shift_s = (drag.start.x() - x) / self.area.width() * length_s
            show_span(self.session, drag.span_s[0] + shift_s, length_s)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag, loop_s = self._drag, None, self.session.looks[SeparateLook].loop_s
        if not (drag and event.button() == Qt.MouseButton.LeftButton):
            return
        seconds = loop_s[0] if drag.moved and loop_s else self.seconds_at(event.position().x())
        if loop_s and not loop_s[0] <= seconds <= loop_s[1]:
            self.session.show(SeparateLook, loop_s=None)
        if loop_s or not drag.moved:
            self.session.playhead.seek(seconds)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Over the names it scrolls; over the traces it zooms, or pans if it turns sideways."""
        turn, x = event.angleDelta(), event.position().x()
        if x < self.area.left() or not self.lanes:
            self.scroll_bar.setValue(self.first - round(turn.y() / 120))
            return
        start_s, stop_s = visible_span(self.session)
        shortest_s = MIN_SAMPLES / self.lanes[0].trace.rate_hz
        length_s = max((stop_s - start_s) * 0.998 ** turn.y(), shortest_s)
        at_s = self.seconds_at(x)
        start_s = at_s - (at_s - start_s) * length_s / (stop_s - start_s)
        show_span(self.session, start_s - turn.x() / 1200 * length_s, length_s)
