"""The newest rows of an endless stream, in memory that never grows."""

import numpy as np
from numpy.typing import DTypeLike

from engine.arrays import Floats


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
