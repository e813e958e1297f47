"""What NWB and MATLAB 7.3 share: both are HDF5 files."""

from pathlib import Path
from typing import Any

from engine.errors import InputError

MOST_VALUES = 500_000_000


def opened(path: Path) -> Any:
    import h5py

    try:
        return h5py.File(path, "r")
    except PermissionError:
        raise
    except OSError:
        raise InputError(
            "the file is damaged or cut short, or is not what its name says."
        ) from None


def check_values(n_values: int) -> None:
    """Call before reading: a small compressed file can stand for any number of values."""
    if n_values > MOST_VALUES:
        raise InputError(f"it holds {n_values:,} values, and at most {MOST_VALUES:,} are read.")
