"""Why the separation works and how well: the joint scatter, the matrices and the scores."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSlider, QWidget

from engine.audio.rooms import RoomUnmixing
from engine.audio.separation import ARBITRARY, Separation
from gui.follow import Follower
from gui.panels.export_button import export_button
from gui.plot.paint import number
from gui.separating import recorded, separation_of
from gui.session import Session
from gui.views.joint_scatter import JointScatter, shown_pair
from gui.views.mixing_matrix import MixingMatrix
from gui.widgets import STRETCH, ElidedLabel, Picker, Segmented, boxed, column, label, row

SCORE_WORDS = (
    "In dB; higher is better. SDR counts every error, and SIR only the other voices. Gain is the "
    "rise in SDR over the mixture."
)


class ScatterPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.view = JointScatter(session)
        self.pickers = [Picker(f"Channel on the {axis} axis", 6, self._pick) for axis in "XY"]
        top = row(
            label("X", "muted"), self.pickers[0], label("Y", "muted"), self.pickers[1], STRETCH
        )
        top.addWidget(export_button(session, lambda: self.view))
        self.setLayout(column(top, self.view, margin=8))
        Follower(self, session, self._list, lambda: (recorded(session), session.display.pair))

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
        self._session.show(pair=before[::-1] if across == up else (across, up))


class MatricesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.view = MixingMatrix(session)
        self.kind = Segmented({False: "Mixing", True: "Unmixing"})
        self.kind.chosen.connect(lambda unmixing: session.show(unmixing=unmixing))
        self.frequency = QSlider(Qt.Orientation.Horizontal)
        self.frequency.setAccessibleName("Frequency")
        self.frequency.setSingleStep(20)
        self.frequency.valueChanged.connect(lambda hertz: session.show(frequency_hz=hertz))
        self.hertz = label(look="muted")
        self.hertz.setMinimumWidth(64)
        self._tuner = boxed(row(label("Frequency", "muted"), self.frequency, self.hertz))
        top = row(self.kind, STRETCH, export_button(session, lambda: self.view))
        self.setLayout(
            column(top, self._tuner, self.view, label(ARBITRARY, "caption", wrap=True), margin=8)
        )
        Follower(self, session, self._update, lambda: (separation_of(session), session.display))

    def _update(self) -> None:
        separation, display = separation_of(self._session), self._session.display
        model = separation.model if separation else None
        self.kind.set_value(display.unmixing)
        self._tuner.setVisible(isinstance(model, RoomUnmixing))
        if isinstance(model, RoomUnmixing):
            self.frequency.setMaximum(int(model.frequencies_hz[-1]))
            self.frequency.setValue(display.frequency_hz)
            self.hertz.setText(f"{self.frequency.value():,} Hz")


class ScoresPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.table = QWidget()
        self.words = label(look="caption", wrap=True)
        self.amari = label(look="strong")
        self.amari.setToolTip("0 if the unmixing matrix undoes the true mixing matrix exactly")
        self._layout = column(self.table, self.amari, self.words, STRETCH, margin=14, spacing=14)
        self.setLayout(self._layout)
        Follower(self, session, self._update, lambda: (session.dataset, separation_of(session)))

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
        lines = (
            [("Voice", "Source", "SDR", "SIR", "Gain")] if separation and separation.scores else []
        )
        for each in separation.scores if separation else ():
            sdr, sir, gain = (
                f"{value:.1f}".replace("-", "−")
                for value in (each.sdr_db, each.sir_db, each.sdr_gain_db)
            )
            lines.append(
                (each.name, "none", "", "", "")
                if each.estimate is None
                else (each.name, str(each.estimate + 1), sdr, sir, gain)
            )
        for line, (name, *figures) in enumerate(lines):
            first = ElidedLabel("" if line else "muted")
            first.setText(name)
            grid.addWidget(first, line, 0)
            for place, text in enumerate(figures, 1):
                grid.addWidget(
                    label(text, "" if line else "muted"), line, place, Qt.AlignmentFlag.AlignRight
                )
        return boxed(grid)
