"""The choice of a live source."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSpinBox, QWidget

from engine.core.errors import InputError
from engine.core.wording import count
from engine.live.lsl import Advert, LslSource, find_streams
from engine.live.paced import Replay, Simulation
from engine.live.source import Source
from gui.audio.devices import Device, input_devices
from gui.audio.live_input import SoundInput
from gui.model.derive import explain
from gui.model.follow import Follower
from gui.model.session import Session
from gui.tabs.shared.tab import Opening
from gui.widgets.controls import Picker, Segmented, apply_on_enter, button, row

KINDS = {"replay": "Replay", "simulation": "Simulation", "sound": "Sound input", "lsl": "LSL"}
TIPS = (
    "Replay the open recording, trials or timed table at its own rate",
    "Simulated neurons during reaches",
    "A microphone or a line input",
    "A stream of Lab Streaming Layer",
)
SIMULATIONS = ((50, 100.0), (256, 1000.0))
SEARCH = "live search"


def describe(n_channels: int, rate_hz: float) -> str:
    return f"{count(n_channels, 'channel')} at {rate_hz:,g} Hz"


class SourceChoice(QWidget):
    """`source` makes what is chosen. If nothing can be, `hindrance` says why."""

    changed = Signal()

    def __init__(self, session: Session, opener: Opening) -> None:
        super().__init__()
        self._session = session
        self.hindrance = ""
        self._makers: list[Callable[[], Source]] = []
        self._devices: list[Device] = []
        self.kind = Segmented(KINDS, TIPS)
        self.kind.chosen.connect(self._list)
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
        Follower(self, session, self._follow_data, lambda: (session.dataset, session.recipe))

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
