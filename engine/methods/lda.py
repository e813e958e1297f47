"""LDA (supervised)."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

LDA = Method(
    "LD",
    fit_pca,
    lambda _: False,
    "LDA (supervised)",
    "For the axes that best part known groups. It is supervised: it uses a label.",
    caution="It is told the groups, so their separation here is no evidence that they differ.",
    on_principal=False,
)
