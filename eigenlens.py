"""Fast, exact PCA, ICA and related methods, with a window to look at them in.

Each name is loaded on first use, so importing this costs nothing and starts no Qt.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.api import load, reduce, separate, stability, trajectories
    from engine.core.errors import InputError
    from engine.estimators import (
        ICA,
        LDA,
        NMF,
        PCA,
        SOM,
        TSNE,
        UMAP,
        FactorAnalysis,
        FastICA,
        GaussianMixture,
        Isomap,
        KernelPCA,
        KMeans,
        LocallyLinearEmbedding,
        SparsePCA,
        Varimax,
    )
    from gui.show import Viewer, show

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
    "InputError",
    "Isomap",
    "KMeans",
    "KernelPCA",
    "LocallyLinearEmbedding",
    "SparsePCA",
    "Varimax",
    "Viewer",
    "load",
    "reduce",
    "separate",
    "show",
    "stability",
    "trajectories",
]

_HOMES = {
    "InputError": "engine.core.errors",
    **dict.fromkeys(("load", "reduce", "separate", "stability", "trajectories"), "engine.api"),
    **dict.fromkeys(("Viewer", "show"), "gui.show"),
}


def _load(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("eigenlens")
    if name not in __all__:
        raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")
    _refuse_namesakes()
    found = globals()[name] = getattr(import_module(_HOMES.get(name, "engine.estimators")), name)
    return found


def _refuse_namesakes() -> None:
    """Only a checkout has plain names, which a user's own modules can hide."""
    for name in () if __package__ else ("engine", "gui", "resources"):
        origin = Path(getattr(find_spec(name), "origin", None) or name).resolve()
        if origin.parent != Path(__file__).resolve().with_name(name):
            raise ImportError(
                f"{origin} hides the {name!r} of Eigenlens's checkout. Rename it, or install "
                "Eigenlens without -e, which leaves it only the name 'eigenlens'."
            )


def _command() -> int:
    from main import main

    return main()


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if TYPE_CHECKING:
    __version__: str
else:  # hidden from type checkers, which would take any misspelt name for one of ours
    __getattr__ = _load

if __name__ == "__main__":
    sys.exit(_command())
