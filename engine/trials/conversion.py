"""Any data set as trials: the one way in for the window and the command line."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.notes import About, is_about
from engine.core.options import NO_OPTIONS, Option, Options
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset, Role
from engine.data.mapped import require_intact
from engine.trials.binning import Binned, build, spikes_of
from engine.trials.settings import TRIAL_FLAGS, names_a_clock, options_for
from engine.trials.source import Origin, Samples, TrialSource, recording, without_gaps
from engine.trials.tables import ChannelTable, SpikeTable, find_layout
from engine.trials.tensors import Stack, Stacks

__all__ = ["TRIAL_FLAGS", "as_trials", "could_be_trials", "cut_from", "raster", "trial_options"]

_NEEDED = (
    "Trajectories need data that runs in time: an NWB or MAT file of trials, a 3-D array, a "
    "recording, a table with the columns unit and time (one row for each spike), or a table with "
    "a time column, the channels and perhaps a trial column."
)

_ARRAY_FILES = (".npy", ".npz", ".h5", ".hdf5", "ndarray")  # the last is from Python


def as_trials(
    dataset: Dataset,
    roles: tuple[Role, ...] | None = None,
    options: Options = NO_OPTIONS,
    progress: Progress = SILENT,
) -> Dataset:
    """`dataset` binned with `options`, which replace any that it was binned with before.

    `roles` pick the channels of an ordinary table.
    """
    origin = _origin(dataset, roles)
    if origin is None:
        raise InputError(_NEEDED)
    binned = build(dataset.name, origin, options, progress)
    return replace(
        binned, checks=dataset.checks, provenance=dataset.provenance, cleaning=dataset.cleaning
    )


def could_be_trials(dataset: Dataset) -> bool:
    """Judged from names and shapes alone."""
    return _origin(dataset) is not None


def cut_from(dataset: Dataset) -> tuple[Dataset, tuple[Role, ...]] | None:
    """The table or recording that these trials were cut from, and the roles that it had."""
    binned = _binned(dataset)
    origin = binned.origin if binned else None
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


def trial_options(dataset: Dataset) -> tuple[Option, ...]:
    """The options that apply, most important first. Instant once `dataset` is binned."""
    if binned := _binned(dataset):
        return binned.options
    origin = _origin(dataset)
    try:
        return options_for(origin.source({}, SILENT)) if origin else ()
    except InputError:  # `as_trials` gives the reason
        return ()


def holds_spikes(dataset: Dataset) -> bool:
    binned = _binned(dataset)
    return binned is not None and binned.source.has_spikes


def is_from_a_bare_cube(dataset: Dataset) -> bool:
    """Whether these trials were stored as one 3-D array, with no vector of times beside it."""
    origin = _origin(dataset)
    if isinstance(origin, Stacks):
        stack = next(iter(origin.stacks.values()))
        return isinstance(stack.matrices, np.ndarray) and not stack.clocks
    return isinstance(origin, _Unrolled) and not any(
        each.role is Role.LABEL and names_a_clock(each.name) for each in origin.dataset.columns
    )


def raster(dataset: Dataset, trial: int) -> tuple[Floats, Ints] | None:
    """The spikes of the trial at index `trial`: aligned times, and which measurement fired."""
    binned = _binned(dataset)
    if binned is None or not binned.source.has_spikes:
        return None
    return spikes_of(binned.source, binned.grid, trial, binned.units)


def _binned(dataset: Dataset) -> Binned | None:
    source = dataset.trials.source if dataset.trials else None
    return source if isinstance(source, Binned) else None


def _origin(dataset: Dataset, roles: tuple[Role, ...] | None = None) -> Origin | None:
    """Which kind of trials the data set holds. Looks at names and shapes only."""
    if binned := _binned(dataset):
        return binned.origin
    roles = roles or dataset.roles
    if dataset.signal:
        return _Recording(dataset, roles)
    # Folders and tables of pictures have an image shape too.
    if len(dataset.image_shape or ()) == 2 and dataset.name.lower().endswith(_ARRAY_FILES):
        return _Unrolled(dataset)
    if layout := find_layout(dataset, roles):
        return SpikeTable(layout) if layout.unit else ChannelTable(layout)
    return None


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
                with suppress(ValueError):
                    clocks[column.name] = [np.array(cells.names, np.float64)[cells.codes]]
            if column.name not in clocks:
                labels[column.name] = cells
        notes = tuple(note for note in dataset.notes if not is_about(note, About.UNROLLING))
        return Stacks({"the array": Stack(array, labels, clocks)}, notes).source(options, progress)
