"""A self-organising map on a square grid, trained in batches from the principal plane.

The batch map: Kohonen (2013), "Essentials of the self-organizing map".
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.memory import require_memory
from engine.core.options import Option, settle_options
from engine.core.progress import SILENT, Progress
from engine.core.threads import even_spans, in_steps, in_threads, single_threaded_blas
from engine.data.centred import Centred
from engine.data.matrix import gathered
from engine.data.recipe import Recipe
from engine.methods.decomposition.pca import PCA, fit_pca
from engine.methods.method import Components, Method, Sizes, UnitGrid, standalone

BLOCK_CELLS = 1 << 18
MIN_BLOCK_ROWS = 128
MAX_BLOCK_PRODUCTS = 1 << 28
MAX_LEAN = 0.47  # of a cell, from its centre
REACH = 0.35  # a row this many cells from its unit is drawn at 71 % of the most lean
OUTWARD_REACH = 2.0  # rows lie far beyond the map's edge, and would pile up along it
INERTIA = 1e-6  # in rows: a unit that no row pulls on stays where it is
SIZES = Sizes(2, 2, 2)
LARGEST_USUAL_SIDE = 30
ORDERING_EPOCHS = 16
SETTLING_EPOCHS = 3
LAST_RADIUS = 0.95  # cells; a smaller one fits closer, but tears the map
ORDERING_ROWS_PER_UNIT = 20
ORDERING_DIMENSIONS = 40
DRAFT_EVERY_S = 0.3
DRAFT_SHARE = 0.15  # of the time
GRID_SIDE = Option(
    "grid_side",
    "Grid side",
    "Cells along each side of the map. Default: more for more rows, up to 30.",
    least=2,
    most=50,
)


@dataclass(frozen=True, eq=False)
class Placing:
    """For each row: `places` (n, 2) across and up, its best and second units, and its distance."""

    places: Floats
    homes: Ints
    seconds: Ints
    errors: Floats


@dataclass(frozen=True, eq=False)
class Units:
    """`centres` (side, side, n_columns) in the centred data. Cells count from 1, across then up."""

    centres: Floats

    def place(self, centred: Floats) -> Floats:
        return self.locate(centred).places

    def locate(self, points: Floats, progress: Progress = SILENT) -> Placing:
        n_rows, side = len(points), len(self.centres)
        places, errors = np.empty((n_rows, 2)), np.empty(n_rows)
        homes, seconds = np.empty(n_rows, np.intp), np.empty(n_rows, np.intp)
        slopes = self._slopes()

        def work(blocks: Iterator[slice]) -> None:
            for rows in blocks:
                closeness = self._closeness(points[rows])
                home = homes[rows] = closeness.argmax(axis=1)
                closeness[np.arange(len(home)), home] = -np.inf
                seconds[rows] = closeness.argmax(axis=1)
                residual = points[rows] - self._flat[home]
                errors[rows] = np.sqrt(np.einsum("ij,ij->i", residual, residual))
                for axis, cell in enumerate((home % side, home // side)):
                    lean = np.einsum("ij,ij->i", residual, slopes[axis][home])
                    outward = np.where(lean < 0, cell == 0, cell == side - 1)
                    reach = np.where(outward, OUTWARD_REACH, REACH)
                    places[rows, axis] = 1 + cell + MAX_LEAN * lean / np.hypot(lean, reach)

        in_threads(work, self._blocks(n_rows), progress)
        return Placing(places, homes, seconds, errors)

    def trained(self, points: Floats, radius: float, progress: Progress) -> "Units":
        """Each unit moved to the mean of the rows, weighted by a Gaussian of `radius` cells."""
        from scipy.sparse import csc_array

        side, n_units = len(self.centres), len(self._flat)
        homes = np.empty(len(points), np.intp)

        def work(blocks: Iterator[slice]) -> None:
            for rows in blocks:
                homes[rows] = self._closeness(points[rows]).argmax(axis=1)

        in_threads(work, self._blocks(len(points)), progress)
        members = (np.ones(len(homes)), homes, np.arange(len(homes) + 1))
        sums = csc_array(members, (n_units, len(homes))) @ points
        cells = np.arange(side)
        kernel = np.exp(-0.5 * np.minimum(((cells[:, None] - cells) / radius) ** 2, 200))
        pull = kernel @ np.bincount(homes, minlength=n_units).reshape(side, side) @ kernel
        sums = kernel @ (kernel @ sums.reshape(side, -1)).reshape(self.centres.shape)
        return Units((sums + INERTIA * self.centres) / (pull[..., None] + INERTIA))

    def distances(self) -> Floats:
        """(side, side) each unit's mean distance to those that share an edge with it."""
        totals, counts = np.zeros((2, *self.centres.shape[:2]))
        for axis in range(2):
            steps = np.linalg.norm(np.diff(self.centres, axis=axis), axis=2).swapaxes(0, axis)
            for ends in (slice(1, None), slice(-1)):
                totals.swapaxes(0, axis)[ends] += steps
                counts.swapaxes(0, axis)[ends] += 1
        return np.asarray(totals / counts)

    @property
    def _flat(self) -> Floats:
        return self.centres.reshape(-1, self.centres.shape[2])

    @cached_property
    def _half_squares(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", self._flat, self._flat) / 2)

    def _closeness(self, points: Floats) -> Floats:
        """(n, n_units) largest for the nearest unit."""
        closeness = points @ self._flat.T
        closeness -= self._half_squares
        return closeness

    def _slopes(self) -> list[Floats]:
        """Across, then up: (n_units, n_columns) what turns a step in the data into cells."""
        slopes = []
        for axis in (1, 0):
            step = np.gradient(self.centres, axis=axis).reshape(self._flat.shape)
            squares = np.einsum("ij,ij->i", step, step)
            real = squares > 1e-20 * self._half_squares.mean()
            slopes.append(step / np.where(real, squares, np.inf)[:, None])
        return slopes

    def _blocks(self, n_rows: int) -> list[slice]:
        depth = max(BLOCK_CELLS // max(self._flat.shape), MIN_BLOCK_ROWS)
        return even_spans(n_rows, max(min(depth, MAX_BLOCK_PRODUCTS // self.centres.size), 8))


def fit_som(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    (n_rows, n_columns), started = data.shape, time.monotonic()
    side = int(settle_options([GRID_SIDE], recipe.options)[GRID_SIDE.name] or usual_side(n_rows))
    n_sampled = min(ORDERING_ROWS_PER_UNIT * side**2, n_rows)
    n_bytes = 8 * (n_columns * (n_rows + n_sampled + 7 * side**2) + 8 * n_rows)
    require_memory(n_bytes, "The map", "Use fewer rows or a smaller grid, or use PCA.")
    leading = replace(recipe, k=ORDERING_DIMENSIONS)
    principal = fit_pca(data, leading, progress.part(0, 0.1))
    points = gathered(data.matrix, data.read, progress.part(0.1, 0.13))
    watched = progress.listener is not None

    def train(steps: Progress) -> Components:
        with single_threaded_blas():
            units = _ordered(points, principal, side, n_sampled, recipe.seed, steps.part(0, 0.2))
            ends = np.linspace(0.2, 1, SETTLING_EPOCHS + 2).tolist()
            next_draft = started + DRAFT_EVERY_S
            for start, stop in pairwise(ends[:-1]):
                if watched and (began := time.monotonic()) > next_draft:
                    draft = _components(data, units, units.locate(points, steps.part(start, start)))
                    steps(start, replace(draft, draft=True))
                    spent_s = time.monotonic() - began
                    next_draft = began + max(spent_s / DRAFT_SHARE, DRAFT_EVERY_S)
                units = units.trained(points, LAST_RADIUS, steps.part(start, stop))
            return _components(data, units, units.locate(points, steps.part(ends[-2], 1)))

    return in_steps(train, progress.part(0.13, 1))


def _ordered(
    points: Floats, principal: Components, side: int, n_sampled: int, seed: int, progress: Progress
) -> Units:
    """The map in rough order, for which a sample of the rows on the leading components will do."""
    if n_sampled < len(points):
        points = points[np.sort(np.random.default_rng(seed).choice(len(points), n_sampled, False))]
    axes = principal.axes[:, :ORDERING_DIMENSIONS]
    scores = points @ axes
    plane = np.eye(2, axes.shape[1]) * np.sqrt(principal.variances[:ORDERING_DIMENSIONS])
    steps = np.linspace(-2, 2, side)
    units = Units(steps[None, :, None] * plane[0] + steps[:, None, None] * plane[1])
    radii = np.geomspace(max(side / 4, LAST_RADIUS), LAST_RADIUS, ORDERING_EPOCHS)
    for epoch, radius in enumerate(radii):
        step = progress.part(epoch / len(radii), (epoch + 1) / len(radii))
        units = units.trained(scores, radius, step)
    return Units(units.centres @ axes.T)


def usual_side(n_rows: int) -> int:
    return min(round(float(np.sqrt(5 * np.sqrt(n_rows)))), LARGEST_USUAL_SIDE)


def _components(data: Centred, units: Units, placing: Placing) -> Components:
    side = len(units.centres)
    apart = np.abs(np.subtract(np.divmod(placing.homes, side), np.divmod(placing.seconds, side)))
    return standalone(
        data,
        SIZES,
        scores=placing.places,
        grid=UnitGrid(units.distances(), placing.homes),
        placer=Units(units.centres),
        metrics={
            "quantisation_error": float(placing.errors.mean()),
            "topographic_error": 100 * float((apart > 1).any(axis=0).mean()),
        },
    )


SOM = Method(
    "SOM",
    fit_som,
    PCA.wants_correlation,
    "Self-organising map",
    "For sorting rows onto a grid on which neighbouring cells are alike.",
    (GRID_SIDE,),
    caution="Cells are evenly spaced whatever the true distances; the Grid page shows those.",
    described=(
        "A square map was started on the plane of the first two principal components, and trained "
        f"for {ORDERING_EPOCHS + SETTLING_EPOCHS} batch epochs with a Gaussian neighbourhood that "
        f"shrank from a quarter of its side to {LAST_RADIUS} cells. The first {ORDERING_EPOCHS} "
        f"used up to {ORDERING_ROWS_PER_UNIT} rows for each unit and {ORDERING_DIMENSIONS} "
        "principal components. Each row is drawn within the cell of its nearest unit, leaning "
        "towards the neighbouring units that it is most like."
    ),
    on_principal=False,
)
