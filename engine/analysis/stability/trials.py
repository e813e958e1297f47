"""Which rows are resampled together."""

from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.data.dataset import Column, Dataset
from engine.methods.result import Result


def own_trial_column(dataset: Dataset) -> int | None:
    """The column that numbers the trials, if the data set is made of trials."""
    return [column.name for column in dataset.columns].index("trial") if dataset.trials else None


def trial_codes(result: Result, column: Column) -> Ints:
    """(n_rows,) a code for each row's trial. Every fitted row must have one."""
    codes = result.dataset.categories(column).codes
    if len(empty := result.rows[codes[result.rows] < 0]):
        raise InputError(
            f"Row {empty[0] + 1:,} has no {column.name}. Fill the cell or exclude the row."
        )
    return codes
