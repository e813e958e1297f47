"""What plain HDF5, NWB and MATLAB 7.3 files share."""

from pathlib import Path
from typing import Any

from engine.core.errors import InputError
from engine.core.progress import Progress

MAX_VALUES = 500_000_000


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


def contents(file: Any, progress: Progress) -> tuple[dict[str, Any], list[str]]:
    """The data sets that lie in `file` itself, by name, and the names that lead to other files."""
    import h5py

    links: list[tuple[str, Any]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    nodes, elsewhere = {}, []
    for name, link in links:
        progress(0)
        if isinstance(link, h5py.ExternalLink):
            elsewhere.append(name)
        elif isinstance(link, h5py.HardLink) and isinstance(node := file[name], h5py.Dataset):
            if node.is_virtual or node.external:
                elsewhere.append(name)
            else:
                nodes[name] = node
    return nodes, elsewhere


def check_values(n_values: int) -> None:
    """Call before reading: a small compressed file can stand for any number of values."""
    if n_values > MAX_VALUES:
        raise InputError(f"it holds {n_values:,} values, and at most {MAX_VALUES:,} are read.")
