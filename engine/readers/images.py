"""A folder of images: each is a row of pixels, and its subfolder is its label."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.arrays import Numbers
from engine.data.dataset import Categories, Column, Dataset
from engine.data.image_shapes import Shape, pixel_names, shape_text
from engine.data.pixels import FILE_NAME
from engine.data.roles import assemble
from engine.errors import InputError
from engine.progress import Progress
from engine.readers import IMAGE_SUFFIXES
from engine.readers.image_file import decode, fit_to, pixel_count, stack_depth
from engine.words import count, listing

MOST_FILES = 100_000
MOST_IMAGE_VALUES = 320_000
MOST_VALUES = 500_000_000
_EIGHT_TO_SIXTEEN_BITS = 257


def read_folder(folder: Path, progress: Progress) -> Dataset:
    files, strays = _list_files(folder, progress.part(0, 0.05))
    depths = _depths(folder, files, progress.part(0.05, 0.05))
    names = [name for name, depth in zip(files, depths, strict=True) for _ in range(depth)]
    if len(names) < 2:
        raise InputError(
            f"the folder holds {count(len(names), 'image')}, and at least two are needed. "
            "For a table or a recording, choose the file itself."
        )
    _check_headers(folder, files, depths, progress.part(0.05, 0.2))
    pictures: list[Numbers] = []
    changes: defaultdict[str, list[str]] = defaultdict(list)
    n_values = 0
    for name, depth in zip(files, depths, strict=True):
        for decoded in decode(folder, name, depth):
            progress(0.2 + 0.7 * len(pictures) / len(names))
            pictures.append(decoded.pixels)
            _check_total(n_values := n_values + decoded.pixels.size)
            for loss in decoded.losses:
                changes[loss].append(name)
    values = _stack(pictures, names, changes, progress.part(0.9, 1))
    shape = values.shape[1:]
    notes = [f"Read {count(len(names), 'image')} of {shape_text(shape)} pixels."]
    labels = _labels(_shown(names))
    if len(names) > len(files):
        notes.append(f"Each page of the {count(len(files), 'TIFF stack')} is a row.")
        pages = np.concatenate([np.arange(depth) for depth in depths])
        numbers = tuple(str(page + 1) for page in range(max(depths)))
        labels.append(Column("page", reason="id", text=Categories(pages, numbers)))
    notes += [
        f"{change} {count(len(changed), 'image')}: {listing(_shown(changed), 3)}."
        for change, changed in changes.items()
    ]
    if strays:
        described = count(len(strays), "file that is not an image", "files that are not images")
        notes.append(f"Skipped {described}: {listing(_shown(strays), 3)}.")
    columns = [Column(name, slot=slot) for slot, name in enumerate(pixel_names(shape))]
    title = folder.resolve().name
    table = values.reshape(len(names), -1)
    dataset = assemble(title, table, [*labels, *columns], notes, guess=False)
    return replace(dataset, image_shape=shape)


def _list_files(folder: Path, progress: Progress) -> tuple[list[str], list[str]]:
    """The images and the other files, as paths within `folder`. Hidden ones do not count."""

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
        if len(names) + len(seen) > MOST_FILES:
            raise InputError(f"the folder holds more than {MOST_FILES:,} files, the limit.")
    names.sort(key=_natural_order)
    images = [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
    return images, [name for name in names if not name.lower().endswith(IMAGE_SUFFIXES)]


def _natural_order(name: str) -> tuple[list[list[str | int]], str]:
    """s2 comes before s10."""
    levels = (re.split(r"(\d+)", level) for level in name.casefold().split("/"))
    return [[int(part) if part.isdecimal() else part for part in parts] for parts in levels], name


def _shown(names: list[str]) -> list[str]:
    """A name that is not valid Unicode could be neither drawn nor exported."""
    return [name.encode(errors="replace").decode() for name in names]


def _depths(folder: Path, names: list[str], progress: Progress) -> list[int]:
    """The rows that each file gives. Among single pictures, one film would swamp the rest."""
    depths = []
    for name in names:
        progress(0)
        if (depth := stack_depth(folder, name)) == 1:
            return [1] * len(names)
        depths.append(depth)
    return depths


def _check_headers(folder: Path, names: list[str], depths: list[int], progress: Progress) -> None:
    """Refuses what is too large before anything is decoded."""
    sizes: Counter[int] = Counter()
    total = 0
    for index, name in enumerate(names):
        progress(index / len(names))
        n_pixels = pixel_count(folder, name)
        sizes[n_pixels] += depths[index]
        _check_total(total := total + n_pixels * depths[index])
    _check_image(sizes.most_common(1)[0][0])


def _check_image(n_values: int) -> None:
    if n_values > MOST_IMAGE_VALUES:
        raise InputError(
            f"its images are too large. The limit is {MOST_IMAGE_VALUES:,} values each, which is "
            "640 × 480 in grey or 320 × 320 in colour. Shrink them first."
        )


def _check_total(n_values: int) -> None:
    if n_values > MOST_VALUES:
        raise InputError(
            f"its images hold more than {MOST_VALUES:,} values, the limit. "
            "Shrink them, or open fewer."
        )


def _stack(
    pictures: list[Numbers], names: list[str], changes: dict[str, list[str]], progress: Progress
) -> Numbers:
    """(n_images, *shape) at the commonest size and the greatest depth. Adds to `changes`."""
    size: Shape = Counter(each.shape[:2] for each in pictures).most_common(1)[0][0]
    shape = (*size, 3) if any(each.ndim == 3 for each in pictures) else size
    _check_image(int(np.prod(shape)))
    _check_total(int(np.prod(shape)) * len(pictures))
    values = np.empty((len(pictures), *shape), _common_type(pictures, names))
    for index, (picture, name) in enumerate(zip(pictures, names, strict=True)):
        progress(index / len(names))
        if picture.dtype != values.dtype:
            changes["To match the 16-bit images, multiplied by 257 the values of"].append(name)
            picture = picture.astype(np.uint16) * _EIGHT_TO_SIXTEEN_BITS
        if picture.shape[:2] != size:
            changes["To match the commonest size, scaled and cropped"].append(name)
            picture = fit_to(picture, *size)
        if picture.ndim < len(shape):
            changes["To match the colour images, repeated the grey of"].append(name)
            picture = picture[..., None]
        values[index] = picture
    return values


def _common_type(pictures: list[Numbers], names: list[str]) -> np.dtype[np.generic]:
    examples = {picture.dtype: name for picture, name in zip(pictures, names, strict=True)}
    if len(examples) > 1 and any(kind.kind != "u" for kind in examples):
        kinds = listing([f"{name} is {kind}" for kind, name in examples.items()])
        raise InputError(f"its images have no common scale: {kinds}. Save them all alike.")
    return np.result_type(*examples)


def _labels(names: list[str]) -> list[Column]:
    order = {name: code for code, name in enumerate(dict.fromkeys(names))}
    cells = Categories(np.array([order[name] for name in names]), tuple(order))
    files = Column("file", reason=FILE_NAME, text=cells)
    places = [name.rpartition("/")[0] for name in names]
    if not any(places):
        return [files]
    codes = {place: code for code, place in enumerate(filter(None, dict.fromkeys(places)))}
    folders = Categories(np.array([codes.get(place, -1) for place in places]), tuple(codes))
    return [Column("folder", reason="text", text=folders), files]
