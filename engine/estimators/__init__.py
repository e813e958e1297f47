"""The methods as scikit-learn estimators.

The engine's k-means and mixture are scikit-learn's own, so those two are passed on as they are.
"""

from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from engine.estimators.decomposition import (
    ICA,
    LDA,
    NMF,
    FactorAnalysis,
    FastICA,
    KernelPCA,
    SparsePCA,
    Varimax,
)
from engine.estimators.manifold import SOM, TSNE, UMAP, Isomap, LocallyLinearEmbedding
from engine.estimators.pca import PCA

__all__ = [
    "ICA",
    "LDA",
    "NMF",
    "PCA",
    "SOM",
    "TSNE",
    "UMAP",
    "FactorAnalysis",
    "FastICA",
    "GaussianMixture",
    "Isomap",
    "KMeans",
    "KernelPCA",
    "LocallyLinearEmbedding",
    "SparsePCA",
    "Varimax",
]
