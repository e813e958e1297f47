"""The channels above the sources, under one transport."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QSplitter

from engine.progress import Progress
from engine.words import listing
from engine.writers.folder import Notes, write_run
from engine.writers.separation import separation_files
from gui.files import ask_for_folder, export_name, write_in_background
from gui.follow import Follower
from gui.panels.figure_dialog import ask_to_export
from gui.panels.transport import Transport
from gui.plot.lanes import duration_s, is_audible, lane_form, visible_span
from gui.recording_files import ask_to_save_cleaned, ask_to_save_original
from gui.separating import muted_sources, separation_of
from gui.session import Session
from gui.views.channel_lanes import ChannelLanes
from gui.views.source_lanes import SourceLanes
from gui.widgets import Card, ElidedLabel, Segmented, button, row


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
