"""Factor analysis."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

FACTOR_ANALYSIS = Method(
    "F",
    fit_pca,
    lambda _: False,
    "Factor analysis",
    "For noisy measures of a few hidden causes: it models only what columns share.",
    caution="Any rotation fits equally well, so a factor is not proof of a cause.",
    on_principal=False,
)
