"""Isomap."""

from functools import partial

from engine.methods.method import Method
from engine.methods.nearby.sheets import NEIGHBOURS, fit_sheet
from engine.options import Option

OPTIONS = (
    NEIGHBOURS,
    Option(
        "landmarks",
        "Landmarks",
        "How many rows distances are measured from. With one for every row, the map is exact.",
        500,
        least=20,
        most=5_000,
    ),
)

ISOMAP = Method(
    "Isomap",
    partial(fit_sheet, "engine.methods.nearby.geodesics", OPTIONS),
    lambda _: False,
    "Isomap",
    "For unrolling one curved sheet, keeping the distances along it.",
    OPTIONS,
    described=(
        "Each distinct row was linked to its nearest neighbours by Euclidean distance. Shortest "
        "paths from the landmarks along these links were mapped by classical scaling, and each "
        "component was signed so that its largest score is positive."
    ),
    caution="A single false link across a fold bends the whole map.",
    on_principal=False,
)
