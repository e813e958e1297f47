"""Turns a data set's rows, and anything else with a value for each column, into pictures."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Ints, Numbers
from engine.data.dataset import Dataset, Role
from engine.data.image_shapes import Shape, is_planar, shapes_for
from engine.data.mapped import in_memory

FILE_NAME = "file name"  # the reason of the label that holds each image's path in its folder
_SAMPLED_CELLS = 200_000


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
