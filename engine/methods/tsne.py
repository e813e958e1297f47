"""t-SNE."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

TSNE = Method(
    "tSNE",
    fit_pca,
    lambda _: False,
    "t-SNE",
    "For seeing clusters: it keeps each row near its neighbours.",
    caution="The distances between clusters, and their sizes, mean nothing.",
    on_principal=False,
)
