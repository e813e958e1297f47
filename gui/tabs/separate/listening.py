"""The channels above the sources, under one transport that plays them."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QSplitter, QToolButton, QWidget

from engine.core.progress import Progress
from engine.core.wording import listing, percent
from engine.signals.separation import Separation, pick_channels
from engine.signals.trace import Trace
from engine.writers.folder import Notes, write_run
from engine.writers.separation import (
    recording_suffix,
    separation_files,
    write_cleaned,
    write_recording,
)
from gui.audio.devices import SoundError, output_devices
from gui.audio.player import Player
from gui.model.session import Session
from gui.model.theme import icon
from gui.plots.export import ask_to_export
from gui.tabs.separate.lanes import (
    NO_KEY,
    Lane,
    LanesView,
    duration_s,
    is_audible,
    lane_form,
    show_span,
    visible_span,
)
from gui.tabs.separate.state import (
    SeparateLook,
    cleaned,
    heard_lanes,
    muted_sources,
    recorded,
    separating,
    separation_of,
    toggle_mute,
)
from gui.widgets.clock import FrameClock
from gui.widgets.controls import (
    ElidedLabel,
    Segmented,
    as_caption,
    button,
    label,
    leave_number_box,
    tool,
)
from gui.widgets.files import ask_to_write
from gui.widgets.layout import Card, Panel, row

LISTEN = "Then Space plays, and the number keys switch between them."
CLEAN = "Then remove those that you do not want, such as blinks."


def clock_text(seconds: float) -> str:
    minutes, tenths = divmod(int(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


class Transport(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.player = Player()
        self._device: int | None = None
        self.play = tool(session, "play", "Play or pause (Space)", self.toggle)
        self.time = label(look="muted", minimumWidth=108)
        self.hearing = ElidedLabel("strong")
        self.output = tool(session, "speaker", "Choose the output device", lambda: None)
        self.devices = QMenu(self)
        self.devices.aboutToShow.connect(self._list_devices)
        self.output.setMenu(self.devices)
        self.output.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setLayout(row(self.play, self.output, self.time, (self.hearing, 1)))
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
        session.playhead.sought.connect(lambda seconds: self.player.seek(seconds))
        session.playhead.halted.connect(self.player.pause)
        session.playhead.moved.connect(self._show_time)
        session.closing.connect(self.player.close)
        self.follow(self._load, self._heard)
        self.follow(
            lambda: self.player.set_loop(session.looks[SeparateLook].loop_s),
            lambda: session.looks[SeparateLook].loop_s,
        )
        self.follow(self._show_state)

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
        look, inputs = self._session.looks[SeparateLook], recorded(self._session)
        if not (inputs and inputs[0].signal.audible and inputs[0].names):
            return None
        found, (source, index) = separating(self._session).ready, heard_lanes(self._session)
        if found and source is not None:
            return found[0].names[source], found[1].traces[source], found[1].gains[source]
        rest = cleaned(self._session) if look.hear_rest else None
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
            self._session.show(SeparateLook, heard_source=index)

    def _hear_channel(self, rest: bool) -> None:
        self._session.show(SeparateLook, heard_source=None, hear_rest=rest)

    def _tick(self, elapsed_s: float) -> bool:
        session, player = self._session, self.player
        session.playhead.advance_to(player.position_s)
        start_s, stop_s = visible_span(session)
        in_sight = start_s <= player.position_s <= stop_s
        if player.playing and not (session.looks[SeparateLook].loop_s or in_sight):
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
            use = partial(self._use, device.index)
            action = self.devices.addAction(as_caption(device.name), use)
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


class ChannelLanes(LanesView):
    """The recorded channels, and what is left of them without the muted sources."""

    title = "Channels"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(
            self._gather,
            lambda: (
                recorded(session),
                cleaned(session),
                heard_lanes(session),
                session.looks[SeparateLook],
            ),
        )

    def _gather(self) -> None:
        inputs, look = recorded(self.session), self.session.looks[SeparateLook]
        if not inputs:
            self.set_lanes([])
            return
        (channels, before), after = inputs, cleaned(self.session) if look.hear_rest else None
        audible, form = channels.signal.audible, lane_form(self.session)
        source, channel = heard_lanes(self.session)
        detail = "cleaned" if form == "spectra" else "orange: before"
        lanes = [
            Lane(
                name,
                (after or before).traces[index],
                self.theme.muted if audible else self.theme.text,
                form,
                detail=detail if after else "",
                tip=name + "\nClick to hear this microphone" * audible,
                key=(NO_KEY if index != channel else "R" if after else "0") * audible,
                heard=audible and source is None and index == channel,
                before=before.traces[index] if after else None,
            )
            for index, name in enumerate(channels.names)
        ]
        self.set_lanes(lanes, "No column is a measurement.")

    def chosen(self, lane: int, on_mute: bool) -> None:
        self.session.show(SeparateLook, heard_source=None, heard_channel=lane)


class SourceLanes(LanesView):
    """The separated sources, each of which can be heard or muted."""

    title = "Sources"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(
            self._gather,
            lambda: (
                separating(session).state,
                muted_sources(session),
                session.looks[SeparateLook],
            ),
        )

    def _gather(self) -> None:
        latest = separating(self.session)
        if not latest.ready:
            next_step = LISTEN if is_audible(self.session) else CLEAN
            advice = f"Press Separate to find the sources.\n{next_step}"
            problem = f"{latest.problem} {advice}" if latest.cancelled else latest.problem
            self.set_lanes([], problem or ("Separating…" if latest.pending else advice))
            return
        separation, found = latest.ready
        audible, muted = separation.channels.signal.audible, muted_sources(self.session)
        lanes = [
            Lane(
                name,
                found.traces[index],
                self.theme.group(index),
                lane_form(self.session),
                detail=percent(float(separation.model.explained_variance_ratio[index])),
                tip=_describe(separation, index),
                key=(str(index + 1) if index < 9 else NO_KEY) * audible,
                heard=audible and index == self.session.looks[SeparateLook].heard_source,
                mute=(("Mute", "Unmute") if audible else ("Remove", "Restore"))[index in muted],
                muted=index in muted,
            )
            for index, name in enumerate(separation.names)
        ]
        self.set_lanes(lanes)

    def chosen(self, lane: int, on_mute: bool) -> None:
        if on_mute:
            toggle_mute(self.session, lane)
        else:
            self.session.show(SeparateLook, heard_source=lane)


def _describe(separation: Separation, index: int) -> str:
    model, names = separation.model, separation.channels.names
    share = percent(float(model.explained_variance_ratio[index]))
    lines = [f"{separation.names[index]}: {share} of the power"]
    if model.mixing.ndim == 2:
        strongest = np.argsort(-np.abs(model.mixing[:, index]))[: min(3, len(names) - 1)]
        lines.append(f"Strongest on {listing([names[each] for each in strongest])}")
    lines += [f"Matches {each.name}" for each in separation.scores if each.estimate == index]
    return "\n".join(lines)


def ask_to_save_original(session: Session, parent: QWidget) -> None:
    if document := session.document:
        dataset, saved = document.dataset.raw, partial(session.takes.mark_saved, document)
        channels = pick_channels(dataset, dataset.roles)
        write = partial(write_recording, channels, dataset.values, [])
        suffix = recording_suffix(channels)[1:]
        ask_to_write(session, parent, "original", suffix, write, saved, raw=True)


def ask_to_save_cleaned(session: Session, parent: QWidget) -> None:
    if separation := separation_of(session):
        write = partial(write_cleaned, separation, muted_sources(session))
        suffix = recording_suffix(separation.channels)[1:]
        ask_to_write(session, parent, "cleaned", suffix, write, raw=True)


class ListeningPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.transport = Transport(session)
        self.key = ElidedLabel("muted")
        self.channels, self.sources = ChannelLanes(session), SourceLanes(session)
        self.form = Segmented({"waves": "Waves", "spectra": "Spectra", "both": "Both"})
        self.form.chosen.connect(lambda form: session.show(SeparateLook, lane_form=form))
        self.export = button("Export", lambda: None)
        menu = QMenu(self)
        self.export_all = menu.addAction("Sources…", self._export_all)
        self.export_cleaned = menu.addAction(
            "Cleaned Recording…", partial(ask_to_save_cleaned, session, self)
        )
        self.export_original = menu.addAction(
            "Original Recording…", partial(ask_to_save_original, session, self)
        )
        menu.addSeparator()
        self.export_figures = [
            menu.addAction(f"Figure of the {view.title}…", partial(ask_to_export, view))
            for view in (self.channels, self.sources)
        ]
        self.export.setMenu(menu)
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=6)
        halves.addWidget(self.channels)
        halves.addWidget(self.sources)
        halves.setSizes([450, 550])
        top = row((self.transport, 1), (self.key, 1), self.form, self.export)
        self.stack(top, halves)
        self.follow(self._update)

    def _update(self) -> None:
        session, separation = self._session, separation_of(self._session)
        audible = is_audible(session)
        self.transport.setVisible(audible)
        self.key.setVisible(not audible)
        start_s, stop_s = visible_span(session)
        self.key.setText(
            f"{stop_s - start_s:,.1f} of {duration_s(session):,.1f} s. Drag to pan, scroll to zoom."
        )
        self.form.set_value(lane_form(session))
        self.export_all.setText("One File for Each Source…" if audible else "Sources and Matrices…")
        self.export_all.setEnabled(separation is not None)
        self.export_figures[1].setEnabled(separation is not None)
        self.export_cleaned.setEnabled(bool(separation and muted_sources(session)))
        self.export_original.setVisible(audible)
        tip = "Click to seek, drag to loop, right-drag to pan" if audible else "Drag to pan"
        keys = ". Space plays; 0 is the mixture, 1 to 9 the sources, R the rest" * audible
        for view in (self.channels, self.sources):
            view.setStatusTip(f"{tip}, scroll to zoom{keys}")

    def _export_all(self) -> None:
        separation, muted = separation_of(self._session), muted_sources(self._session)

        def write(folder: Path, progress: Progress) -> Notes:
            assert separation
            run = write_run(folder, "separate", separation_files(separation, muted), progress)
            return (f"It holds {listing([path.name for path in run.paths])}.", *run.notes)

        ask_to_write(self._session, self, "sources", "", write, raw=True)
