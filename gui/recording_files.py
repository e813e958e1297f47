"""Saves the open recording, as it came or cleaned."""

from functools import partial

from PySide6.QtWidgets import QWidget

from engine.audio.separation import pick_channels
from engine.writers.separation import recording_suffix, write_cleaned, write_recording
from gui.files import ask_to_write
from gui.separating import muted_sources, separation_of
from gui.session import Session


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
