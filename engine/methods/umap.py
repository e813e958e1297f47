"""UMAP."""

from functools import partial
from importlib import import_module

from engine.arrays import Floats
from engine.data.centred import Centred
from engine.methods.method import Components, Method, Sizes, standalone
from engine.options import Option, settle_options
from engine.parallel import cancellable
from engine.progress import Progress
from engine.recipe import Recipe

SIZES = Sizes(2, 2, 3)
OPTIONS = (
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


def fit_umap(
    data: Centred, recipe: Recipe, progress: Progress, earlier: Components | None = None
) -> Components:
    options = settle_options(OPTIONS, recipe.options)
    load = partial(import_module, "engine.methods.layouts.umap_layout")
    arithmetic = cancellable(load, progress.part(0, 0, "Loading UMAP"))
    from engine.methods.nearby.graph import distinct_rows

    rows = distinct_rows(data, progress.part(0, 0.05))

    def draft(layout: Floats) -> Components:
        return standalone(data, SIZES, scores=rows.scores(layout), draft=True)

    layout, notes = arithmetic.lay_out(
        rows,
        SIZES.k_for(recipe),
        options["neighbours"],
        options["min_distance"],
        recipe.seed,
        draft,
        progress.part(0.05, 1),
    )
    return standalone(data, SIZES, scores=rows.scores(layout), notes=tuple(notes))


UMAP = Method(
    "UMAP",
    fit_umap,
    lambda _: False,
    "UMAP",
    "For seeing clusters and continuous paths, quickly and in many rows.",
    OPTIONS,
    described=(
        "The nearest Euclidean neighbours of each distinct row were joined into a fuzzy graph. The "
        "layout began at the graph's spectral embedding and was refined by stochastic gradient "
        "descent, with five negative samples for each link."
    ),
    caution="Gaps and densities are exaggerated, and it can tear a continuum apart.",
    on_principal=False,
)
