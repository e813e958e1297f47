"""The samples that a stream keeps, and the data set that they become."""

from collections import deque

import numpy as np
from numpy.typing import DTypeLike

from engine.core.arrays import Floats, read_only
from engine.core.errors import InputError
from engine.core.wording import count, listing
from engine.data.dataset import Column, Dataset, Signal
from engine.data.names import unique_names
from engine.live.source import Source
from engine.signals.recording import recording, silence_broken

MAX_BYTES = 128_000_000
LONGEST_S = 600
MIN_SAMPLES = 1000  # a slow stream is kept for longer
_MAX_BREAKS = 10_000


class Ring:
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
        self.ring = Ring(capacity, n_channels, source.dtype)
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
    columns = tuple(Column(title, slot=slot) for slot, title in enumerate(names))
    signal = Signal(source.rate_hz, audible=False)
    return Dataset(name, read_only(samples), columns, (*notes, *renamed), signal)


def _fill_gaps(samples: Floats, names: list[str]) -> list[str]:
    """In place, because a recording has no gaps. Returns the note to say so, if there were any."""
    gaps = np.isnan(samples)
    broken = np.flatnonzero(gaps.any(axis=0))
    for channel in broken:
        present = samples[~gaps[:, channel], channel]
        samples[gaps[:, channel], channel] = present.mean(dtype=np.float64) if len(present) else 0
    if not len(broken):
        return []
    return [
        f"The channel’s mean replaced {count(int(gaps.sum()), 'NaN or infinite value')} in "
        f"{listing([names[each] for each in broken])}."
    ]
