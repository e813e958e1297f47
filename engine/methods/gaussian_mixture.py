"""Gaussian mixture."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

GAUSSIAN_MIXTURE = Method(
    "PC",
    fit_pca,
    lambda _: False,
    "Gaussian mixture",
    "For stretched or overlapping clusters, drawn on the principal axes.",
    caution="One skewed group can be cut into several.",
    on_principal=True,
)
