"""Neurodata Without Borders 2: the units' spikes, or else the largest time series, in trials."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.notes import did
from engine.core.progress import Progress
from engine.core.threads import spans
from engine.core.wording import count, listing
from engine.data.dataset import Dataset
from engine.readers.hdf5 import check_values, opened
from engine.readers.matrix import REAL_KINDS, categories_of
from engine.trials.binning import build
from engine.trials.settings import names_an_event
from engine.trials.source import (
    Samples,
    Spikes,
    TrialSource,
    check_size,
    recording,
    spans_of,
    without_gaps,
)

_BEFORE_EVENTS_S = 0.5
_AFTER_EVENTS_S = 1.0
_BLOCK_VALUES = 1_000_000


def with_trials_table(whole: TrialSource, table: Any) -> TrialSource:
    """`whole`, which is one long trial, cut into the table's."""
    check_size(n_trials := len(table["id"]), 0)
    notes = list(whole.notes)
    starts_s, stops_s = (table[name][:].astype(np.float64) for name in ("start_time", "stop_time"))
    kept = np.flatnonzero(np.isfinite(starts_s))
    if not len(kept):
        raise InputError("no trial has a start time.")
    if n_lost := n_trials - len(kept):
        notes.append(did(f"Left out {count(n_lost, 'trial')} with no start time."))
    starts_s, stops_s = starts_s[kept], stops_s[kept]
    labels, events, shifted = {}, {}, []
    for name, column in table.items():
        is_list = f"{name}_index" in table or (name.endswith("_index") and name[:-6] in table)
        is_plain = getattr(column, "shape", None) == (n_trials,) and not is_list
        if not is_plain or name in ("id", "start_time", "stop_time"):
            continue
        if h5py.check_string_dtype(column.dtype):
            labels[name] = categories_of(column.asstr(errors="replace")[:][kept].astype(str))
        elif column.dtype.kind in REAL_KINDS:
            cells = column[:][kept]
            could_be_times = cells.dtype.kind == "f" and np.isfinite(cells).any()
            if could_be_times and _follows(cells, starts_s, stops_s):
                events[name] = cells.astype(np.float64)
            elif could_be_times and names_an_event(name):
                events[name] = cells + starts_s
                shifted.append(name)
            else:
                labels[name] = categories_of(cells)
    if shifted:
        notes.append(f"Counted from each trial's start: {listing(shifted)}.")
    events = dict(sorted(events.items(), key=lambda each: np.nanmedian(each[1] - starts_s)))
    spans_s = _spans(starts_s, stops_s, list(events.values()), whole.spans_s[0, 1], notes)
    return replace(
        whole,
        numbers=table["id"][:][kept],
        spans_s=spans_s,
        zeros_s=starts_s,
        labels=labels,
        events=events,
        notes=tuple(notes),
    )


def _follows(cells: Floats, starts_s: Floats, stops_s: Floats) -> bool:
    """Whether `cells` are times on the session's clock, which keep pace with the trials."""
    is_known = np.isfinite(cells)
    cells, starts_s, stops_s = cells[is_known], starts_s[is_known], stops_s[is_known]
    if np.mean((cells >= starts_s) & (cells <= stops_s)) > 0.9:
        return True
    return bool(np.std(cells - starts_s) < 0.5 * np.std(starts_s))


def _spans(
    starts_s: Floats, stops_s: Floats, events: list[Floats], end_s: float, notes: list[str]
) -> Floats:
    spans_s = np.column_stack([starts_s, stops_s])
    is_open = ~(np.isfinite(stops_s) & (stops_s > starts_s))
    if not is_open.any():
        return spans_s
    ahead_s = np.append(np.sort(starts_s), end_s)
    spans_s[is_open, 1] = ahead_s[np.searchsorted(ahead_s[:-1], starts_s, "right")][is_open]
    rule = "until the next one starts"
    if events:
        firsts_s, lasts_s = np.fmin.reduce(events), np.fmax.reduce(events)
        around_s = np.column_stack(
            [np.maximum(starts_s, firsts_s - _BEFORE_EVENTS_S), lasts_s + _AFTER_EVENTS_S]
        )
        has_events = is_open & np.isfinite(firsts_s)
        spans_s[has_events] = around_s[has_events]
        rule = f"from {_BEFORE_EVENTS_S:g} s before its events to {_AFTER_EVENTS_S:g} s after them"
    notes.append(
        f"No stop time is given for {count(int(is_open.sum()), 'trial')}: each runs {rule}."
    )
    return spans_s


def read(path: Path, progress: Progress) -> Dataset:
    with opened(path) as file:
        try:
            table = file.get("intervals/trials")
            table = table if table is not None and len(table["id"]) else None
            has_spikes = "units/spike_times" in file and len(file["units/spike_times"])
            reader = _spikes if has_spikes else _series
            source = reader(file, table, progress.part(0, 0.6))
        except InputError:
            raise
        except (KeyError, IndexError, ValueError, TypeError) as error:
            raise InputError(f"its tables are not laid out as NWB 2 asks ({error}).") from None
    return build(path.name, source, {}, progress.part(0.6, 1))


def _spikes(file: Any, table: Any, progress: Progress) -> TrialSource:
    units = file["units"]
    stored = units["spike_times"]
    check_size(1, len(units["id"]), len(stored))
    names = [f"unit {number}" for number in units["id"][:]]
    trains = []
    ends = units["spike_times_index"][:].tolist()
    if len(ends) != len(names) or ends != sorted(ends) or ends[-1] != len(stored):
        raise InputError("its spike_times_index does not match its units and their spikes.")
    for start, end in pairwise([0, *ends]):
        progress(start / len(stored))
        train = stored[start:end].astype(np.float64)
        trains.append(np.sort(train[np.isfinite(train)]))
    notes = []
    if n_unknown := len(stored) - sum(map(len, trains)):
        notes.append(did(f"Left out {count(n_unknown, 'spike')} with no time."))
    seen_s = np.array([train[[0, -1]] for train in trains if len(train)] or [np.zeros(2)])
    source = TrialSource(
        Spikes(trains, unbroken="obs_intervals" not in units),
        names,
        np.array([1]),
        np.array([[seen_s.min(), seen_s.max()]]),
        np.zeros(1),
        notes=tuple(notes),
    )
    if table is None:
        return replace(source, notes=(*notes, "There is no trials table, so it is one long trial."))
    source = with_trials_table(source, table)
    if "obs_intervals" in units and (partial := _not_always_observed(units, source)):
        note = f"Not recorded in every trial, and counted as silent there: {listing(partial)}."
        return replace(source, notes=(*source.notes, note))
    return source


def _not_always_observed(units: Any, source: TrialSource) -> list[str]:
    middles_s = source.spans_s.mean(axis=1)
    each_unit = np.split(units["obs_intervals"][:], units["obs_intervals_index"][:-1])
    partial = []
    for name, intervals_s in zip(source.unit_names, each_unit, strict=True):
        begun, ended = (np.searchsorted(np.sort(side), middles_s) for side in intervals_s.T)
        if (begun <= ended).any():
            partial.append(name)
    return partial


def _series(file: Any, table: Any, progress: Progress) -> TrialSource:
    found = {}

    def collect(name: str, node: Any) -> None:
        is_timed = hasattr(node, "keys") and ("starting_time" in node or "timestamps" in node)
        data = node.get("data") if is_timed else None
        if data is not None and data.ndim in (1, 2) and data.dtype.kind in "iuf" and len(data) > 1:
            found[name] = data.size

    file.visititems(collect)
    if not found:
        raise InputError("it holds neither units with spike times nor a time series.")
    name = max(found, key=found.__getitem__)
    check_values(found[name])
    first_s, step_s = _clock(file[name], name)
    values = _in_true_units(file[name], progress)
    unit = file[name]["data"].attrs.get("unit", "its own units")
    notes = [f"There are no spikes, so {name} was read, in {unit}."]
    if others := [other for other in found if other != name]:
        notes.append(f"Time series that were not read: {listing(others)}.")
    names = [f"channel {index + 1}" for index in range(values.shape[1])]
    source = recording(Samples([values], step_s), names, notes, first_s)
    if table is not None:
        source = with_trials_table(replace(source, notes=tuple(notes)), table)
        ends = np.ceil((source.spans_s - first_s) / step_s - 1e-6).clip(0, len(values))
        trials = [values[start:stop] for start, stop in ends.astype(np.intp)]
        spans_s = spans_of(trials, first_s + ends[:, 0] * step_s, step_s)
        source = replace(source, data=Samples(trials, step_s), spans_s=spans_s)
    return without_gaps(source, progress.part(1, 1))


def _clock(series: Any, name: str) -> tuple[float, float]:
    """The time of the first sample, and the step."""
    if "starting_time" in series:
        rate_hz = float(series["starting_time"].attrs["rate"])
        if not 0 < rate_hz < np.inf:
            raise InputError(f"{name} has a rate of {rate_hz:g} Hz.")
        return float(series["starting_time"][()]), 1 / rate_hz
    times_s = series["timestamps"][:]
    even_s, step_s = np.linspace(times_s[0], times_s[-1], len(times_s), retstep=True)
    if not np.abs(times_s - even_s).max() < step_s / 2:
        raise InputError(f"{name} is not evenly sampled. Save it as a table with a time column.")
    return float(times_s[0]), float(step_s)


def _in_true_units(series: Any, progress: Progress) -> Floats:
    data = series["data"]
    gains = float(data.attrs.get("conversion", 1)) * np.asarray(series.get("channel_conversion", 1))
    offset = float(data.attrs.get("offset", 0))
    values = np.empty((len(data), data.size // len(data)), np.result_type(data.dtype, np.float32))
    for rows in progress.each(spans(len(values), max(1, _BLOCK_VALUES // values.shape[1]))):
        values[rows] = data[rows].reshape(-1, values.shape[1]) * gains + offset
    return values
