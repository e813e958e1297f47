"""Turns what the listener asks for into blocks of samples, with every change crossfaded."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.core.arrays import Floats
from engine.signals.resample import resampled_length, stretch

FADE_S = 0.01


@dataclass(frozen=True, eq=False)
class Track:
    samples: Floats
    rate_hz: float
    gain: float

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz


@dataclass(frozen=True, eq=False)
class Cue:
    """A place to play from. Each seek makes a new one, which is known by its identity."""

    position_s: float


@dataclass(frozen=True)
class Request:
    """All that the audio thread needs to know. It is replaced whole, so it needs no lock."""

    track: Track | None
    cue: Cue
    playing: bool = False
    loop_s: tuple[float, float] | None = None


@dataclass(frozen=True)
class Run:
    """From `output_frame` of the stream on, the track runs on from `track_frame`."""

    output_frame: int
    track_frame: int
    cue: Cue


class Renderer:
    """Frames are counted at `rate_hz`, the device's rate, to which tracks are resampled."""

    def __init__(self, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self.n_rendered = 0
        self.runs: tuple[Run, ...] = ()
        """The runs of the last few seconds, oldest first."""
        self._request = Request(None, Cue(0))
        self._cursor = 0
        n_fade = max(1, round(FADE_S * rate_hz))
        self._fade_out = np.cos(np.linspace(0, np.pi / 2, n_fade, dtype=np.float32)) ** 2
        self._outgoing: Floats = np.zeros(0, np.float32)

    def render(self, request: Request, n_frames: int) -> Floats:
        """The next (n_frames,) of output: finite, and within -1 and 1."""
        if request is not self._request:
            self._follow(request)
        block = np.empty(n_frames, np.float32)
        done = 0
        while done < n_frames:
            count = n_frames - done
            if loop := self._loop():
                if self._cursor == loop[1]:
                    self._change(request, loop[0])
                if self._cursor < loop[1]:
                    count = min(count, loop[1] - self._cursor)
            block[done : done + count] = self._upcoming(count)
            self._outgoing = self._outgoing[count:]
            self._cursor += count
            self.n_rendered += count
            done += count
        return block

    def _follow(self, request: Request) -> None:
        before = self._request
        is_seek = request.cue is not before.cue
        self._change(
            request, round(request.cue.position_s * self.rate_hz) if is_seek else self._cursor
        )
        # Rendering runs ahead of the ear, and may have passed the end of a loop just drawn.
        loop = self._loop()
        if loop and not is_seek and request.loop_s != before.loop_s and self._cursor > loop[1]:
            self._change(request, loop[0])

    def _change(self, request: Request, cursor: int) -> None:
        self._outgoing = self._upcoming(len(self._fade_out))
        self._request, self._cursor = request, cursor
        oldest = self.n_rendered - 3 * self.rate_hz
        kept = [run for run, after in pairwise(self.runs) if after.output_frame > oldest]
        self.runs = (*kept, *self.runs[-1:], Run(self.n_rendered, cursor, request.cue))

    def _loop(self) -> tuple[int, int] | None:
        track, loop_s = self._request.track, self._request.loop_s
        if track is None or loop_s is None or loop_s[0] >= track.duration_s:
            return None
        start = round(loop_s[0] * self.rate_hz)
        stop = round(min(loop_s[1], track.duration_s) * self.rate_hz)
        return start, max(stop, start + 2 * len(self._fade_out))

    def _upcoming(self, n_frames: int) -> Floats:
        """What follows if nothing changes: the track, under the rest of any crossfade."""
        block = self._from_track(n_frames)
        if len(outgoing := self._outgoing[:n_frames]):
            head = block[: len(outgoing)]
            head += self._fade_out[-len(self._outgoing) :][:n_frames] * (outgoing - head)
        np.clip(block, -1, 1, out=block)
        return block

    def _from_track(self, n_frames: int) -> Floats:
        track = self._request.track
        if track is None or not self._request.playing:
            return np.zeros(n_frames, np.float32)
        with np.errstate(all="ignore"):
            block = stretch(track.samples, track.rate_hz, self.rate_hz, self._cursor, n_frames)
            block = np.multiply(block, track.gain, dtype=np.float32)
        block[~np.isfinite(block)] = 0
        # A track may end on a loud sample.
        left = resampled_length(len(track.samples), track.rate_hz, self.rate_hz) - self._cursor
        if left < n_frames + len(self._fade_out):
            into_fade = np.arange(n_frames) + len(self._fade_out) - left
            block *= self._fade_out.take(into_fade, mode="clip") * (np.arange(n_frames) < left)
        return block
