"""Every method, by the name that recipes and the command line use."""

from engine.methods.method import Method
from engine.methods.pca import PCA

METHODS: dict[str, Method] = {
    "pca": PCA,
}
