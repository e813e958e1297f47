"""The stream's state as a moving head with a fading tail, in 2D or 3D."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.arrays import Floats
from gui.live_feed import LiveFeed
from gui.plot.camera import Lens
from gui.plot.curves import draw_curve, draw_tail
from gui.plot.frame import draw_frame, inner_rect
from gui.plot.paint import draw_caption, number, tint
from gui.plot.stage import Stage
from gui.session import Session

TAIL_S = 1.5
TAIL_SAMPLES = (20, 1500)
PATH_TAILS = 6  # the faint path is this many tails long
MOST_TAIL_POINTS, MOST_PATH_POINTS = 300, 700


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
            n_tail, n_path = MOST_TAIL_POINTS, MOST_PATH_POINTS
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
        n_projected = feed.snapshot.n_projected
        x, y, _ = lens.project(
            trail(latents, n_projected, n_path, MOST_PATH_POINTS, n_around) / unit
        )
        draw_curve(painter, x, y, tint(theme.faint, 0.75))
        x, y, _ = lens.project(
            trail(latents, n_projected, n_tail, MOST_TAIL_POINTS, n_around) / unit
        )
        draw_tail(painter, x, y, theme.accent, 2.0)
        self.head = float(x[-1]), float(y[-1])
        feed.painted()
