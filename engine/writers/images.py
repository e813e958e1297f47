"""The rows rebuilt from K components, as a new folder of PNG files."""

import os
from pathlib import Path, PurePosixPath

import numpy as np

from engine.analysis.reconstruction import row_blocks
from engine.core.arrays import Numbers
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Reason
from engine.data.images import Pixels, to_bytes
from engine.methods.result import Result
from engine.writers.folder import new_run


def write_rebuilt_images(
    result: Result, k: int, pixels: Pixels, folder: Path, progress: Progress = SILENT
) -> tuple[str, ...]:
    """Images from a folder keep their names and subfolders. Returns notes."""
    from PIL import Image

    progress = progress.part(0, 1, "Writing the rebuilt images")
    slots, names = result.preprocessed.data.matrix.slots, _file_names(result)
    kind = result.dataset.values.dtype
    keeps_values = kind == np.uint8 or (kind == np.uint16 and len(pixels.shape) == 2)

    def encode(picture: Numbers) -> Numbers:
        if keeps_values:
            return np.ascontiguousarray(picture.round().clip(0, np.iinfo(kind).max), kind)
        return to_bytes(picture, pixels.span)

    if os.path.lexists(folder):
        raise InputError(f"{folder} exists already. Choose a new folder.")
    with new_run(folder, "images", progress.part(1, 1)) as run:
        scores = result.scores_for(k, progress.part(0, 0.1))
        for block in row_blocks(len(scores), len(slots)):
            for position, values in enumerate(result.inverse(scores[block], block), block.start):
                progress(0.1 + 0.9 * position / len(scores))
                path = run.stage / names[position]
                path.parent.mkdir(parents=True, exist_ok=True)
                picture = pixels.of_fitted(slots, values, int(result.rows[position]))
                Image.fromarray(encode(picture)).save(path)
    low, high = (0, np.iinfo(kind).max) if keeps_values else pixels.span
    return (f"Black is {low:g} and white is {high:g}; values beyond them are clipped.",)


def _file_names(result: Result) -> list[str]:
    dataset, rows = result.dataset, result.rows.tolist()
    files = next((each for each in dataset.columns if each.reason == Reason.FILE_NAME), None)
    if files is None:
        return [f"row_{row + 1:0{len(str(dataset.n_rows))}}.png" for row in rows]
    names: dict[str, str] = {}
    for row in rows:
        stem = str(PurePosixPath(dataset.cell(row, files)).with_suffix(""))
        while stem.casefold() in names:  # as for 1.jpg beside 1.png
            stem += f"_row_{row + 1}"
        names[stem.casefold()] = f"{stem}.png"
    return list(names.values())
