"""The ICA tab's choices, and what it derives from the session in the background."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from engine.core.arrays import Floats
from engine.core.options import Value
from engine.core.progress import Progress
from engine.data.dataset import Cleaning, Dataset, Role
from engine.signals.cleaning import clean, removed_text
from engine.signals.loudness import listening_gains
from engine.signals.separation import Channels, Separation, pick_channels
from engine.signals.trace import Trace
from engine.tasks.separate import Separate
from gui.model.document import Document
from gui.model.looks import Kept, Until
from gui.model.scheduler import Derived
from gui.model.session import CLEANING, Session

LaneForm = Literal["waves", "spectra", "both"]
Span = tuple[float, float]


@dataclass(frozen=True)
class SeparateLook:
    """span_s, lane_form: the time in sight and how traces are drawn; None suits the recording.
    heard_source: None to hear `heard_channel`, which with `hear_rest` lacks the muted sources.
    pair: the channels in the joint scatter.
    """

    span_s: Annotated[Span | None, Kept("separate.span-s", Until.REMADE)] = None
    loop_s: Annotated[Span | None, Kept("separate.loop-s", Until.REMADE)] = None
    lane_form: Annotated[LaneForm | None, Kept("separate.lane-form")] = None
    heard_source: Annotated[int | None, Kept("separate.heard-source", Until.FILE_CHANGED)] = None
    heard_channel: Annotated[int, Kept("separate.heard-channel", Until.FILE_CHANGED)] = 0
    hear_rest: Annotated[bool, Kept("separate.hear-rest", Until.FILE_CHANGED)] = True
    pair: Annotated[tuple[int, int], Kept("separate.pair", Until.FILE_CHANGED)] = (0, 1)
    unmixing: Annotated[bool, Kept("separate.unmixing", Until.FILE_CHANGED)] = False
    frequency_hz: Annotated[int, Kept("separate.frequency-hz", Until.FILE_CHANGED)] = 1000


@dataclass(frozen=True, eq=False)
class Traces:
    """`gains` bring each trace to the loudness that all are played at."""

    traces: list[Trace]
    gains: list[float]


def _traces(tracks: Iterable[Floats], channels: Channels, progress: Progress) -> Traces:
    traces = [Trace(track, channels.signal.rate_hz, progress.part(0.5, 0.5)) for track in tracks]
    audible = channels.signal.audible
    return Traces(traces, listening_gains([each.samples for each in traces]) if audible else [])


def _input(document: Document) -> tuple[Dataset, tuple[Role, ...]]:
    """The raw recording and its channels."""
    task = Separate.of(document)
    return task.dataset, task.roles


def channels_changed(session: Session) -> bool:
    """Whether separating now would take other channels than the removed sources came from."""
    document = session.document
    return bool(document and _input(document)[1] != document.recipe.roles)


def recorded(session: Session) -> tuple[Channels, Traces] | None:
    document = session.document
    if not (document and document.dataset.signal):
        return None
    key = _input(document)

    def work(progress: Progress) -> tuple[Channels, Traces]:
        channels = pick_channels(*key)
        return channels, _traces(channels.samples.T, channels, progress)

    return session.derive("channels", key, work).ready


def separating(session: Session) -> Derived[tuple[Separation, Traces]]:
    """Empty until the user has pressed Separate."""
    document, inputs = session.document, recorded(session)
    if not (document and document.separate and inputs):
        session.scheduler.abandon(Separate.slot)
        return Derived(None)
    task = Separate.of(document)

    def work(progress: Progress) -> tuple[Separation, Traces]:
        found = task.run(progress, channels=inputs[0])
        return found, _traces(found.sources, inputs[0], progress.part(1, 1))

    return session.derive(task.slot, task.key, work, task.doing)


def prepare_saved(found: Separation, progress: Progress) -> Callable[[Session], None]:
    """Returns what hands a saved separation to the session, once its document is back."""
    channels = found.channels
    before, after = (
        _traces(each, channels, progress) for each in (channels.samples.T, found.sources)
    )

    def adopt(session: Session) -> None:
        assert session.document
        document, scheduler = session.document, session.scheduler
        scheduler.adopt("channels", _input(document), (channels, before))
        scheduler.adopt(Separate.slot, Separate.of(document).key, (found, after))

    return adopt


def separation_of(session: Session) -> Separation | None:
    ready = separating(session).ready
    return ready[0] if ready else None


def muted_sources(session: Session) -> frozenset[int]:
    if session.jobs.running(CLEANING):
        return session.muting
    return session.document.muted if session.document else frozenset()


def heard_lanes(session: Session) -> tuple[int | None, int]:
    """The source and the channel chosen for listening, among those that there now are."""
    look, inputs, separation = (
        session.looks[SeparateLook],
        recorded(session),
        separation_of(session),
    )
    source = look.heard_source
    exists = separation and source is not None and source < len(separation.names)
    channel = min(look.heard_channel, len(inputs[0].names) - 1) if inputs else 0
    return source if exists else None, channel


def cleaned(session: Session) -> Traces | None:
    """Every channel without the muted sources, or None if none is muted. While a newer one is
    worked out this is the one before, so that the sound goes on."""
    separation, document = separation_of(session), session.document
    if not (separation and document and document.muted):
        return None
    dataset, muted = document.dataset, document.muted

    def work(progress: Progress) -> tuple[Separation, Traces]:
        if dataset.cleaning:
            samples = pick_channels(dataset, dataset.cleaning.roles).samples
        else:  # a project from before the removal reached the other tabs
            samples = separation.without(muted, progress)
        return separation, _traces(samples.T, separation.channels, progress.part(1, 1))

    latest = session.derive("cleaned", (separation, muted), work, "Removing sources").value
    return latest[1] if latest and latest[0] is separation else None


def start_separating(session: Session) -> None:
    _revise_raw(session, "Separate", separate=time.time_ns())


def set_option(session: Session, name: str, value: Value) -> None:
    if document := session.document:
        options = {**document.separation_options, name: value}
        _revise_raw(session, "Change Separation", separation_options=options)


def _revise_raw(session: Session, change: str, **parts: Any) -> None:
    """Another separation has other sources, so the removed ones come back."""
    if document := session.document:
        session.jobs.drop(CLEANING)
        session.revise(change, dataset=document.dataset.raw, muted=frozenset(), **parts)
        if cleaning := document.dataset.cleaning:
            session.announced.emit(f"Put back {removed_text(cleaning)}, in every tab.")


def toggle_mute(session: Session, source: int) -> None:
    """Muting turns the ear to what is left."""
    separation = separation_of(session)
    if separation and source < len(separation.sources):
        session.looks = session.looks.changing(SeparateLook, heard_source=None, hear_rest=True)
        remove_sources(session, muted_sources(session) ^ {source})


def remove_sources(session: Session, muted: frozenset[int]) -> None:
    """Make the recording without these sources the data of every tab, as one undo step."""
    separation, document = separation_of(session), session.document
    if not (separation and document):
        return
    raw, roles = _input(document)
    cleaning = Cleaning(raw, separation, muted, roles, document.separation_options)

    def done(dataset: Dataset) -> None:
        with session.scheduler.at_hand_only():
            stands = separation_of(session) is separation
        if stands:
            session.revise("Mute or Unmute", dataset=dataset, muted=muted)
        else:
            session.announced.emit("No source was removed, as the data changed meanwhile.")

    session.jobs.drop(CLEANING)
    if not muted:
        done(cleaning.raw)
        return
    session.muting = muted
    session.jobs.start(CLEANING, "Removing sources", partial(clean, cleaning), done, session.report)
    session.changed.emit()


def put_back(session: Session) -> None:
    _revise_raw(session, "Put Sources Back")
