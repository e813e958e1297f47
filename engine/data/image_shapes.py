"""Tells whether a table's rows are images, and of what shape."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Dataset, Role
from engine.data.mapped import in_memory

Shape = tuple[int, ...]

COLOURS = ("red", "green", "blue")
SHORTEST_SIDE = 3
MOST_ELONGATION = 4
_SHORTEST_GUESSED_SIDE = 8
_SAMPLED_CELLS = 200_000
_PLACE = re.compile(r"(?:pixel|pix|px)[ _]?(\d+)[ _x](\d+)(?:_(?:red|green|blue))?", re.IGNORECASE)
_GRID = re.compile(r"(\d+)x(\d+)")
_NUMBERED = re.compile(r"(?:column|pixel|pix|px|p|v|x)?[ _.]?\d+", re.IGNORECASE)


def is_planar(shape: Shape) -> bool:
    """Whether all the red comes first, then the green, then the blue."""
    return len(shape) == 3 and shape[2] != len(COLOURS)


def shape_text(shape: Shape) -> str:
    """'112 × 92', height first."""
    if is_planar(shape):
        return f"{shape[1]} × {shape[2]} colour planes"
    return f"{shape[0]} × {shape[1]}{' colour' if len(shape) == 3 else ''}"


def pixel_names(shape: Shape) -> list[str]:
    """Column names from which the shape is found again, as after an export."""
    endings = [f"_{colour}" for colour in COLOURS] if len(shape) == 3 else [""]
    places = np.ndindex(shape[:2])
    return [f"pixel_{down}_{across}{ending}" for down, across in places for ending in endings]


def shapes_for(n_values: int) -> list[Shape]:
    """The shapes that hold exactly `n_values`, grey before colour and the squarest first."""
    thirds = [] if n_values % len(COLOURS) else _grids(n_values // len(COLOURS))
    planes = [(3, *grid) for grid in thirds if is_planar((3, *grid))]
    return [*_grids(n_values), *((*grid, 3) for grid in thirds), *planes]


def shape_of_slices(shape: Shape) -> Shape | None:
    """The image shape of an array whose slices along its first axis have `shape`."""
    sides = tuple(side for side in shape if side > 1)
    is_image = len(sides) == 2 or (len(sides) == 3 and len(COLOURS) in (sides[0], sides[2]))
    return sides if is_image and min(sides) >= SHORTEST_SIDE else None


def with_image_shape(dataset: Dataset) -> Dataset:
    """`dataset` with the shape that its column names give, or that its cells plainly show."""
    if dataset.image_shape or dataset.signal or not len(dataset.starting_slots):
        return dataset
    names = [column.name for column in dataset.columns if column.role is Role.MEASUREMENT]
    if shape := _named_shape(names):
        return replace(dataset, image_shape=shape)
    if all(map(_NUMBERED.fullmatch, names)) and (shape := _square_shape(dataset)):
        note = f"The values look like pixels, so each row is shown as a {shape_text(shape)} image."
        return replace(dataset, image_shape=shape, notes=(*dataset.notes, note))
    return dataset


def _grids(n_pixels: int) -> list[Shape]:
    grids: list[Shape] = []
    for short in range(math.isqrt(n_pixels), SHORTEST_SIDE - 1, -1):
        long, rest = divmod(n_pixels, short)
        if not rest and long <= MOST_ELONGATION * short:
            grids += dict.fromkeys([(long, short), (short, long)])
    return grids


def _named_shape(names: Sequence[str]) -> Shape | None:
    """For names like pixel_0_0 or 1x1 that run through a whole grid, line by line."""
    places = []
    for name in names:
        if not (match := _PLACE.fullmatch(name) or _GRID.fullmatch(name)):
            return None
        places.append((int(match[1]), int(match[2])))
    (top, left), (bottom, right) = places[0], places[-1]
    height, width = bottom - top + 1, right - left + 1
    if min(height, width) < SHORTEST_SIDE or len(names) not in (height * width, height * width * 3):
        return None
    depth = len(names) // (height * width)
    grid = [(top + down, left + across) for down, across in np.ndindex(height, width)]
    if any(places[colour::depth] != grid for colour in range(depth)):
        return None
    return (height, width) if depth == 1 else (height, width, depth)


def _square_shape(dataset: Dataset) -> Shape | None:
    """In a square image a pixel resembles those beside and below it more than one half a line on.

    That holds neither for unrelated columns nor for a spectrum, where likeness fades with distance.
    """
    slots = dataset.starting_slots
    side = math.isqrt(len(slots))
    if side * side != len(slots) or side < _SHORTEST_GUESSED_SIDE:
        return None
    step = max(1, dataset.n_rows * len(slots) // _SAMPLED_CELLS)
    sample: Floats = in_memory(dataset.values[::step])[:, slots].astype(np.float64)
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not len(sample):
        return None
    beside, below, far = (
        np.abs(sample[:, lag:] - sample[:, :-lag]).mean() for lag in (1, side, side // 2)
    )
    return (side, side) if max(beside, below) < 0.7 * far else None
