"""Any data set as trials: the one way in for the window and the command line."""

from dataclasses import replace

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.options import NO_OPTIONS, Option, Options
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset, Role
from engine.trials.binning import spikes_of
from engine.trials.building import Binned, build
from engine.trials.origins import origin_of, picked_for
from engine.trials.settings import TRIAL_FLAGS, options_for
from engine.trials.source import Origin

__all__ = ["TRIAL_FLAGS", "as_trials", "could_be_trials", "cut_from", "raster", "trial_options"]

_NEEDED = (
    "Trajectories need data that runs in time: an NWB or MAT file of trials, a 3-D array, a "
    "recording, a table with the columns unit and time (one row for each spike), or a table with "
    "a time column, the channels and perhaps a trial column."
)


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
    return replace(binned, provenance=dataset.provenance, cleaning=dataset.cleaning)


def could_be_trials(dataset: Dataset) -> bool:
    """Judged from names and shapes alone."""
    return _origin(dataset, None) is not None


def cut_from(dataset: Dataset) -> tuple[Dataset, tuple[Role, ...]] | None:
    """The table or recording that these trials were cut from, and the roles that it had."""
    binned = _binned(dataset)
    return picked_for(binned.origin) if binned else None


def trial_options(dataset: Dataset) -> tuple[Option, ...]:
    """The options that apply, most important first. Instant once `dataset` is binned."""
    if binned := _binned(dataset):
        return binned.options
    origin = _origin(dataset, None)
    try:
        return options_for(origin.source({}, SILENT)) if origin else ()
    except InputError:  # `as_trials` gives the reason
        return ()


def holds_spikes(dataset: Dataset) -> bool:
    binned = _binned(dataset)
    return binned is not None and binned.source.has_spikes


def raster(dataset: Dataset, trial: int) -> tuple[Floats, Ints] | None:
    """The spikes of the trial at index `trial`: aligned times, and which measurement fired."""
    binned = _binned(dataset)
    if binned is None or not binned.source.has_spikes:
        return None
    return spikes_of(binned.source, binned.grid, trial, binned.units)


def _binned(dataset: Dataset) -> Binned | None:
    source = dataset.trials.source if dataset.trials else None
    return source if isinstance(source, Binned) else None


def _origin(dataset: Dataset, roles: tuple[Role, ...] | None) -> Origin | None:
    if binned := _binned(dataset):
        return binned.origin
    return origin_of(dataset, roles or dataset.roles)
