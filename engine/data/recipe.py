"""Everything that the user decides about a fit."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from engine.core.arrays import Ints
from engine.core.options import Options
from engine.data.dataset import Role


class Scale(StrEnum):
    STANDARD = "standard"
    NONE = "none"


class Missing(StrEnum):
    FILL = "fill"
    DROP = "drop"


DEFAULT_VARIANCE_TARGET = 0.9
AFTER_FIT = {"after_fit": True}  # marks a field that only chooses among a fit's components


@dataclass(frozen=True, eq=False)
class Recipe:
    """Rows and components count from 0 here; users see them counted from 1.

    roles: one for each column of the data set.
    scale: always given, as its default depends on the kind of data.
    steps: the other options of the preprocessing steps, where they were given.
    excluded: sorted rows that the user left out.
    k: components to keep. If None, the fewest that reach `variance_target`; if that is None too,
        the fewest that reach the default target, or else all that were computed.
    at_least: components to compute, with their scores, even if K is smaller.
    flipped: components whose sign is reversed.
    """

    roles: tuple[Role, ...]
    scale: Scale = Scale.STANDARD
    steps: Options = field(default_factory=dict)
    excluded: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    method: str = "pca"
    options: Options = field(default_factory=dict)
    seed: int = 0
    k: int | None = field(default=None, metadata=AFTER_FIT)
    variance_target: float | None = field(default=None, metadata=AFTER_FIT)
    at_least: int = field(default=3, metadata=AFTER_FIT)
    flipped: frozenset[int] = field(default=frozenset(), metadata=AFTER_FIT)

    @property
    def preprocessing(self) -> Options:
        return {**self.steps, "scale": self.scale}

    def preprocessing_with(self, changes: Options) -> "Recipe":
        """With new values for any of the steps' options."""
        steps = {**self.preprocessing, **changes}
        return replace(self, scale=Scale(str(steps.pop("scale"))), steps=steps)
