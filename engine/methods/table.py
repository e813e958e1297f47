"""Every method, by the name that recipes and the command line use."""

from engine.methods.ica import ICA
from engine.methods.method import Method
from engine.methods.pca import PCA
from engine.methods.varimax import VARIMAX

METHODS: dict[str, Method] = {
    "pca": PCA,
    "varimax": VARIMAX,
    "ica": ICA,
}
