"""Records from one input of any number of channels. Call it from one thread."""

import threading
import time
from collections import deque
from typing import Any

import numpy as np

from engine.core.arrays import Floats
from engine.core.wording import count, listing
from engine.data.dataset import Dataset
from engine.signals.recording import MAX_SAMPLES, recording, silence_broken
from gui.audio.devices import (
    Device,
    SoundError,
    is_running,
    open_stream,
    portaudio,
    start_stream,
)

LONGEST_S = 15 * 60

_METERED_BLOCKS = 50
_CLIPPING_LEVEL = 0.999
_SCANNED_FRAMES = 1 << 16


class Recorder:
    """`open` runs the meters, `start` begins to keep the sound, and `stop` hands it over.

    At `longest_s`, or when the device is lost, `recording` turns False, and `stop` still returns
    all that was kept.
    """

    def __init__(self, device: Device, channels: int) -> None:
        if not 1 <= channels <= device.channels:
            raise SoundError(
                f"“{device.name}” has {count(device.channels, 'channel')}, "
                f"so it cannot record {channels}."
            )
        self.device = device
        self.channels = channels
        self.longest_s: float = min(LONGEST_S, MAX_SAMPLES // channels // device.rate_hz)
        self._stream: Any = None
        self._called_s = 0.0
        self._unmetered: deque[bytes] = deque(maxlen=_METERED_BLOCKS)
        self._levels: Floats = np.zeros(channels, np.float32)
        self._lock = threading.Lock()
        self._samples: Floats = np.empty((0, channels), np.float32)
        self._free = memoryview(b"")
        self._n_bytes = 0
        self._n_gaps = 0

    @property
    def levels(self) -> Floats:
        """(channels,): each peak since the last reading, which stands until more sound arrives."""
        if blocks := [self._unmetered.popleft() for _ in range(len(self._unmetered))]:
            fresh = np.frombuffer(b"".join(blocks), np.float32).reshape(-1, self.channels)
            self._levels = np.abs(np.nan_to_num(fresh)).max(axis=0)
        elif self._stream is None or self.problem:
            self._levels = np.zeros(self.channels, np.float32)
        return self._levels

    @property
    def seconds(self) -> float:
        return self._n_frames() / self.device.rate_hz

    @property
    def recording(self) -> bool:
        return len(self._free) > 0 and self._stream is not None and not self.problem

    @property
    def problem(self) -> str:
        """Why no more sound arrives; empty if all is well."""
        if self._stream is None or is_running(self._stream, self._called_s):
            return ""
        return f"The sound device “{self.device.name}” no longer responds."

    def open(self) -> None:
        if self._stream is None:
            kind, device = portaudio().RawInputStream, self.device
            stream = open_stream(kind, device, self.channels, [device.rate_hz], self._keep)
            start_stream(stream, device)
            self._stream, self._called_s = stream, time.monotonic()

    def start(self) -> None:
        """Begin to keep the sound. Does nothing if a recording has yet to be taken by `stop`."""
        self.open()
        if len(self._samples):
            return
        shape = (round(self.longest_s * self.device.rate_hz), self.channels)
        try:
            self._samples = np.empty(shape, np.float32)  # takes up memory only as it fills
        except MemoryError:
            raise SoundError("There is too little memory to record so many channels.") from None
        with self._lock:
            self._n_bytes = self._n_gaps = 0
            self._free = self._samples.data.cast("B")

    def so_far(self) -> Dataset:
        """What has been kept until now, copied only to mend it. Any thread may call this."""
        samples = self._samples[: self._n_frames()]
        if not len(samples):
            raise SoundError("Nothing was recorded.")
        notes = []
        if not np.isfinite(samples).all():
            samples = samples.copy()  # `stop` has to find them too, to say so
            notes = silence_broken(samples)
        return recording("Recording", samples, self.device.rate_hz, notes=notes)

    def stop(self) -> Dataset:
        """The recording. The meters run on. Raises `SoundError` if nothing was recorded."""
        with self._lock:
            self._free = memoryview(b"")
        kept, samples = self._samples, self._samples[: self._n_frames()]
        self._samples = np.empty((0, self.channels), np.float32)
        if not len(samples):
            raise SoundError(f"Nothing was recorded. {self.problem}".strip())
        notes = [*silence_broken(samples), *_clipping_notes(samples)]
        if self._n_gaps:
            notes.append(
                f"Sound was lost in {count(self._n_gaps, 'place')}, as the computer was too busy."
            )
        if len(samples) == len(kept):
            notes.append(f"Recording stopped at its limit of {self.longest_s:,g} s.")
        elif problem := self.problem:
            notes.append(f"{problem} The recording ends where it stopped.")
        return recording("Recording", samples, self.device.rate_hz, notes=notes)

    def close(self) -> None:
        """Let go of the device. `stop` still returns what was recorded."""
        if self._stream is not None:
            self._stream.close()
            self._stream = None

    def _n_frames(self) -> int:
        return self._n_bytes // (self._samples.itemsize * self.channels)

    def _keep(self, buffer: Any, n_frames: int, times: Any, status: Any) -> None:
        self._called_s = time.monotonic()
        block = bytes(buffer)
        self._unmetered.append(block)
        with self._lock:
            if n_bytes := min(len(block), len(self._free)):
                self._free[:n_bytes] = block[:n_bytes]
                self._free = self._free[n_bytes:]
                self._n_bytes += n_bytes
                self._n_gaps += status.input_overflow


def _clipping_notes(samples: Floats) -> list[str]:
    n_clipped = np.zeros(samples.shape[1], np.int64)
    for start in range(0, len(samples), _SCANNED_FRAMES):
        at_limit = np.abs(samples[start : start + _SCANNED_FRAMES]) >= _CLIPPING_LEVEL
        n_clipped += np.bincount(np.flatnonzero(at_limit) % len(n_clipped), None, len(n_clipped))
    clipped = [f"Mic {channel + 1}" for channel in np.flatnonzero(n_clipped)]
    if not clipped:
        return []
    return [
        f"{listing(clipped)} clipped in {count(int(n_clipped.sum()), 'sample')}, which makes "
        "separation worse. Turn the input down and record again."
    ]
