"""Every method, by the name that recipes and the command line use."""

from engine.methods.cluster.gaussian_mixture import GAUSSIAN_MIXTURE
from engine.methods.cluster.kmeans import KMEANS
from engine.methods.decomposition.factor_analysis import FACTOR_ANALYSIS
from engine.methods.decomposition.ica import ICA
from engine.methods.decomposition.kernel_pca import KERNEL_PCA
from engine.methods.decomposition.lda import LDA
from engine.methods.decomposition.nmf import NMF
from engine.methods.decomposition.pca import PCA
from engine.methods.decomposition.sparse_pca import SPARSE_PCA
from engine.methods.decomposition.varimax import VARIMAX
from engine.methods.manifold.graph_methods import ISOMAP, LLE, UMAP
from engine.methods.manifold.som import SOM
from engine.methods.manifold.tsne import TSNE
from engine.methods.method import Method, TableFit

METHODS: dict[str, Method[TableFit]] = {
    "pca": PCA,
    "varimax": VARIMAX,
    "ica": ICA,
    "sparse-pca": SPARSE_PCA,
    "fa": FACTOR_ANALYSIS,
    "lda": LDA,
    "nmf": NMF,
    "kernel-pca": KERNEL_PCA,
    "isomap": ISOMAP,
    "lle": LLE,
    "tsne": TSNE,
    "umap": UMAP,
    "som": SOM,
    "kmeans": KMEANS,
    "gmm": GAUSSIAN_MIXTURE,
}
