"""Very large data stays in its own file, and the project holds a checked link to it."""

import os
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from engine.core.arrays import Numbers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.mapped import is_lost, require_intact
from engine.project.codec import KIND, Record
from engine.readers import read_many
from engine.readers.interpret import as_is

_BLOCK_BYTES = 8 << 20
_checksums: WeakKeyDictionary[Dataset, int] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Changed:
    """A linked file as it is now. `stand_in`, all NaN, takes the place of the numbers it had."""

    dataset: Dataset
    stand_in: Numbers


def blocks_of(array: Numbers, progress: Progress) -> Iterator[Numbers]:
    """The bytes of `array` in C order, a few megabytes at a time."""
    lines = np.atleast_1d(array)
    step = max(1, _BLOCK_BYTES * len(lines) // max(lines.nbytes, 1))
    for start in range(0, len(lines), step):
        yield np.ascontiguousarray(lines[start : start + step]).reshape(-1).view(np.uint8)
        require_intact(array)
        progress((start + step) / len(lines))


def _checksum(dataset: Dataset, progress: Progress) -> int:
    if dataset not in _checksums:
        crc = 0
        for block in blocks_of(dataset.values, progress):
            crc = zlib.crc32(block.data, crc)
        _checksums[dataset] = crc
    return _checksums[dataset]


def link_to(dataset: Dataset, folder: Path, from_bytes: int, progress: Progress) -> Record | None:
    """None if the values are small, or if reading their file again would not give them."""
    source = dataset.provenance
    if dataset.trials or dataset.cleaning or not (source and source.files):
        return None
    # Lost numbers cannot be stored. A link that fails its check still saves the settings.
    lost, is_large = is_lost(dataset.values), dataset.values.nbytes >= from_bytes
    if not (lost or (is_large and all(each.is_unchanged() for each in source.files))):
        return None
    return {
        "paths": [str(path) for path in source.paths],
        "relative": [_relative(path, folder) for path in source.paths],
        "choices": dict(source.given),
        "shape": list(dataset.values.shape),
        "crc32": _checksums.get(dataset, 0) if lost else _checksum(dataset, progress),
    }


def _relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # on Windows, there is no way from one drive to another
        return Path(os.path.relpath(path, folder)).as_posix()
    return path.name


def without_later_rules(root: Record, known: Collection[str]) -> None:
    """Turns off, wherever `root` says how to read a table again, the rules whose options were not
    `known` to the version that saved it. Its links and its commands then give the same numbers.
    """
    later = {name: value for name, value in as_is().items() if name not in known}
    waiting: list[Any] = [root] if later else []
    seen = set()
    while waiting:
        if id(node := waiting.pop()) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, dict) and node.get(KIND) == "link":
            node["choices"] = later | node["choices"]
        elif isinstance(node, dict) and _is_table_with_source(node):
            source = node["provenance"]
            source |= {"given": later | source["given"], "outdated": True}
        parts = node.values() if isinstance(node, dict) else node
        waiting += (each for each in parts if isinstance(each, dict | list))


def _is_table_with_source(record: Record) -> bool:
    if record.get(KIND) != "dataset":
        return False
    is_plain = all(record.get(key) is None for key in ("signal", "trials", "image-shape"))
    return is_plain and bool(record.get("provenance"))


def follow(
    link: Record, folder: Path, progress: Progress, changed: list[Changed] | None = None
) -> Numbers:
    """The linked values, for a project in `folder`. The two may have been moved together.

    A file whose numbers differ is added to `changed` or, without that list, refused.
    """
    paths = []
    for whole, relative in zip(link["paths"], link["relative"], strict=True):
        places = (folder / relative, Path(whole), folder / Path(relative).name)
        if not (found := next((place for place in places if place.exists()), None)):
            raise InputError(
                f"its data is in {whole}, which is missing. Put that file back, or beside the "
                "project."
            )
        paths.append(found)
    dataset = read_many(paths, progress.part(0, 0.6), link["choices"])
    checking = progress.part(0.6, 1, "Checking the linked data")
    if list(dataset.values.shape) != link["shape"] or _checksum(dataset, checking) != link["crc32"]:
        if changed is not None:
            changed.append(Changed(dataset, np.broadcast_to(np.nan, link["shape"])))
            return changed[-1].stand_in
        raise InputError(
            f"the numbers in {paths[0]} have changed since it was saved. Put the earlier file "
            "back, or open the new one by itself."
        )
    return dataset.values
