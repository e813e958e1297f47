"""Label columns as groups of rows."""

import re
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.core.options import Value
from engine.core.wording import listing
from engine.data.centred import Groups
from engine.data.dataset import Column, Dataset, Role

MAX_GROUPS = 1000
_GROUPING_NAME = re.compile(
    "species|class|group|label|target|condition|treatment|diagnos", re.IGNORECASE
)


def count_levels(dataset: Dataset, column: Column) -> int:
    if column.text is not None:
        return len(column.text.names)
    return int(np.isfinite(np.unique(dataset.numbers(column))).sum())


def groupings(dataset: Dataset, roles: Sequence[Role], most: int = MAX_GROUPS) -> list[int]:
    """The label columns that part the rows into at most `most` groups, likeliest first."""
    most = min(most, max(2, dataset.n_rows * 2 // 3))
    labels = [index for index, role in enumerate(roles) if role == Role.LABEL]
    found = [each for each in labels if 2 <= count_levels(dataset, dataset.columns[each]) <= most]
    return sorted(found, key=lambda each: not _GROUPING_NAME.search(dataset.columns[each].name))


def groups_of(dataset: Dataset, roles: Sequence[Role], name: Value, rows: Ints) -> Groups:
    """The groups of `rows` in the label called `name` or, with None, in the likeliest one."""
    offered = {
        dataset.columns[each].name: dataset.columns[each] for each in groupings(dataset, roles)
    }
    if not offered:
        raise InputError(
            f"This method needs a label with 2 to {MAX_GROUPS:,} groups, most of them of several "
            "rows. Make such a column a label, or use PCA."
        )
    column = offered.get(next(iter(offered)) if name is None else str(name))
    if column is None:
        raise InputError(f"{name} is not a label with groups. These are: {listing(list(offered))}.")
    cells = dataset.categories(column)
    codes = cells.codes[rows]
    present = np.unique(codes[codes >= 0])
    codes = np.where(codes < 0, -1, np.searchsorted(present, codes))
    return Groups(column.name, tuple(cells.names[each] for each in present), codes)
