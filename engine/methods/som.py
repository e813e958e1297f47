"""A self-organising map on a square grid, trained in batches from the principal plane."""

import time
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.data.centred import Centred
from engine.memory import require_memory
from engine.methods.method import Components, Method, Sizes, UnitGrid, standalone
from engine.methods.pca import PCA, fit_pca
from engine.methods.som_units import Placing, Units
from engine.methods.stepwise import gathered, in_steps
from engine.options import Option, settle_options
from engine.parallel import single_threaded_blas
from engine.progress import Progress
from engine.recipe import Recipe

SIZES = Sizes(2, 2, 2)
LARGEST_USUAL_SIDE = 30
ORDERING_EPOCHS = 12
SETTLING_EPOCHS = 4
LAST_RADIUS = 0.9  # cells; a smaller one fits closer, but tears the map
ORDERING_ROWS_PER_UNIT = 20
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
    n_rows, n_columns = data.shape
    side = int(settle_options([GRID_SIDE], recipe.options)[GRID_SIDE.name] or usual_side(n_rows))
    n_sampled = min(ORDERING_ROWS_PER_UNIT * side**2, n_rows)
    n_bytes = 8 * (n_columns * (n_rows + n_sampled + 7 * side**2) + 8 * n_rows)
    require_memory(n_bytes, "The map", "Use fewer rows or a smaller grid, or use PCA.")
    principal = fit_pca(data, replace(recipe, k=2), progress.part(0, 0.1))
    points = gathered(data.matrix, data.read, progress.part(0.1, 0.13))
    watched = progress.listener is not None

    def train(steps: Progress) -> Components:
        epochs = _epochs(points, n_sampled, side, recipe.seed)
        work = np.cumsum([0, *(len(rows) for rows, _ in epochs), n_rows])
        ends = (work / work[-1]).tolist()
        units, next_draft = _on_principal_plane(principal, side), time.monotonic() + DRAFT_EVERY_S
        with single_threaded_blas():
            for (rows, radius), start, stop in zip(epochs, ends, ends[1:], strict=False):
                units = units.trained(rows, radius, steps.part(start, stop))
                if watched and (began := time.monotonic()) > next_draft:
                    draft = _components(data, units, units.locate(points, steps.part(stop, stop)))
                    steps(stop, replace(draft, draft=True))
                    next_draft = began + max(
                        (time.monotonic() - began) / DRAFT_SHARE, DRAFT_EVERY_S
                    )
            return _components(data, units, units.locate(points, steps.part(ends[-2], 1)))

    return in_steps(train, progress.part(0.13, 1))


def _epochs(points: Floats, n_sampled: int, side: int, seed: int) -> list[tuple[Floats, float]]:
    """Each epoch's rows and radius. A sample puts the map in order, and all rows settle it."""
    sample = points
    if n_sampled < len(points):
        sample = points[np.sort(np.random.default_rng(seed).choice(len(points), n_sampled, False))]
    ordering = np.geomspace(max(side / 4, LAST_RADIUS), LAST_RADIUS, ORDERING_EPOCHS)
    return [(sample, radius) for radius in ordering] + [(points, LAST_RADIUS)] * SETTLING_EPOCHS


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
