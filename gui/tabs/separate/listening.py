"""The channels above the sources, under one transport."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from engine.core.progress import Progress
from engine.core.wording import listing, percent
from engine.signals.separation import Separation, pick_channels
from engine.writers.folder import Notes, write_run
from engine.writers.separation import (
    recording_suffix,
    separation_files,
    write_cleaned,
    write_recording,
)
from gui.model.derive import CANCELLED
from gui.model.follow import Follower
from gui.model.separating import (
    cleaned,
    heard_lanes,
    muted_sources,
    recorded,
    separating,
    separation_of,
    toggle_mute,
)
from gui.model.session import Session
from gui.plots.export import ask_to_export
from gui.tabs.separate.lane import NO_KEY, Lane
from gui.tabs.separate.lanes import LanesView, duration_s, is_audible, lane_form, visible_span
from gui.tabs.separate.transport import Transport
from gui.widgets.controls import Card, ElidedLabel, Segmented, button, row
from gui.widgets.files import ask_for_folder, ask_to_write, export_name, write_in_background

LISTEN = "Then Space plays, and the number keys switch between them."
CLEAN = "Then remove those that you do not want, such as blinks."


class ChannelLanes(LanesView):
    """The recorded channels, and what is left of them without the muted sources."""

    title = "Channels"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(
            self._gather,
            lambda: (recorded(session), cleaned(session), heard_lanes(session), session.display),
        )

    def _gather(self) -> None:
        inputs, display = recorded(self.session), self.session.display
        if not inputs:
            self.set_lanes([])
            return
        (channels, before), after = inputs, cleaned(self.session) if display.hear_rest else None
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
        self.session.show(heard_source=None, heard_channel=lane)


class SourceLanes(LanesView):
    """The separated sources, each of which can be heard or muted."""

    title = "Sources"

    def __init__(self, session: Session, print_ratio: float | None = None) -> None:
        super().__init__(session, print_ratio)
        self.follow(
            self._gather,
            lambda: (separating(session).state, muted_sources(session), session.display),
        )

    def _gather(self) -> None:
        latest = separating(self.session)
        if not latest.ready:
            next_step = LISTEN if is_audible(self.session) else CLEAN
            advice = f"Press Separate to find the sources.\n{next_step}"
            problem = f"{CANCELLED} {advice}" if latest.problem == CANCELLED else latest.problem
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
                heard=audible and index == self.session.display.heard_source,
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
            self.session.show(heard_source=lane)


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
        ask_to_write(
            session, parent, "original", recording_suffix(channels)[1:], write, saved, raw=True
        )


def ask_to_save_cleaned(session: Session, parent: QWidget) -> None:
    if separation := separation_of(session):
        write = partial(write_cleaned, separation, muted_sources(session))
        ask_to_write(
            session, parent, "cleaned", recording_suffix(separation.channels)[1:], write, raw=True
        )


class ListeningPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.transport = Transport(session)
        self.key = ElidedLabel("muted")
        self.channels, self.sources = ChannelLanes(session), SourceLanes(session)
        self.form = Segmented({"waves": "Waves", "spectra": "Spectra", "both": "Both"})
        self.form.chosen.connect(lambda form: session.show(lane_form=form))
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
        top = row(self.transport, self.key, self.form, self.export)
        top.setStretchFactor(self.transport, 1)
        top.setStretchFactor(self.key, 1)
        self.stack(top, halves)
        Follower(self, session, self._update)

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
        session, separation = self._session, separation_of(self._session)
        muted, name = muted_sources(session), export_name(session, "sources", "", raw=True)

        def write(folder: Path, progress: Progress) -> Notes:
            assert separation
            run = write_run(folder, "separate", separation_files(separation, muted), progress)
            return (f"It holds {listing([path.name for path in run.paths])}.", *run.notes)

        ask_for_folder(
            self, name, lambda folder: write_in_background(session, folder, partial(write, folder))
        )
