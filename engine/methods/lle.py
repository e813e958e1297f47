"""Locally linear embedding."""

from functools import partial

from engine.methods.method import Method
from engine.methods.nearby.sheets import NEIGHBOURS, fit_sheet
from engine.options import Option

OPTIONS = (
    NEIGHBOURS,
    Option(
        "landmarks",
        "Landmarks",
        "How many rows are fitted; the others are placed among them. "
        "Default: all of a thin sheet, or else 5,000.",
        least=20,
        most=20_000,
    ),
)

LLE = Method(
    "LLE",
    partial(fit_sheet, "engine.methods.nearby.patches", OPTIONS),
    lambda _: False,
    "LLE",
    "For unrolling a densely sampled sheet, keeping each small patch.",
    OPTIONS,
    described=(
        "Each distinct row was written as a weighted mean of its nearest neighbours, with a ridge "
        "of 0.001 times the trace. The components are the centred vectors that these weights "
        "rebuild best, with unit variance, each signed so that its largest score is positive."
    ),
    caution="Long distances and the overall shape mean nothing.",
    on_principal=False,
)
