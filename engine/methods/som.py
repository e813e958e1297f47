"""Self-organising map."""

from engine.methods.method import Method
from engine.methods.pca import fit_pca

SOM = Method(
    "SOM",
    fit_pca,
    lambda _: False,
    "Self-organising map",
    "For sorting rows onto a grid on which neighbouring cells are alike.",
    caution="Cells are evenly spaced whatever the true distances; the Grid page shows those.",
    on_principal=False,
)
