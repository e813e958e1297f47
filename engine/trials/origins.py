"""Which kind of trials an ordinary data set holds."""

from dataclasses import dataclass

import numpy as np

from engine.core.errors import InputError
from engine.core.options import Options
from engine.core.progress import Progress
from engine.data.dataset import Dataset, Role
from engine.data.mapped import require_intact
from engine.trials.channel_table import ChannelTable
from engine.trials.clocks import names_a_clock
from engine.trials.sampled import recording, without_gaps
from engine.trials.source import Origin, Samples, TrialSource
from engine.trials.spike_table import SpikeTable
from engine.trials.table_columns import find_layout
from engine.trials.tensors import Stack, Stacks

_ARRAY_FILES = (".npy", ".npz", ".h5", ".hdf5")


def origin_of(dataset: Dataset, roles: tuple[Role, ...]) -> Origin | None:
    """Looks at names and shapes only."""
    if dataset.signal:
        return _Recording(dataset, roles)
    # Folders and tables of pictures have an image shape too.
    if len(dataset.image_shape or ()) == 2 and dataset.name.lower().endswith(_ARRAY_FILES):
        return _Unrolled(dataset)
    if layout := find_layout(dataset, roles):
        return SpikeTable(layout) if layout.unit else ChannelTable(layout)
    return None


def picked_for(origin: Origin) -> tuple[Dataset, tuple[Role, ...]] | None:
    """The data set and roles that `origin_of` turns into `origin`, where roles matter."""
    if isinstance(origin, _Recording):
        return origin.dataset, origin.roles
    if not isinstance(origin, SpikeTable | ChannelTable):
        return None
    layout = origin.layout
    keys = filter(None, (layout.time, layout.trial, layout.unit))
    roles = {each: Role.LABEL if each.role is Role.IGNORED else each.role for each in keys}
    roles |= dict.fromkeys(layout.others, Role.LABEL)
    roles |= dict.fromkeys(layout.measured, Role.MEASUREMENT)
    return layout.dataset, tuple(roles.get(each, Role.IGNORED) for each in layout.dataset.columns)


@dataclass(frozen=True, eq=False)
class _Recording:
    dataset: Dataset
    roles: tuple[Role, ...]

    def source(self, options: Options, progress: Progress) -> TrialSource:
        dataset, signal = self.dataset, self.dataset.signal
        assert signal
        slots = dataset.measured_slots(self.roles)
        if not len(slots):
            raise InputError("No column is left as a channel. Make one a measurement.")
        is_all = np.array_equal(slots, np.arange(dataset.values.shape[1]))
        values = dataset.values if is_all else dataset.values[:, slots]
        names = {column.slot: column.name for column in dataset.columns}
        notes = list(dataset.notes)
        if signal.audible:
            notes.append("Each bin holds the sound's mean size, as its mean would be 0.")
        samples = Samples([values], 1 / signal.rate_hz, are_sound=signal.audible)
        return without_gaps(recording(samples, [names[slot] for slot in slots], notes), progress)


@dataclass(frozen=True, eq=False)
class _Unrolled:
    """A 3-D array that opened with one slice in each row."""

    dataset: Dataset

    def source(self, options: Options, progress: Progress) -> TrialSource:
        dataset = self.dataset
        assert dataset.image_shape
        require_intact(dataset.values)
        height, width = dataset.image_shape
        array = dataset.values[:, : height * width].reshape(-1, height, width)
        labels, clocks = {}, {}
        for column in dataset.columns[height * width :]:
            cells = dataset.categories(column)
            if names_a_clock(column.name) and (cells.codes >= 0).all():
                try:
                    clocks[column.name] = [np.array(cells.names, np.float64)[cells.codes]]
                except ValueError:
                    labels[column.name] = cells
            else:
                labels[column.name] = cells
        notes = tuple(note for note in dataset.notes if "unrolled" not in note)
        return Stacks({"the array": Stack(array, labels, clocks)}, notes).source(options, progress)
