"""What Isomap and LLE share: both unroll a sheet, from neighbours and landmarks."""

from functools import partial
from importlib import import_module

from engine.data.centred import Centred
from engine.methods.method import Components, Sizes, standalone
from engine.options import Option, settle_options
from engine.parallel import cancellable
from engine.progress import Progress
from engine.recipe import Recipe

USUAL_K = 3
MOST_K = 10

NEIGHBOURS = Option(
    "neighbours",
    "Neighbours",
    "How many nearest rows each is linked to. Too few tear the sheet; too many cross its folds.",
    12,
    least=2,
    most=200,
)


def fit_sheet(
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
    from engine.methods.nearby.graph import distinct_rows

    rows = distinct_rows(data, progress.part(0, 0.05))
    most = min(MOST_K, data.shape[1], len(rows.points) - 1)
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
