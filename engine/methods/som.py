"""A self-organising map on a square grid, trained in batches from the principal plane."""

import time
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np

from engine.arrays import Floats
from engine.data.centred import Centred
from engine.memory import require_memory
from engine.methods.method import Components, Method, Sizes, UnitGrid, standalone
from engine.methods.pca import PCA, fit_pca
from engine.methods.som_units import Placing, Units
from engine.methods.stepwise import gathered
from engine.options import Option, settle_options
from engine.parallel import cancellable, single_threaded_blas
from engine.progress import Progress
from engine.recipe import Recipe

SIZES = Sizes(2, 2, 2)
LARGEST_USUAL_SIDE = 30
ORDERING_EPOCHS = 30
SETTLING_EPOCHS = 8
LAST_RADIUS = 0.9  # cells; a smaller one fits closer, but tears the map
ORDERING_ROWS_PER_UNIT = 20
DRAFT_EVERY_S = 0.3
DRAFT_SHARE = 0.15  # of the time
GRID_SIDE = Option(
    "grid_side",
    "Grid side",
    "Cells along each side of the map. Default: about 5 cells in all for each root of the rows.",
    least=2,
    most=50,
)


def fit_som(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    n_rows, n_columns = data.shape
    side = int(settle_options([GRID_SIDE], recipe.options)[GRID_SIDE.name] or usual_side(n_rows))
    n_sampled = min(ORDERING_ROWS_PER_UNIT * side**2, n_rows)
    n_bytes = 8 * (n_columns * (n_rows + n_sampled + 7 * side**2) + 8 * n_rows)
    require_memory(n_bytes, "The map", "Use fewer rows or a smaller grid, or use PCA.")
    cancellable(partial(import_module, "scipy.sparse"), progress.part(0, 0))
    principal = fit_pca(data, replace(recipe, k=2), progress.part(0, 0.05))
    points = sample = gathered(data.matrix, data.read, progress.part(0.05, 0.08))
    if n_sampled < n_rows:
        sample = points[np.sort(np.random.default_rng(recipe.seed).permutation(n_rows)[:n_sampled])]
    ordering = np.geomspace(max(side / 4, LAST_RADIUS), LAST_RADIUS, ORDERING_EPOCHS)
    epochs = [(sample, radius) for radius in ordering] + [(points, LAST_RADIUS)] * SETTLING_EPOCHS
    ends = 0.08 + 0.87 * np.cumsum([0, *(len(rows) for rows, _ in epochs)]) / (
        ORDERING_EPOCHS * n_sampled + SETTLING_EPOCHS * n_rows
    )
    units, next_draft = _on_principal_plane(principal, side), time.monotonic() + DRAFT_EVERY_S
    with single_threaded_blas():
        for (rows, radius), start, stop in zip(epochs, ends, ends[1:], strict=False):
            units = units.trained(rows, radius, progress.part(start, stop))
            if progress.listener and (began := time.monotonic()) > next_draft:
                draft = _components(data, units, units.locate(points, progress.part(stop, stop)))
                progress(stop, replace(draft, draft=True))
                next_draft = began + max((time.monotonic() - began) / DRAFT_SHARE, DRAFT_EVERY_S)
        return _components(data, units, units.locate(points, progress.part(0.95, 1)))


def usual_side(n_rows: int) -> int:
    return min(round(float(np.sqrt(5 * np.sqrt(n_rows)))), LARGEST_USUAL_SIDE)


def _on_principal_plane(principal: Components, side: int) -> Units:
    plane: Floats = np.zeros((2, len(principal.axes)))
    loadings = principal.axes[:, :2] * np.sqrt(principal.variances[:2])
    plane[: loadings.shape[1]] = loadings.T
    steps = np.linspace(-2, 2, side)
    return Units(steps[None, :, None] * plane[0] + steps[:, None, None] * plane[1])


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
        f"shrank from a quarter of its side to {LAST_RADIUS} cells. Each row is drawn within the "
        "cell of its nearest unit, leaning towards the neighbouring units that it is most like."
    ),
    on_principal=False,
)
