"""Evenly sampled trials: their gaps, and whether they count spikes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Floats, Numbers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.trials.source import Samples, TrialSource

_MIN_ZEROS = 0.05
_BLOCK_VALUES = 2_000_000


def are_counts(trials: Sequence[Numbers], progress: Progress) -> bool:
    """Small whole numbers that are often 0. A sensor's whole numbers seldom are."""
    zeros = cells = 0
    for index, trial in enumerate(trials):
        for block in np.array_split(trial, 1 + trial.size // _BLOCK_VALUES):
            progress(index / len(trials))
            if block.dtype.kind == "f":
                block = block[np.isfinite(block)]
                if (block != np.round(block)).any():
                    return False
            if block.min(initial=0) < 0 or block.max(initial=0) > 255:
                return False
            zeros += block.size - int(np.count_nonzero(block))
            cells += block.size
    return zeros >= _MIN_ZEROS * cells


def spans_of(trials: Sequence[Numbers], firsts_s: Floats, step_s: float) -> Floats:
    """(n_trials, 2), where `firsts_s` is the middle of each trial's first sample."""
    lengths = np.array([len(trial) for trial in trials])
    return np.column_stack([firsts_s, firsts_s + lengths * step_s]) - step_s / 2


def without_gaps(source: TrialSource, progress: Progress) -> TrialSource:
    """Empty samples at a trial's ends are padding. Other gaps are bridged within the trial."""
    data = source.data
    assert isinstance(data, Samples)
    if all(np.isfinite(trial).all() for trial in data.trials):
        return source
    sizes = np.sum([np.isfinite(trial).sum(axis=0) for trial in data.trials], axis=0)
    if not sizes.any():
        raise InputError("Every value is missing.")
    totals = [trial.sum(axis=0, where=np.isfinite(trial), dtype=float) for trial in data.trials]
    kept = np.flatnonzero(sizes)
    means = np.sum(totals, axis=0)[kept] / sizes[kept]
    trials, spans_s = [], source.spans_s.copy()
    n_bridged = n_absent = n_padded = 0
    for index, whole in enumerate(data.trials):
        rows = np.flatnonzero(np.isfinite(whole).any(axis=1))
        first, stop = (rows[0], rows[-1] + 1) if len(rows) else (0, 0)
        spans_s[index] = spans_s[index, 0] + np.array([first, stop]) * data.step_s
        n_padded += stop - first < len(whole)
        trial = whole[first:stop, kept].astype(np.float64)
        is_known = np.isfinite(trial)
        for unit in np.flatnonzero(~is_known.all(axis=0)):
            progress(index / len(data.trials))
            known, gaps = np.flatnonzero(is_known[:, unit]), np.flatnonzero(~is_known[:, unit])
            if len(known):
                trial[gaps, unit] = np.interp(gaps, known, trial[known, unit])
                n_bridged += len(gaps)
            else:
                trial[:, unit] = means[unit]
                n_absent += 1
        trials.append(trial)
    empty = source.names_of(np.flatnonzero(sizes == 0))
    notes = {
        f"Left out {count(len(empty), 'empty channel')}: {listing(empty, 40)}.": len(empty),
        f"Trimmed the empty ends of {count(n_padded, 'trial')}.": n_padded,
        f"Filled {count(n_bridged, 'gap')} along a straight line within the trial.": n_bridged,
        f"In {count(n_absent, 'case')} a channel is missing for a whole trial, and is held at "
        "its mean.": n_absent,
    }
    return replace(
        source,
        data=replace(data, trials=trials),
        unit_names=source.names_of(kept),
        spans_s=spans_s,
        notes=(*source.notes, *(note for note, number in notes.items() if number)),
    )


def recording(
    samples: Samples, names: Sequence[str], notes: Sequence[str], first_s: float = 0.0
) -> TrialSource:
    """One long trial."""
    spans_s = spans_of(samples.trials, np.array([first_s]), samples.step_s)
    notes = (*notes, "The recording is one long trial.")
    return TrialSource(samples, names, np.array([1]), spans_s, np.array([first_s]), notes=notes)
