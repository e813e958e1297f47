"""What makes a data set a set of trials: its rows are time bins, one trial after another."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.arrays import Floats, Ints
from engine.data.dataset import Categories
from engine.options import Options


@dataclass(frozen=True, eq=False)
class Trials:
    """Trial `i` has the rows from `starts[i]` up to `starts[i + 1]`; `numbers` are the file's own.

    times_s: (n_rows,) each bin's middle, counted from the aligning event. All trials share one
        grid, `bin_s` apart, but may cover different stretches of it.
    conditions: one code for each trial; none is empty.
    events: for each name, (n_trials,) times on the same clock, NaN where it did not happen.
    unsmoothed: (n_rows, n_slots) the data set's values before smoothing.
    source, options: what was binned and how, so that it can be binned again.
    """

    starts: Ints
    numbers: Ints
    conditions: Categories
    times_s: Floats
    bin_s: float
    events: Mapping[str, Floats]
    unsmoothed: Floats
    source: object
    options: Options

    def __len__(self) -> int:
        return len(self.numbers)

    def rows_of(self, trial: int) -> slice:
        return slice(int(self.starts[trial]), int(self.starts[trial + 1]))
