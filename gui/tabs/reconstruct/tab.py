"""The Reconstruct tab: K and the noise, what they keep and lose, and the export of rebuilt data."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QTabWidget

from engine.analysis.reconstruction import compression_ratio, predicted_errors
from engine.core.wording import number, percent
from engine.samples import sample
from engine.writers.images import write_rebuilt_images
from engine.writers.tables import write_rebuilt
from gui.model.follow import Follower
from gui.model.session import Session
from gui.plots.chart import ChartView
from gui.plots.export import export_button
from gui.plots.thumbnails import session_pixels
from gui.tabs.reconstruct.row import RebuiltRowPanel
from gui.tabs.shared.image_details import ComponentsPanel, NearestPanel, WalkPanel
from gui.tabs.shared.rebuilding import (
    ReconstructLook,
    error_text,
    error_unit,
    rebuilt_of,
    series_colours,
)
from gui.tabs.shared.scree import KControl
from gui.tabs.shared.tab import Opening, ResultTab
from gui.widgets.controls import CENTRED, button, label, set_quietly, slider
from gui.widgets.files import ask_to_write
from gui.widgets.layout import ACROSS, DOWN, STRETCH, Card, Split, boxed, column, form_grid, row
from gui.widgets.lazy import Lazy
from gui.widgets.view_state import keep_control

MAX_NOISE_PERCENT = 200
EXPORT_TIP = "Every row rebuilt from K components, which drops its own noise. No noise is added."
METRICS = {
    "Error, all rows": "The root mean square that the discarded eigenvalues give, without noise",
    "Error, this row": "Against the original; with noise, before and after rebuilding",
    "Compression": "Numbers in the table for each one in the scores, axes, means and scales",
}


class RebuildErrors(ChartView):
    """A click or a drag sets K."""

    title = "Rebuilding error"
    whole_x = True

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.noise, self.overall, self.own = (self.plot.plot(antialias=True) for _ in range(3))
        self.mark = pg.InfiniteLine()
        self.plot.addItem(self.mark, ignoreBounds=True)
        self.plot.layout.setContentsMargins(4, 0, 10, 0)
        self.follow(self._draw_fit, lambda: session.principal and session.principal.components)
        self.follow(self._draw_row, lambda: (found := rebuilt_of(session)) and found.trial)
        self.follow(self._draw_mark, lambda: session.k)

    def _draw_fit(self) -> None:
        if not (result := self.session.principal):
            return
        errors, unit = predicted_errors(result), error_unit(result)
        self.overall.setData(errors, pen=self.line(self.theme.group(2), 1.5))
        self.plot.getAxis("bottom").dress(self.theme, "K, the components kept")
        self.plot.getAxis("left").dress(self.theme, f"RMS error ({unit})" if unit else "RMS error")
        self.span_x(0, (len(errors) - 1) * 1.005)

    def _draw_row(self) -> None:
        if not (rebuilt := rebuilt_of(self.session)):
            return
        trial, colours = rebuilt.trial, series_colours(self.theme)
        self.own.setData(trial.errors, pen=self.line(colours.rebuilt, 1.5))
        level = [trial.noisy_error] * 2
        self.noise.setData([0, len(trial.errors) - 1], level, pen=self.line(colours.noisy, 1.5))
        self.noise.setVisible(trial.noisy_error > 0)
        overall = ("All rows, from the discarded eigenvalues", self.theme.group(2))
        noisy = [("Noisy", colours.noisy)] if trial.noisy_error else []
        self.set_key([overall, (f"Row {trial.row + 1:,} rebuilt", colours.rebuilt), *noisy])

    def _draw_mark(self) -> None:
        self.mark.setPen(self.line(self.theme.text, dashed=True))
        self.mark.setValue(self.session.k)

    def _k_at(self, position: QPointF) -> int:
        most = self.session.principal.most_components if self.session.principal else 1
        return int(np.clip(round(self.plot.vb.mapSceneToView(position).x()), 1, most))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.session.set_k(self._k_at(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if not event.buttons():
            super().mouseMoveEvent(event)

    def describe(self, position: QPointF) -> str:
        rebuilt = rebuilt_of(self.session)
        if not (rebuilt and self.plot.vb.sceneBoundingRect().contains(position)):
            return ""
        trial, result = rebuilt.trial, rebuilt.trial.result
        k = min(self._k_at(position), len(trial.errors) - 1)
        return (
            f"K = {k:,}\nAll rows: {error_text(result, predicted_errors(result)[k])}\n"
            f"Row {trial.row + 1:,}: {error_text(result, trial.errors[k])}"
        )


class RebuildControls(Card):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = RebuildErrors(session)
        self.export = export_button(session, lambda: self.view)
        self.slider = KControl(session)
        self.noise = slider(
            "Added noise",
            lambda level: session.show(ReconstructLook, noise=level / 100),
            maximum=MAX_NOISE_PERCENT,
        )
        self.noise.setToolTip("Noise added to the row on show, against a column's typical SD")
        self.level = label(alignment=CENTRED)
        right = Qt.AlignmentFlag.AlignRight
        figures = [
            (label(title, "muted", toolTip=tip), label(look="strong", toolTip=tip, alignment=right))
            for title, tip in METRICS.items()
        ]
        self.overall, self.own, self.ratio = (value for _, value in figures)
        self.table = button("Export CSV…", self._export_table, tip=EXPORT_TIP)
        self.images = button("Export images…", self._export_images, tip=EXPORT_TIP)
        sliders = [self.slider.parts, (label("Noise", "strong"), self.noise, self.level)]
        grids = (form_grid(sliders, 6), form_grid(figures, 5))
        controls = boxed(column(*grids, STRETCH, row(self.table, self.images)))
        controls.setFixedWidth(300)
        self.stack(row(self.view, column(self.export, STRETCH), 8, controls, 4, spacing=0))
        self.follow(self._tell, lambda: rebuilt_of(session))
        self.follow(self._show_noise, lambda: session.looks[ReconstructLook].noise)
        self.follow(
            lambda: self.images.setVisible(session_pixels(session) is not None),
            lambda: (session.principal, session.display.image_shape),
        )

    def _show_noise(self) -> None:
        level = round(100 * self._session.looks[ReconstructLook].noise)
        set_quietly(self.noise, level)
        self.level.setText(f"{level} %")

    def _tell(self) -> None:
        if not (rebuilt := rebuilt_of(self._session)):
            for figure in (self.overall, self.own, self.ratio):
                figure.clear()
            return
        trial, result, k = rebuilt.trial, rebuilt.trial.result, rebuilt.k
        self.overall.setText(error_text(result, predicted_errors(result)[k]))
        before = f"noisy {number(trial.noisy_error)} → " if trial.noisy_error else ""
        self.own.setText(before + error_text(result, rebuilt.error))
        kept = percent(result.spectrum[:k].sum())
        self.ratio.setText(f"{number(compression_ratio(result, k))} : 1, keeping {kept}")

    def _export_table(self) -> None:
        session, k = self._session, self._session.kept
        if result := session.principal:
            ask_to_write(session, self, f"rebuilt k{k}", "csv", partial(write_rebuilt, result, k))

    def _export_images(self) -> None:
        session, k = self._session, self._session.kept
        if (result := session.principal) and (pixels := session_pixels(session)):
            write = partial(write_rebuilt_images, result, k, pixels)
            ask_to_write(session, self, f"rebuilt k{k}", "", write)


class ReconstructTab(ResultTab):
    def __init__(self, session: Session, opener: Opening) -> None:
        self.row = RebuiltRowPanel(session)
        self.controls = RebuildControls(session)
        self.components = ComponentsPanel(session)
        self.walk = Lazy(lambda: WalkPanel(session))
        self.nearest = Lazy(lambda: NearestPanel(session))
        self.details = QTabWidget()
        self.details.addTab(self.components, "Components")
        self.details.addTab(self.walk, "Walk")
        self.details.addTab(self.nearest, "Nearest")
        keep_control(session, "reconstruct.details", self.details, "components walk nearest")
        folder = button("Open a folder…", opener.ask_folder, "link")
        digits = button("Try Digits", lambda: opener.open_sample(sample("digits")), "link")
        offer = row(6, label("With images:", "muted"), folder, digits, STRETCH, margin=6, spacing=4)
        self.offer = boxed(offer)
        details = boxed(column(self.details, self.offer, margin=1, spacing=0), "card")
        top = Split("reconstruct across", ACROSS, (self.row, 680), (details, 350))
        super().__init__(session, Split("reconstruct down", DOWN, (top, 430), (self.controls, 180)))
        Follower(self, session, self._suit, lambda: (session.result, session.display.image_shape))

    def lack(self) -> str:
        if (result := self._session.result) and result.dataset.pairwise:
            return result.lacks_samples("Rebuilding rows")
        unfit = result is not self._session.principal
        return "It rebuilds rows from principal components, or from turned ones." * unfit

    def _suit(self) -> None:
        has_images = session_pixels(self._session) is not None
        if has_images == self.details.isTabVisible(0) and has_images == self.offer.isHidden():
            return
        for page in (self.components, self.walk):
            self.details.setTabVisible(self.details.indexOf(page), has_images)
        self.details.setCurrentWidget(self.components if has_images else self.nearest)
        self.offer.setHidden(has_images)
