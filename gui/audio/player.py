"""Plays one track at a time, with every change crossfaded. Call the player from one thread."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from engine.core.arrays import Floats
from engine.signals.resample import resampled_length, stretch
from gui.audio.devices import (
    Device,
    SoundError,
    is_running,
    open_stream,
    output_devices,
    portaudio,
    start_stream,
)

FADE_S = 0.01
# Each callback times the stream anew. Following it slowly keeps the playhead smooth.
_CLOCK_STEP_S = 0.002
_CLOCK_JUMP_S = 0.15
_LONGEST_DELAY_S = 2.0
# A loop that ends with the track may overrun it by this much before it turns back.
_PAST_END_S = 3 * FADE_S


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


class Output:
    """Plays whatever `request()` returns, from now until it is closed."""

    def __init__(self, device: Device, rate_hz: float, request: Callable[[], Request]) -> None:
        self.device = device
        self.dropouts = 0
        self._request = request
        self._origin_s = math.inf
        self._heard_frame = 0.0
        rates_hz = (rate_hz, device.rate_hz, 48_000, 44_100)
        channels = min(2, device.channels)
        self._stream = open_stream(portaudio().OutputStream, device, channels, rates_hz, self._fill)
        self._renderer = Renderer(self._stream.samplerate)
        self._latency_s = self._stream.latency
        self._called_s = time.monotonic()
        start_stream(self._stream, device)

    @property
    def is_alive(self) -> bool:
        return is_running(self._stream, self._called_s)

    def position_s(self, cue: Cue) -> float:
        """Where in the track the ear is. It waits at `cue` until the sound from there arrives."""
        rate_hz = self._renderer.rate_hz
        frame = min((time.monotonic() - self._origin_s) * rate_hz, self._renderer.n_rendered)
        self._heard_frame = frame = max(frame, self._heard_frame)
        for run in reversed(self._renderer.runs):
            if run.cue is cue and run.output_frame <= frame:
                return (run.track_frame + frame - run.output_frame) / rate_hz
        return cue.position_s

    def close(self) -> None:
        self._stream.close()

    def _fill(self, block: Floats, n_frames: int, times: Any, status: Any) -> None:
        self._called_s = time.monotonic()
        self.dropouts += status.output_underflow
        delay_s = times.outputBufferDacTime - times.currentTime
        if not 0 < delay_s < _LONGEST_DELAY_S:  # some drivers report no times
            delay_s = min(self._latency_s, self._renderer.n_rendered / self._renderer.rate_hz)
        origin_s = self._called_s + delay_s - self._renderer.n_rendered / self._renderer.rate_hz
        error_s = origin_s - self._origin_s
        if abs(error_s) > _CLOCK_JUMP_S:
            self._origin_s = origin_s
        else:
            self._origin_s += max(-_CLOCK_STEP_S, min(error_s, _CLOCK_STEP_S))
        block[:] = self._renderer.render(self._request(), n_frames)[:, None]


class Player:
    """The device is opened by the first `play`, and stays open until `close`.

    The end of the track, and a lost device, are noticed when `playing` or `position_s` is read.
    `problem` then says why playback broke off; it is empty otherwise.
    """

    def __init__(self) -> None:
        self.problem = ""
        self._request = Request(None, Cue(0.0))
        self._device_index: int | None = None
        self._output: Output | None = None
        self._past_dropouts = 0

    @property
    def playing(self) -> bool:
        self._poll()
        return self._request.playing

    @property
    def position_s(self) -> float:
        """The moment of the track that is being heard."""
        self._poll()
        return self._heard_s()

    @property
    def dropouts(self) -> int:
        """How often the device ran out of sound."""
        return self._past_dropouts + (self._output.dropouts if self._output else 0)

    def set_track(self, samples: Floats | None, rate_hz: float = 0.0, gain: float = 1.0) -> None:
        """Go on at the same position with `samples` (n_frames,). None stops and rewinds."""
        if samples is None or not len(samples):
            self._request = Request(None, Cue(0.0), loop_s=self._request.loop_s)
            return
        self._poll()
        before = self._request.track
        self._request = replace(self._request, track=Track(samples, rate_hz, gain))
        if before is None or before.rate_hz != rate_hz:
            self._reopen()

    def play(self) -> None:
        """Start, from the beginning if at the end. Raises `SoundError` if nothing can be heard."""
        track, loop_s = self._request.track, self._request.loop_s
        if track is None or self.playing:
            return
        if self._output is not None and not self._output.is_alive:
            self.close()
        position_s = self._heard_s()
        if position_s >= track.duration_s:
            position_s = loop_s[0] if loop_s and loop_s[0] < track.duration_s else 0.0
        stopped = self._request
        self._request = replace(stopped, playing=True, cue=Cue(position_s))
        self.problem = ""
        try:
            self._output = self._output or self._open(track.rate_hz)
        except SoundError:
            self._request = stopped
            raise

    def pause(self) -> None:
        self._request = replace(self._request, playing=False, cue=Cue(self._heard_s()))

    def seek(self, seconds: float) -> None:
        """A loop takes hold only when the playhead reaches its end, so one can seek past it."""
        self._request = replace(self._request, cue=Cue(min(max(0.0, seconds), self._duration_s())))

    def set_loop(self, loop_s: tuple[float, float] | None) -> None:
        """Repeat (start_s, stop_s). A playhead outside it moves to its start."""
        request = replace(self._request, loop_s=None)
        if loop_s is not None and max(0.0, min(loop_s)) < max(loop_s):
            start_s, stop_s = max(0.0, min(loop_s)), max(loop_s)
            is_inside = start_s <= self._heard_s() < stop_s
            cue = request.cue if is_inside else Cue(start_s)
            request = replace(request, loop_s=(start_s, stop_s), cue=cue)
        self._request = request

    def set_device(self, index: int | None) -> None:
        """None is the default device. If the new one fails while playing, `problem` says so."""
        if index != self._device_index:
            self._device_index = index
            self._reopen()

    def close(self) -> None:
        """Pause, and let go of the device. `play` opens it again."""
        self.pause()
        if self._output is not None:
            self._output.close()
            self._past_dropouts, self._output = self.dropouts, None

    def _open(self, rate_hz: float) -> Output:
        devices = output_devices()
        if not devices:
            raise SoundError(
                "No sound output was found. Connect one and start Eigenlens again, or export the "
                "sound to hear it elsewhere."
            )
        for device in devices:
            if self._device_index in (None, device.index):
                return Output(device, rate_hz, lambda: self._request)
        raise SoundError("The chosen sound output was not found. Choose another.")

    def _reopen(self) -> None:
        was_playing = self.playing
        self.close()
        if was_playing:
            try:
                self.play()
            except SoundError as error:
                self.problem = str(error)

    def _duration_s(self) -> float:
        return self._request.track.duration_s if self._request.track else 0.0

    def _heard_s(self) -> float:
        cue = self._request.cue
        if self._output is None or not self._request.playing:
            return min(cue.position_s, self._duration_s())
        return min(self._output.position_s(cue), self._duration_s())

    def _poll(self) -> None:
        if self._output is None or not self._request.playing:
            return
        if not self._output.is_alive:
            self.problem = (
                f"Playback stopped, as the sound device “{self._output.device.name}” no longer "
                "responds."
            )
            self.close()
        elif self._output.position_s(self._request.cue) >= self._duration_s() + _PAST_END_S:
            self.pause()
