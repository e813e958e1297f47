"""k-means."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

KMEANS = Method(
    "PC",
    fit_pca,
    lambda _: False,
    "k-means",
    "For parting rows into round clusters of like size, drawn on the principal axes.",
    caution="It returns clusters even where there are none.",
    on_principal=True,
)
