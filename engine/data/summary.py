"""A column at a glance: its gaps and how its cells are spread, judged from a sample of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.progress import Progress
from engine.data.dataset import Column, Dataset, number_text
from engine.data.mapped import take

SAMPLE_ROWS = 20_000
BINS = 16  # and the most groups that get a bar


@dataclass(frozen=True, eq=False)
class Summary:
    """`gaps` is a share of the `n_rows` that were looked at, which are all unless `is_sampled`.

    `counts` are of equal bins over `span`, or else of the commonest `groups`, out of `n_groups`.
    """

    n_rows: int
    is_sampled: bool
    gaps: float
    counts: Ints
    span: tuple[float, float] | None = None
    groups: tuple[str, ...] = ()
    n_groups: int = 0


def summarise(
    dataset: Dataset, wanted: Sequence[tuple[int, bool]], progress: Progress
) -> list[Summary]:
    """For each (position, is_label). Text has groups, and so has a label of a few numbers."""
    rows = np.arange(min(dataset.n_rows, SAMPLE_ROWS))
    if is_sampled := dataset.n_rows > SAMPLE_ROWS:  # at random, since a stride can meet a cycle
        rows = np.sort(np.random.default_rng(0).choice(dataset.n_rows, SAMPLE_ROWS, replace=False))
    columns = [dataset.columns[position] for position, _ in wanted]
    slots = sorted({column.slot for column in columns if column.slot is not None})
    block = take(dataset.values, rows, np.array(slots, np.intp))
    summaries = []
    for column, (_, is_label) in zip(progress.each(columns), wanted, strict=True):
        if column.text is not None and (is_label or column.slot is None):
            codes = column.text.codes[rows]
            cells = np.where(codes < 0, np.nan, codes)
            summaries.append(_of_groups(cells, column, is_sampled))
            continue
        cells = block[:, slots.index(column.slot or 0)]
        if is_label and len(np.unique(cells[~np.isnan(cells)])) <= BINS:
            summaries.append(_of_groups(cells, column, is_sampled))
        else:
            summaries.append(_of_numbers(cells.astype(float), is_sampled))
    return summaries


def _of_groups(cells: Floats, column: Column, is_sampled: bool) -> Summary:
    """`cells` are codes of the column's text, if it has any."""
    gaps = np.isnan(cells)
    levels, counts = np.unique(cells[~gaps], return_counts=True)
    top = np.argsort(-counts, kind="stable")[:BINS]
    text = column.text
    names = tuple(text.names[int(each)] if text else number_text(each) for each in levels[top])
    return Summary(
        len(cells), is_sampled, float(gaps.mean()), counts[top], None, names, len(levels)
    )


def _of_numbers(cells: Floats, is_sampled: bool) -> Summary:
    gaps, finite = float(np.isnan(cells).mean()), cells[np.isfinite(cells)]
    if not finite.size:
        return Summary(len(cells), is_sampled, gaps, np.zeros(0, int))
    low, high = float(finite.min()), float(finite.max())
    # `np.histogram` refuses a range that is tiny beside its values. Halves cannot overflow.
    width = high / 2 - low / 2
    places = (finite / 2 - low / 2) / width if width else np.full(len(finite), 0.5)
    counts = np.bincount(np.minimum(places * BINS, BINS - 1).astype(int), minlength=BINS)
    return Summary(len(cells), is_sampled, gaps, counts, (low, high))
