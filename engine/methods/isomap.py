"""Isomap."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

ISOMAP = Method(
    "Isomap",
    fit_pca,
    lambda _: False,
    "Isomap",
    "For unrolling one curved sheet, keeping the distances along it.",
    caution="A single false link across a fold bends the whole map.",
    on_principal=False,
)
