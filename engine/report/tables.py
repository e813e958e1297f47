"""The report's tables, as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.project.work import Work
from engine.result import Result
from engine.stability import Stability
from engine.words import count, percent

MOST_ROWS = 40
MOST_COMPONENTS = 8


@dataclass(frozen=True)
class Table:
    """Columns hold figures, except the first and those in `wordy`. `marked` rows stand out."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    marked: int = 0
    wordy: tuple[int, ...] = ()


def tables_for(command: str, work: Work) -> Iterator[Table]:
    """The tables that go with one of `work.commands`."""
    if command == "reduce" and (result := work.result):
        if result.has_shares:
            yield _variances(result, work.k)
        if result.has_axes:
            yield _loadings(result, work.k)
        if work.suggestions:
            rows = [
                (each.title, "–" if each.k is None else str(each.k), each.meaning)
                for each in work.suggestions
            ]
            yield Table("Rules for K", ("Rule", "K", "Meaning"), rows, wordy=(2,))
    if command == "stability" and work.result and work.stability:
        yield _stability(work.result, work.stability, work.k)
    if command == "separate" and (separation := work.separation):
        yield _shares("Sources", "Source", separation.names, separation.model.shares, "power")
    if command == "trajectories" and (latents := work.latents):
        yield _shares("Latents", "Latent", latents.names, latents.shares, "variance")


def _variances(result: Result, k: int) -> Table:
    shown = min(result.n_components, max(k + 2, 10), MOST_ROWS)
    total = np.minimum(np.cumsum(result.variance_ratio), 1)
    rows = [
        (
            result.component_name(at),
            _figure(result.variances[at]),
            percent(result.variance_ratio[at]),
            percent(total[at]),
        )
        for at in range(shown)
    ]
    caption = f"Shares are of {result.method.share_of}. Those kept are in bold. "
    caption += _cut(shown, result.n_components, "component")
    return Table("Variance", ("Component", "Variance", "Share", "Cumulative"), rows, caption, k)


def _loadings(result: Result, k: int) -> Table:
    components = range(min(k, MOST_COMPONENTS))
    loadings = result.loadings_on(components)
    longest = np.sort(np.argsort(-(loadings**2).sum(axis=1), kind="stable")[:MOST_ROWS])
    largest = float(np.abs(loadings).max())
    decimals = max(0, 3 - int(np.ceil(np.log10(largest))))
    style = f",.{decimals}f" if 1e-4 < largest < 1e7 else ".2e"
    rows = [
        (result.columns[at], *(_figure(value, style) for value in loadings[at])) for at in longest
    ]
    caption = f"{result.method.loadings_are} {_cut(len(components), k, 'component')}"
    if len(longest) < len(loadings):
        caption += f" The {len(longest)} of {len(loadings):,} columns that load most are shown."
    return Table("Loadings", ("Column", *map(result.component_name, components)), rows, caption)


def _stability(result: Result, found: Stability, k: int) -> Table:
    angles = np.median(found.axis_angles_deg, axis=0)
    groups = {at: order + 1 for order, group in enumerate(found.groups) for at in group}
    rows = [
        (
            result.component_name(at),
            _figure(result.variances[at]),
            " to ".join(map(_figure, found.eigenvalue_intervals[:, at])),
            f"{angles[at]:.3g}°",
            str(groups[at]),
        )
        for at in range(min(k + 1, found.n_axes, MOST_ROWS))
    ]
    header = ("Axis", "Variance", "95 % interval", "Median turn", "Group")
    caption = f"{found.verdict(k)} Axes in one group are stable only together."
    return Table("Stability", header, rows, caption, k)


def _shares(title: str, noun: str, names: Sequence[str], shares: Floats, of: str) -> Table:
    rows = [(name, percent(share)) for name, share in zip(names, shares, strict=True)][:MOST_ROWS]
    caption = _cut(len(rows), len(names), noun.lower())
    return Table(title, (noun, f"Share of the {of}"), rows, caption)


def _cut(shown: int, total: int, noun: str) -> str:
    return f"The first {shown} of {count(total, noun)} are shown." if shown < total else ""


def _figure(value: float, style: str = "#.4g") -> str:
    return format(value, f"z{style}").removesuffix(".").replace("-", "−")
