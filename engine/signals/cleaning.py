"""A recording without some of its sources, as a data set that every later step can take."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from engine.core.arrays import Floats, read_only
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, listing
from engine.data.dataset import Cleaning, Dataset
from engine.data.mapped import from_rows
from engine.signals.separation import TITLES, Separation

ON_DISK_FROM_BYTES = 64 << 20  # Undo keeps a copy for each removal


def removed_text(cleaning: Cleaning) -> str:
    names = cleaning.separation.names
    return listing([names[each] for each in sorted(cleaning.removed)], len(cleaning.removed))


def cleaning_note(cleaning: Cleaning) -> str:
    separation: Separation = cleaning.separation
    return (
        f"Cleaned: without {removed_text(cleaning)}, of {count(len(separation.sources), 'source')} "
        f"that {TITLES[separation.method]} found in "
        f"{count(len(separation.channels.names), 'channel')}."
    ) + " Its search did not converge." * (not separation.model.converged)


def clean(cleaning: Cleaning, progress: Progress = SILENT) -> Dataset:
    """The recording less the removed sources; the raw one itself if there are none."""
    raw = cleaning.raw
    if not cleaning.removed:
        return raw
    values = cleaned_values(cleaning.separation, cleaning.removed, progress.part(0, 0.8))
    if values.nbytes >= ON_DISK_FROM_BYTES:
        shape = (raw.n_rows, values.shape[1])
        values = from_rows(shape, values.dtype, values.__getitem__, progress.part(0.8, 1), True)
    notes = (cleaning_note(cleaning), *raw.notes)
    return replace(raw, values=read_only(values), notes=notes, cleaning=cleaning)


def cleaned_values(separation: Separation, removed: Collection[int], progress: Progress) -> Floats:
    """(n_frames, n_slots). Channels that were not separated stay as they came."""
    channels, raw = separation.channels, separation.channels.dataset.values
    whole = len(channels.slots) == raw.shape[1]
    require_memory(raw.nbytes + channels.samples.nbytes * (not whole), "Removing sources")
    cleaned = separation.without(removed, progress)
    if channels.slots == list(range(raw.shape[1])):
        return cleaned
    values = np.array(raw, cleaned.dtype)
    values[:, channels.slots] = cleaned
    return values
