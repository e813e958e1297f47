"""How often each claim of the app is right, on simulated data whose truth is known.

Run as `python -m tests.benchmarks.calibration [name ...]`, which prints the table of
docs/calibration.md. Each function of `PARTS` gives some of its rows.
"""

import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    claim: str
    data: str
    tables: int
    target: str
    measured: str


PARTS: dict[str, Callable[[], Iterable[Row]]] = {}


def part(function):
    """Lists a function in `PARTS`, under its own name."""
    PARTS[function.__name__] = function
    return function


def share(outcomes):
    """'12 %' for the mean of some truth values or shares."""
    return f"{100 * np.mean(outcomes):.0f} %"


# Stability and K


# Gaps


# Outliers and clusters


if __name__ == "__main__":
    print("| Claim | Simulated data | Tables | Target | Measured |\n" + "|---" * 5 + "|")
    for name in sys.argv[1:] or PARTS:
        for row in PARTS[name]():
            print("| " + " | ".join(map(str, row)) + " |", flush=True)
