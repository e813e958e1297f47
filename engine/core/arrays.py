"""Names for the array types that the engine passes around."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Numbers = NDArray[Any]

_Array = TypeVar("_Array", bound=Numbers)


def read_only(array: _Array) -> _Array:
    """A view of `array` that can be shared between threads and undo steps."""
    view = array.view()
    view.flags.writeable = False
    return view
