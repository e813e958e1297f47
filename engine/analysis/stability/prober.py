"""Runs replicates of a perturbation, and streams what they show."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar, cast

import numpy as np

from engine.analysis.stability.outcome import Stability
from engine.analysis.stability.perturbation import (
    LARGEST_NOISE,
    SMALLEST_NOISE,
    Noise,
    Perturbation,
    Rounding,
)
from engine.analysis.stability.refit import Refit, Replicates, Space
from engine.analysis.stability.resampling import (
    QUICK,
    THOROUGH,
    Budget,
    Drawing,
    allowing_for_imputation,
    choose_drawing,
    plan_bootstrap,
)
from engine.core.arrays import Floats, Ints, read_only
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Progress
from engine.core.threads import in_threads, single_threaded_blas, thread_count
from engine.core.wording import count
from engine.data.moments import EPSILON
from engine.methods.result import Result

SIZES = np.geomspace(SMALLEST_NOISE, LARGEST_NOISE, 17)
LOST_DEG = 45.0  # the median turn of two tied axes, past which first order says nothing
N_DRAWS = 200
MAX_NEIGHBORS = 100

Kept = TypeVar("Kept")

AXES_STEPS = (10, 20, 40, 60)
MAX_AXES = 100
MAX_REPLICATES = 2000
QUICK_AXES = 20
QUICK_REPLICATES = 100
SWEEP_REPLICATES = 24
ROW_BYTES = 48  # for dealing the rows into bundles; the cells are read block by block
FIRST_PREVIEW_S = 0.006
PREVIEW_S = 0.05


@dataclass(frozen=True, eq=False)
class Sweep:
    """Medians at each of `sizes`: (n_sizes, n_axes) for axes, (n_sizes,) for the first `k`."""

    k: int
    sizes: Floats
    axis_angles_deg: Floats
    subspace_angles_deg: Floats
    predicted_axis_deg: Floats
    predicted_subspace_deg: Floats
    notes: tuple[str, ...]


def predict(space: Space, n_axes: int, k: int) -> tuple[Floats, Floats]:
    """First-order median angles in degrees, of each axis and of the first `k` together."""
    near, far = _turn_variances(space, n_axes)
    turns = np.random.default_rng(0).standard_normal((N_DRAWS, *near.shape)) * np.sqrt(near)
    by_axis = np.median(np.sum(turns**2, axis=2), axis=0) + far
    leaving = turns[:, :k, k:]
    products = leaving @ leaving.transpose(0, 2, 1) + np.diag(far[:k])
    together = np.median(np.linalg.eigvalsh(products)[:, -1])
    angles = np.degrees(np.outer(SIZES, np.sqrt(np.append(by_axis, together))))
    return np.minimum(angles[:, :-1], LOST_DEG), np.minimum(angles[:, -1], LOST_DEG)


def _turn_variances(space: Space, n_axes: int) -> tuple[Floats, Floats]:
    """Under noise of size 1, the variance of each axis's turn, in radians, towards each near
    component (n_axes, n_near), and summed over all other directions (n_axes,).
    """
    result = space.result
    n_near = min(result.n_components, MAX_NEIGHBORS)
    n_far = space.width - n_near
    squares = result.axes[:, :n_near] ** 2
    variances = result.variances[:n_near] / result.variances[0]
    if n_far:  # they stand as one more direction, of their mean variance
        rest = max(result.total_variance / result.variances[0] - variances.sum(), 0) / n_far
        squares = np.column_stack([squares, np.maximum(1 - squares.sum(axis=1), 0) / n_far])
        variances = np.append(variances, min(rest, variances[-1]))
    own, noise = variances[:n_axes, None], result.preprocessed.data.spread**2 @ squares
    coupling = own * noise + variances * noise[:n_axes, None]
    if space.standardises:  # standardising anew takes back the part that only rescales columns
        overlap = squares[:, :n_axes].T @ squares
        coupling -= result.variances[0] * (own + variances) ** 2 * overlap
    gaps = np.maximum(np.abs(own - variances), EPSILON * own)
    turns = np.maximum(coupling, 0) / result.variances[0] / (gaps**2 * (space.n_rows - 1))
    np.fill_diagonal(turns, 0)
    return turns[:, :n_near], n_far * turns[:, -1]


def axes_to_probe(result: Result, k: int) -> int:
    """Enough to see past `k`, in steps so coarse that moving K seldom changes it."""
    wanted = next((step for step in AXES_STEPS if step > k), MAX_AXES)
    return min(wanted, result.n_components)


def quick_verdict(result: Result, progress: Progress = SILENT) -> Stability:
    """The resampling verdict, approximated as far as it takes to be quick."""
    n_axes = min(axes_to_probe(result, result.k_for(result.recipe)), QUICK_AXES)
    prober = Prober(result, n_axes, result.recipe.seed, budget=QUICK)
    return prober.probe(Perturbation("resampling"), QUICK_REPLICATES, progress)


def random_for(seed: int, replicate: int) -> np.random.Generator:
    """Each replicate has its own stream, whatever the size, the batch or the number of cores."""
    return np.random.default_rng([seed, replicate + 1])


class Prober:
    """Probes the first `n_axes` axes of a PCA, from any thread.

    `units` has a number for each row of the data set; rows that share one are resampled together.
    Without them, rows in time are drawn by trial or in blocks, unless `single_rows` forbids it.
    What a kind of perturbation needs at every size is prepared at its first use, and kept.
    """

    def __init__(
        self,
        result: Result,
        n_axes: int,
        seed: int = 0,
        units: Ints | None = None,
        progress: Progress = SILENT,
        budget: Budget = THOROUGH,
        single_rows: bool = False,
    ) -> None:
        result.require_samples("Stability")
        if result.recipe.method != "pca":
            raise InputError("Stability is measured for PCA only. Choose PCA as the method.")
        if not 1 <= n_axes <= MAX_AXES:
            raise InputError(f"From 1 to {MAX_AXES} axes can be probed, not {n_axes}.")
        if seed < 0:
            raise InputError(f"The seed must be 0 or more, not {seed}.")
        if units is not None and np.shape(units) != (result.dataset.n_rows,):
            raise InputError(f"Each of the {result.dataset.n_rows:,} rows needs one group.")
        n_rows = len(result.rows)
        require_memory(ROW_BYTES * n_rows, "Probing stability", of=(n_rows, "rows"))
        self.result, self.n_axes = result, min(n_axes, result.n_components)
        self._seed, self._budget, self._single_rows = seed, budget, single_rows
        self._space = Space(result, min(n_axes + 1, result.n_components))
        self._units = None
        if units is not None:
            self._units = np.unique(np.asarray(units)[result.rows], return_inverse=True)[1]
        self._kept: dict[str, object] = {}
        self._locks = {
            kind: threading.Lock() for kind in ("noise", "rounding", "resampling", "drawing")
        }
        progress(1.0)

    def probe(
        self, perturbation: Perturbation, replicates: int = 200, progress: Progress = SILENT
    ) -> Stability:
        """Unfinished results go to `progress` as previews: one at once, then every 50 ms or so."""
        if not 1 <= replicates <= MAX_REPLICATES:
            raise InputError(
                f"The replicates must be from 1 to {MAX_REPLICATES:,}, not {replicates}."
            )
        with single_threaded_blas():
            space, refit, notes = self._plan(perturbation, progress.part(0, 0.05))
            progress = progress.part(0.05, 1)
            drawing = self._drawing(SILENT) if perturbation.kind == "resampling" else None
            store = Replicates(space, replicates)
            if store.n_with_loadings < replicates:
                notes += (
                    f"To save memory, loading intervals use the first {store.n_with_loadings} "
                    "replicates.",
                )

            def work(indices: Iterator[int]) -> None:
                for index in indices:
                    store.record(index, refit(random_for(self._seed, index)))

            done, batch, started = 0, thread_count(), time.perf_counter()
            due = started + FIRST_PREVIEW_S
            while done < replicates:
                stop = min(done + batch, replicates)
                step = progress.part(done / replicates, stop / replicates)
                in_threads(work, range(done, stop), step)
                done, now = stop, time.perf_counter()
                if now >= due and done < replicates:
                    preview = Stability(
                        perturbation, self.n_axes, done, False, notes, store, drawing
                    )
                    progress(done / replicates, preview)
                    due = now + PREVIEW_S
                batch = thread_count() * (
                    int((due - now) * done / (now - started) / thread_count()) + 1
                )
        progress(1.0)
        return Stability(perturbation, self.n_axes, replicates, True, notes, store, drawing)

    def sweep(self, k: int, progress: Progress = SILENT) -> Sweep:
        """Median angles, measured and predicted, over all sizes of noise."""
        if not 1 <= k <= self.n_axes:
            raise InputError(f"K must be from 1 to {self.n_axes}, the axes probed, not {k}.")
        axes, together = np.empty((len(SIZES), self.n_axes)), np.empty(len(SIZES))
        without_previews = Progress(lambda fraction, _message, _preview: progress(fraction))
        for index, (size, step) in enumerate(without_previews.parts(SIZES)):
            found = self.probe(Perturbation("noise", float(size)), SWEEP_REPLICATES, step)
            axes[index] = np.median(found.axis_angles_deg, axis=0)
            together[index] = np.median(found.subspace_angles_deg(k))
        with single_threaded_blas():
            predicted = predict(self._space, self.n_axes, k)
        return Sweep(k, read_only(SIZES), axes, together, *predicted, self._noise().notes)

    def _plan(
        self, perturbation: Perturbation, progress: Progress
    ) -> tuple[Space, Refit, tuple[str, ...]]:
        if perturbation.kind != "resampling" and self._space.width > self._space.max_width:
            raise InputError(
                f"For {count(self.n_axes, 'axis', 'axes')}, noise and rounding can be tried on up "
                f"to {self._space.max_width:,} columns, not {self._space.width:,}. "
                "Resample the rows instead, or fit fewer columns."
            )
        if perturbation.kind == "noise":
            noise, spread = self._noise(), self.result.preprocessed.data.spread
            return self._space, partial(noise.refit, perturbation.size * spread), noise.notes
        if perturbation.kind == "rounding":
            rounding = self._once("rounding", partial(Rounding, self._space, self._noise))
            return self._space, *rounding.to(perturbation.decimals)
        drawing, progress = self._drawing(progress.part(0, 0.3)), progress.part(0.3, 1)
        space, on_gaps = allowing_for_imputation(self._space, self._budget)
        plan = partial(plan_bootstrap, space, drawing, self._budget, self._seed, progress)
        space, refit, notes = self._once("resampling", plan)
        return space, refit, (*notes, *drawing.notes, *on_gaps)

    def _drawing(self, progress: Progress) -> Drawing:
        choose = partial(choose_drawing, self.result, self._units, self._single_rows)
        return self._once("drawing", partial(choose, progress))

    def _noise(self) -> Noise:
        return self._once("noise", partial(Noise, self._space))

    def _once(self, kind: str, prepare: Callable[[], Kept]) -> Kept:
        with self._locks[kind]:
            if kind not in self._kept:
                self._kept[kind] = prepare()
            return cast(Kept, self._kept[kind])
