"""One trace with its name: a waveform, a spectrogram, or both."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from engine.core.wording import number
from engine.signals.trace import Trace
from gui.model.document import LaneForm
from gui.model.theme import Theme
from gui.plots.paint import (
    END,
    MIDDLE,
    START,
    draw_text,
    pen,
    shaded_image,
    shorten,
    text_box,
    tint,
    use_text,
)

HEAD_EM = 12.5
PRINTED_HEAD_EM = 7.5
NO_KEY = " "  # of a lane that is heard only by a click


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
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.accent_soft))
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
    painter.setPen(pen(fill or theme.border))
    painter.setBrush(QColor(fill or theme.surface))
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
    for trace, colour in (
        (lane.before, tint(theme.warning, 0.55)),
        (lane.trace, QColor(lane.colour)),
    ):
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
