"""Choosing a live source; starting, pausing and keeping its stream; and how it is doing."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QSpinBox

from engine.core.errors import InputError
from engine.core.wording import count
from engine.data.recipe import Scale
from engine.live.lsl import Advert, LslSource, find_streams
from engine.live.paced import Replay, Simulation
from engine.live.source import Source
from engine.live.stream import Stream
from gui.audio.devices import Device, input_devices
from gui.audio.live_input import SoundInput
from gui.model.follow import on_show
from gui.model.scheduler import explain
from gui.model.session import Session
from gui.tabs.live.state import LiveFeed
from gui.tabs.shared.tab import Opening
from gui.widgets.controls import Picker, Segmented, apply_on_enter, button, label
from gui.widgets.layout import STRETCH, Card, Panel, boxed, column, row
from gui.widgets.view_state import keep_control

KINDS = {"replay": "Replay", "simulation": "Simulation", "sound": "Sound input", "lsl": "LSL"}
TIPS = (
    "Replay the open recording, trials or timed table at its own rate",
    "Simulated neurons during reaches",
    "A microphone or a line input",
    "A stream of Lab Streaming Layer",
)
SIMULATIONS = ((50, 100.0), (256, 1000.0))
SEARCH = "live search"
FORGETTING_S = {2.0: "2 s", 10.0: "10 s", 30.0: "30 s", 300.0: "5 min", float("inf"): "Never"}
AXES_TIPS = ("The axes glide after the recent data", "The axes stay as they are")
METRICS = {
    "Rate": ("Samples that arrived each second, lately", 86),
    "Delay": ("The longest time from arrival to screen in the last 60 frames", 56),
    "Dropped": ("Samples that the source should have delivered, and did not", 68),
    "Captured": ("Past the limit, the oldest samples make way for the newest", 104),
}
TELL_EVERY_MS = 250


def describe(n_channels: int, rate_hz: float) -> str:
    return f"{count(n_channels, 'channel')} at {rate_hz:,g} Hz"


class SourceChoice(Panel):
    """`source` makes what is chosen. If nothing can be, `hindrance` says why."""

    changed = Signal()

    def __init__(self, session: Session, opener: Opening) -> None:
        super().__init__(session)
        self.hindrance = ""
        self._makers: list[Callable[[], Source]] = []
        self._devices: list[Device] = []
        self.kind = Segmented(KINDS, TIPS, on_choice=lambda _: self._list())
        self.which = Picker("Source", 20, lambda _: self._suit_device())
        self.channels = QSpinBox(prefix="Channels: ", minimum=1, value=2)
        self.channels.setAccessibleName("Channels")
        apply_on_enter(self.channels)
        self.search = button("Find streams", self._search, tip="Look on the local network")
        self.open_file = button("Open…", opener.ask)
        self.setLayout(row(self.kind, self.which, self.channels, self.search, self.open_file))
        dataset = session.dataset
        timed = dataset and (dataset.signal or dataset.trials is not None)
        self.kind.set_value("replay" if timed else "simulation")
        self._list()
        self.follow(self._follow_data, lambda: (session.dataset, session.recipe))

    def source(self) -> Source:
        """Raises `InputError` if the choice cannot be streamed."""
        return self._makers[self.which.currentIndex()]()

    def _follow_data(self) -> None:
        if self.kind.value == "replay":
            self._list()

    def _list(self) -> None:
        kind, jobs = self.kind.value, self._session.jobs
        jobs.drop(SEARCH)
        self._devices = []
        self.channels.setVisible(kind == "sound")
        self.open_file.setVisible(kind == "replay")
        self.search.setVisible(kind == "lsl")
        if kind == "replay":
            self._list_replay()
        elif kind == "simulation":
            self._offer([(describe(*size), partial(Simulation, *size)) for size in SIMULATIONS])
        elif kind == "sound":
            self._offer([], "Looking for sound inputs…")
            jobs.start(SEARCH, "", lambda _: input_devices(), self._list_devices, self._fail)
        else:
            self._offer([], "Press Find streams to look for Lab Streaming Layer on the network.")

    def _list_replay(self) -> None:
        dataset, recipe = self._session.dataset, self._session.recipe
        if not (dataset and recipe):
            self._offer([], "Open a recording, trials or a table with a time column to replay it.")
            return
        try:
            Replay(dataset, recipe.roles)
        except InputError as error:
            self._fail(error)
        else:
            title = dataset.name + ", cleaned" * bool(dataset.cleaning)
            self._offer([(title, partial(Replay, dataset, recipe.roles))])

    def _list_devices(self, devices: list[Device]) -> None:
        self._devices = devices
        offers = [(each.name, partial(self._sound_input, each)) for each in devices]
        self._offer(list(offers), "No sound input was found.")
        self._suit_device()

    def _sound_input(self, device: Device) -> Source:
        return SoundInput(device, self.channels.value())

    def _suit_device(self) -> None:
        if self._devices:
            self.channels.setMaximum(self._devices[self.which.currentIndex()].channels)

    def _search(self) -> None:
        self._offer([], "Looking for streams…")
        self._session.jobs.start(SEARCH, "", lambda _: find_streams(), self._found, self._fail)

    def _found(self, adverts: list[Advert]) -> None:
        offers = [(f"{each.name} ({each.host})", partial(LslSource, each)) for each in adverts]
        self._offer(list(offers), "No stream was found. Start its sender, and look again.")

    def _fail(self, error: Exception) -> None:
        self._offer([], explain(error))

    def _offer(self, offers: list[tuple[str, Callable[[], Source]]], if_none: str = "") -> None:
        self._makers = [make for _, make in offers]
        self.which.set_items([title for title, _ in offers] or ["None"])
        self.which.setEnabled(bool(offers))
        self.hindrance = "" if offers else if_none
        self.changed.emit()


class LiveControls(Card):
    def __init__(self, session: Session, opener: Opening, feed: LiveFeed) -> None:
        super().__init__(session)
        self._opener, self._feed = opener, feed
        self.choice = SourceChoice(session, opener)
        self.start = button("Start", self._start_or_stop, "primary")
        self.pause = button("Pause", self._pause, tip="Hold the picture and the capture")
        self.keep = button("Open as data", self._keep, tip="Pause, and open what was captured")
        for each in (self.start, self.pause):
            each.setFixedWidth(76)
        self.axes = Segmented({False: "Adapting", True: "Frozen"}, AXES_TIPS, on_choice=self._steer)
        self.forgetting = Picker("A sample this old counts 37 % as much", 5, self._forget)
        self.forgetting.set_items(list(FORGETTING_S.values()))
        self.forgetting.setCurrentIndex(list(FORGETTING_S).index(30.0))
        self.standardise = QCheckBox("Standardise")
        self.standardise.setToolTip("For channels in different units. Choose before starting.")
        self.metrics = {
            title: label(look="strong", toolTip=tip, minimumWidth=width)
            for title, (tip, width) in METRICS.items()
        }
        figures = (
            boxed(column(label(title, "caption", toolTip=value.toolTip()), value, spacing=0))
            for title, value in self.metrics.items()
        )
        self.status = label(wrap=True)
        self.stack(
            row(self.choice, 4, self.standardise, STRETCH, self.start, self.pause, self.keep),
            row(2, self.status, *figures, spacing=8),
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
        self.follow(self._tell, lambda: session.theme)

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
        forgetting_s = list(FORGETTING_S)[self.forgetting.currentIndex()]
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

    def _forget(self, index: int) -> None:
        if stream := self._feed.stream:
            stream.fit.moments.forgetting_s = list(FORGETTING_S)[index]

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
        style = f"color: {theme.warning if troubled else theme.muted}"
        if style != self.status.styleSheet():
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
            kept = "" if self._feed.take else " The capture is kept until you start again."
            return self.choice.hindrance or (f"Stopped.{kept}" if stream else "Ready to start.")
        if stream.paused:
            return "Paused. Nothing is captured until you resume."
        source = stream.source
        about = f"{source.name}: {describe(len(source.channel_names), source.rate_hz)}."
        if stream.calibrating:
            return stream.problem or f"{about} Learning the axes before freezing them…"
        return stream.problem or " ".join([about, *source.notes])
