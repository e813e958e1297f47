"""The files that a separation exports: its sources, the cleaned recording and the matrices."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from engine.core.arrays import Floats, Numbers
from engine.core.atomic import replacing
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.threads import spans
from engine.core.wording import listing, percent
from engine.data.dataset import Categories
from engine.ica import Unmixing
from engine.signals.cleaning import cleaned_values
from engine.signals.loudness import headroom
from engine.signals.rooms import RoomUnmixing
from engine.signals.separation import TITLES, Channels, Separation
from engine.writers.csv_file import Cells, write_csv
from engine.writers.edf import edf_suffix, write_edf
from engine.writers.folder import Notes, Write

_JUDGED_FRAMES = 50_000

_BLOCK_FRAMES = 1 << 16
# libsndfile drops a comment that overruns its buffer for text.
_LONGEST_COMMENT_BYTES = 2000


def separation_files(separation: Separation, muted: Collection[int]) -> dict[str, Write]:
    """What to call each file, and how to write it. The cleaned one exists if `muted` has any.

    The matrices are for the sources as they are written, so that their product is the recording.
    """
    channels, model, files = separation.channels, separation.model, dict[str, Write]()
    notes = [f"Separated by Eigenlens with {TITLES[separation.method]}.", *separation.notes]
    scales: Floats = np.ones(len(separation.sources))
    means: Floats = np.zeros(len(separation.sources))
    if not isinstance(model, RoomUnmixing):
        # The window's sources are centred. These carry the channels' means as well.
        scales = model.peak_gains
        means = scales * (model.unmixing @ model.mean)
    gain, pairs = 1.0, list(zip(separation.sources, means, strict=True))
    if channels.signal.audible:
        gain = headroom(np.array([each.min(), each.max()]) + mean for each, mean in pairs)
        if gain < 1:
            notes.append(f"All sources were scaled by {gain:.3g}, so that none clips.")

        def write_source(source: Floats, mean: float, path: Path, progress: Progress) -> None:
            samples = _turned_down(source + float(mean), gain)
            write_sound(path, samples, channels.signal.rate_hz, progress, " ".join(notes))

        for order, pair in enumerate(pairs, 1):
            files[f"source_{order}.wav"] = partial(write_source, *pair)
    else:
        files["sources.csv"] = partial(_write_traces, separation, means)
    if muted:
        removed = listing([separation.names[each] for each in sorted(muted)], most=len(muted))
        notes.append(f"The cleaned recording is without {removed}.")
        files[f"cleaned{recording_suffix(channels)}"] = partial(write_cleaned, separation, muted)
    scales = gain * scales
    files["mixing.csv"] = partial(_write_matrix, separation, model.mixing / scales, True)
    unmixing = model.unmixing * scales[:, None]
    files["unmixing.csv"] = partial(_write_matrix, separation, unmixing, False)
    if isinstance(model, RoomUnmixing):
        notes.append("At each frequency, mixing.csv times the sources is close to the channels.")
    elif len(pairs) == len(channels.names):
        notes.append("mixing.csv times the sources gives the channels as they were recorded.")
    else:
        files["baseline.csv"] = partial(_write_baseline, channels, model)
        notes.append(
            "mixing.csv times the sources, plus baseline.csv, gives the channels but for about "
            f"{percent(_share_left(channels, model))} of their variance, which is in no source."
        )
    files["notes.txt"] = partial(_write_notes, notes)
    return files


def recording_suffix(channels: Channels) -> str:
    return ".wav" if channels.signal.audible else edf_suffix(channels.dataset) or ".csv"


def write_cleaned(
    separation: Separation, muted: Collection[int], path: Path, progress: Progress
) -> Notes:
    """Channels that were not separated are written as they came."""
    channels, values = separation.channels, cleaned_values(separation, muted, progress.part(0, 0.5))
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
    comment = " ".join(notes + scaled)
    write_sound(path, _turned_down(values, gain), channels.signal.rate_hz, progress, comment)
    return tuple(scaled)


def _turned_down(samples: Floats, gain: float) -> Floats:
    return samples * gain if gain < 1 else samples


def _write_traces(separation: Separation, means: Floats, path: Path, progress: Progress) -> None:
    # In double precision, as an electrode's offset can be thousands of times its signal.
    sources = list(zip(separation.names, separation.sources + means[:, None], strict=True))
    _write_timed(separation.channels, sources, path, progress)


def _write_timed(
    channels: Channels, traces: list[tuple[str, Floats]], path: Path, progress: Progress
) -> None:
    times_s = np.arange(len(traces[0][1])) / channels.signal.rate_hz
    write_csv(path, [("time_s", times_s), *traces], progress)


def _write_matrix(
    separation: Separation, matrix: Numbers, mixing: bool, path: Path, progress: Progress
) -> None:
    """For a room, the complex matrices of all frequencies, one below the other."""
    model, names = separation.model, [separation.channels.names, tuple(separation.names)]
    row_names, column_names = names if mixing else names[::-1]
    stacked = matrix.reshape(-1, len(column_names))
    rows = Categories(np.arange(len(stacked)) % len(row_names), row_names)
    table: list[tuple[str, Cells]] = [("channel" if mixing else "source", rows)]
    if isinstance(model, RoomUnmixing):
        table.insert(0, ("frequency_hz", np.repeat(model.frequencies_hz, len(row_names))))
        for name, cells in zip(column_names, stacked.T, strict=True):
            table += [(f"{name} real", cells.real), (f"{name} imaginary", cells.imag)]
    else:
        table += zip(column_names, stacked.T, strict=True)
    write_csv(path, table, progress)


def _write_baseline(channels: Channels, model: Unmixing, path: Path, progress: Progress) -> None:
    """The part of each channel's mean that too few sources cannot carry."""
    rest = model.mean - model.mixing @ (model.unmixing @ model.mean)
    names = Categories(np.arange(len(rest)), channels.names)
    write_csv(path, [("channel", names), ("baseline", rest)], progress)


def _share_left(channels: Channels, model: Unmixing) -> float:
    samples = channels.samples
    if len(samples) > _JUDGED_FRAMES:
        samples = samples[np.random.default_rng(0).integers(len(samples), size=_JUDGED_FRAMES)]
    rest = model.without(samples, range(len(model.unmixing)))
    return float(rest.var(axis=0, dtype=float).sum() / samples.var(axis=0, dtype=float).sum())


def _write_notes(notes: list[str], path: Path, progress: Progress) -> None:
    with replacing(path) as temporary:
        temporary.write_text("\n".join(notes) + "\n", encoding="utf-8")


def write_sound(
    path: Path, samples: Floats, rate_hz: float, progress: Progress = SILENT, comment: str = ""
) -> None:
    """`samples` is (n_frames,) or (n_frames, n_channels). Any that is not finite is refused."""
    import soundfile

    n_channels = 1 if samples.ndim == 1 else samples.shape[1]
    with replacing(path) as temporary:
        try:
            with soundfile.SoundFile(
                temporary, "w", round(rate_hz), n_channels, "FLOAT", format="WAV"
            ) as file:
                if comment:
                    file.comment = _shortened(comment)
                for span in progress.each(spans(len(samples), _BLOCK_FRAMES)):
                    block = samples[span]
                    if not (np.abs(block) <= np.finfo(np.float32).max).all():
                        raise OSError("the sound holds NaN or infinite samples")
                    file.write(np.ascontiguousarray(block, np.float32))
        except soundfile.LibsndfileError as error:
            raise InputError(f"Cannot write {path}: {error.error_string}") from error


def _shortened(comment: str) -> str:
    encoded = comment.encode(errors="replace")
    ending = "..." if len(encoded) > _LONGEST_COMMENT_BYTES else ""
    return encoded[:_LONGEST_COMMENT_BYTES].decode(errors="ignore") + ending
