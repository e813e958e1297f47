"""The trials table of an NWB file: spans, events and labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError
from engine.neural.clocks import names_an_event
from engine.neural.source import TrialSource, check_size
from engine.readers.matrix import REAL_KINDS, categories_of
from engine.words import count, listing

_BEFORE_EVENTS_S = 0.5
_AFTER_EVENTS_S = 1.0


def with_trials_table(whole: TrialSource, table: Any) -> TrialSource:
    """`whole`, which is one long trial, cut into the table's."""
    import h5py

    check_size(n_trials := len(table["id"]), 0)
    notes = list(whole.notes)
    starts_s, stops_s = (table[name][:].astype(np.float64) for name in ("start_time", "stop_time"))
    kept = np.flatnonzero(np.isfinite(starts_s))
    if not len(kept):
        raise InputError("no trial has a start time.")
    if n_lost := n_trials - len(kept):
        notes.append(f"Left out {count(n_lost, 'trial')} with no start time.")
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
