"""Each condition's mean path, over trials that start and end at different times."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Ints, read_only
from engine.core.progress import Progress
from engine.data.dataset import Trials


@dataclass(frozen=True, eq=False)
class ConditionMean:
    """`values` (n, k) at `times_s` (n,); `events` are median times; `condition` is a code."""

    condition: int
    times_s: Floats
    values: Floats
    events: Mapping[str, float]


def condition_means(
    trials: Trials, kept: Ints, values: Floats, progress: Progress
) -> tuple[ConditionMean, ...]:
    """One for each condition that has a kept trial. `values` is (n_rows, k)."""
    codes = trials.conditions.codes[kept]
    present = np.unique(codes)
    means = []
    for done, code in enumerate(present):
        progress(done / len(present))
        members = kept[codes == code]
        times = {name: each[members] for name, each in trials.events.items()}
        events = {
            name: float(np.nanmedian(each))
            for name, each in times.items()
            if not np.isnan(each).all()
        }
        times_s, path = _mean_path(trials, members, values)
        means.append(ConditionMean(int(code), read_only(times_s), read_only(path), events))
    return tuple(means)


def _mean_path(trials: Trials, members: Ints, values: Floats) -> tuple[Floats, Floats]:
    """The plain mean where most trials are present, continued by the mean step of those left.

    A plain mean would jump each time a trial joins or ends.
    """
    spans = [trials.rows_of(trial) for trial in members]
    times_s = np.unique(np.concatenate([trials.times_s[span] for span in spans]))
    sums, steps = np.zeros((2, len(times_s), values.shape[1]))
    present, stepping = np.zeros((2, len(times_s), 1))
    for span in spans:
        at = np.searchsorted(times_s, trials.times_s[span])
        sums[at] += values[span]
        present[at] += 1
        steps[at[1:]] += np.diff(values[span], axis=0)
        stepping[at[1:]] += 1
    plain = sums / present
    plain_steps = np.diff(plain, axis=0, prepend=plain[:1])
    path = np.where(stepping > 0, steps / np.maximum(stepping, 1), plain_steps).cumsum(axis=0)
    fullest = present.argmax()
    covered = present[:, 0] >= min(len(members) / 2, present.max())
    return times_s[covered], (path + plain[fullest] - path[fullest])[covered]
