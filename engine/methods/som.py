"""A self-organising map on a square grid, trained in batches from the principal plane."""

import time
from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.arrays import Floats
from engine.data.centred import Centred
from engine.memory import require_memory
from engine.methods.layouts.som_units import Placing, Units
from engine.methods.method import Components, Method, Sizes, UnitGrid, standalone
from engine.methods.pca import PCA, fit_pca
from engine.methods.stepwise import gathered, in_steps
from engine.options import Option, settle_options
from engine.parallel import single_threaded_blas
from engine.progress import Progress
from engine.recipe import Recipe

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
        figures={
            "Quantisation error": float(placing.errors.mean()),
            "Topographic error (%)": 100 * float((apart > 1).any(axis=0).mean()),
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
