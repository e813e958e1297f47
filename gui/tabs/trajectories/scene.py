"""The picture of trajectories. It touches no widget, so a film can be painted in the background."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QColor, QPainter

from engine.core.arrays import Floats, Ints
from gui.model.colouring import Colouring
from gui.model.theme import Theme
from gui.plots.camera import Camera, Lens
from gui.plots.cloud import PADDING
from gui.plots.frame import draw_frame, inner_rect
from gui.plots.paint import draw_curve, draw_tail, tint
from gui.plots.points import draw_legend, draw_marker, key_points
from gui.plots.text import END, START, draw_caption, draw_text, shorten, text_width, use_text
from gui.tabs.trajectories.paths import Bundle, Paths, draw_halo, strokes
from gui.tabs.trajectories.state import TrajectoryLook

TAIL_SHARE = 0.1  # of the whole span
LONGEST_TAIL_S = 5.0
TAIL_POINTS = 13
LONGEST_BOLD = 2000  # bins; a lone trial that is longer would be a blot if drawn as its own mean


class TrajectoryScene:
    """`shown` are the trials that are not hidden, in scene units; `indices` number them in the
    data set."""

    def __init__(self, paths: Paths, look: TrajectoryLook, selected: Ints, theme: Theme) -> None:
        self.paths, self.look, self.theme = paths, look, theme
        self.components = look.components_of(len(paths.trials.values))
        fitted = paths.trials if look.trials or not look.means else paths.means
        self._unit = float(np.nanmax(np.abs(fitted.values[list(self.components)]))) or 1.0
        places = self._in_scene(fitted).values.reshape(3, -1)
        self._box = np.array([np.nanmin(places, axis=1), np.nanmax(places, axis=1)]) + PADDING
        hidden = self._hidden = [] if look.by_epoch else list(look.hidden)
        trials, means = (self._in_scene(each) for each in (paths.trials, paths.means))
        visible = ~np.isin(trials.codes, hidden)
        drawn = visible & look.trials
        self.shown, self.indices = trials.only(drawn), paths.latents.kept[drawn]
        self._chosen = trials.only(visible & np.isin(paths.latents.kept, selected))
        self._means = means.only(~np.isin(means.codes, hidden) & look.means)
        colouring = self._epoch_colouring() if look.by_epoch else paths.conditions
        self._key = key_points(colouring, theme)
        alone = len(trials.codes) == len(means.codes) and len(paths.times_s) > LONGEST_BOLD
        self._bold = look.means and not (alone and look.trials)
        self._thin_lines, self._mean_lines, self._chosen_lines = (
            strokes(each.values, self._codes(each))
            for each in (self.shown, self._means, self._chosen)
        )
        # The more line there is, the fainter, or the last condition would bury the others.
        length = float(np.nansum(np.linalg.norm(np.diff(self.shown.values), axis=0)))
        by_number = float(np.interp(len(self.indices), [1, 20, 200], [0.9, 0.5, 0.26]))
        self._crowd = min(by_number, max(0.08, 90 / max(length, 1) ** 0.9))

    def _in_scene(self, bundle: Bundle) -> Bundle:
        places = np.zeros((3, *bundle.values.shape[1:]))
        places[: len(self.components)] = bundle.values[list(self.components)] / self._unit
        return Bundle(places + 0 * places[0], bundle.codes, bundle.events)

    def _epoch_colouring(self) -> Colouring:
        names = self.paths.event_names
        first = f"Before {names[0]}" if names else "No events"
        titles = [first, *(f"After {name}" for name in names)]
        return Colouring(np.ones(1, np.uint8), dict(enumerate(titles, 1)), column=0, title="Epoch")

    def _codes(self, bundle: Bundle) -> Ints:
        """(n, n_times)."""
        if self.look.by_epoch:
            return bundle.epochs(self.paths.times_s)
        return np.broadcast_to(bundle.codes[:, None], bundle.values.shape[1:])

    def _colour(self, code: int, opacity: float = 1.0) -> QColor:
        return tint(QColor(*self._key.palette[code].tolist()), opacity)

    def paint(
        self, painter: QPainter, rect: QRectF, camera: Camera, seconds: float | None, exact: bool
    ) -> tuple[Lens, dict[int, QRectF]]:
        """Heads are drawn at `seconds`, if given. Returns the lens, and the legend's entries."""
        theme, latents = self.theme, self.paths.latents
        rect = self._paint_events_key(painter, draw_caption(painter, rect, self._caption(), theme))
        rect, legend = draw_legend(painter, rect, self._key, self._hidden)
        inner = inner_rect(rect, self._unit, camera.ease, theme)
        inner.setSize(inner.size().expandedTo(QSizeF(10, 10)))
        lens = Lens(camera, self._box, inner)
        titles = [latents.label(each) for each in self.components]
        draw_frame(painter, lens, np.full(3, self._unit), titles, theme)
        painter.save()
        painter.setClipRect(inner)
        size = theme.text_px / 12
        self._paint_lines(painter, lens, 1.0 if seconds is None else 0.45, exact)
        marked = self._means if self.look.means else self.shown.only(slice(30))
        for bundle in (marked, self._chosen.only(slice(5))):
            self._paint_events(painter, lens, bundle)
        if seconds is not None:
            seconds = float(np.clip(seconds, *self.paths.span_s))
            for bundle, width in ((self.shown, size), (self._means, 3 * size)):
                self._paint_heads(painter, lens, bundle, seconds, width, exact)
            if self._single:
                self._paint_heads(painter, lens, self._chosen, seconds, 3 * size, exact, theme.text)
            use_text(painter, theme.font(bold=True, step=1), theme.text)
            time = f"{seconds:.2f} s".replace("-", "−")
            draw_text(painter, inner.right() - 8, inner.top() + 6, time, END, START)
        painter.restore()
        return lens, legend

    @property
    def _single(self) -> bool:
        return len(self._chosen.codes) == 1

    def _paint_lines(self, painter: QPainter, lens: Lens, opacity: float, exact: bool) -> None:
        """Trials, then means, then the selection, before which the rest steps back."""
        theme, size = self.theme, self.theme.text_px / 12
        rest = min(opacity, 0.45) if len(self._chosen.codes) else opacity
        for code, points in self._thin_lines.items():
            x, y, _ = lens.project(points)
            colour = self._colour(code, self._crowd * rest)
            draw_curve(painter, x, y, colour, 0.6 if exact else 1, exact)
        for code, points in self._mean_lines.items() if self._bold else ():
            x, y, _ = lens.project(points)
            if rest == 1:
                draw_halo(painter, x, y, theme.surface, 3 * size, exact)
            # On screen a wide line is several that overlap, so its opacity builds up.
            colour = self._colour(code, rest if exact else rest**2)
            draw_curve(painter, x, y, colour, 3 * size, exact)
        for code, points in self._chosen_lines.items():
            x, y, _ = lens.project(points)
            if self._single:
                draw_halo(painter, x, y, theme.surface, 3 * size, exact)
                draw_curve(painter, x, y, theme.text, 2.5 * size, exact)
            else:
                draw_curve(painter, x, y, self._colour(code), 2 * size, exact)

    def _caption(self) -> str:
        parts = ["Thin: trials."] * self.look.trials + ["Bold: condition means."] * self._bold
        return " ".join(parts + [f"One bin in {self.paths.step} is drawn."] * (self.paths.step > 1))

    def _paint_events_key(self, painter: QPainter, rect: QRectF) -> QRectF:
        theme, names, em = self.theme, self.paths.event_names, self.theme.text_px
        x, y, font = rect.left() + 4 + em / 2, rect.bottom() - 0.6 * em, theme.font(step=-1)
        for shape, name in enumerate(names):
            draw_marker(painter, QPointF(x, y), 0.42 * em, theme.text, theme, shape, hollow=True)
            use_text(painter, font, theme.text)
            text = shorten(font, name, rect.width() / len(names) - 2.4 * em)
            draw_text(painter, x + 0.8 * em, y, text)
            x += text_width(font, text) + 2.4 * em
        return rect.adjusted(0, 0, 0, -1.4 * em * bool(names))

    def _paint_events(self, painter: QPainter, lens: Lens, bundle: Bundle) -> None:
        (start_s, stop_s), radius = self.paths.span_s, 0.42 * self.theme.text_px
        for shape, times_s in enumerate(bundle.events):
            lines = np.flatnonzero(times_s <= stop_s)
            places = self.paths.at(bundle.values[:, lines], times_s[lines].clip(start_s))
            spots = lens.project(places.diagonal(axis1=1, axis2=2)).T
            for line, (x, y, _) in zip(lines, spots, strict=True):
                if np.isfinite(x):
                    colour = self._colour(shape + 2 if self.look.by_epoch else bundle.codes[line])
                    draw_marker(
                        painter, QPointF(x, y), radius, colour, self.theme, shape, hollow=True
                    )

    def _paint_heads(
        self,
        painter: QPainter,
        lens: Lens,
        bundle: Bundle,
        seconds: float,
        width: float,
        exact: bool,
        colour: str | None = None,
    ) -> None:
        start_s, stop_s = self.paths.span_s
        tail_s = min(TAIL_SHARE * (stop_s - start_s), LONGEST_TAIL_S)
        moments: Floats = np.linspace(seconds - tail_s, seconds, TAIL_POINTS)
        tails = self.paths.at(bundle.values, moments)
        x, y, _ = lens.project(tails.reshape(3, -1)).reshape(tails.shape)
        codes = bundle.epochs(moments[-1:])[:, 0] if self.look.by_epoch else bundle.codes
        for code in np.unique(codes).tolist():
            own = codes == code
            draw_tail(painter, x[own], y[own], colour or self._colour(code), width, exact)
