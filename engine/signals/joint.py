"""Two channels against each other at each step of ICA, with the PCA and ICA directions."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats
from engine.ica import Unmixing
from engine.signals.separation import Channels, Separation

MAX_POINTS = 4000
MAX_DIRECTIONS = 5
_NONE: Floats = np.empty((2, 0))


@dataclass(frozen=True, eq=False)
class Step:
    """`points` (2, n), and (2, n_directions) for each kind of direction."""

    title: str
    axis_names: tuple[str, str]
    points: Floats
    pca: Floats
    ica: Floats


def joint_steps(
    channels: Channels, pair: tuple[int, int], separation: Separation | None
) -> list[Step]:
    """The true sources if they are known, then mixed, whitened and, once it exists, separated."""
    n_frames = len(channels.samples)
    moments = np.random.default_rng(0).choice(n_frames, min(n_frames, MAX_POINTS), replace=False)
    mixed = _centred(channels.samples[moments][:, list(pair)].T)
    variances, axes = np.linalg.eigh(mixed @ mixed.T / len(moments))
    deviations = np.sqrt(np.maximum(variances, 1e-12 * variances.max() or 1))
    whitening = axes / deviations @ axes.T
    pca, ica, chosen = (axes * deviations)[:, ::-1], _NONE, [0, 1]
    model = separation.model if separation else None
    if isinstance(model, Unmixing):
        seen = model.mixing[list(pair)]
        strongest = np.argsort(-np.linalg.norm(whitening @ seen, axis=0))[:MAX_DIRECTIONS]
        ica, chosen = seen[:, strongest], sorted(strongest[:2].tolist())
    names = (channels.names[pair[0]], channels.names[pair[1]])
    steps = []
    if truth := channels.signal.truth:
        voices = (truth.names[0], truth.names[1])
        steps.append(Step("True sources", voices, _unit(truth.images[:2, moments]), _NONE, _NONE))
    steps.append(Step("Mixed", names, mixed, pca, ica))
    whitened = (whitening @ each for each in (mixed, pca, ica))
    steps.append(Step("Whitened", ("Whitened 1", "Whitened 2"), *whitened))
    if separation and len(separation.sources) > 1:
        names = (separation.names[chosen[0]], separation.names[chosen[1]])
        points = _unit(separation.sources[:, moments][chosen])
        # With more channels than these two, their principal axes have no place among the sources.
        exact = isinstance(model, Unmixing) and model.unmixing.shape == (2, 2)
        moved = np.linalg.solve(seen, pca) if exact else _NONE
        steps.append(Step("Separated", names, points, moved, np.eye(2) if ica.size else _NONE))
    return steps


def _centred(points: Floats) -> Floats:
    return np.asarray(points - points.mean(axis=1, keepdims=True, dtype=np.float64))


def _unit(points: Floats) -> Floats:
    deviations = points.std(axis=1, keepdims=True, dtype=np.float64)
    return np.asarray(_centred(points) / np.where(deviations > 0, deviations, 1))
