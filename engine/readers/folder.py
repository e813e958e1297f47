"""A folder holds images or the parts of a Parquet table. Any other is named for what it is."""

import os
import re
from collections import Counter
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import count, listing
from engine.data.dataset import Dataset
from engine.readers import IMAGE_SUFFIXES, SOUND_SUFFIXES
from engine.readers.identify import reader_for

MAX_FILES = 100_000

_ZARR = "a Zarr store, which is not supported. In Python, save its array with numpy.save()."
# The parts of such a table include rows that were deleted since.
_VERSIONED = "a table with versions (Delta, Iceberg or Hudi). Export it as plain Parquet."
_MARKS = {
    **dict.fromkeys((".zarray", ".zgroup", "zarr.json"), _ZARR),
    **dict.fromkeys(("_delta_log", "metadata/*.metadata.json", ".hoodie"), _VERSIONED),
}


def read(folder: Path, progress: Progress) -> Dataset:
    for mark, what in _MARKS.items():
        if any(folder.glob(mark)):
            raise InputError(f"it is {what}")
    names = _list_files(folder, progress.part(0, 0.05))
    images = [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
    others = [name for name in names if not name.lower().endswith(IMAGE_SUFFIXES)]
    # Writers keep their own files, such as _SUCCESS, under a leading underscore.
    visible = [name for name in others if not re.search(r"(^|/)_[^=/]*(/|$)", name)]
    parts = [name for name in visible if _is_parquet(folder / name)]
    if parts and (len(images) < 2 or len(parts) > len(images)):
        from engine.readers.parquet import read_parts

        skipped = sorted({*visible, *images} - {*parts})
        return read_parts(folder, parts, skipped, progress.part(0.05, 1))
    from engine.readers.images import read_folder, stack_depth

    if not images or (others and len(images) == 1 and stack_depth(folder, images[0]) == 1):
        raise InputError(_described(names))
    return read_folder(folder, images, others, progress)


def _is_parquet(path: Path) -> bool:
    """Hive gives its parts no suffix."""
    if path.suffix:
        return path.suffix.lower() in (".parquet", ".pq", ".parq")
    return reader_for(path, "text") == "parquet"


def _described(names: list[str]) -> str:
    if not names:
        return "the folder is empty."
    matrix = next((name for name in names if name.endswith((".mtx", ".mtx.gz"))), None)
    if matrix and any("barcodes.tsv" in name for name in names):
        return (
            f"it is a 10x Genomics folder. Open {matrix} in it, which takes its names from the "
            "barcodes and features beside it."
        )
    kinds = Counter(Path(name.lower().removesuffix(".gz")).suffix for name in names).most_common()
    held = [count(number, f"{suffix[1:].upper() or 'other'} file") for suffix, number in kinds]
    example = next(name for name in names if name.lower().removesuffix(".gz").endswith(kinds[0][0]))
    advice = f"Open one file, such as {example}, or join the tables into one first."
    if kinds[0][0] in SOUND_SUFFIXES:
        advice = "Choose the sound files themselves, to open them as one recording."
    return (
        f"the folder holds {listing(held, 3)}, and only images or Parquet parts open as a folder. "
        f"{advice.encode(errors='replace').decode()}"
    )


def _list_files(folder: Path, progress: Progress) -> list[str]:
    """The files, as paths within `folder`. Hidden ones do not count."""

    def refuse(error: OSError) -> None:
        raise InputError(f"the folder {error.filename} cannot be listed.")

    names: list[str] = []
    seen = set()
    for parent, subfolders, files in os.walk(folder, onerror=refuse, followlinks=True):
        progress(0)
        if (real := os.path.realpath(parent)) in seen:  # a link back to where we have been
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        place = Path(parent).relative_to(folder).as_posix()
        names += [f"{place}/{name}".removeprefix("./") for name in files if name[0] != "."]
        if len(names) + len(seen) > MAX_FILES:
            raise InputError(f"the folder holds more than {MAX_FILES:,} files, the limit.")
    return sorted(names, key=_natural_order)


def _natural_order(name: str) -> tuple[list[list[str | int]], str]:
    """s2 comes before s10."""
    levels = (re.split(r"(\d+)", level) for level in name.casefold().split("/"))
    return [[int(part) if part.isdecimal() else part for part in parts] for parts in levels], name
