"""A running source: a thread reads it, keeps its samples, fits and projects them."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from engine.core.arrays import Floats, read_only
from engine.core.errors import InputError
from engine.core.threads import single_threaded_blas
from engine.core.wording import count, listing
from engine.data.dataset import Dataset, Signal, numeric_columns
from engine.data.names import unique_names
from engine.live.fit import N_AXES, RunningFit
from engine.live.source import Chunk, Source, SourceLost
from engine.signals.recording import recording, silence_broken

POLL_S = 0.008
RETRY_S = 0.5
STALL_S = 1.0
NAN_TOLD_FOR_S = 2.0
RATE_OVER_S = 3.0
WARM_UP_S = 0.5
CALIBRATION_S = 5.0
HISTORY_S = 10.0
HISTORY_SAMPLES = (100, 50_000)
COPIED_CELLS = 1 << 20
LARGEST_VALUE = 1e100  # anything larger is as useless as infinity, and its square would overflow

MAX_BYTES = 128_000_000
LONGEST_S = 600
MIN_SAMPLES = 1000  # a slow stream is kept for longer
_MAX_BREAKS = 10_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`latents` (n, 3) are the newest of the `n_projected`, oldest first.

    `arrived_s` is when the oldest sample that no earlier snapshot held had arrived, if any did.
    """

    latents: Floats
    n_projected: int
    explained_variance_ratio: Floats
    arrived_s: float | None


class Stream:
    """Runs from `start` to `stop`. Any thread may read its attributes and set `paused`."""

    def __init__(
        self, source: Source, forgetting_s: float, standardise: bool = False, frozen: bool = False
    ) -> None:
        """Axes that start `frozen` are first learnt for `CALIBRATION_S`."""
        self.source = source
        rate_hz = source.rate_hz
        self.fit = RunningFit(len(source.channel_names), rate_hz, forgetting_s, standardise)
        self.capture = Capture(source)
        self.history = RingBuffer(int(np.clip(HISTORY_S * rate_hz, *HISTORY_SAMPLES)), N_AXES)
        self.paused = False
        self.problem = ""  # what is wrong with the source just now
        self.failure: Exception | None = None  # what ended the stream
        self.n_dropped = 0
        self.measured_hz = 0.0
        self._n_learnt = 0
        self._freeze_at = max(CALIBRATION_S * rate_hz, 20) if frozen else math.inf
        self._arrived_s: float | None = None
        self._heard_s = self._turned_s = 0.0
        self._nan = (-math.inf, "")
        self._arrivals: deque[tuple[float, int]] = deque()
        self._breaks: set[str] = set()  # what has happened since the last samples
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="live", daemon=True)

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and not self._stopping.is_set()

    @property
    def calibrating(self) -> bool:
        return self._n_learnt < self._freeze_at < math.inf

    def start(self) -> None:
        self._thread.start()

    def stop(self, wait_s: float | None = None) -> None:
        """Waits for the source to be closed, for `wait_s` at most. The capture stays."""
        self._stopping.set()
        self._thread.join(wait_s)

    def set_frozen(self, frozen: bool) -> None:
        self._freeze_at = 0 if frozen else math.inf

    def snapshot(self) -> Snapshot:
        with self._lock:
            arrived_s, self._arrived_s = self._arrived_s, None
            ratio = self.fit.explained_variance_ratio
            return Snapshot(self.history.copy(), self.history.n_written, ratio, arrived_s)

    def dataset(self) -> Dataset:
        """What has been captured. Raises `InputError` if that is nothing."""
        ring, step = self.capture.ring, COPIED_CELLS // len(self.source.channel_names)
        with self._lock:
            first, end, notes = ring.n_written - len(ring), ring.n_written, self.capture.notes()
            pieces = [ring.rows(first, min(first + step, end))]
        # In pieces, oldest first, so that a running stream neither waits nor overtakes the copy.
        for start in range(first + step, end, step):
            with self._lock:
                pieces.append(ring.rows(start, min(start + step, end)))
        return as_dataset(self.source, np.concatenate(pieces), notes)

    def _run(self) -> None:
        try:
            self.capture.ring.reserve()
            # BLAS's threads would spin between these small products, on the core that draws.
            with single_threaded_blas():
                self._heard_s = self._turned_s = time.monotonic()
                while not self._stopping.wait(POLL_S):
                    self._poll()
        except Exception as error:
            self.failure = error
        finally:
            self.source.close()

    def _poll(self) -> None:
        try:
            if self.paused:
                self._interrupt("The stream was paused", "")
                self.source.idle()
                self._heard_s = time.monotonic()
                return
            chunk = self.source.read()
        except SourceLost as error:
            self._interrupt("The source was lost", f"{error} Waiting for it to return.")
            self._stopping.wait(RETRY_S)
            return
        now_s = time.monotonic()
        if chunk:
            self._take(chunk, now_s)
        elif (silence_s := now_s - self._heard_s) > STALL_S + 3 / self.source.rate_hz:
            stalled = f"“{self.source.name}” has sent nothing for {silence_s:,.0f} s."
            self._interrupt("", f"{stalled} Waiting for more.")
        if self.fit.axes is not None:
            self.fit.frozen = self._n_learnt >= self._freeze_at
            self.fit.turn(now_s - self._turned_s)
        self._turned_s = now_s

    def _interrupt(self, what: str, problem: str) -> None:
        self.problem, self.measured_hz = problem, 0.0
        self._arrivals.clear()
        if what:
            self._breaks.add(what)

    def _take(self, chunk: Chunk, now_s: float) -> None:
        self._heard_s = now_s
        samples: Floats = chunk.samples.astype(np.float64)
        learnt = samples
        if (broken := ~(np.abs(samples) < LARGEST_VALUE)).any():
            samples[broken] = np.nan
            learnt = samples[~broken.all(axis=1)]
            self._nan = now_s, self._nan_sentence(np.flatnonzero(broken.any(axis=0)).tolist())
        self.problem = self._nan[1] if now_s - self._nan[0] < NAN_TOLD_FOR_S else ""
        if chunk.n_dropped:
            self.n_dropped += chunk.n_dropped
            self._breaks.add("Samples were dropped")
        self.fit.moments.add(learnt)
        self._n_learnt += len(learnt)
        breaks, self._breaks = sorted(self._breaks), set()
        with self._lock:
            for what in breaks:
                self.capture.mark_break(what)
            self.capture.ring.write(samples)
        if self.fit.axes is None and self._n_learnt >= max(WARM_UP_S * self.source.rate_hz, 4):
            self.fit.turn(0.0)
            samples = self.capture.ring.copy()[-self.history.capacity :]
        if self.fit.axes is not None:
            latents = self.fit.project(samples)
            if breaks and self.history.n_written:
                latents = np.vstack([np.full(N_AXES, np.nan), latents])  # no line across a break
            with self._lock:
                self.history.write(latents)
                self._arrived_s = self._arrived_s or chunk.arrived_s
        self._measure_rate(now_s)

    def _nan_sentence(self, channels: list[int]) -> str:
        names = self.source.channel_names
        if len(channels) == len(names):
            return "NaN or infinity is arriving on every channel. Blank samples are not drawn."
        broken = listing([names[each] for each in channels], most=3)
        return f"NaN or infinity is arriving on {broken}. The channel’s mean stands in for it."

    def _measure_rate(self, now_s: float) -> None:
        arrivals = self._arrivals
        arrivals.append((now_s, self.capture.ring.n_written))
        while len(arrivals) > 2 and now_s - arrivals[1][0] > RATE_OVER_S:
            arrivals.popleft()
        if (span_s := now_s - arrivals[0][0]) > RATE_OVER_S / 6:
            self.measured_hz = (arrivals[-1][1] - arrivals[0][1]) / span_s


class RingBuffer:
    """Holds the last `capacity` of the `n_written` rows. The caller does any locking."""

    def __init__(self, capacity: int, width: int, dtype: DTypeLike = np.float64) -> None:
        self.capacity = capacity
        self.n_written = 0
        self._rows: Floats = np.empty((capacity, width), dtype)

    def __len__(self) -> int:
        return min(self.n_written, self.capacity)

    def reserve(self) -> None:
        """Claim all of the memory now, before the first write, rather than as it fills."""
        self._rows.fill(0)

    def write(self, rows: Floats) -> None:
        kept = rows[-self.capacity :]
        self.n_written += len(rows)
        start = (self.n_written - len(kept)) % self.capacity
        before_wrap = min(len(kept), self.capacity - start)
        self._rows[start : start + before_wrap] = kept[:before_wrap]
        self._rows[: len(kept) - before_wrap] = kept[before_wrap:]

    def rows(self, start: int, stop: int) -> Floats:
        """Those still held of the rows from `start` up to `stop`, counted from the first ever."""
        held = np.arange(max(start, self.n_written - len(self)), stop)
        return self._rows[held % self.capacity]

    def copy(self) -> Floats:
        """(len(self), width), oldest first."""
        end = self.n_written % self.capacity
        return np.concatenate([self._rows[end : len(self)], self._rows[:end]])


class Capture:
    """Keeps the last `limit_s` seconds. The caller does any locking."""

    def __init__(self, source: Source) -> None:
        self._source = source
        n_channels = len(source.channel_names)
        wanted = max(round(LONGEST_S * source.rate_hz), MIN_SAMPLES)
        capacity = min(wanted, MAX_BYTES // (n_channels * source.dtype.itemsize))
        self.ring = RingBuffer(capacity, n_channels, source.dtype)
        self.limit_s = capacity / source.rate_hz
        self._breaks: deque[tuple[int, str]] = deque(maxlen=_MAX_BREAKS)

    @property
    def seconds(self) -> float:
        return len(self.ring) / self._source.rate_hz

    def mark_break(self, what: str) -> None:
        """`what` happened here, as in "The stream was paused"."""
        self._breaks.append((self.ring.n_written, what))

    def notes(self) -> list[str]:
        source, ring = self._source, self.ring
        notes, first = [*source.inherited_notes, *source.notes], ring.n_written - len(ring)
        if first:
            notes.append(
                f"These are the last {self.limit_s:,.0f} s, which is the limit; "
                f"{count(first, 'earlier sample')} had been let go."
            )
        places: dict[str, list[str]] = {}
        for sample, what in self._breaks:
            if first < sample < ring.n_written:
                places.setdefault(what, []).append(f"{(sample - first) / source.rate_hz:,.1f} s")
        return notes + [
            f"{what} near {listing(times)}; the samples on either side are joined."
            for what, times in places.items()
        ]


def as_dataset(source: Source, samples: Floats, notes: list[str]) -> Dataset:
    """`samples` (n, n_channels) is taken over, not copied."""
    name = f"Capture of {source.name}"
    if not len(samples):
        raise InputError("Nothing has been captured yet.")
    if source.audible:
        notes = notes + silence_broken(samples)
        return recording(name, samples, source.rate_hz, source.channel_names, notes)
    names, renamed = unique_names(source.channel_names)
    notes = notes + _fill_gaps(samples, names)
    signal = Signal(source.rate_hz, audible=False)
    return Dataset(name, read_only(samples), numeric_columns(names), (*notes, *renamed), signal)


def _fill_gaps(samples: Floats, names: list[str]) -> list[str]:
    """In place, because a recording has no gaps. Returns the note to say so, if there were any."""
    gaps = np.isnan(samples)
    broken = np.flatnonzero(gaps.any(axis=0))
    if not len(broken):
        return []
    for channel in broken:
        present = samples[~gaps[:, channel], channel]
        samples[gaps[:, channel], channel] = present.mean(dtype=np.float64) if len(present) else 0
    return [
        f"The channel’s mean replaced {count(int(gaps.sum()), 'NaN or infinite value')} in "
        f"{listing([names[each] for each in broken])}."
    ]
