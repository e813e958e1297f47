"""Trials and condition means on one grid of times, made ready for drawing."""

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QPainter

from engine.core.arrays import Bools, Floats, Ints
from engine.data.dataset import Role
from engine.trials.latents import Latents
from gui.model.colouring import Colouring, colour_rows
from gui.plots.paint import draw_curve

MAX_POINTS = 40_000
MAX_EVENTS = 4  # one for each marker shape


@dataclass(frozen=True, eq=False)
class Bundle:
    """Lines that are drawn alike. `values` (k, n, n_times) is NaN where a line has no data, and
    `events` (n_events, n) holds times. `codes` (n,) colour them by condition."""

    values: Floats
    codes: Ints
    events: Floats

    def epochs(self, times_s: Floats) -> Ints:
        """(n, n_times) colour codes: 1 before the first event, 2 after it, and so on."""
        numbers = np.arange(2, len(self.events) + 2)[:, None, None]
        reached = np.where(times_s >= self.events[..., None], numbers, 1)
        return np.asarray(reached.max(axis=0, initial=1))

    def only(self, keep: Bools | Ints | slice) -> "Bundle":
        return Bundle(self.values[:, keep], self.codes[keep], self.events[:, keep])


@dataclass(frozen=True, eq=False)
class Paths:
    """The trials are those of `latents.kept`. Every `step`th bin is on the grid `times_s`."""

    latents: Latents
    times_s: Floats
    step: int
    trials: Bundle
    means: Bundle
    event_names: tuple[str, ...]
    conditions: Colouring

    @property
    def span_s(self) -> tuple[float, float]:
        return float(self.times_s[0]), max(float(self.times_s[-1]), float(self.times_s[0]) + 1e-6)

    def at(self, values: Floats, seconds: Floats) -> Floats:
        """`values` (..., n_times) at `seconds` (m,), held at the grid's ends: (..., m)."""
        places = np.interp(seconds, self.times_s, np.arange(len(self.times_s)))
        before, after = np.floor(places).astype(np.intp), np.ceil(places).astype(np.intp)
        first, last = values[..., before], values[..., after]
        return np.asarray(first + (places - before) * (last - first))


def lay_out(latents: Latents) -> Paths:
    dataset, trials, kept = latents.dataset, latents.dataset.trials, latents.kept
    assert trials
    first_s = float(trials.times_s[trials.starts[kept]].min())
    n_bins = round((trials.times_s[trials.starts[kept + 1] - 1].max() - first_s) / trials.bin_s) + 1
    step = min(math.ceil(n_bins * len(kept) / MAX_POINTS), max(n_bins // 16, 1))
    times_s = first_s + np.arange(0, n_bins, step) * trials.bin_s

    def on_grid(lines: list[tuple[Floats, Floats]]) -> Floats:
        grid = np.full((latents.values.shape[1], len(lines), len(times_s)), np.nan)
        for order, (own_times_s, values) in enumerate(lines):
            bins = np.rint((own_times_s - first_s) / trials.bin_s).astype(np.intp)
            places, rest = np.divmod(bins, step)
            grid[:, order, places[rest == 0]] = values[rest == 0].T
        return grid

    happened = {
        name: times[kept] for name, times in trials.events.items() if np.isfinite(times[kept]).any()
    }
    middles = {name: float(np.nanmedian(times)) for name, times in happened.items()}
    in_sight = (name for name in middles if first_s - trials.bin_s <= middles[name] <= times_s[-1])
    names = tuple(sorted(in_sight, key=middles.__getitem__)[:MAX_EVENTS])
    column = next(index for index, each in enumerate(dataset.columns) if each.name == "condition")
    conditions = colour_rows(dataset, [Role.LABEL] * len(dataset.columns), column)
    codes = conditions.codes[trials.starts[:-1]]
    code_of = dict(zip(trials.conditions.codes.tolist(), codes.tolist(), strict=True))
    means = latents.means
    spans = map(trials.rows_of, kept.tolist())
    of_trials = Bundle(
        on_grid([(trials.times_s[rows], latents.values[rows]) for rows in spans]),
        codes[kept],
        np.reshape([happened[name] for name in names], (len(names), len(kept))),
    )
    mean_events = [mean.events.get(name, np.nan) for name in names for mean in means]
    of_means = Bundle(
        on_grid([(mean.times_s, mean.values) for mean in means]),
        np.array([code_of[mean.condition] for mean in means], np.uint8),
        np.reshape(mean_events, (len(names), len(means))),
    )
    return Paths(latents, times_s, step, of_trials, of_means, names, conditions)


def draw_halo(
    painter: QPainter, x: Floats, y: Floats, colour: str, width: float, exact: bool
) -> None:
    """A margin of `colour` for a line of `width`, to lift it off whatever it crosses."""
    if exact:
        draw_curve(painter, x, y, colour, width + 2, exact)
        return
    for dx, dy in (width / 2 + 0.5) * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]):
        draw_curve(painter, x + dx, y + dy, colour)


def strokes(values: Floats, codes: Ints) -> dict[int, Floats]:
    """For each of `codes` (n, n_times), its stretches of `values` (d, n, n_times) as one (d, m)
    line with NaN between them. A stretch runs on to the next one's first point."""
    padded = np.pad(values, ((0, 0), (0, 0), (0, 2)), constant_values=np.nan)
    padded = padded.reshape(len(values), -1)
    flat, found = np.pad(codes, ((0, 0), (0, 2))).ravel(), {}
    for code in np.unique(codes).tolist():
        own = (flat == code) & np.isfinite(padded[0])
        own[1:] |= own[:-1]
        with_breaks = own.copy()
        with_breaks[1:] |= own[:-1]
        found[code] = np.where(own, padded, np.nan)[:, with_breaks]
    return found
