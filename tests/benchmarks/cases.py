"""Every feature that the whole-app benchmark times."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.methods.registry import METHODS
from tests.benchmarks import peers
from tests.benchmarks.inputs import N_GROUPS
from tests.benchmarks.peers import N_LATENTS, K


@dataclass(frozen=True)
class Case:
    """One feature, on an input of `kind` at `size` and at ten times that.

    gesture: the name of a function in `gestures`, and its arguments.
    command: the subcommand and its flags; empty if only the window has the feature.
    step: which of the command's own `seconds` is the engine's time.
    """

    title: str
    kind: str
    size: int
    gesture: tuple
    command: str = ""
    peer_name: str = ""
    peer: Callable | None = None
    step: str = "fit"


def _reading(title, kind, size, *peer):
    return Case(f"Open {title}", kind, size, ("opening",), f"reduce -k {K}", *peer, step="read")


def _method(name, size, peer=None, peer_name="scikit-learn", k=K, **options):
    flags = "".join(f" --{option} {value}" for option, value in options.items())
    command = f"reduce --method {name} -k {k}{flags}"
    gesture = ("fitting", name, k, options)
    return Case(METHODS[name].title, "table", size, gesture, command, peer_name * bool(peer), peer)


def _latents(title, name, *peer):
    command = f"trajectories --method {name} -k {N_LATENTS}"
    gesture = ("finding_latents", name, N_LATENTS)
    return Case(f"Trajectories, {title}", "spikes", 24, gesture, command, *peer)


SKLEARN = "scikit-learn"
REDUCE = f"reduce -k {K}"
CASES = {
    "csv": _reading("CSV", "csv", 60_000, "pyarrow", peers.csv),
    "xlsx": _reading("XLSX", "xlsx", 3_000, "fastexcel", peers.xlsx),
    "parquet": _reading("Parquet", "table", 30_000, "pyarrow", peers.parquet),
    "pca": _method("pca", 30_000, peers.pca),
    "pca-wide": Case(
        "PCA, wide", "wide", 10_000, ("fitting", "pca", K, {}), REDUCE, SKLEARN, peers.pca
    ),
    "varimax": _method("varimax", 30_000),
    "ica": _method("ica", 30_000, peers.ica),
    "sparse-pca": _method("sparse-pca", 800, peers.sparse_pca),
    "fa": _method("fa", 8_000, peers.factors),
    "lda": _method("lda", 30_000, peers.lda),
    "nmf": _method("nmf", 8_000, peers.nmf),
    "kernel-pca": _method("kernel-pca", 800, peers.kernel_pca),
    "isomap": _method("isomap", 600, peers.isomap, k=2),
    "lle": _method("lle", 600, peers.lle, k=2),
    "tsne": _method("tsne", 800, peers.open_tsne, "openTSNE", k=2),
    "umap": _method("umap", 800, peers.umap, "umap-learn", k=2),
    "som": _method("som", 3_000, peers.som, "MiniSom", k=2),
    "kmeans": _method("kmeans", 8_000, peers.kmeans, clusters=N_GROUPS),
    "gmm": _method("gmm", 800, peers.mixture, clusters=N_GROUPS),
    "stability": Case(
        "Stability",
        "table",
        3_000,
        ("turning_to", "stability"),
        f"stability -k {K}",
        SKLEARN,
        peers.bootstrap,
    ),
    "reconstruct": Case(
        "Reconstruct", "table", 30_000, ("turning_to", "reconstruct"), f"{REDUCE} --rebuild"
    ),
    "instant": Case(
        "Separate, no delays", "voices", 20, ("separating",), "separate", SKLEARN, peers.voices
    ),
    "room": Case(
        "Separate, room", "room", 4, ("separating",), "separate", "pyroomacoustics", peers.room
    ),
    "latent-pca": _latents("PCA", "pca", SKLEARN, peers.latent_pca),
    "latent-fa": _latents("FA", "fa", SKLEARN, peers.latent_factors),
    "gpfa": _latents("GPFA", "gpfa", "Elephant", peers.elephant),
    "compare": Case("Compare PCA and t-SNE", "table", 800, ("turning_to", "compare")),
    "save": Case("Save a project", "table", 30_000, ("saving",)),
    "reopen": Case("Open a project", "table", 30_000, ("reopening",)),
    "save-wide": Case("Save a project, wide", "wide", 10_000, ("saving",)),
    "reopen-wide": Case("Open a project, wide", "wide", 10_000, ("reopening",)),
    "report": Case("Report", "table", 30_000, ("reporting",), f"{REDUCE} --report"),
}
assert set(METHODS) <= set(CASES), "every method needs a case"
