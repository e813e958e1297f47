"""What a preprocessing step is, and the table that it is fitted to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Self

import numpy as np

from engine.core.arrays import Bools, Floats, Ints
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.notes import did
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.dataset import Dataset, Role
from engine.data.imputation import Imputation, is_narrow
from engine.data.matrix import Matrix, Place
from engine.data.moments import Moments, measure

ROW_BYTES = 64  # for row numbers, counts of gaps and distances, wherever the cells are


class Table:
    """The matrix, its column names and the notes, as the steps so far have left them."""

    def __init__(
        self, dataset: Dataset, roles: Sequence[Role], wants_correlation: Callable[[Matrix], bool]
    ) -> None:
        if dataset.n_rows == 0:
            raise InputError(f"{dataset.name} has no rows.")
        pairs = zip(dataset.columns, roles, strict=True)
        measured = Role.MEASUREMENT
        chosen = [column for column, role in pairs if role == measured]
        if not chosen:
            raise InputError("No column is a measurement. Make at least one numeric column one.")
        if text := [column.name for column in chosen if column.slot is None]:
            raise InputError(f"Text cannot be a measurement: {listing(text)}.")
        require_memory(ROW_BYTES * dataset.n_rows, "A fit", of=(dataset.n_rows, "rows"))
        self.names = np.array([column.name for column in chosen], object)
        slots = np.array([column.slot for column in chosen], np.intp)
        self.matrix = Matrix(dataset.values, np.arange(dataset.n_rows), slots)
        self.limits = dataset.limits
        self.imputation: Imputation | None = None
        self.filled_rows: Ints = np.empty(0, np.intp)
        self.constant: list[str] = []
        self.notes: list[str] = []
        self._wants_correlation = wants_correlation
        self._measured: tuple[Matrix, Moments] | None = None

    def moments(self, progress: Progress) -> Moments:
        """One pass for each state of the matrix, however many steps ask."""
        if self._measured is None or self._measured[0] is not self.matrix:
            joint = self.imputation is not None and is_narrow(self.matrix)
            joint = joint or self._wants_correlation(self.matrix)
            measuring = progress.part(0, 1, "Measuring the columns")
            self._measured = self.matrix, measure(self.matrix, joint, measuring)
        return self._measured[1]

    def drop_rows(self, leaving: Bools, why: str, impersonal: str = "") -> None:
        if not leaving.any():
            return
        numbers = self.matrix.rows[leaving] + 1
        rows = count(len(numbers), "row")
        self.matrix = self.matrix.keeping_rows(~leaving)
        if self.matrix.shape[0] < 2:
            raise InputError(f"Fewer than two rows remain after leaving out {rows} {why}.")
        said = (f"Left out {rows} {each}: {listing(numbers)}." for each in (why, impersonal or why))
        self.notes.append(did(*said))

    def drop_constant(self, constant: Bools) -> None:
        if constant.all():
            raise InputError("Every measurement column is constant, so there is nothing to fit.")
        self.constant += self.names[constant].tolist()
        self.drop_columns(constant)

    def drop_columns(self, leaving: Bools) -> None:
        self.names = self.names[~leaving]
        self.matrix = self.matrix.keeping_columns(~leaving)


class Step(ABC):
    """A frozen dataclass of what was learnt. Its flags, form and key follow from `options`.

    title: its name in the Edit menu.
    tips: for an option whose choices are all shown as buttons, what each one does.
    """

    title: ClassVar[str]
    options: ClassVar[tuple[Option, ...]]
    tips: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    @classmethod
    def is_asked_for(cls, options: Options) -> bool:
        return True

    @classmethod
    def fit(cls, table: Table, options: Options, progress: Progress) -> Self:
        """Learn from `table.matrix`, a block at a time. It may leave out rows and columns."""
        return cls()

    @abstractmethod
    def describe(self) -> str:
        """What it did, in a sentence for the notes and the methods paragraph."""


class Transform(Step):
    """A step that maps values, as each block is read. It is off at its first option's default.

    It comes before gaps are filled, so NaN must pass through. A value that it cannot take may
    come out as NaN or infinite, and is then refused by row and column. Its fields are saved in
    projects under their names, and must be numbers, text or arrays.
    """

    @classmethod
    def is_asked_for(cls, options: Options) -> bool:
        return options[cls.options[0].name] != cls.options[0].default

    def row_terms(self, rows: Floats) -> Floats:
        """(n, n_terms) what it needs to know of whole `rows` (n, n_columns), such as their totals.

        They are worked out once and given back in `Place`, as a block may hold part of a row.
        """
        return rows[:, :0]

    @abstractmethod
    def transform(self, values: Floats, at: Place) -> Floats:
        """A new array like `values` (n_rows, n_columns), which must not be written to."""

    def inverse_transform(self, values: Floats, at: Place) -> Floats:
        """Without one, rebuilt rows stay in the units that this step gives."""
        raise NotImplementedError

    @property
    def has_inverse(self) -> bool:
        return type(self).inverse_transform is not Transform.inverse_transform
