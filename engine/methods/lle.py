"""LLE."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

LLE = Method(
    "LLE",
    fit_pca,
    lambda _: False,
    "LLE",
    "For unrolling a densely sampled sheet, keeping each small patch.",
    caution="Long distances and the overall shape mean nothing.",
    on_principal=False,
)
