"""A running output stream, and the clock that tells which of its frames is being heard."""

import math
import time
from collections.abc import Callable
from typing import Any

from engine.arrays import Floats
from gui.sound.devices import Device, is_running, open_stream, portaudio, start_stream
from gui.sound.renderer import Cue, Renderer, Request

# Each callback times the stream anew. Following it slowly keeps the playhead smooth.
_CLOCK_STEP_S = 0.002
_CLOCK_JUMP_S = 0.15
_LONGEST_DELAY_S = 2.0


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
