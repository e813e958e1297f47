"""Sound files, through libsndfile: one of any number of channels, or several side by side."""

import io
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import soundfile

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.notes import did
from engine.core.progress import Progress
from engine.core.threads import spans
from engine.core.wording import count, listing
from engine.data.dataset import Dataset
from engine.signals.recording import MAX_SAMPLES, recording, silence_broken
from engine.signals.resample import resample, resampled_length

HIGHEST_RATE_HZ = 768_000

_BLOCK_SAMPLES = 1 << 17
_MP3_TAG_BYTES = 128
_UNKNOWN_LENGTH = 2**63 - 1
# libsndfile mends the length of a file that is cut short, and says so only in its log.
_LOGGED_SIZE = re.compile(
    r"^ *(?:data|data size|ssnd|riff|riff size) *: (\d+) \(should be (\d+)\)", re.I | re.M
)
_LOGGED_OPEN_END = "lacks an end-of-stream bit"
_UNKNOWN_SIZE = 2**32 - 1
_SIZE_SLACK = 8  # some programs count the header's first bytes too


class _Unseeking(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after every read if it can, and each seek garbles a moment of an MP3."""

    def seekable(self) -> bool:
        return False


def read(path: Path, progress: Progress) -> Dataset:
    try:
        # Python opens the file, as its errors name the cause and libsndfile's do not.
        with path.open("rb", buffering=0) as raw:
            with _Unseeking(raw.fileno(), closefd=False) as file:
                samples = _decoded(file, progress.part(0, 0.8))
                is_cut_short, is_mp3 = _is_cut_short(file, len(samples)), file.format == "MP3"
            has_more = len(raw.read(_MP3_TAG_BYTES + 1)) > _MP3_TAG_BYTES
            # libsndfile guesses the length of an MP3 that states none, and stops there even if
            # most of the sound is still to come. It reads a stream to its true end.
            if is_mp3 and not _states_length(raw):
                is_cut_short = False
                if has_more:
                    with _streamed(raw) as stream, _Unseeking(stream, closefd=False) as file:
                        samples = _decoded(file, progress.part(0.8, 0.9))
    except soundfile.LibsndfileError:
        raise InputError(
            "the file is damaged or cut short, or holds a kind of sound that is not supported. "
            "Convert it to WAV or FLAC."
        ) from None
    notes = silence_broken(samples, progress.part(0.9, 1))
    if is_cut_short:
        duration_s = len(samples) / file.samplerate
        notes.append(f"The file seems to be cut short; {duration_s:,.2f} s were read.")
    return recording(path.name, samples, file.samplerate, notes=notes)


def _seek_first_frame(mp3: io.FileIO) -> None:
    mp3.seek(0)
    header = mp3.read(10)
    tag_bytes = sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:])))
    mp3.seek(len(header) + tag_bytes if header.startswith(b"ID3") else 0)


def _states_length(mp3: io.FileIO) -> bool:
    _seek_first_frame(mp3)
    return re.search(b"Xing|Info", mp3.read(48)) is not None


@contextmanager
def _streamed(mp3: io.FileIO) -> Iterator[int]:
    """The descriptor of a pipe that delivers the frames of the file."""
    _seek_first_frame(mp3)
    outlet, inlet = os.pipe()

    def pour() -> None:
        with suppress(BrokenPipeError), os.fdopen(inlet, "wb") as pipe:
            shutil.copyfileobj(mp3, pipe)

    pourer = threading.Thread(target=pour)
    pourer.start()
    try:
        yield outlet
    finally:
        os.close(outlet)
        pourer.join()


def _decoded(file: soundfile.SoundFile, progress: Progress) -> Floats:
    if file.samplerate > HIGHEST_RATE_HZ:
        raise InputError(f"its rate is above the limit of {HIGHEST_RATE_HZ:,} Hz.")
    if file.frames == _UNKNOWN_LENGTH:
        most_frames = MAX_SAMPLES // file.channels + 1
    else:
        _check_size(file.frames, file.channels, file.samplerate)
        most_frames = file.frames
    samples = np.empty((most_frames, file.channels), np.float32)  # takes memory as it fills
    n_read = 0
    while n_read < len(samples):
        progress(n_read / len(samples))
        block = file.read(out=samples[n_read : n_read + _BLOCK_SAMPLES // file.channels])
        if not len(block):
            break
        n_read += len(block)
    _check_size(n_read, file.channels, file.samplerate)
    if n_read == 0:
        raise InputError("it holds no sound.")
    return samples[:n_read]


def _is_cut_short(file: soundfile.SoundFile, n_read: int) -> bool:
    log = file.extra_info
    return (
        n_read < file.frames < _UNKNOWN_LENGTH
        or _LOGGED_OPEN_END in log
        or any(
            int(found) + _SIZE_SLACK < int(stated) != _UNKNOWN_SIZE
            for stated, found in _LOGGED_SIZE.findall(log)
        )
    )


def _check_size(n_frames: int, n_channels: int, rate_hz: float) -> None:
    if n_frames * n_channels > MAX_SAMPLES:
        raise InputError(
            f"the sound lasts {n_frames / rate_hz / 60:,.0f} minutes, and the limit for "
            f"{count(n_channels, 'channel')} at {rate_hz:,.0f} Hz is "
            f"{MAX_SAMPLES / n_channels / rate_hz // 60:,.0f}. Open a part of it."
        )


def joint_format(parts: Sequence[Dataset]) -> tuple[int, int, float]:
    """The frames, channels and rate of `parts` side by side. Raises past the limit of size."""
    rate_hz = max(map(_rate_hz, parts))
    n_frames = max(resampled_length(part.n_rows, _rate_hz(part), rate_hz) for part in parts)
    n_channels = sum(len(part.columns) for part in parts)
    try:
        _check_size(n_frames, n_channels, rate_hz)
    except InputError as error:
        raise InputError(f"Cannot open these files together: {error}") from None
    return n_frames, n_channels, rate_hz


def side_by_side(parts: Sequence[Dataset], progress: Progress) -> Dataset:
    """One recording with the channels of all `parts`, at their highest rate and longest length."""
    n_frames, n_channels, rate_hz = joint_format(parts)
    samples = np.zeros((n_frames, n_channels), np.float32)
    names: list[str] = []
    for part in parts:
        stem = Path(part.name).stem
        for number, channel in enumerate(part.values.T, 1):
            step = progress.part(len(names) / n_channels, (len(names) + 1) / n_channels)
            source = resample(channel, _rate_hz(part), rate_hz, step.part(0, 0.8))
            for span in step.part(0.8, 1).each(spans(len(source), _BLOCK_SAMPLES)):
                samples[span, len(names)] = source[span]
            names.append(stem if len(part.columns) == 1 else f"{stem} {number}")
    notes = [f"{part.name}: {note}" for part in parts for note in part.notes]
    notes += _reconciling_notes(parts, n_frames, rate_hz)
    name = f"{parts[0].name} and {len(parts) - 1:,} more"
    return recording(name, samples, rate_hz, names, notes)


def _reconciling_notes(parts: Sequence[Dataset], n_frames: int, rate_hz: float) -> list[str]:
    notes = [f"The {len(parts):,} files are taken to start at the same moment."]
    slower = [f"{part.name} ({_rate_hz(part):,} Hz)" for part in parts if _rate_hz(part) < rate_hz]
    if slower:
        notes.append(f"Resampled to {rate_hz:,} Hz: {listing(slower)}.")
    shorter = [
        f"{part.name} ({part.n_rows / _rate_hz(part):,.2f} s)"
        for part in parts
        if resampled_length(part.n_rows, _rate_hz(part), rate_hz) < n_frames
    ]
    if shorter:
        notes.append(
            did(f"Filled with silence to {n_frames / rate_hz:,.2f} s: {listing(shorter)}.")
        )
    return notes


def _rate_hz(part: Dataset) -> float:
    assert part.signal is not None
    return part.signal.rate_hz
