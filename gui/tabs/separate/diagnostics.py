"""Why the separation works and how well: the joint scatter, the matrices and the scores."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGridLayout, QWidget

from engine.core.wording import number
from engine.signals.joint import Step, joint_steps
from engine.signals.rooms import RoomUnmixing
from engine.signals.separation import ARBITRARY, Separation
from gui.model.session import Session
from gui.plots.camera import Camera, Lens
from gui.plots.export import export_button
from gui.plots.heat_map import Cells, HeatMap
from gui.plots.overlays import draw_arrow
from gui.plots.paint import draw_border
from gui.plots.points import Points, plain_points
from gui.plots.text import MIDDLE, draw_caption, draw_text, shorten, text_width, use_text
from gui.plots.view import PaintedView
from gui.tabs.separate.state import SeparateLook, recorded, separation_of
from gui.widgets.controls import ElidedLabel, Picker, Segmented, label, slider
from gui.widgets.layout import STRETCH, Panel, boxed, column, row

BOX = np.array([[-1.0] * 3, [1.0] * 3])
ARROW_REACH = 0.88
SCORE_WORDS = (
    "In dB; higher is better. SDR counts every error, and SIR only the other voices. Gain is the "
    "rise in SDR over the mixture."
)


def shown_pair(session: Session, n_channels: int) -> tuple[int, int]:
    """The first two channels, if one of those chosen has gone."""
    pair = session.looks[SeparateLook].pair
    return pair if max(pair) < n_channels else (0, 1)


class JointScatter(PaintedView):
    title = "Joint scatter"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.steps: list[tuple[Step, Points]] = []
        self._caption = ""
        self.follow(
            self._gather,
            lambda: (recorded(session), separation_of(session), session.looks[SeparateLook].pair),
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
        places = np.zeros((3, step.points.shape[1]), np.float32)
        places[:2] = step.points / (1.15 * np.quantile(np.abs(step.points), 0.997) or 1)
        return plain_points(places, self.theme.text_px / 8, self.theme)

    def draw(self, painter: QPainter, rect: QRectF) -> None:
        theme, em = self.theme, self.theme.text_px
        if not self.steps:
            self.draw_message(painter, rect, "This needs two channels.")
            return
        if not self.print_ratio:  # on paper the words would take the room of the plots
            rect = draw_caption(painter, rect, self._caption, theme)
        x, y = rect.left() + 4, rect.bottom() - em
        keys = (("PCA directions", theme.group(4)), ("ICA directions", theme.accent))
        for text, colour in keys[: 1 + any(step.ica.size for step, _ in self.steps)]:
            draw_arrow(painter, QLineF(x, y, x + 20, y), colour, 2)
            font = use_text(painter, theme.font(step=-1), theme.text)
            draw_text(painter, x + 25, y, text)
            x += text_width(font, text) + 40

        def side_with(columns: int) -> float:
            height = (rect.height() - 2 * em) / math.ceil(4 / columns)
            return min(rect.width() / columns - 1.7 * em, height - 3.4 * em)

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
        draw_border(painter, square, theme.border)
        painter.save()
        painter.setClipRect(square)
        points.draw(painter, Lens(Camera(), BOX, square), self.pixel_ratio, bool(self.print_ratio))
        for directions, colour in ((step.pca, theme.group(4)), (step.ica, theme.accent)):
            longest = np.linalg.norm(directions, axis=0).max(initial=1e-300)
            for x, y in directions.T / longest * ARROW_REACH * square.width() / 2:
                draw_arrow(painter, QLineF(middle, middle + QPointF(x, -y)), colour, em / 6)
        painter.restore()


class MixingMatrix(HeatMap):
    """The mixing or the unmixing matrix that was found."""

    title = "Mixing matrix"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(
            self._gather,
            lambda: (
                separation_of(session),
                session.looks[SeparateLook].unmixing,
                session.looks[SeparateLook].frequency_hz,
            ),
        )

    def _gather(self) -> None:
        separation, look = separation_of(self.session), self.session.looks[SeparateLook]
        self.title = "Unmixing matrix" if look.unmixing else "Mixing matrix"
        if not separation:
            self.set_cells(None, "Press Separate to find the matrices.")
            return
        model, names = separation.model, [separation.channels.names, separation.names]
        matrix = model.unmixing if look.unmixing else model.mixing
        caption = (
            "Each row is the blend of channels that makes a source."
            if look.unmixing
            else "Each column is how strongly the channels pick up a source."
        )
        if isinstance(model, RoomUnmixing):
            nearest = int(np.abs(model.frequencies_hz - look.frequency_hz).argmin())
            matrix = np.abs(matrix[nearest])
            hertz = model.frequencies_hz[nearest]
            caption += f" In a room it differs by frequency; these are sizes at {hertz:,.0f} Hz."
        rows, columns = names[::-1] if look.unmixing else names
        reach, signed = float(np.abs(matrix).max()) or 1.0, not isinstance(model, RoomUnmixing)
        self.set_cells(Cells(matrix, rows, columns, reach, caption, signed=signed))


class ScatterPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = JointScatter(session)
        self.pickers = [Picker(f"Channel on the {axis} axis", 6, self._pick) for axis in "XY"]
        axes = (label("X", "muted"), self.pickers[0], label("Y", "muted"), self.pickers[1])
        self.stack(row(*axes, STRETCH, export_button(session, lambda: self.view)), self.view)
        self.follow(self._list, lambda: (recorded(session), session.looks[SeparateLook].pair))

    def _list(self) -> None:
        if inputs := recorded(self._session):
            pair = shown_pair(self._session, len(inputs[0].names))
            for picker, channel in zip(self.pickers, pair, strict=True):
                picker.set_items(inputs[0].names)
                picker.setCurrentIndex(channel)

    def _pick(self, _: int) -> None:
        """Picking the channel that is on the other axis swaps the two."""
        across, up = (picker.currentIndex() for picker in self.pickers)
        before = shown_pair(self._session, self.pickers[0].count())
        self._session.show(SeparateLook, pair=before[::-1] if across == up else (across, up))


class MatricesPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = MixingMatrix(session)
        self.kind = Segmented({False: "Mixing", True: "Unmixing"})
        self.kind.chosen.connect(lambda unmixing: session.show(SeparateLook, unmixing=unmixing))
        self.frequency = slider("Frequency", self._tune, singleStep=20)
        self.hertz = label(look="muted", minimumWidth=64)
        self._tuner = boxed(row(label("Frequency", "muted"), self.frequency, self.hertz))
        top = row(self.kind, STRETCH, export_button(session, lambda: self.view))
        self.stack(top, self._tuner, self.view, label(ARBITRARY, "caption", wrap=True))
        self.follow(self._update, lambda: (separation_of(session), session.looks[SeparateLook]))

    def _tune(self, hertz: int) -> None:
        self._session.show(SeparateLook, frequency_hz=hertz)

    def _update(self) -> None:
        separation, look = separation_of(self._session), self._session.looks[SeparateLook]
        model = separation.model if separation else None
        self.kind.set_value(look.unmixing)
        self._tuner.setVisible(isinstance(model, RoomUnmixing))
        if isinstance(model, RoomUnmixing):
            self.frequency.setMaximum(int(model.frequencies_hz[-1]))
            self.frequency.setValue(look.frequency_hz)
            self.hertz.setText(f"{self.frequency.value():,} Hz")


class ScoresPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table = QWidget()
        self.words = label(look="caption", wrap=True)
        self.amari = label(look="strong")
        self.amari.setToolTip("0 if the unmixing matrix undoes the true mixing matrix exactly")
        self._layout = column(self.table, self.amari, self.words, STRETCH, margin=14, spacing=14)
        self.setLayout(self._layout)
        self.follow(self._update, lambda: (session.dataset, separation_of(session)))

    def _update(self) -> None:
        separation, dataset = separation_of(self._session), self._session.dataset
        known = dataset and dataset.signal and dataset.signal.truth
        waiting = "Press Separate to score the sources against the true voices."
        unknown = "Scores need the true sources, which only the cocktail party has."
        self.words.setText(unknown if not known else SCORE_WORDS if separation else waiting)
        amari = separation.amari if separation else None
        self.amari.setVisible(amari is not None)
        self.amari.setText(f"Amari index {number(amari or 0, 2)}")
        old, self.table = self.table, self._tabulate(separation)
        self._layout.replaceWidget(old, self.table)
        old.deleteLater()

    @staticmethod
    def _tabulate(separation: Separation | None) -> QWidget:
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(10)
        grid.setHorizontalSpacing(16)
        grid.setColumnStretch(0, 1)
        scores = separation.scores if separation else ()
        lines = [["Voice", "Source", "SDR", "SIR", "Gain"]] if scores else []
        for each in scores:
            if each.estimate is None:
                lines.append([each.name, "none", "", "", ""])
            else:
                levels_db = (each.sdr_db, each.sir_db, each.sdr_gain_db)
                texts = (f"{value:.1f}".replace("-", "−") for value in levels_db)
                lines.append([each.name, str(each.estimate + 1), *texts])
        for line, (name, *figures) in enumerate(lines):
            look = "" if line else "muted"
            first = ElidedLabel(look)
            first.setText(name)
            grid.addWidget(first, line, 0)
            for place, text in enumerate(figures, 1):
                grid.addWidget(label(text, look), line, place, Qt.AlignmentFlag.AlignRight)
        return boxed(grid)
