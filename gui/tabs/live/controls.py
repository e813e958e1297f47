"""Starting, pausing and keeping a stream, how its axes behave, and how it is doing."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QSizePolicy

from engine.core.errors import InputError
from engine.data.recipe import Scale
from engine.live.stream import Stream
from gui.model.follow import Follower, on_show
from gui.model.session import Session
from gui.tabs.live.sources import SourceChoice, describe
from gui.tabs.live.state import LiveFeed
from gui.tabs.shared.tab import Opening
from gui.widgets.controls import STRETCH, Card, Picker, Segmented, boxed, button, column, label, row
from gui.widgets.view_state import keep_control

FORGETTING_S = {"2 s": 2.0, "10 s": 10.0, "30 s": 30.0, "5 min": 300.0, "Never": float("inf")}
AXES_TIPS = ("The axes glide after the recent data", "The axes stay as they are")
METRICS = {
    "Rate": ("Samples that arrived each second, lately", 86),
    "Delay": ("The longest time from arrival to screen in the last 60 frames", 56),
    "Dropped": ("Samples that the source should have delivered, and did not", 68),
    "Captured": ("Past the limit, the oldest samples make way for the newest", 104),
}
TELL_EVERY_MS = 250


class LiveControls(Card):
    def __init__(self, session: Session, opener: Opening, feed: LiveFeed) -> None:
        super().__init__()
        self._session, self._opener, self._feed = session, opener, feed
        self.choice = SourceChoice(session, opener)
        self.start = button("Start", self._start_or_stop, "primary")
        self.pause = button("Pause", self._pause, tip="Hold the picture and the capture")
        self.keep = button("Open as data", self._keep, tip="Pause, and open what was captured")
        for each in (self.start, self.pause):
            each.setFixedWidth(76)
        self.axes = Segmented({False: "Adapting", True: "Frozen"}, AXES_TIPS)
        self.axes.chosen.connect(self._steer)
        self.forgetting = Picker("A sample this old counts 37 % as much", 5, self._forget)
        self.forgetting.set_items(list(FORGETTING_S))
        self.forgetting.setCurrentText("30 s")
        self.standardise = QCheckBox("Standardise")
        self.standardise.setToolTip("For channels in different units. Choose before starting.")
        self.metrics = {title: label(look="strong") for title in METRICS}
        self.status = label(wrap=True)
        self.stack(
            row(self.choice, 4, self.standardise, STRETCH, self.start, self.pause, self.keep),
            row(2, self.status, *(boxed(self._figure(title)) for title in METRICS), spacing=8),
        )
        self.status.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        keep_control(session, "live.axes", self.axes, "adapting frozen")
        keep_control(session, "live.forgetting", self.forgetting, "2-s 10-s 30-s 5-min never")
        self._timer = QTimer(self, interval=TELL_EVERY_MS)
        self._timer.timeout.connect(self._tell)
        on_show(self, self._tell)
        feed.switched.connect(self._tell)
        self.choice.changed.connect(self._suit_source)
        self._suit_source()
        Follower(self, session, self._tell, lambda: session.theme)

    def _figure(self, title: str) -> QBoxLayout:
        (tip, width), value = METRICS[title], self.metrics[title]
        heading = label(title, "caption")
        for each in (heading, value):
            each.setToolTip(tip)
        value.setMinimumWidth(width)
        return column(heading, value, spacing=0)

    def _suit_source(self) -> None:
        recipe, replay = self._session.recipe, self.choice.kind.value == "replay"
        if not self._feed.running:
            self.standardise.setChecked(bool(replay and recipe and recipe.scale is Scale.STANDARD))
        self._tell()

    def _start_or_stop(self) -> None:
        if self._feed.running:
            self._feed.stop()
            return
        try:
            source = self.choice.source()
        except InputError as error:
            self._session.report(error)
            return
        self._session.accepted.emit()
        forgetting_s = FORGETTING_S[self.forgetting.currentText()]
        standardise = self.standardise.isChecked()
        stream = Stream(source, forgetting_s, standardise, self.axes.value)
        self._feed.start(stream, Scale.STANDARD if standardise else Scale.NONE)

    def _pause(self) -> None:
        if stream := self._feed.stream:
            self._feed.set_paused(not stream.paused)

    def _keep(self) -> None:
        feed = self._feed
        if stream := feed.stream:
            feed.set_paused(True)
            if feed.take:
                self._opener.open_take(feed.take)
            else:
                self._opener.open("the live capture", lambda _: stream.dataset(), feed.scale)

    def _steer(self, frozen: bool) -> None:
        if stream := self._feed.stream:
            stream.set_frozen(frozen)

    def _forget(self, _: int) -> None:
        if stream := self._feed.stream:
            stream.fit.moments.forgetting_s = FORGETTING_S[self.forgetting.currentText()]

    def _tell(self) -> None:
        stream, running = self._feed.stream, self._feed.running
        flowing = bool(stream and running and not stream.paused)
        if flowing and self.isVisible():
            self._timer.start()
        else:
            self._timer.stop()
        self.start.setText("Stop" if running else "Start")
        self.start.setEnabled(running or not self.choice.hindrance)
        self.pause.setText("Resume" if running and not flowing else "Pause")
        self.pause.setEnabled(running)
        self.keep.setEnabled(bool(stream and stream.capture.seconds))
        for each in (self.choice, self.standardise):
            each.setEnabled(not running)
        troubled = bool(flowing and stream and stream.problem)
        self.status.setText(self._sentence())
        theme = self._session.theme
        if (style := f"color: {theme.warning if troubled else theme.muted}") != (
            self.status.styleSheet()
        ):
            self.status.setStyleSheet(style)
        texts = ["–"] * len(METRICS)
        if stream:
            if flowing:
                texts[0] = f"{float(f'{stream.measured_hz:.3g}'):,g} Hz"
            if flowing and stream.measured_hz and (delays_s := self._feed.delays_s):
                texts[1] = f"{1000 * max(delays_s):,.0f} ms"
            texts[2] = f"{stream.n_dropped:,}"
            texts[3] = f"{stream.capture.seconds:,.0f} s of {stream.capture.limit_s:,.0f} s"
        for figure, text in zip(self.metrics.values(), texts, strict=True):
            figure.setText(text)

    def _sentence(self) -> str:
        stream = self._feed.stream
        if not (stream and stream.running):
            kept = "Stopped." + " The capture is kept until you start again." * (
                not self._feed.take
            )
            return self.choice.hindrance or (kept if stream else "Ready to start.")
        if stream.paused:
            return "Paused. Nothing is captured until you resume."
        source = stream.source
        about = f"{source.name}: {describe(len(source.channel_names), source.rate_hz)}."
        if stream.calibrating:
            return stream.problem or f"{about} Learning the axes before freezing them…"
        return stream.problem or " ".join([about, *source.notes])
