"""Saves the open recording, as it came or cleaned."""

from functools import partial

from PySide6.QtWidgets import QWidget

from engine.audio.separation import pick_channels
from engine.writers.separation import Write, recording_suffix, write_cleaned, write_recording
from gui.files import ask_to_save, export_name, write_in_background
from gui.separating import muted_sources, separation_of
from gui.session import Session


def ask_to_save_original(session: Session, parent: QWidget) -> None:
    if dataset := session.dataset:
        channels = pick_channels(dataset, dataset.roles)
        write = partial(write_recording, channels, dataset.values, [])
        _ask(session, parent, "original", recording_suffix(channels), write)


def ask_to_save_cleaned(session: Session, parent: QWidget) -> None:
    if separation := separation_of(session):
        write = partial(write_cleaned, separation, muted_sources(session))
        _ask(session, parent, "cleaned", recording_suffix(separation.channels), write)


def _ask(session: Session, parent: QWidget, what: str, suffix: str, write: Write) -> None:
    name = export_name(session, what, suffix[1:])
    ask_to_save(parent, name, lambda path: write_in_background(session, path, partial(write, path)))
