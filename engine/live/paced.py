"""Sources that are played by the clock: the open data, and the simulation."""

import time
from abc import abstractmethod

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.notes import About, Note
from engine.data.dataset import Column, Dataset, Reason, Role
from engine.live.source import Chunk, Source, numbered_channels
from engine.trials.settings import named_unit_s

LONGEST_BACKLOG_S = 2.0
MAX_VALUES_PER_S = 20e6


class PacedSource(Source):
    """Hands out each sample when it is due. It waits during a pause."""

    repeatable = True
    _due_s: float | None = None  # of the next sample

    @abstractmethod
    def take(self, n_samples: int) -> Floats:
        """The next (n_samples, n_channels)."""

    def read(self) -> Chunk | None:
        now_s = time.monotonic()
        # After the computer has slept, carry on from the same place rather than race to catch up.
        if self._due_s is None or now_s - self._due_s > LONGEST_BACKLOG_S:
            self._due_s = now_s
        if now_s < (due_s := self._due_s):
            return None
        n_samples = int((now_s - due_s) * self.rate_hz) + 1
        self._due_s += n_samples / self.rate_hz
        return Chunk(self.take(n_samples), due_s)

    def idle(self) -> None:
        self._due_s = None


class Simulation(PacedSource):
    notes = (
        Note(
            "The values are the firing rates of simulated neurons, in spikes a second.",
            About.SIMULATION,
        ),
    )

    def __init__(self, n_channels: int, rate_hz: float) -> None:
        from engine.samples.reaching import ReachingStream

        super().__init__("Simulated reaches", rate_hz, numbered_channels(n_channels))
        self._reaches = ReachingStream(n_channels, rate_hz)

    def take(self, n_samples: int) -> Floats:
        return self._reaches.next(n_samples)


class Replay(PacedSource):
    """The columns that `roles` make measurements, from the first row to the last, and again."""

    def __init__(self, dataset: Dataset, roles: tuple[Role, ...]) -> None:
        rate_hz, clock, self.notes = _rate_of(dataset)
        columns = [
            column
            for column, role in zip(dataset.columns, roles, strict=True)
            if role is Role.MEASUREMENT and column.slot is not None and column is not clock
        ]
        dtype = np.result_type(dataset.values.dtype, np.float32)
        super().__init__(dataset.name, rate_hz, [column.name for column in columns], dtype)
        if rate_hz * len(columns) > MAX_VALUES_PER_S:
            raise InputError(
                f"At {rate_hz:,.0f} rows a second, “{dataset.name}” is too fast to replay. The "
                f"limit is {MAX_VALUES_PER_S:,.0f} values a second."
            )
        self.audible = bool(dataset.signal and dataset.signal.audible)
        self.dataset, self.inherited_notes = dataset, dataset.notes
        self._values = dataset.values
        self._slots = np.array([column.slot for column in columns], np.intp)
        self._n_played = 0

    def take(self, n_samples: int) -> Floats:
        first, n_rows = self._n_played, len(self._values)
        self._n_played += n_samples
        if first <= n_rows < self._n_played:
            self.notes += (f"The replay began again after every {n_rows:,} samples.",)
        rows = np.arange(first, self._n_played) % n_rows
        return self._values[np.ix_(rows, self._slots)].astype(self.dtype)


def _rate_of(dataset: Dataset) -> tuple[float, Column | None, tuple[str, ...]]:
    """Rows a second, the column that told it, and what was assumed."""
    if dataset.trials is not None:
        return 1 / dataset.trials.bin_s, None, ("The trials are played one after another.",)
    if dataset.signal:
        return dataset.signal.rate_hz, None, ()
    clock = next((each for each in dataset.columns if each.reason == Reason.TIME), None)
    if clock is None or clock.slot is None:
        raise InputError(
            f"“{dataset.name}” has no rate to be replayed at. Open a recording, trials, or a "
            "table with a numeric column named “time”."
        )
    steps = np.diff(dataset.values[:, clock.slot].astype(np.float64))
    forwards = steps[np.isfinite(steps) & (steps > 0)]
    if 2 * len(forwards) <= len(steps) or not len(forwards):
        raise InputError(f"The column “{clock.name}” does not rise from one row to the next.")
    step = float(np.median(forwards))
    # The mean of the ordinary steps undoes the rounding of the times.
    ordinary = forwards[np.abs(forwards - step) <= step / 2]
    step = float(ordinary.mean()) if len(ordinary) else step
    unit_s = named_unit_s(clock.name)
    notes = [f"The column “{clock.name}” is taken to be in seconds."] * (not unit_s)
    if len(ordinary) < len(steps):
        notes.append("The times are uneven, and the rows are played at their usual step.")
    return float(f"{1 / (step * (unit_s or 1)):.9g}"), clock, tuple(notes)
