"""Play, pause, and the choice of what is heard and where."""

from functools import partial

from PySide6.QtCore import QEvent
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from engine.signals.trace import Trace
from gui.audio.devices import SoundError, output_devices
from gui.audio.player import Player
from gui.model.follow import Follower
from gui.model.separating import cleaned, heard_lanes, recorded, separating, toggle_mute
from gui.model.session import Session
from gui.model.theme import icon
from gui.tabs.separate.lanes import duration_s, show_span, visible_span
from gui.widgets.clock import FrameClock
from gui.widgets.controls import ElidedLabel, as_caption, label, leave_number_box, row, tool


def clock_text(seconds: float) -> str:
    minutes, tenths = divmod(int(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


class Transport(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.player = Player()
        self._device: int | None = None
        self.play = tool(session, "play", "Play or pause (Space)", self.toggle)
        self.time = label(look="muted")
        self.time.setMinimumWidth(108)
        self.hearing = ElidedLabel("strong")
        self.output = tool(session, "speaker", "Choose the output device", lambda: None)
        self.devices = QMenu(self)
        self.devices.aboutToShow.connect(self._list_devices)
        self.output.setMenu(self.devices)
        self.output.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        layout = row(self.play, self.output, self.time, self.hearing)
        layout.setStretchFactor(self.hearing, 1)
        self.setLayout(layout)
        self._clock = FrameClock(self, self._tick)
        keys = {
            "Space": self.toggle,
            "0": partial(self._hear_channel, False),
            "R": partial(self._hear_channel, True),
        }
        for index in range(9):
            keys[str(index + 1)] = partial(self._hear_source, index)
            keys[f"Ctrl+{index + 1}"] = partial(toggle_mute, session, index)
        for key, act in keys.items():
            QShortcut(QKeySequence(key), self).activated.connect(act)
        session.playhead.sought.connect(self._seek)
        session.playhead.halted.connect(self.player.pause)
        session.playhead.moved.connect(self._show_time)
        session.closing.connect(self.player.close)
        Follower(self, session, self._load, self._heard)
        Follower(
            self,
            session,
            lambda: self.player.set_loop(session.display.loop_s),
            lambda: session.display.loop_s,
        )
        Follower(self, session, self._show_state)

    def toggle(self) -> None:
        leave_number_box()
        try:
            if self.player.playing:
                self.player.pause()
            elif self._heard():
                self.player.play()
        except SoundError as error:
            self._session.report(error)
        self._clock.start()
        self._show_state()

    def hideEvent(self, event: QEvent) -> None:
        """Another tab has no way to stop the sound; a minimised window may play on."""
        if not event.spontaneous():
            self.player.pause()

    def _heard(self) -> tuple[str, Trace, float] | None:
        """The name of what is chosen, its trace and its gain."""
        display, inputs = self._session.display, recorded(self._session)
        if not (inputs and inputs[0].signal.audible and inputs[0].names):
            return None
        found, (source, index) = separating(self._session).ready, heard_lanes(self._session)
        if found and source is not None:
            return found[0].names[source], found[1].traces[source], found[1].gains[source]
        rest = cleaned(self._session) if display.hear_rest else None
        traces, name = rest or inputs[1], "The rest" if rest else "The mixture"
        return f"{name} at {inputs[0].names[index]}", traces.traces[index], traces.gains[index]

    def _load(self) -> None:
        if heard := self._heard():
            name, trace, gain = heard
            self.player.set_track(trace.samples, trace.rate_hz, gain)
            self.hearing.setText(name)
        else:
            self.player.pause()
            self.hearing.clear()
        self._clock.start()
        self._show_time()

    def _hear_source(self, index: int) -> None:
        found = separating(self._session).ready
        if found and index < len(found[0].names):
            self._session.show(heard_source=index)

    def _hear_channel(self, rest: bool) -> None:
        self._session.show(heard_source=None, hear_rest=rest)

    def _seek(self, seconds: float) -> None:
        self.player.seek(seconds)

    def _tick(self, elapsed_s: float) -> bool:
        session, player = self._session, self.player
        session.playhead.advance_to(player.position_s)
        start_s, stop_s = visible_span(session)
        if player.playing and not (
            session.display.loop_s or start_s <= player.position_s <= stop_s
        ):
            show_span(session, player.position_s, stop_s - start_s)
        if not player.playing:
            self._show_state()
            if player.problem:
                session.failed.emit(player.problem)
                player.problem = ""
        return player.playing

    def _show_time(self) -> None:
        seconds, whole_s = self._session.playhead.seconds, duration_s(self._session)
        self.time.setText(f"{clock_text(seconds)} / {clock_text(whole_s)}")

    def _show_state(self) -> None:
        self.play.setIcon(icon("pause" if self.player.playing else "play", self._session.theme))

    def _list_devices(self) -> None:
        self.devices.clear()
        try:
            devices, problem = output_devices(), "No output device was found."
        except SoundError as error:
            devices, problem = [], str(error)
        for order, device in enumerate(devices):
            action = self.devices.addAction(
                as_caption(device.name), partial(self._use, device.index)
            )
            action.setCheckable(True)
            action.setChecked(device.index == self._device or (self._device is None and not order))
        if not devices:
            self.devices.addAction(problem).setEnabled(False)

    def _use(self, device: int) -> None:
        self._device = device
        try:
            self.player.set_device(device)
        except SoundError as error:
            self._session.report(error)
