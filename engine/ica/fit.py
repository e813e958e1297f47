"""From channels to an `Unmixing`: whiten, search, then fix order, sign and scale."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Floats, Numbers, read_only
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Progress
from engine.core.threads import single_threaded_blas
from engine.core.wording import count, listing
from engine.ica.blocks import project
from engine.ica.model import Unmixing
from engine.ica.picard import Contrast, Likelihood, Objective, Search, Whitened
from engine.ica.whitening import mean_and_covariance, whiten
from engine.linalg.signs import signs_of

ALGORITHMS: dict[int | str, str] = {"infomax": "Infomax", "fastica": "FastICA"}
MAX_SOURCES = 256
MAX_CHANNELS = 1024
DEFAULT_ITERATIONS = 1000
TOLERANCE = 1e-5
SUBSET_TOLERANCE = 1e-3
SUBSET_ROWS = 30_000
SUBSET_ROWS_PER_WEIGHT = 20
GAUSSIAN_SPREAD = 0.32  # the deviation of a Gaussian's peakedness, times the root of the rows
LEAST_PEAKEDNESS = 0.01  # speech has about 0.3, and a uniform source -0.1

_OBJECTIVES: dict[str, Objective] = {"infomax": Likelihood(), "fastica": Contrast()}


def unmix(
    samples: Numbers,
    n_sources: int | None = None,
    algorithm: str = "infomax",
    max_iterations: int | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
    unfiltered: Numbers | None = None,
) -> Unmixing:
    """Independent sources of `samples` (n_rows, n_channels); by default as many as their rank.

    If `samples` is a high-passed copy, give the original as `unfiltered`. The mean is then the
    original's, and so is the rounding that the rank is judged by, which a filter hides.
    """
    _check(samples, n_sources, algorithm)
    with single_threaded_blas():
        stored = samples if unfiltered is None else unfiltered
        white = whiten(samples, stored, progress.part(0, 0.1))
        rank = len(white.forward)
        wanted = n_sources or samples.shape[1]
        kept = min(wanted, rank, MAX_SOURCES)
        forward, backward = white.forward[:kept], white.backward[:, :kept]
        values = project(samples, white.mean, forward, progress.part(0.1, 0.2))
        data = Whitened(values, np.eye(kept) * (1 - 1 / len(samples)))
        limit = DEFAULT_ITERATIONS if max_iterations is None else max_iterations
        search, converged = _search(data, algorithm, limit, seed, progress.part(0.2, 0.95))
        weights = search.weights / np.linalg.norm(search.weights, axis=1, keepdims=True)
        mixing = backward @ np.linalg.inv(weights)
        powers = np.sum(mixing**2, axis=0)
        order = np.argsort(-powers, kind="stable")
        signs = signs_of(mixing[:, order])
        weights, mixing = weights[order] * signs[:, None], mixing[:, order] * signs
        notes = [
            *_cap_note(samples.shape[1], wanted, rank),
            *([] if converged else [_limit_note(algorithm, limit)]),
            *_gaussian_note(data, weights, progress.part(0.95, 1)),
        ]
    # Infomax's sources may correlate a little, and then their powers do not add up exactly.
    shares = powers[order] / powers.sum() * min(np.sum(backward**2) / white.power, 1.0)
    arrays = map(read_only, (white.mean, weights @ forward, mixing, forward, shares))
    mean, unmixing, mixing, forward, shares = arrays
    found = Unmixing(
        mean, unmixing, mixing, forward, shares, search.iterations, converged, tuple(notes)
    )
    if unfiltered is not None:
        mean, _ = mean_and_covariance(unfiltered, progress.part(1, 1))
        found = replace(found, mean=read_only(mean))
    progress(1.0)
    return found


def _check(samples: Numbers, n_sources: int | None, algorithm: str) -> None:
    n_rows, n_channels = samples.shape
    if algorithm not in ALGORITHMS:
        raise InputError(f"There is no algorithm {algorithm!r}; use infomax or fastica.")
    if n_sources is not None and n_sources < 1:
        raise InputError(f"The number of sources must be at least 1, not {n_sources}.")
    if n_rows < 2:
        raise InputError(f"ICA needs more than {count(n_rows, 'sample')}.")
    if not 0 < n_channels <= MAX_CHANNELS:
        raise InputError(f"ICA takes 1 to {MAX_CHANNELS:,} channels, not {n_channels:,}.")
    require_memory(
        8 * n_rows * min(n_sources or n_channels, MAX_SOURCES), "ICA", of=(n_rows, "rows")
    )


def _search(
    data: Whitened, algorithm: str, limit: int, seed: int, progress: Progress
) -> tuple[Search, bool]:
    random = np.random.default_rng(seed)
    start = np.linalg.qr(random.standard_normal(data.covariance.shape)).Q
    search = Search(_OBJECTIVES[algorithm], start)
    subset = _subset(data, random)
    search.approach(subset or data, limit, progress)
    if subset is not None:
        search.descend(subset, SUBSET_TOLERANCE, limit // 2, progress.part(0, 0.2))
    return search, search.descend(data, TOLERANCE, limit, progress.part(0.2, 1))


def _subset(data: Whitened, random: np.random.Generator) -> Whitened | None:
    """Random rows to start on. None if that saves little, or if they miss a rare source."""
    n_sources, n_rows = data.values.shape
    size = max(SUBSET_ROWS, SUBSET_ROWS_PER_WEIGHT * n_sources**2)
    if n_rows < 3 * size:
        return None
    values = data.values.take(np.sort(random.integers(n_rows, size=size)), axis=1)
    covariance = (values @ values.T).astype(np.float64) / size
    return Whitened(values, covariance) if np.linalg.eigvalsh(covariance)[0] > 0.5 else None


def _cap_note(n_channels: int, wanted: int, rank: int) -> list[str]:
    if min(wanted, rank) > MAX_SOURCES:
        return [f"ICA finds at most {MAX_SOURCES} sources; the weakest directions were left out."]
    if wanted <= rank:
        return []
    cause = (
        "the rest is silent, or repeats other channels to within rounding"
        if rank < n_channels
        else "there cannot be more sources than channels"
    )
    return [f"Found {count(rank, 'source')}, not {wanted:,}: the rank is {rank:,}, as {cause}."]


def _limit_note(algorithm: str, limit: int) -> str:
    return (
        f"{ALGORITHMS[algorithm]} did not converge in {count(limit, 'iteration')}, so the "
        "components may still be mixed. Raise the iteration limit, or ask for fewer components."
    )


def _gaussian_note(data: Whitened, weights: Floats, progress: Progress) -> list[str]:
    n_sources, n_rows = data.values.shape
    # The search seeks out chance departures, and finds larger ones among more sources.
    chance = (2.5 + np.sqrt(n_sources)) * GAUSSIAN_SPREAD / np.sqrt(n_rows)
    peakedness = np.abs(data.statistics(weights, progress).peakedness)
    gaussian = np.flatnonzero(peakedness < max(chance, LEAST_PEAKEDNESS)) + 1
    if len(gaussian) < 2:
        return []
    return [
        f"Components {listing(gaussian)} are so close to Gaussian that they cannot be told apart: "
        "other blends of them would fit as well."
    ]
