"""The channels above the sources, under one transport."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QSplitter

from engine.errors import InputError
from engine.progress import Progress
from engine.writers.separation import (
    Write,
    recording_suffix,
    separation_files,
    write_cleaned,
    write_files,
    write_recording,
)
from gui.files import ask_for_folder, ask_to_save, export_name, write_in_background
from gui.follow import Follower
from gui.panels.figure_dialog import ask_to_export
from gui.panels.transport import Transport
from gui.plot.lanes import is_audible, lane_form
from gui.separating import cleaned, muted_sources, recorded, separation_of
from gui.session import Session
from gui.views.channel_lanes import ChannelLanes
from gui.views.source_lanes import SourceLanes
from gui.widgets import Card, Segmented, button, label, row


class ListeningPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.transport = Transport(session)
        self.key = label(look="muted")
        self.channels, self.sources = ChannelLanes(session), SourceLanes(session)
        self.form = Segmented({"waves": "Waves", "spectra": "Spectra", "both": "Both"})
        self.form.chosen.connect(lambda form: session.show(lane_form=form))
        self.export = button("Export", lambda: None)
        menu = QMenu(self)
        self.export_all = menu.addAction("Sources and Matrices…", self._export_all)
        self.export_cleaned = menu.addAction("Cleaned Recording…", self._export_cleaned)
        self.export_original = menu.addAction("Original Recording…", self._export_original)
        menu.addSeparator()
        for view in (self.channels, self.sources):
            menu.addAction(f"Figure of the {view.title}…", partial(ask_to_export, view))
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
        self.key.setText("Orange shows the channels before cleaning." if cleaned(session) else "")
        self.form.set_value(lane_form(session))
        self.export_all.setEnabled(separation is not None)
        self.export_cleaned.setEnabled(bool(separation and muted_sources(session)))
        self.export_original.setVisible(audible)
        tip = "Click to seek, drag to loop, right-drag to pan" if audible else "Drag to pan"
        keys = ". Space plays; 0 is the mixture and 1 to 9 are the sources" * audible
        for view in (self.channels, self.sources):
            view.setStatusTip(f"{tip}, scroll to zoom{keys}")

    def _export_all(self) -> None:
        session, separation = self._session, separation_of(self._session)
        muted, name = muted_sources(session), export_name(session, "sources", "")

        def write(folder: Path, progress: Progress) -> None:
            assert separation
            try:
                folder.mkdir()
            except OSError as error:
                raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
            write_files(separation_files(separation, muted), folder, progress)

        ask_for_folder(
            self, name, lambda folder: write_in_background(session, folder, partial(write, folder))
        )

    def _export_cleaned(self) -> None:
        if separation := separation_of(self._session):
            write = partial(write_cleaned, separation, muted_sources(self._session))
            self._save("cleaned", recording_suffix(separation.channels), write)

    def _export_original(self) -> None:
        if inputs := recorded(self._session):
            write = partial(write_recording, inputs[0], inputs[0].dataset.values, [])
            self._save("original", recording_suffix(inputs[0]), write)

    def _save(self, what: str, suffix: str, write: Write) -> None:
        session = self._session
        name = export_name(session, what, suffix[1:])
        ask_to_save(
            self, name, lambda path: write_in_background(session, path, partial(write, path))
        )
