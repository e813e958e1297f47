"""Kernel PCA."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

KERNEL_PCA = Method(
    "KPC",
    fit_pca,
    lambda _: False,
    "Kernel PCA",
    "For curved structure, such as rings, when new rows must be placed too.",
    caution="The picture depends on the kernel and its width, and its axes have no units.",
    on_principal=False,
)
