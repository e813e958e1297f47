"""Rows that are sums of other rows, found by arithmetic and so in any language."""

import re
from dataclasses import replace

import numpy as np

from engine.core.arrays import Bools, Floats, Ints
from engine.core.options import Options
from engine.core.progress import Progress
from engine.core.wording import listing
from engine.data.censoring import Limits, positions_in
from engine.data.checks import Check
from engine.data.dataset import Categories, Dataset, Role
from engine.data.roles import assemble
from engine.readers.choices import TOTALS

_MAX_ROWS = 50_000
_MAX_CELLS = 20_000_000  # leaving out a row copies the rest
_JUDGED_COLUMNS = 24
_LEADING_COLUMNS = 4
_MAX_BESIDE = 3
_MAX_STATISTICS = 8
_MAX_TALLIES = 6
_TALLY = re.compile(r"__[a-z]\w+|N_(?:unmapped|multimapping|noFeature|ambiguous)")
_MIN_SUMMARISED = 4
_MAX_DECIMALS = 6
_SURE_BITS = 12  # chance agrees this well once in 2 ** 12 times


def without_totals(dataset: Dataset, choices: Options, progress: Progress) -> Dataset:
    if choices[TOTALS.name] in ("keep", "named") or dataset.values.size > _MAX_CELLS:
        return dataset
    dataset = _without_tallies(dataset)
    slots = dataset.starting_slots
    if not 3 < dataset.n_rows <= _MAX_ROWS or not len(slots):
        return dataset
    judged = slots[:: -(-len(slots) // _JUDGED_COLUMNS)]
    with np.errstate(all="ignore"):
        values = np.array(dataset.values[:, judged], float)
        values[~np.isfinite(values)] = np.nan
        totals = _statistics(values)
        totals = np.append(_totals(values[: len(values) - len(totals)], progress), totals)
    if not len(totals):
        return dataset
    label = next((each for each in dataset.columns if each.text and each.role is Role.LABEL), None)
    names = ((row, dataset.cell(row, label) if label else "") for row in totals.tolist())
    shown = listing([f"{row + 1:,}" + (f" (“{name}”)" if name else "") for row, name in names], 4)
    text = (
        f"Row {shown} is the sum of other rows, so it was left out."
        if len(totals) == 1
        else f"Rows {shown} sum up other rows, so they were left out."
    )
    action = "Keep it" if len(totals) == 1 else "Keep them"
    check = Check("total", text, True, action, {TOTALS.name: "keep"})
    kept = np.delete(np.arange(dataset.n_rows), totals)
    return replace(_only_rows(dataset, kept), checks=(*dataset.checks, check))


def _without_tallies(dataset: Dataset) -> Dataset:
    """A list of genes may start or end with counts of the reads that belong to none of them."""
    n_rows = dataset.n_rows
    if n_rows < 10 * _MAX_TALLIES or dataset.columns[0].slot is not None:
        return dataset
    ends = [*range(_MAX_TALLIES), *range(n_rows - _MAX_TALLIES, n_rows)]
    names = {row: dataset.cell(row, dataset.columns[0]) for row in ends}
    rows = [row for row in ends if _TALLY.fullmatch(names[row])]
    if not 2 <= len(rows) < _MAX_TALLIES:
        return dataset
    text = (
        f"{listing([names[row] for row in rows], 3)} count leftover reads, so they were left out."
    )
    check = Check("tally", text, True, "Keep them", {TOTALS.name: "keep"})
    kept = np.delete(np.arange(n_rows), rows)
    return replace(_only_rows(dataset, kept), checks=(*dataset.checks, check))


def _totals(values: Floats, progress: Progress) -> Ints:
    """The rows of `values` (n_rows, n_columns) that are subtotals, of any depth, or the total."""
    units = _rounding_units(values)
    rows = np.arange(len(values))
    while len(rows) > 3:
        progress(0)
        rest = values[rows]
        below, above = _subtotals(rest, units), len(rest) - 1 - _subtotals(rest[::-1], units)
        found = max(below, above, key=len)
        if not len(found):
            rows = np.delete(rows, _total(rest, units))
            break
        rows = np.delete(rows, found)
    return np.setdiff1d(np.arange(len(values)), rows)


def _statistics(values: Floats) -> Ints:
    """The last rows, if they are two or more of the others' mean, SD, median, range and so on."""
    units, n_rows = _rounding_units(values), len(values)
    for start in range(max(_MIN_SUMMARISED, n_rows - _MAX_STATISTICS), n_rows - 1):
        parts, tail = values[:start], values[start:]
        n = np.isfinite(parts).sum(axis=0)
        total = np.nansum(parts, axis=0)
        squares = np.nansum((parts - total / n) ** 2, axis=0)
        sd = np.sqrt(squares / (n - 1))
        tells = sd > 5 * units  # on a coarse scale, any row may equal the mean
        if tells.sum() < 2:
            continue
        slack = units[tells] + 1e-3 * sd[tells]
        is_mean = (np.abs(tail - total / n)[:, tells] <= slack).all(axis=1)
        if not is_mean.any():
            continue
        ranks = np.nanquantile(parts[:, tells], [0, 0.25, 0.5, 0.75, 1], axis=0)
        others = [n, total, sd, sd**2, np.sqrt(squares / n), sd / np.sqrt(n), 100 * sd * n / total]
        known = np.vstack([ranks, np.array(others)[:, tells]])
        is_other = (np.abs(tail[:, None, tells] - known) <= slack).all(axis=2).any(axis=1)
        if (is_mean | is_other).all() and not is_mean.all():
            return np.arange(start, n_rows)
    return np.empty(0, np.intp)


def _rounding_units(values: Floats) -> Floats:
    """(n_columns,) the value of the last digit that is written."""
    sample = np.nan_to_num(values[:: 1 + len(values) // 200])
    units: Floats = 1e-6 * np.abs(sample).max(axis=0)
    for decimals in range(_MAX_DECIMALS, -1, -1):
        is_rounded = np.isclose(sample, sample.round(decimals), rtol=1e-7, atol=0).all(axis=0)
        units[is_rounded] = 10.0**-decimals
    return units


def _evidence(total: Floats, parts: Floats, units: Floats, least: int) -> float:
    """How unlikely it is, in bits, that `total` (n_columns,) adds up `parts` by chance.

    A column counts if it has `least` terms that are not 0. One that does not add up must be like
    a rate, whose total lies among its parts.
    """
    n_terms = np.count_nonzero(np.nan_to_num(parts), axis=0)
    slack = units * np.minimum((n_terms + 1) / 2, np.sqrt(n_terms + 1))
    error = np.abs(total - np.nansum(parts, axis=0))
    tells = (n_terms >= least) & ~np.isnan(total)
    adds_up = tells & (error <= slack) & (np.abs(total) > 2 * slack)
    low, high = np.fmin.reduce(parts) - units, np.fmax.reduce(parts) + units
    is_odd = (error > slack) & ((total < low) | (total > high))
    is_odd &= ~(np.isnan(parts).any(axis=0) & (total > high))  # it counts the withheld cells too
    if 3 * is_odd.sum() > adds_up.sum():
        return 0
    # A sum that is nearly all one term only shows that two rows are alike.
    largest = np.fmax.reduce(np.abs(parts))
    lesser = np.nansum(np.abs(parts), axis=0) - largest
    bits = np.log2(np.minimum(lesser, np.abs(total)) / (units + 2 * error))
    # Chance also seldom makes a value that is many times the next largest.
    bits = (bits + 2 * np.log2(np.maximum(1, np.abs(total) / largest / 2)))[adds_up]
    n_picked = min(adds_up.sum(), tells.sum() - adds_up.sum())
    return float(np.maximum(bits, 0).sum() - n_picked * np.log2(max(1, tells.sum())))


def _total(values: Floats, units: Floats) -> Ints:
    """The row, wherever it lies, that is the sum of all others: half of each column's sum.

    A few rows next to it may be no part of the sum. They go too if they are the mean, or if they
    split the total in another way, as men and women do above the districts.
    """
    sums = np.nansum(values, axis=0)
    misses = np.abs(np.nan_to_num(2 * values - sums, nan=np.inf))
    most_slack = units * np.sqrt(len(values)) + 1e-9 * np.abs(sums)
    votes = np.bincount(misses.argmin(axis=0))
    for n_beside in range(_MAX_BESIDE + 1):
        for row in np.argsort(-votes)[: min(np.count_nonzero(votes), _LEADING_COLUMNS)]:
            for step in (1, -1) if n_beside else (1,):
                own: Ints = row + step * np.arange(n_beside + 1)
                if not 0 <= own[-1] < len(values) or len(values) - len(own) < 3 + n_beside:
                    continue
                error = np.abs(values[row] + np.nansum(values[own], axis=0) - sums)
                if not ((error <= most_slack) & (np.abs(values[row]) > 2 * error)).any():
                    continue  # no column adds up, so the other rows need no look
                parts, beside = np.delete(values, own, axis=0), values[own[1:]]
                # Two terms are too few: in any even series from 0, the third step is their sum.
                if _evidence(values[row], parts, units, 3) < _SURE_BITS + 4 * bool(n_beside):
                    continue
                if n_beside > 1 and _evidence(values[row], beside, units, 2) >= _SURE_BITS / 2:
                    return own
                is_mean = (np.abs(beside - values[row] / len(parts)) <= units).mean(axis=1) > 0.5
                return np.append(own[:1], own[1:][is_mean])
    return np.empty(0, np.intp)


def _subtotals(values: Floats, units: Floats) -> Ints:
    """Rows that each add up the run of rows above them, if such runs make up much of the table."""
    filled = np.nan_to_num(values)
    sums = np.vstack([np.zeros(len(units)), filled.cumsum(axis=0)])
    # Sums that only rise can be searched for the row at which a run would have to start.
    sizes = np.where((filled >= 0).all(axis=0), np.nan_to_num(filled.std(axis=0) / units), 0)
    best: list[int] = []
    for column in np.argsort(-sizes)[:_LEADING_COLUMNS]:
        if sizes[column] > 0:
            starts, is_near = _run_starts(sums, filled, column, units)
            best = max(best, _runs(values, starts, is_near, units), key=len)
    return np.array(best, np.intp)


def _run_starts(sums: Floats, filled: Floats, column: int, units: Floats) -> tuple[Ints, Bools]:
    """For each row, where the run starts that it comes nearest to adding up, and if it does."""
    rising, rows = sums[:, column], np.arange(len(filled))
    wanted = rising[:-1] - filled[:, column]
    starts = np.searchsorted((rising[:-1] + rising[1:]) / 2, wanted).clip(max=rows)
    slack = np.sqrt(rows - starts + 1)[:, None] * units
    agrees = np.abs(sums[:-1] - sums[starts] - filled) <= slack
    return starts, agrees[:, column] & (starts < rows) & (3 * agrees.sum(axis=1) >= len(units))


def _runs(values: Floats, starts: Ints, is_near: Bools, units: Floats) -> list[int]:
    """The subtotals among the rows that are near, each directly after the run that it adds up."""
    near = np.flatnonzero(is_near)
    if 2 * (near + 1 - starts[near]).sum() < len(values):
        return []
    found: list[int] = []
    bits, n_covered, n_groups, end = 0.0, 0, 0, 0
    for row in near.tolist():
        start = max(int(starts[row]), end)
        # Runs follow each other, or a total of a higher level.
        if start == row or (found and start > end + 3) or (not found and 2 * start > len(values)):
            continue
        if row - start > 1:
            evidence = _evidence(values[row], values[start:row], units, 2)
            if evidence < _SURE_BITS / 2:
                continue
            bits, n_groups = bits + evidence - np.log2(len(values)), n_groups + 1
        elif start != end or not np.array_equal(values[row], values[start], equal_nan=True):
            continue  # a group of one has itself as its subtotal
        found.append(row)
        n_covered, end = n_covered + row + 1 - start, row + 1
    is_sure = n_groups > 1 and bits >= _SURE_BITS and 2 * n_covered > len(values)
    return found if is_sure else []


def _only_rows(dataset: Dataset, rows: Ints) -> Dataset:
    values = dataset.values[rows]
    values.flags.writeable = False
    columns = tuple(
        replace(each, text=_only_cells(each.text, rows)) if each.text else each
        for each in dataset.columns
    )
    if columns[0].role is Role.MEASUREMENT and np.isnan(dataset.numbers(columns[0])).any():
        # The totals' names stood in a column of numbers, which may now prove to be a counter.
        columns = (assemble(dataset.name, values, columns).columns[0], *columns[1:])
    if limits := dataset.limits:
        old, slots = np.divmod(limits.cells, values.shape[1])
        new = positions_in(rows, dataset.n_rows)[old]
        cells, kept = new * values.shape[1] + slots, new >= 0
        limits = Limits.of(cells[kept], limits.values[kept], limits.above[kept])
    return replace(dataset, values=values, columns=columns, limits=limits)


def _only_cells(text: Categories, rows: Ints) -> Categories:
    codes = text.codes[rows]
    used = np.unique(codes[codes >= 0])
    renumbered = np.append(positions_in(used, len(text.names)), -1).astype(codes.dtype)
    return Categories(renumbered[codes], tuple(text.names[code] for code in used))
