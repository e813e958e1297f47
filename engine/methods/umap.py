"""UMAP."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

UMAP = Method(
    "UMAP",
    fit_pca,
    lambda _: False,
    "UMAP",
    "For seeing clusters and continuous paths, quickly and in many rows.",
    caution="Gaps and densities are exaggerated, and it can tear a continuum apart.",
    on_principal=False,
)
