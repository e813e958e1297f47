"""Simulated shapes that each show a method at its best or worst. Each is the same on every run."""

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.errors import InputError
from engine.core.notes import About, Note
from engine.core.progress import Progress
from engine.data.dataset import Categories, Column, Dataset, numeric_columns
from engine.data.roles import assemble

ROLL_ROWS = 1500
ROLL_WIDTH = 21
RING_RADII = {"inner": 1.0, "outer": 3.0}
ROWS_PER_CIRCLE = 400
PLANE_THICKNESS = 0.1  # deviation off the plane, where the first axis has 1
PLANE_ROWS = 400


def spring(progress: Progress) -> Dataset:
    """One motion along a line, recorded as six noisy image coordinates in centimetres."""
    time_s = np.arange(1200) / 120
    stretch = 10 * np.exp(-time_s / 12) * np.cos(2 * np.pi * 0.8 * time_s)
    # Each camera sees the line tilted in its image, and foreshortened.
    tilts = np.radians([20, 125, 250])
    lengths = np.array([1.0, 0.8, 0.6])
    seen = (lengths * np.array([np.cos(tilts), np.sin(tilts)])).T.ravel()
    noise = np.random.default_rng(0).normal(scale=0.5, size=(len(time_s), len(seen)))
    positions = np.outer(stretch, seen) + np.array([32, 24, 28, 20, 35, 26]) + noise
    names = ["time_s", *(f"camera_{camera}_{axis}" for camera in "ABC" for axis in "xy")]
    return assemble(
        "spring",
        np.column_stack([time_s, positions]).round(4),
        numeric_columns(names),
        [
            Note(
                "This data is simulated: a mass on a spring moves along one line, seen by "
                "three cameras.",
                About.SIMULATION,
            )
        ],
        progress,
    )


def swiss_roll(progress: Progress) -> Dataset:
    """A sheet wound one and a half times, evenly covered. `along` is the distance from its end."""
    rng = np.random.default_rng(0)
    turns = np.linspace(1.5 * np.pi, 4.5 * np.pi, 2000)
    lengths = (turns * np.hypot(1, turns) + np.arcsinh(turns)) / 2  # of the spiral r = angle
    along = rng.uniform(0, np.ptp(lengths), ROLL_ROWS)
    angles = np.interp(along, lengths - lengths[0], turns)
    x, z = (angles[:, None] * _on_circle(angles)).T
    points = np.column_stack([x, rng.uniform(0, ROLL_WIDTH, ROLL_ROWS), z])
    points += rng.normal(scale=0.1, size=points.shape)
    return assemble(
        "roll",
        np.column_stack([points, along]).round(4),
        [*numeric_columns("xyz"), Column("along", reason="place on the sheet", slot=3)],
        [
            Note(
                "This data is simulated: a sheet, rolled up. Try the method Isomap, which "
                "unrolls it.",
                About.SIMULATION,
            )
        ],
        progress,
    )


def concentric_rings(progress: Progress) -> Dataset:
    rng = np.random.default_rng(0)
    ring, points = _unit_circles(len(RING_RADII), rng)
    points *= np.array(list(RING_RADII.values()))[ring, None]
    points += rng.normal(scale=0.12, size=points.shape)
    return assemble(
        "rings",
        points.round(4),
        [*numeric_columns("xy"), Column("ring", text=Categories(ring, tuple(RING_RADII)))],
        [
            Note(
                "This data is simulated: one ring inside another, which no straight line parts. "
                "Try the method Kernel PCA.",
                About.SIMULATION,
            )
        ],
        progress,
    )


def two_circles(progress: Progress) -> Dataset:
    """Circles about one centre, in planes at right angles: no point is near the other circle."""
    rng = np.random.default_rng(0)
    circle, flat = _unit_circles(2, rng)
    points = np.hstack([flat * (circle == each)[:, None] for each in range(2)])
    points += rng.normal(scale=0.04, size=points.shape)
    return assemble(
        "circles",
        points.round(4),
        [
            *numeric_columns("wxyz"),
            Column("circle", text=Categories(circle, ("in w, x", "in y, z"))),
        ],
        [
            Note(
                "This data is simulated: two circles in separate planes of a 4-D space. They never "
                "touch, but PCA lays one over the other. Try the method t-SNE.",
                About.SIMULATION,
            )
        ],
        progress,
    )


def _unit_circles(n_circles: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each row's circle, and its place (n_rows, 2). Jittered steps leave no gap in a circle."""
    circle, step = np.divmod(np.arange(n_circles * ROWS_PER_CIRCLE), ROWS_PER_CIRCLE)
    # In their order round the circle, the rows would be a time series.
    step = np.random.default_rng(1).permutation(ROWS_PER_CIRCLE)[step]
    return circle, _on_circle(2 * np.pi * (step + rng.random(len(step))) / ROWS_PER_CIRCLE)


def _on_circle(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def plane_cloud(gap: float) -> Floats:
    """(PLANE_ROWS, 3) points whose two leading sample eigenvalues are exactly 1 and 1 - `gap`.

    The third shrinks with the second, so it stays the smallest. A gap of 1 gives a line.
    """
    if not 0 <= gap <= 1:
        raise InputError(f"The gap must be from 0 to 1, not {gap:g}.")
    points = np.random.default_rng(0).standard_normal((PLANE_ROWS, 3))
    white = np.linalg.qr(points - points.mean(axis=0)).Q * np.sqrt(PLANE_ROWS - 1)
    width = np.sqrt(1 - gap)
    tilt = np.array([[6, 2, 3], [-3, 6, 2], [-2, -3, 6]]) / 7
    return np.asarray((white * [1, width, PLANE_THICKNESS * width]) @ tilt)
