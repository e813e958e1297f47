"""A sound input as a live source."""

import time
from collections import deque
from typing import Any

import numpy as np

from engine.live.source import Chunk, Source, SourceLost, numbered_channels
from gui.audio.devices import (
    BLOCK_S,
    Device,
    SoundError,
    is_running,
    open_stream,
    portaudio,
    start_stream,
)

LONGEST_BACKLOG_S = 10.0


class SoundInput(Source):
    audible = True

    def __init__(self, device: Device, channels: int) -> None:
        super().__init__(device.name, device.rate_hz, numbered_channels(channels, "Mic"))
        self._device = device
        self._stream: Any = None
        self._called_s = 0.0
        # Each block comes with when it arrived, and how many frames came or were lost before it.
        self._blocks: deque[tuple[bytes, float, int]] = deque(
            maxlen=round(LONGEST_BACKLOG_S / BLOCK_S)
        )
        self._n_sent = self._n_read = 0

    def read(self) -> Chunk | None:
        if self._stream is None:
            self._open()
        if not (blocks := [self._blocks.popleft() for _ in range(len(self._blocks))]):
            if is_running(self._stream, self._called_s):
                return None
            self.close()
            raise SourceLost(f"The sound device “{self.name}” no longer responds.")
        sounds, arrivals_s, starts = zip(*blocks, strict=True)
        samples = np.frombuffer(b"".join(sounds), np.float32).reshape(-1, len(self.channel_names))
        end = starts[-1] + len(sounds[-1]) // samples[0].nbytes
        n_dropped, self._n_read = end - self._n_read - len(samples), end
        return Chunk(samples, arrivals_s[0], n_dropped)

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close()
            self._stream = None

    def _open(self) -> None:
        try:
            kind, device, channels = portaudio().RawInputStream, self._device, self.channel_names
            stream = open_stream(kind, device, len(channels), [device.rate_hz], self._keep)
            start_stream(stream, device)
        except SoundError as error:
            raise SourceLost(str(error)) from error
        self._stream, self._called_s = stream, time.monotonic()

    def _keep(self, buffer: Any, n_frames: int, times: Any, status: Any) -> None:
        now_s = time.monotonic()
        if status.input_overflow:
            # PortAudio does not say how much was lost, so the clock has to.
            self._n_sent += max(round((now_s - self._called_s) * self.rate_hz) - n_frames, 1)
        self._blocks.append((bytes(buffer), now_s, self._n_sent))
        self._n_sent += n_frames
        self._called_s = now_s
