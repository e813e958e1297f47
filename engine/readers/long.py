"""Spreading a long table, which has one row for each sample and variable."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Ints, read_only
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.notes import did
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.censoring import Limits
from engine.data.checks import Check
from engine.data.dataset import Annotation, Categories, Column, Dataset, Reason, Role
from engine.data.names import unique_names, words_of
from engine.data.orientation import names_an_axis, names_features
from engine.data.transpose import DESCRIBES

KIND = "long-table"

_VARIABLE = frozenset({"variable", "key", "measure", "parameter", "analyte", "indicator", "item"})
_SAMPLE = frozenset({"sample", "id", "subject", "participant", "patient", "respondent"})
_MAX_COLUMNS = 30
_MAX_MEASURED = 6
_FULL = 0.5  # of the spread table's cells, at least


@dataclass(frozen=True, eq=False)
class _Key:
    """Groups of rows, numbered as they first appear: `codes` (n_rows,), and each one's `firsts`."""

    codes: Ints
    firsts: Ints

    @classmethod
    def of(cls, cells: Ints) -> "_Key":
        _, firsts, codes = np.unique(cells, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        return cls(np.argsort(order)[codes], firsts[order])

    def __len__(self) -> int:
        return len(self.firsts)

    def joined(self, other: "_Key") -> "_Key":
        return _Key.of(self.codes * len(other) + other.codes)

    def fixes(self, other: "_Key") -> bool:
        """Whether `other` is constant within each group."""
        return len(other) <= len(self) and bool(
            (other.codes[self.firsts][self.codes] == other.codes).all()
        )


@dataclass(frozen=True, eq=False)
class _Plan:
    ids: tuple[Column, ...]
    samples: _Key
    variable: Column
    value: Column


def spread(dataset: Dataset, wanted: bool, progress: Progress) -> Dataset:
    """One row for each sample, if the table is long. Unless `wanted`, trials stay as they are."""
    keys = _keys(dataset, wanted, progress.part(0, 0.5))
    plans = _plans(dataset, keys, wanted, progress.part(0.5, 1))
    plan = max(plans, key=lambda each: _merit(dataset, keys, each), default=None)
    if plan is None:
        if wanted:
            raise InputError(
                "a long table has a column of samples, one of variables and one of values, and "
                "no sample has a variable twice."
            )
        return dataset
    shape = f"{listing([each.name for each in plan.ids])} has one {plan.value.name} for each"
    text = f"Each {shape} {plan.variable.name}"
    if not wanted:
        from engine.trials.tables import find_layout

        layout = find_layout(dataset, dataset.roles)
        if layout and {layout.trial, layout.unit} & {*plan.ids, plan.variable, plan.value}:
            return dataset
        if layout and layout.time.reason != Reason.DATE:
            if layout.time in (plan.value, plan.variable):
                return dataset
            ask = Check(KIND, f"{text}, as in a long table.", False, "Spread", {"read_as": "long"})
            return replace(dataset, checks=(*dataset.checks, ask))
    size = f"{count(len(plan.samples), 'row')} of {count(len(keys[plan.variable]), 'variable')}"
    text += f", so the table was spread to {size}."
    check = Check(KIND, text, True, "Keep it long", {"read_as": "table"})
    return replace(_spread(dataset, keys, plan), checks=(*dataset.checks, check))


def _keys(dataset: Dataset, wanted: bool, progress: Progress) -> dict[Column, _Key]:
    """Every column's groups; nothing for a table that plainly is not long."""
    columns, n_rows = dataset.columns, dataset.n_rows
    if not 3 <= len(columns) <= _MAX_COLUMNS or n_rows < 6:
        return {}
    if not wanted:
        measured = [each for each in columns if each.role is Role.MEASUREMENT]
        if not 1 <= len(measured) <= min(_MAX_MEASURED, len(columns) - 1):
            return {}
        # Only the values, and a number that goes with each sample or variable, may be this varied.
        if (
            n_rows > 100_000
            and sum(len(np.unique(dataset.numbers(each))) > n_rows // 2 for each in measured) > 1
        ):
            return {}
    return {
        each: _Key.of(each.text.codes if each.text else dataset.numbers(each))
        for each in progress.each(columns)
    }


def _plans(
    dataset: Dataset, keys: dict[Column, _Key], wanted: bool, progress: Progress
) -> Iterator[_Plan]:
    """Each way to place every row in a cell of its own, with one column of values left over."""
    n_rows = dataset.n_rows
    repeating = [each for each in keys if 2 <= len(keys[each]) <= n_rows // 2]
    labels = [each for each in repeating if each.role is Role.LABEL]
    for variable in progress.each(repeating):
        variables = keys[variable]
        is_named = variable.slot is None or variable.reason == Reason.ID or _is_axis(keys, variable)
        has_gaps = (dataset.categories(variable).codes < 0).any()
        if has_gaps or not (wanted or (is_named and len(variables) > 2 - _hint(variable))):
            continue
        free = [each for each in keys if not variables.fixes(keys[each])]
        choices: list[tuple[Column, ...]] = [(each,) for each in repeating if each in free]
        choices.append(tuple(each for each in labels if each in free))
        for ids in dict.fromkeys(each for each in choices if each):
            if not (wanted or ids[0].role is Role.LABEL or _are_ids(dataset, keys, ids[0])):
                continue
            samples = keys[ids[0]]
            for each in ids[1:]:
                samples = samples.joined(keys[each])
            n_cells = len(samples) * len(variables)
            if len(samples) < 3 or not n_rows <= n_cells <= n_rows / (0.01 if wanted else _FULL):
                continue
            loose = [each for each in free if not samples.fixes(keys[each])]
            values = [each for each in loose if each.role is Role.MEASUREMENT]
            if len(values) == 1 and len(samples.joined(variables)) == n_rows:
                plan = _Plan(ids, samples, variable, values[0])
                # Any crossed design has this shape in several of its factors.
                if (
                    wanted
                    or len(ids) == 1
                    or _hint(variable) > 0
                    or _held(dataset, keys, plan) > 0.7
                ):
                    yield plan


def _is_axis(keys: dict[Column, _Key], column: Column) -> bool:
    return len(keys[column]) >= 20 and names_an_axis(column.name)


def _are_ids(dataset: Dataset, keys: dict[Column, _Key], column: Column) -> bool:
    """Whether a numeric column numbers things: one by one, or with more numbers than doses have."""
    levels = np.sort(dataset.numbers(column)[keys[column].firsts])
    if len(levels) <= 4 or (levels != np.round(levels)).any():
        return False
    return len(levels) >= 10 or bool((np.diff(levels) == 1).mean() > 0.7)


def _hint(column: Column) -> int:
    """1 if it is named as the variables usually are, and -1 if as the samples."""
    words = words_of(column.name)
    if not _VARIABLE.isdisjoint(words) or names_features(column.name) or names_an_axis(column.name):
        return 1
    return -(not _SAMPLE.isdisjoint(words))


def _held(dataset: Dataset, keys: dict[Column, _Key], plan: _Plan) -> float:
    """The share of the variance of the values' ranks that lies between the variables."""
    values = dataset.numbers(plan.value)
    known = np.isfinite(values)
    codes = keys[plan.variable].codes[known]
    ranks = np.searchsorted(np.sort(values[known]), values[known]).astype(np.float64)
    ranks -= ranks.sum() / max(len(ranks), 1)
    between = np.bincount(codes, ranks) ** 2 / np.maximum(np.bincount(codes), 1)
    return float(between.sum() / max(ranks @ ranks, 1))


def _merit(dataset: Dataset, keys: dict[Column, _Key], plan: _Plan) -> tuple[float, ...]:
    """Names decide which key holds the variables; failing that, variables differ more in size
    than samples do, and failing that they are the fewer."""
    hint = _hint(plan.variable) - min(map(_hint, plan.ids))
    held = _held(dataset, keys, plan)
    n_variables, first = len(keys[plan.variable]), plan.ids[0]
    is_name, is_worded = first.role is Role.LABEL, plan.variable.slot is None
    return hint, -len(plan.ids), held if held > 0.5 else 0, -n_variables, is_name, is_worded


def _spread(dataset: Dataset, keys: dict[Column, _Key], plan: _Plan) -> Dataset:
    samples, variables = plan.samples, keys[plan.variable]
    if plan.variable.slot is not None:  # a spectrum runs in order, whatever the rows do
        order = np.argsort(dataset.numbers(plan.variable)[variables.firsts])
        variables = _Key(np.argsort(order)[variables.codes], variables.firsts[order])
    others = [each for each in dataset.columns if each not in (plan.variable, plan.value)]
    carried = [each for each in others if samples.fixes(keys[each])]
    describing = [each for each in others if each not in carried and variables.fixes(keys[each])]
    numeric = [each for each in carried if each.slot is not None]
    width = len(variables) + len(numeric)
    require_memory(8 * len(samples) * width, "Spreading the table")
    values = np.full((len(samples), width), np.nan)
    values[samples.codes, variables.codes] = dataset.numbers(plan.value)
    slots = {column: len(variables) + at for at, column in enumerate(numeric)}
    for column, slot in slots.items():
        values[:, slot] = dataset.numbers(column)[samples.firsts]

    own = [dataset.cell(row, plan.variable) for row in variables.firsts.tolist()]
    names, notes = unique_names([*own, *(each.name for each in carried)])
    columns = [
        Column(
            name,
            Role.LABEL,
            each.reason or (Reason.ID if each in plan.ids else DESCRIBES),
            slots.get(each),
            each.text and Categories(each.text.codes[samples.firsts], each.text.names),
        )
        for each, name in zip(carried, names[len(own) :], strict=True)
    ]
    columns += [Column(name, slot=slot) for slot, name in enumerate(names[: len(own)])]
    if lost := [each.name for each in others if each not in carried + describing]:
        notes.append(did(f"Left out of the spread table: {listing(lost)}."))
    annotations = []
    for each in describing:
        cells = dataset.categories(each)
        codes = np.append(cells.codes[variables.firsts], np.full(len(numeric), -1))
        annotations.append(Annotation(each.name, Categories(codes, cells.names)))
    if limits := dataset.limits:
        rows, old = np.divmod(limits.cells, dataset.values.shape[1])
        moved, kept = (samples.codes * width + variables.codes)[rows], old == plan.value.slot
        limits = Limits.of(moved[kept], limits.values[kept], limits.above[kept])
    said = did(
        f"Spread a long table, with a column of {plan.value.name} for each {plan.variable.name}."
    )
    return replace(
        dataset,
        values=read_only(values),
        columns=tuple(columns),
        notes=(*dataset.notes, said, *notes),
        limits=limits,
        annotations=tuple(annotations),
    )
