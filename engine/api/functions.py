"""The public functions. Every flag of the command of the same name is a keyword.

Rows, components and sources are given by position, from 0. Notes and files count them from 1.
"""

import os
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, Literal

from engine.api.inputs import paths_in
from engine.api.keywords import BadInput, call
from engine.api.results import (
    AxisStability,
    Labels,
    LatentPaths,
    Project,
    Reduction,
    Sources,
    results_of,
)
from engine.core.errors import InputError
from engine.project.archive import read_project

Data = Any
"""A path, an array, or a pandas or polars frame."""

Place = str | os.PathLike[str]
Names = Hashable | Iterable[Hashable] | None
Numbers = int | Iterable[int] | None
Setting = str | float | Iterable[str] | Iterable[int] | None


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    """A function's keywords, from its `locals()`."""
    named = {name: value for name, value in arguments.items() if name not in ("data", "options")}
    return named | dict(arguments["options"])


def reduce(
    data: Data,
    k: int | str | None = None,
    *,
    method: str = "pca",
    variance: float | None = None,
    scale: str | None = None,
    gaps: Literal["fill", "drop"] | None = None,
    max_gaps: int | None = None,
    columns: Names = None,
    label: Names = None,
    ignore: Names = None,
    exclude: Numbers = None,
    transpose: bool | None = None,
    labels: Data = None,
    preset: Literal["auto", "none", "counts"] | None = None,
    flip: Numbers = None,
    suggest: bool = False,
    trust: bool = False,
    project: Data = None,
    rate_hz: float | None = None,
    seed: int = 0,
    out: Place | None = None,
    **options: Setting,
) -> Reduction:
    """Fit a table by PCA or another `method`, as `eigenlens reduce` does.

    k: the components to keep, or a rule such as "parallel". By default, those that hold 90 %.
    scale: "standard", the default except for images and spikes, or "none" to centre only.
    exclude: the positions of rows to leave out, or a mask that is True for them.
    transpose: whether the samples are in columns. By default the table's names and values decide.
    labels: a sample sheet, as a path or a frame, whose columns label the rows by id.
    preset: the steps to start with. By default raw gene counts get theirs, and other data none.
    project: a second table, whose rows are placed on the fitted axes.
    options: the command's other flags, such as `perplexity=50` or `sheet="Plate 2"`.
    """
    work, report = call("reduce", data, _given(locals()))
    return Reduction(work, report, Labels(data, work), project)


def stability(
    data: Data,
    k: int | None = None,
    *,
    replicates: int | None = None,
    noise: float | None = None,
    round: int | None = None,
    trials: str | None = None,
    single_rows: bool = False,
    scale: str | None = None,
    gaps: Literal["fill", "drop"] | None = None,
    max_gaps: int | None = None,
    columns: Names = None,
    label: Names = None,
    ignore: Names = None,
    exclude: Numbers = None,
    transpose: bool | None = None,
    labels: Data = None,
    preset: Literal["auto", "none", "counts"] | None = None,
    flip: Numbers = None,
    rate_hz: float | None = None,
    seed: int = 0,
    out: Place | None = None,
    **options: Setting,
) -> AxisStability:
    """Say which principal axes hold when the rows are resampled, as `eigenlens stability` does.

    noise, round: instead, add this share of each column's deviation, or keep so many decimals.
    trials: the column in which rows agree that are to be resampled together.
    """
    work, report = call("stability", data, _given(locals()))
    return AxisStability(work, report, Labels(data, work))


def separate(
    data: Data,
    *,
    rate_hz: float | None = None,
    audible: bool | None = None,
    method: str | None = None,
    sources: int | None = None,
    frame: int | None = None,
    max_iterations: int | None = None,
    remove: Numbers = None,
    columns: Names = None,
    label: Names = None,
    ignore: Names = None,
    seed: int = 0,
    out: Place | None = None,
    **options: Setting,
) -> Sources:
    """Part a recording into its sources, as `eigenlens separate` does.

    data: a file, a list of sound files, or (n_frames, n_channels) samples with their `rate_hz`.
    audible: whether the samples are sound. By default they are from 8,000 Hz up.
    remove: the positions of the sources that `cleaned` is to be without.
    """
    keywords = _given(locals())
    if rate_hz is None and not paths_in(data):
        raise BadInput("An array or a frame needs rate_hz, its rows in each second.")
    work, report = call("separate", data, keywords)
    return Sources(work, report, Labels(data, work))


def trajectories(
    data: Data,
    k: int | Literal["cv"] | None = None,
    *,
    method: str | None = None,
    scale: str | None = None,
    condition: str | None = None,
    align: str | None = None,
    bin_ms: int | None = None,
    smooth_ms: int | None = None,
    columns: Names = None,
    label: Names = None,
    ignore: Names = None,
    exclude_trials: Numbers = None,
    order: Numbers = None,
    flip: Numbers = None,
    rate_hz: float | None = None,
    seed: int = 0,
    out: Place | None = None,
    **options: Setting,
) -> LatentPaths:
    """Find the latent paths of trials, as `eigenlens trajectories` does.

    data: a file, a 3-D array, a frame of spikes or channels, or a recording with its `rate_hz`.
    exclude_trials: the trials' own numbers, as the result's `trial` gives them.
    options: the command's other flags, such as `from_ms=-200` or `axes="trial,time,unit"`.
    """
    work, report = call("trajectories", data, _given(locals()))
    return LatentPaths(work, report, Labels(data, work))


def load(project: Place) -> Project:
    """The data and the results that a project holds, with nothing refitted."""
    try:
        return results_of(read_project(Path(project).expanduser()))
    except InputError as error:
        raise BadInput(str(error)) from None
