"""Every method, by the name that recipes and the command line use."""

from engine.methods.factor_analysis import FACTOR_ANALYSIS
from engine.methods.gaussian_mixture import GAUSSIAN_MIXTURE
from engine.methods.ica import ICA
from engine.methods.isomap import ISOMAP
from engine.methods.kernel_pca import KERNEL_PCA
from engine.methods.kmeans import KMEANS
from engine.methods.lda import LDA
from engine.methods.lle import LLE
from engine.methods.method import Method
from engine.methods.nmf import NMF
from engine.methods.pca import PCA
from engine.methods.som import SOM
from engine.methods.sparse_pca import SPARSE_PCA
from engine.methods.tsne import TSNE
from engine.methods.umap import UMAP
from engine.methods.varimax import VARIMAX

METHODS: dict[str, Method] = {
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
