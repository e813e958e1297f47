"""What is done to the data before each refit."""

from dataclasses import dataclass
from typing import Literal, get_args

from engine.core.errors import InputError
from engine.core.wording import count, listing

Kind = Literal["noise", "rounding", "resampling"]

SMALLEST_NOISE = 1e-8
LARGEST_NOISE = 1.0
MAX_DECIMALS = 30


@dataclass(frozen=True)
class Perturbation:
    """Noise is `size` times each column's deviation; rounding keeps `decimals` of its units."""

    kind: Kind
    size: float = 1e-2
    decimals: int = 2

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise InputError(f"The perturbations are {listing(get_args(Kind))}, not {self.kind!r}.")
        # The slack admits the end of a log slider, whose power of ten may be a hair off.
        if not SMALLEST_NOISE * (1 - 1e-9) <= self.size <= LARGEST_NOISE * (1 + 1e-9):
            raise InputError(
                f"The noise must be from {SMALLEST_NOISE:g} to {LARGEST_NOISE:g} of each column's "
                f"deviation, not {self.size:g}."
            )
        if abs(self.decimals) > MAX_DECIMALS:
            raise InputError(
                f"The decimals must be from -{MAX_DECIMALS} to {MAX_DECIMALS}, not {self.decimals}."
            )

    @property
    def description(self) -> str:
        """'resampling', 'rounding to 2 decimals' and so on."""
        if self.kind == "noise":
            return f"noise of {self.size:.2g} of each column's deviation"
        if self.kind == "resampling":
            return "resampling"
        if self.decimals < 0:
            return f"rounding to multiples of {10**-self.decimals:,}"
        return f"rounding to {count(self.decimals, 'decimal')}"
