"""Whether a data set's rows are images, and how to draw them as such."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers
from engine.data.dataset import Dataset, Role
from engine.data.mapped import in_memory

Shape = tuple[int, ...]

COLOURS = ("red", "green", "blue")
SHORTEST_SIDE = 3
MAX_ELONGATION = 4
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
        if not rest and long <= MAX_ELONGATION * short:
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


@dataclass(frozen=True, eq=False)
class Pixels:
    """`slots` of the data set's values, in the C order of `shape`.

    A picture is (height, width) or (height, width, 3), in the data's own units.
    """

    dataset: Dataset
    shape: Shape
    slots: Ints

    @cached_property
    def span(self) -> tuple[float, float]:
        """The values shown as black and white: the extremes of evenly spaced rows."""
        values = self.dataset.values
        sample = in_memory(values[:: max(1, values.size // _SAMPLED_CELLS)])[:, self.slots]
        sample = sample[np.isfinite(sample)]
        low, high = (float(sample.min()), float(sample.max())) if sample.size else (0.0, 1.0)
        return low, high if high > low else low + 1

    def of_row(self, row: int) -> Numbers:
        return self._fold(in_memory(self.dataset.values[row]))

    def of_fitted(self, slots: Ints, values: Floats, row: int | None = None) -> Numbers:
        """`values` at `slots`. Pixels that were not fitted come from `row`, or else are zero."""
        source = self.dataset.values
        line = np.zeros(source.shape[1]) if row is None else source[row].astype(np.float64)
        line[slots] = values
        return self._fold(line)

    def _fold(self, line: Numbers) -> Numbers:
        picture = line[self.slots].reshape(self.shape)
        return np.moveaxis(picture, 0, -1) if is_planar(self.shape) else picture


def pixels_of(
    dataset: Dataset, roles: tuple[Role, ...], chosen: Shape | None = None
) -> Pixels | None:
    """None unless rows are images. `chosen` overrides the data's own shape, and () clears it."""
    if not (shape := dataset.image_shape if chosen is None else chosen):
        return None
    slots = dataset.starting_slots
    if len(slots) != math.prod(shape):
        slots = dataset.measured_slots(roles)
    return Pixels(dataset, shape, slots) if len(slots) == math.prod(shape) else None


def possible_shapes(dataset: Dataset, roles: tuple[Role, ...]) -> list[Shape]:
    """Every shape that the user might give the measurements."""
    own = [dataset.image_shape] if dataset.image_shape else []
    return list(dict.fromkeys([*own, *shapes_for(len(dataset.measured_slots(roles)))]))


def to_bytes(picture: Numbers, span: tuple[float, float]) -> Numbers:
    """`picture` as uint8, with `span` stretched over 0 to 255. Gaps are black."""
    levels = np.subtract(picture, span[0], dtype=np.float64, order="C")
    levels *= 255 / (span[1] - span[0])
    np.fmin(np.fmax(levels, 0, out=levels), 255, out=levels)
    return np.asarray(np.rint(levels, out=levels), np.uint8)


def strongest_colour(picture: Numbers) -> Numbers:
    """(height, width) each pixel's value of greatest size, since a mean over colours can cancel."""
    if picture.ndim == 2:
        return picture
    return np.take_along_axis(picture, np.abs(picture).argmax(axis=2)[..., None], 2)[..., 0]
