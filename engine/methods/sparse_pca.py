"""Sparse PCA."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

SPARSE_PCA = Method(
    "SPC",
    fit_pca,
    lambda _: False,
    "Sparse PCA",
    "For axes that are easy to name: each uses only a few columns.",
    caution="Its components are correlated, and a zero does not show that a column is irrelevant.",
    on_principal=False,
)
