"""The files that a separation exports: its sources, the cleaned recording and the matrices."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from engine.arrays import Floats
from engine.audio.loudness import headroom
from engine.audio.rooms import RoomUnmixing
from engine.audio.separation import TITLES, Channels, Separation
from engine.data.dataset import Categories
from engine.progress import Progress
from engine.words import listing
from engine.writers.atomic import replacing
from engine.writers.csv_file import Cells, write_csv
from engine.writers.edf import edf_suffix, write_edf
from engine.writers.folder import Notes, Write
from engine.writers.sound import write_sound


def separation_files(separation: Separation, muted: Collection[int]) -> dict[str, Write]:
    """What to call each file, and how to write it. The cleaned one exists if `muted` has any."""
    channels, files = separation.channels, dict[str, Write]()
    notes = [f"Separated by Eigenlens with {TITLES[separation.method]}.", *separation.notes]
    if channels.signal.audible:
        gain = headroom(list(separation.sources))
        if gain < 1:
            notes.append(f"All sources were scaled by {gain:.3g}, so that none clips.")
        for index, source in enumerate(separation.sources):
            files[f"source_{index + 1}.wav"] = partial(_write_sound, channels, source, gain, notes)
    else:
        files["sources.csv"] = partial(_write_traces, separation)
    if muted:
        removed = listing([separation.names[each] for each in sorted(muted)], most=len(muted))
        notes.append(f"The cleaned recording is without {removed}.")
        files[f"cleaned{recording_suffix(channels)}"] = partial(write_cleaned, separation, muted)
    files["mixing.csv"] = partial(_write_matrix, separation, True)
    files["unmixing.csv"] = partial(_write_matrix, separation, False)
    files["notes.txt"] = partial(_write_notes, notes)
    return files


def recording_suffix(channels: Channels) -> str:
    return ".wav" if channels.signal.audible else edf_suffix(channels.dataset) or ".csv"


def write_cleaned(
    separation: Separation, muted: Collection[int], path: Path, progress: Progress
) -> Notes:
    """Channels that were not separated are written as they came."""
    channels = separation.channels
    values = cleaned = separation.without(muted, progress.part(0, 0.5))
    if channels.samples is not channels.dataset.values:
        values = channels.dataset.values.copy()
        values[:, channels.slots] = cleaned
    return write_recording(channels, values, list(separation.notes), path, progress.part(0.5, 1))


def write_recording(
    channels: Channels, values: Floats, notes: list[str], path: Path, progress: Progress
) -> Notes:
    """`values` (n_frames, n_slots), in the recording's own format, or CSV if it has none."""
    if edf_suffix(channels.dataset):
        return write_edf(path, channels.dataset, values, progress)
    if not channels.signal.audible:
        numeric = [each for each in channels.dataset.columns if each.slot is not None]
        traces = [(each.name, values[:, each.slot]) for each in numeric]
        _write_timed(channels, traces, path, progress)
        return ()
    gain = headroom([values])
    scaled = [f"Scaled by {gain:.3g}, so that it does not clip."] * (gain < 1)
    _write_sound(channels, values, gain, notes + scaled, path, progress)
    return tuple(scaled)


def _write_sound(
    channels: Channels,
    samples: Floats,
    gain: float,
    notes: list[str],
    path: Path,
    progress: Progress,
) -> None:
    scaled = samples * gain if gain < 1 else samples
    write_sound(path, scaled, channels.signal.rate_hz, progress, " ".join(notes))


def _write_traces(separation: Separation, path: Path, progress: Progress) -> None:
    sources = list(zip(separation.names, separation.sources, strict=True))
    _write_timed(separation.channels, sources, path, progress)


def _write_timed(
    channels: Channels, traces: list[tuple[str, Floats]], path: Path, progress: Progress
) -> None:
    times_s = np.arange(len(traces[0][1])) / channels.signal.rate_hz
    write_csv(path, [("time_s", times_s), *traces], progress)


def _write_matrix(separation: Separation, mixing: bool, path: Path, progress: Progress) -> None:
    """For a room, the complex matrices of all frequencies, one below the other."""
    model, names = separation.model, [separation.channels.names, tuple(separation.names)]
    row_names, column_names = names if mixing else names[::-1]
    stacked = (model.mixing if mixing else model.unmixing).reshape(-1, len(column_names))
    rows = Categories(np.arange(len(stacked)) % len(row_names), row_names)
    table: list[tuple[str, Cells]] = [("channel" if mixing else "source", rows)]
    if isinstance(model, RoomUnmixing):
        table.insert(0, ("frequency_hz", np.repeat(model.frequencies_hz, len(row_names))))
        for name, cells in zip(column_names, stacked.T, strict=True):
            table += [(f"{name} real", cells.real), (f"{name} imaginary", cells.imag)]
    else:
        table += zip(column_names, stacked.T, strict=True)
    write_csv(path, table, progress)


def _write_notes(notes: list[str], path: Path, progress: Progress) -> None:
    with replacing(path) as temporary:
        temporary.write_text("\n".join(notes) + "\n", encoding="utf-8")
