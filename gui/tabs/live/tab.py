"""The Live tab: a stream's state as a moving head with a tail, and its latents against time."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from engine.core.arrays import Floats
from engine.core.wording import number, percent
from gui.model.session import Session
from gui.plots.camera import Lens
from gui.plots.frame import draw_frame, inner_rect
from gui.plots.paint import draw_border, draw_curve, draw_tail, pen, tint
from gui.plots.scales import draw_y_tick, round_step, tick_text, ticks
from gui.plots.stage import Stage
from gui.plots.text import END, MIDDLE, START, draw_caption, draw_text, use_text
from gui.plots.view import PaintedView
from gui.tabs.live.controls import LiveControls
from gui.tabs.live.state import LiveFeed
from gui.tabs.shared.panels import reset_tool, spin_tool
from gui.tabs.shared.tab import Opening
from gui.widgets.controls import Picker, Segmented, label
from gui.widgets.layout import ACROSS, STRETCH, Card, Split, column, row
from gui.widgets.view_state import keep_control

TAIL_S = 1.5
TAIL_SAMPLES = (20, 1500)
PATH_TAILS = 6  # the faint path is this many tails long
MAX_TAIL_POINTS, MAX_PATH_POINTS = 300, 700
SMOOTHING_S = {0.0: "Off", 0.02: "20 ms", 0.1: "100 ms", 0.5: "500 ms"}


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
        tops = (inner.top() + axis * height for axis in range(len(feed.titles)))
        boxes = [
            QRectF(inner.left(), top, inner.width(), height).adjusted(0, 1.9 * text_px, 0, 0)
            for top in tops
        ]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self._draw_time(painter, boxes, capacity / feed.stream.source.rate_hz)
        for axis, box in enumerate(boxes):
            self._draw_lane(painter, box, float(feed.reach.max()))
            top = box.top() - 0.8 * text_px
            use_text(painter, theme.font(bold=True), theme.text)
            draw_text(painter, box.left(), top, feed.titles[axis])
            use_text(painter, theme.font(step=-1), theme.muted)
            share = f"{percent(float(snapshot.explained_variance_ratio[axis]))} of the variance"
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
            draw_y_tick(painter, box, y, number(tick), theme.grid if tick else theme.border, theme)
        draw_border(painter, box, theme.border)


def trail(latents: Floats, n_projected: int, n_samples: int, most: int, n_around: int) -> Floats:
    """(3, about `most`) points along the last `n_samples`, each the mean of those `n_around` it.

    The same samples are picked in every frame, or the line would shimmer.
    """
    stride, recent = -(-n_samples // most), latents[-n_samples:]
    first, last = (len(recent) - n_projected) % stride, len(recent) - 1
    picked = np.append(np.arange(first, last, stride), last)
    present = ~np.isnan(recent[:, 0])
    starts, ends = np.maximum(picked - n_around, 0), np.minimum(picked + n_around, last) + 1
    sums = np.zeros((len(recent) + 1, 4))
    np.cumsum(np.column_stack([np.nan_to_num(recent), present]), axis=0, out=sums[1:])
    totals = sums[ends] - sums[starts]
    points: Floats = totals[:, :3].T / np.maximum(totals[:, 3], 1)
    n_blank = np.cumsum(~present)[picked]
    points[:, (np.diff(n_blank, prepend=0) > 0) | ~present[picked]] = np.nan
    return points


class LiveStage(Stage):
    title, camera_id = "Live trajectory", "live.camera"

    def __init__(self, session: Session, feed: LiveFeed) -> None:
        super().__init__(session)
        self._feed = feed
        self.smoothing_s = 0.0
        self.head: tuple[float, float] | None = None  # in pixels
        self.set_three_d(True)
        self.camera = replace(self.camera, lift=1.0)
        feed.advanced.connect(self.repaint_soon)
        feed.switched.connect(self.repaint_soon)
        self.follow(self.repaint_soon, tuple)

    def set_smoothing(self, smoothing_s: float) -> None:
        self.smoothing_s = smoothing_s
        self.repaint_soon()

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        feed, theme = self._feed, self.theme
        if not (feed.stream and feed.snapshot):
            waiting = "Waiting for the first samples…"
            idle = "Choose a source and press Start, to watch its channels move as one point."
            self.draw_message(painter, rect, waiting if feed.running else idle)
            return
        latents, rate_hz = feed.snapshot.latents, feed.stream.source.rate_hz
        n_tail = int(np.clip(TAIL_S * rate_hz, *TAIL_SAMPLES))
        n_path = min(PATH_TAILS * n_tail, feed.stream.history.capacity)
        if feed.stream.source.audible:  # sound swings too fast for any sample to be skipped
            n_tail, n_path = MAX_TAIL_POINTS, MAX_PATH_POINTS
        tail_s, path_s = (number(each / rate_hz, 2) for each in (n_tail, n_path))
        caption = f"Tail: the last {tail_s} s. Grey: the last {path_s} s."
        if n_around := int(self.smoothing_s * rate_hz / 2):
            caption += f" Drawn as a running mean over {1000 * self.smoothing_s:.0f} ms."
        rect = draw_caption(painter, rect, caption, theme)
        unit = float(feed.reach.max())
        inner = inner_rect(rect, unit, self.camera.ease, theme)
        lens = self.lens = Lens(self.camera, np.array([-feed.reach, feed.reach]) / unit, inner)
        draw_frame(painter, lens, np.full(3, unit), feed.titles, theme)
        painter.setClipRect(inner)
        recent = partial(trail, latents, feed.snapshot.n_projected, n_around=n_around)
        x, y, _ = lens.project(recent(n_path, MAX_PATH_POINTS) / unit)
        draw_curve(painter, x, y, tint(theme.faint, 0.75))
        x, y, _ = lens.project(recent(n_tail, MAX_TAIL_POINTS) / unit)
        draw_tail(painter, x, y, theme.accent, 2.0)
        self.head = float(x[-1]), float(y[-1])
        feed.painted()


class LiveTab(QWidget):
    def __init__(self, session: Session, opener: Opening) -> None:
        super().__init__()
        feed = self.feed = LiveFeed(session, self)
        controls = self.controls = LiveControls(session, opener, feed)
        self.stage = LiveStage(session, feed)
        self.stage.setStatusTip("Drag to orbit in 3D or pan in 2D, scroll to zoom")
        self.traces = LiveTraces(session, feed)
        self.space = Segmented({False: "2D", True: "3D"}, on_choice=self._set_three_d)
        self.space.set_value(True)
        self.reset = reset_tool(self.stage)
        self.spin = spin_tool(self.stage)
        self.spin.clicked.connect(lambda: self._set_three_d(True))
        self.smoothing = Picker("Smooths the picture, not the data", 5, lambda _: self._smooth())
        self.smoothing.set_items(list(SMOOTHING_S.values()))
        controls.choice.kind.chosen.connect(self._suit_kind)
        self._suit_kind()
        keep_control(session, "live.space", self.space, "2d 3d")
        keep_control(session, "live.smoothing", self.smoothing, "off 20-ms 100-ms 500-ms")
        left, right = Card(session), Card(session)
        axes = (label("Axes", "muted"), controls.axes, 4, label("Forget after", "muted"))
        looks = (label("Smooth", "muted"), self.smoothing, self.reset, self.spin)
        left.stack(row(self.space, 6, *axes, controls.forgetting, STRETCH, *looks), self.stage)
        right.stack(self.traces)
        plots = Split("live across", ACROSS, (left, 630), (right, 400))
        plots.setStretchFactor(1, 1)
        layout = column(controls, (plots, 1), spacing=8)
        layout.setContentsMargins(8, 4, 8, 8)
        self.setLayout(layout)
        feed.switched.connect(self._suit_channels)

    def _suit_kind(self) -> None:
        """Only the simulation is known to hold nothing but noise at high frequencies."""
        simulated = self.controls.choice.kind.value == "simulation"
        self.smoothing.setCurrentIndex(list(SMOOTHING_S).index(0.1 if simulated else 0.0))
        self._smooth()

    def _smooth(self) -> None:
        self.stage.set_smoothing(list(SMOOTHING_S)[self.smoothing.currentIndex()])

    def _suit_channels(self) -> None:
        has_depth = len(self.feed.titles) == 3
        if has_depth != self.spin.isEnabled():
            for each in (self.space.buttons[True], self.spin):
                each.setEnabled(has_depth)
            self._set_three_d(has_depth)

    def _set_three_d(self, three_d: bool) -> None:
        self.space.set_value(three_d)
        self.stage.set_three_d(three_d)
        if not three_d:
            self.spin.setChecked(False)
            self.stage.set_spinning(False)
