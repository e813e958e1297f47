"""Isomap, LLE and UMAP as methods. Their solvers are slow to import, so each loads on first use."""

from functools import partial
from importlib import import_module

from engine.core.arrays import Floats
from engine.core.options import Option, settle_options
from engine.core.progress import Progress
from engine.core.threads import cancellable
from engine.data.centred import Centred
from engine.data.recipe import Recipe
from engine.methods.method import Components, Method, Sizes, standalone

USUAL_K = 3
MAX_K = 10

NEIGHBORS = Option(
    "neighbours",
    "Neighbours",
    "How many nearest rows each is linked to. Too few tear the sheet; too many cross its folds.",
    12,
    least=2,
    most=200,
)
ISOMAP_OPTIONS = (
    NEIGHBORS,
    Option(
        "landmarks",
        "Landmarks",
        "How many rows distances are measured from. With one for every row, the map is exact.",
        500,
        least=20,
        most=5_000,
    ),
)
LLE_OPTIONS = (
    NEIGHBORS,
    Option(
        "landmarks",
        "Landmarks",
        "How many rows are fitted; the others are placed among them. "
        "Default: all of a thin sheet, or else 5,000.",
        least=20,
        most=20_000,
    ),
)
SIZES = Sizes(2, 2, 3)
UMAP_OPTIONS = (
    Option(
        "neighbours",
        "Neighbours",
        "Rows in each neighbourhood, with the row itself. Few show detail; many, the broad shape.",
        15,
        least=3,
        most=200,
    ),
    Option(
        "min_distance",
        "Min. distance",
        "How closely rows may pack in the map. Small values give tight clumps.",
        0.1,
        least=0,
        most=1,
        decimals=2,
        slider=True,
    ),
)


def fit_manifold(
    module: str,
    options: tuple[Option, ...],
    data: Centred,
    recipe: Recipe,
    progress: Progress,
    earlier: Components | None = None,
) -> Components:
    """`module` names the arithmetic, which is slow to import; it has a function `unroll`."""
    settled = settle_options(options, recipe.options)
    arithmetic = cancellable(partial(import_module, module), progress.part(0, 0))
    from engine.methods.neighbors.graph import distinct_rows

    rows = distinct_rows(data, progress.part(0, 0.05))
    most = min(MAX_K, data.shape[1], len(rows.points) - 1)
    sizes = Sizes(1, min(USUAL_K, most), most)
    layout, notes = arithmetic.unroll(
        rows,
        sizes.k_for(recipe),
        settled["neighbours"],
        settled["landmarks"],
        recipe.seed,
        progress.part(0.05, 1, "Unrolling the rows"),
    )
    return standalone(data, sizes, scores=rows.scores(layout), notes=tuple(notes))


ISOMAP = Method(
    "Isomap",
    partial(fit_manifold, "engine.methods.manifold.isomap", ISOMAP_OPTIONS),
    lambda _: False,
    "Isomap",
    "For unrolling one curved sheet, keeping the distances along it.",
    ISOMAP_OPTIONS,
    described=(
        "Each distinct row was linked to its nearest neighbours by Euclidean distance. Shortest "
        "paths from the landmarks along these links were mapped by classical scaling, and each "
        "component was signed so that its largest score is positive."
    ),
    caution="A single false link across a fold bends the whole map.",
    on_principal=False,
)


LLE = Method(
    "LLE",
    partial(fit_manifold, "engine.methods.manifold.lle", LLE_OPTIONS),
    lambda _: False,
    "LLE",
    "For unrolling a densely sampled sheet, keeping each small patch.",
    LLE_OPTIONS,
    described=(
        "Each distinct row was written as a weighted mean of its nearest neighbours, with a ridge "
        "of 0.001 times the trace. The components are the centred vectors that these weights "
        "rebuild best, with unit variance, each signed so that its largest score is positive."
    ),
    caution="Long distances and the overall shape mean nothing.",
    on_principal=False,
)


def fit_umap(
    data: Centred,
    recipe: Recipe,
    progress: Progress,
    earlier: Components | None = None,
    sizes: Sizes = SIZES,
) -> Components:
    """UMAP."""
    options = settle_options(UMAP_OPTIONS, recipe.options)
    load = partial(import_module, "engine.methods.manifold.umap")
    arithmetic = cancellable(load, progress.part(0, 0, "Loading UMAP"))
    from engine.methods.neighbors.graph import distinct_rows

    rows = distinct_rows(data, progress.part(0, 0.05))

    def draft(layout: Floats) -> Components:
        return standalone(data, sizes, scores=rows.scores(layout), draft=True)

    layout, notes = arithmetic.lay_out(
        rows,
        sizes.k_for(recipe),
        options["neighbours"],
        options["min_distance"],
        recipe.seed,
        draft,
        progress.part(0.05, 1),
    )
    return standalone(data, sizes, scores=rows.scores(layout), notes=tuple(notes))


UMAP = Method(
    "UMAP",
    fit_umap,
    lambda _: False,
    "UMAP",
    "For seeing clusters and continuous paths, quickly and in many rows.",
    UMAP_OPTIONS,
    described=(
        "The nearest Euclidean neighbours of each distinct row were joined into a fuzzy graph. The "
        "layout began at the graph's spectral embedding and was refined by stochastic gradient "
        "descent, with five negative samples for each link."
    ),
    caution="Gaps and densities are exaggerated, and it can tear a continuum apart.",
    on_principal=False,
)
