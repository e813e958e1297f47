"""The cocktail party: real voices, mixed by a matrix or by a simulated room."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import resources
from engine.core.arrays import Floats, read_only
from engine.core.errors import InputError
from engine.core.notes import About, Note
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, listing
from engine.data.dataset import Dataset, Truth
from engine.data.names import unique_names
from engine.readers import read
from engine.signals.loudness import headroom, loudness, peak
from engine.signals.recording import recording
from engine.signals.resample import resample
from engine.signals.room_simulation import Room, impulse_responses

RATE_HZ = 16_000
LONGEST_VOICE_S = 60

_BUILT_IN = ("English", "Italian", "French", "Audiobook", "Russian")
_VOICE_RMS = 0.08
_RANDOM_DRAWS = 200
# A voice that the first channel misses keeps an inaudible image, so that it can still be scored.
_FAINTEST_WEIGHT = 1e-7


@dataclass(frozen=True, eq=False)
class Voice:
    """`samples` is (n_frames,). `notes` tell what was left out of its file."""

    name: str
    samples: Floats
    rate_hz: float
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Party:
    """Voices with either `mixing` (n_channels, n_voices) or a `room` with a speaker for each."""

    voices: tuple[Voice, ...]
    mixing: Floats | None = None
    room: Room | None = None

    def __post_init__(self) -> None:
        if (self.mixing is None) == (self.room is None):
            raise ValueError("A party has either a mixing matrix or a room.")


@cache
def built_in_voices() -> tuple[Voice, ...]:
    """Five speakers, whom `resources/CREDITS` names."""
    folder = resources.ROOT / "voices"
    return tuple(
        Voice(name, read_voice(folder / f"{name.lower()}.flac").samples, RATE_HZ)
        for name in _BUILT_IN
    )


def read_voice(path: Path, progress: Progress = SILENT) -> Voice:
    """The loudest channel of a sound file, up to `LONGEST_VOICE_S`."""
    clip = read(path, progress)
    if clip.signal is None or not clip.signal.audible:
        raise InputError(f"{path.name} is not a sound file, so it cannot be a voice.")
    notes = [f"{path.name}: {note}" for note in clip.notes]
    channels = clip.values[: round(LONGEST_VOICE_S * clip.signal.rate_hz)].T
    if channels.shape[1] < clip.n_rows:
        notes.append(f"Only the first {LONGEST_VOICE_S} s of {path.name} are used.")
    levels = [loudness(channel) for channel in channels]
    loudest = int(np.argmax(levels))
    if levels[loudest] == 0:
        raise InputError(f"{path.name} is silent, so it cannot be a voice.")
    if len(channels) > 1:
        notes.append(f"Only channel {loudest + 1} of {path.name}, its loudest, is used.")
    return Voice(path.stem, read_only(channels[loudest].copy()), clip.signal.rate_hz, tuple(notes))


def random_mixing(n_channels: int, n_voices: int, seed: int) -> Floats:
    """(n_channels, n_voices), to two decimals: well conditioned, and every voice in every row."""
    generator = np.random.default_rng(seed)
    shape = (_RANDOM_DRAWS, n_channels, n_voices)
    draws = (generator.uniform(0.3, 1, shape) * generator.choice([-1, 1], shape)).round(2)
    strengths = np.linalg.svd(draws, compute_uv=False)
    # Not the very best draw: near a rotation, PCA and ICA would look alike.
    chosen: Floats = draws[np.argmin(np.abs(strengths[:, -1] / strengths[:, 0] - 1 / 3))]
    return chosen


def mix(party: Party, progress: Progress = SILENT) -> Dataset:
    """What the microphones get, at `RATE_HZ`, with the truth. No sample exceeds 1."""
    if not party.voices:
        raise InputError("The party needs a voice.")
    progress = progress.part(0, 1, "Mixing the voices")
    sources, notes = _levelled(party.voices, progress.part(0, 0.1))
    if party.room is None:
        mixing = read_only(np.array(party.mixing, np.float64))
        channels, images = _through_matrix(sources, mixing)
        how = "by a matrix, with no delay or echo"
    else:
        mixing = None
        channels, images = _through_room(sources, party.room, progress.part(0.1, 1))
        how = f"in a room with a reverberation time of {party.room.rt60_s:g} s"
    gain = headroom([channels, images])
    names, _ = unique_names([voice.name for voice in party.voices])
    truth = Truth(tuple(names), read_only((gain * images).astype(np.float32)), mixing)
    samples = (gain * channels.T).astype(np.float32, order="C")
    simulated = Note(
        f"This recording is simulated: {count(len(sources), 'source')} mixed {how}.",
        About.SIMULATION,
    )
    return recording("Cocktail party", samples, RATE_HZ, notes=[simulated, *notes], truth=truth)


def _levelled(voices: tuple[Voice, ...], progress: Progress) -> tuple[Floats, list[str]]:
    """(n_voices, n_frames) at one rate, length and loudness, and the notes on what that took."""
    steps = progress.parts(voices)
    clips = [resample(voice.samples, voice.rate_hz, RATE_HZ, step) for voice, step in steps]
    sources = np.zeros((len(clips), max(map(len, clips))), np.float32)
    for voice, clip, source in zip(voices, clips, sources, strict=True):
        level = loudness(clip)
        if level == 0:
            raise InputError(f"The voice {voice.name} is silent.")
        source[: len(clip)] = clip * np.float64(_VOICE_RMS / level)
    notes = [note for voice in voices for note in voice.notes]
    if resampled := [voice.name for voice in voices if voice.rate_hz != RATE_HZ]:
        notes.append(f"Resampled to {RATE_HZ:,} Hz: {listing(resampled)}.")
    lengths = zip(voices, map(len, clips), strict=True)
    if short := [voice.name for voice, length in lengths if length < sources.shape[1]]:
        notes.append(f"Followed by silence until the longest voice ends: {listing(short)}.")
    return sources, notes


def _through_matrix(sources: Floats, mixing: Floats) -> tuple[Floats, Floats]:
    """The channels (n_channels, n_frames), and each voice as the first channel gets it."""
    if mixing.ndim != 2 or mixing.shape[1] != len(sources) or not len(mixing):
        raise InputError(f"The mixing matrix needs {count(len(sources), 'column')}, one a voice.")
    if not np.isfinite(mixing).all():
        raise InputError("Every cell of the mixing matrix must be a finite number.")
    weights = np.where(mixing[0] == 0, _FAINTEST_WEIGHT * peak(mixing), mixing[0])
    return mixing @ sources, weights[:, None] * sources


def _through_room(sources: Floats, room: Room, progress: Progress) -> tuple[Floats, Floats]:
    """The channels (n_microphones, n_frames), and each voice as the first microphone gets it."""
    if len(room.speakers_m) != len(sources):
        raise InputError(f"The room needs {count(len(sources), 'speaker')}, one for each voice.")
    responses = impulse_responses(room, RATE_HZ, progress.part(0, 0.6))
    n_frames = sources.shape[1]
    size = 1 << (n_frames + responses.shape[2]).bit_length()
    heard = np.zeros((len(responses), size // 2 + 1), np.complex64)
    images = np.empty_like(sources)
    for speaker, source in enumerate(sources):
        spectrum = np.fft.rfft(source, size)
        for microphone, response in enumerate(responses[:, speaker]):
            progress(0.6 + 0.4 * (speaker + microphone / len(responses)) / len(sources))
            arriving = spectrum * np.fft.rfft(response, size)
            heard[microphone] += arriving
            if microphone == 0:
                images[speaker] = np.fft.irfft(arriving)[:n_frames]
    return np.fft.irfft(heard)[:, :n_frames], images
