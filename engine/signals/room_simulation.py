"""The echoes of a rectangular room, by the image-source method.

Allen and Berkley (1979), "Image method for efficiently simulating small-room acoustics".
"""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.threads import spans

SOUND_SPEED_M_S = 343.0
HEIGHT_M = 2.8
# Unequal, so that a speaker placed on a microphone is still some way from it.
SPEAKER_HEIGHT_M = 1.55
MICROPHONE_HEIGHT_M = 1.25
SIDE_RANGE_M = (2.0, 20.0)
LONGEST_RT60_S = 1.0

_OVERSAMPLING = 16
_TAIL_FRAMES = 128
_BLOCK_IMAGES = 100_000

Point = tuple[float, float]


@dataclass(frozen=True)
class Room:
    """A floor plan: `size_m` is (width, depth), and points are measured from one corner.

    `rt60_s` is the time in which an echo fades by 60 dB; 0 leaves the direct sound alone.
    """

    size_m: Point
    rt60_s: float
    speakers_m: tuple[Point, ...]
    microphones_m: tuple[Point, ...]


def default_room(n_speakers: int, n_microphones: int) -> Room:
    """Speakers around a table of microphones, in a well-damped room."""
    table_m = max(0.3, 0.25 / math.sin(math.pi / max(n_microphones, 2)))
    return Room((5.0, 4.0), 0.15, _ring(n_speakers, table_m + 0.6), _ring(n_microphones, table_m))


def _ring(n_points: int, radius_m: float) -> tuple[Point, ...]:
    angles = [math.pi + 0.2 + 2 * math.pi * index / n_points for index in range(n_points)]
    return tuple(
        (round(2.4 + radius_m * math.cos(angle), 2), round(1.9 + radius_m * math.sin(angle), 2))
        for angle in angles
    )


def impulse_responses(room: Room, rate_hz: float, progress: Progress = SILENT) -> Floats:
    """(n_microphones, n_speakers, n_taps). The direct sound has a gain of 1 at one metre."""
    _check(room)
    size_m = (*room.size_m, HEIGHT_M)
    reach_m = math.hypot(*size_m) + SOUND_SPEED_M_S * room.rt60_s
    n_taps = math.ceil(reach_m / SOUND_SPEED_M_S * rate_hz) + _TAIL_FRAMES
    n_frames = 1 << (n_taps + _TAIL_FRAMES).bit_length()
    reflection = _reflection(size_m, room.rt60_s)
    # A gentle edge below half the rate keeps each echo's ringing short.
    low_pass = np.sin(np.pi / 2 * np.minimum(np.linspace(10, 0, n_frames // 2 + 1), 1)) ** 2
    responses = np.empty((len(room.microphones_m), len(room.speakers_m), n_taps), np.float32)
    pairs = list(np.ndindex(responses.shape[:2]))
    for (microphone, speaker), step in progress.parts(pairs):
        listener_m = (*room.microphones_m[microphone], MICROPHONE_HEIGHT_M)
        source_m = (*room.speakers_m[speaker], SPEAKER_HEIGHT_M)
        axes = [
            _images_along(*axis, reach_m, reflection)
            for axis in zip(size_m, source_m, listener_m, strict=True)
        ]
        echoes = _echoes(axes, reach_m, rate_hz * _OVERSAMPLING, n_frames * _OVERSAMPLING, step)
        spectrum = np.fft.rfft(echoes)[: len(low_pass)] * low_pass
        responses[microphone, speaker] = np.fft.irfft(spectrum)[:n_taps]
    return responses


def _check(room: Room) -> None:
    shortest, longest = SIDE_RANGE_M
    if not all(shortest <= side <= longest for side in room.size_m):
        raise InputError(f"Each side of the room must be {shortest:g} to {longest:g} m long.")
    if not 0 <= room.rt60_s <= LONGEST_RT60_S:
        raise InputError(f"The reverberation time must be 0 to {LONGEST_RT60_S:g} s.")
    for noun, points in (("speaker", room.speakers_m), ("microphone", room.microphones_m)):
        if not points:
            raise InputError(f"The room needs a {noun}.")
        for number, (across, along) in enumerate(points, 1):
            if not (0 <= across <= room.size_m[0] and 0 <= along <= room.size_m[1]):
                raise InputError(f"{noun.capitalize()} {number} is outside the room.")


def _reflection(size_m: tuple[float, ...], rt60_s: float) -> float:
    """The share of pressure that a wall returns, for a decay of `rt60_s` from -5 to -35 dB.

    Sound along a long side meets few walls and outlasts what Sabine's or Eyring's formula
    predicts, so the decay is averaged over directions instead.
    """
    if rt60_s == 0:
        return 0.0
    spread = (np.arange(24) + 0.5) / 24
    upward, turn = spread[:, None], spread * np.pi / 2
    level = np.sqrt(1 - upward**2) * (np.cos(turn) / size_m[0] + np.sin(turn) / size_m[1])
    walls_per_m = (level + upward / size_m[2]).ravel()
    # The curve for walls that each leave 1 / e of the energy; other walls only stretch it.
    path_m = np.linspace(0, 20 / walls_per_m.mean(), 100)
    remaining = (np.exp(-np.outer(path_m, walls_per_m)) / walls_per_m).sum(axis=1)
    decay_db = 10 * np.log10(remaining / remaining[0])
    fitted = (decay_db <= -5) & (decay_db >= -35)
    path_60_db_m = -60 / np.polyfit(path_m[fitted], decay_db[fitted], 1)[0]
    # Negative, as echoes of one sign would pile up into a slow swell that no room has.
    return -math.exp(-path_60_db_m / (SOUND_SPEED_M_S * rt60_s) / 2)


def _images_along(
    side_m: float, source_m: float, listener_m: float, reach_m: float, reflection: float
) -> tuple[Floats, Floats]:
    """Along one axis, each image's squared distance from the listener, and its gain."""
    most = math.ceil(reach_m / side_m)
    cells = np.arange(-most, most + 1)
    images_m = cells * side_m + np.where(cells % 2, side_m - source_m, source_m)
    return (images_m - listener_m) ** 2, reflection ** np.abs(cells)


def _echoes(
    axes: list[tuple[Floats, Floats]],
    reach_m: float,
    rate_hz: float,
    n_frames: int,
    progress: Progress,
) -> Floats:
    """Every image within reach as an impulse, shared between the two frames around its delay."""
    (across, across_gains), (along, along_gains), (up, up_gains) = axes
    plane, plane_gains = np.add.outer(along, up).ravel(), np.outer(along_gains, up_gains).ravel()
    echoes = np.zeros(n_frames)
    for span in progress.each(spans(len(across), max(1, _BLOCK_IMAGES // len(plane)))):
        squares = np.add.outer(across[span], plane)
        heard = squares <= reach_m**2
        distances_m = np.sqrt(squares[heard])
        gains = np.outer(across_gains[span], plane_gains)[heard] / distances_m
        delays = distances_m * (rate_hz / SOUND_SPEED_M_S)
        frames = delays.astype(np.intp)
        late = gains * (delays - frames)
        np.add.at(echoes, frames, gains - late)
        np.add.at(echoes, frames + 1, late)
    return echoes
