"""NMF."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

NMF = Method(
    "Part",
    fit_pca,
    lambda _: False,
    "NMF",
    "For counts, spectra or images that are sums of parts. The data are not centred.",
    caution="The parts are not unique, and they all change with K.",
    on_principal=False,
)
