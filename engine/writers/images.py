"""The rows rebuilt from K components, as a new folder of PNG files."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np

from engine.analysis.reconstruction import row_blocks
from engine.arrays import Numbers
from engine.data.pixels import FILE_NAME, Pixels, to_bytes
from engine.errors import InputError
from engine.progress import SILENT, Progress
from engine.result import Result


def write_rebuilt_images(
    result: Result, k: int, pixels: Pixels, folder: Path, progress: Progress = SILENT
) -> tuple[str, ...]:
    """Images from a folder keep their names and subfolders. Returns notes."""
    from PIL import Image

    progress = progress.part(0, 1, "Writing the rebuilt images")
    slots, names = result.prepared.data.matrix.slots, _file_names(result)
    kind = result.dataset.values.dtype
    keeps_values = kind == np.uint8 or (kind == np.uint16 and len(pixels.shape) == 2)

    def encode(picture: Numbers) -> Numbers:
        if keeps_values:
            return np.ascontiguousarray(picture.round().clip(0, np.iinfo(kind).max), kind)
        return to_bytes(picture, pixels.span)

    with _new_folder(folder) as temporary:
        scores = result.scores_for(k, progress.part(0, 0.1))
        for block in row_blocks(len(scores), len(slots)):
            for position, values in enumerate(result.inverse(scores[block]), block.start):
                progress(0.1 + 0.9 * position / len(scores))
                path = temporary / names[position]
                path.parent.mkdir(parents=True, exist_ok=True)
                picture = pixels.of_fitted(slots, values, int(result.rows[position]))
                Image.fromarray(encode(picture)).save(path)
    low, high = (0, np.iinfo(kind).max) if keeps_values else pixels.span
    return (f"Black is {low:g} and white is {high:g}; values beyond them are clipped.",)


def _file_names(result: Result) -> list[str]:
    dataset, rows = result.dataset, result.rows.tolist()
    files = next((each for each in dataset.columns if each.reason == FILE_NAME), None)
    if files is None:
        return [f"row_{row + 1:0{len(str(dataset.n_rows))}}.png" for row in rows]
    names: dict[str, str] = {}
    for row in rows:
        stem = str(PurePosixPath(dataset.cell(row, files)).with_suffix(""))
        while stem.casefold() in names:  # as for 1.jpg beside 1.png
            stem += f"_row_{row + 1}"
        names[stem.casefold()] = f"{stem}.png"
    return list(names.values())


@contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder, which becomes `folder` if the block succeeds."""
    if os.path.lexists(folder):
        raise InputError(f"{folder} exists already. Choose a new folder.")
    temporary = folder.parent / f".eigenlens-{os.urandom(6).hex()}"
    try:
        temporary.mkdir()
        yield temporary
        temporary.rename(folder)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
