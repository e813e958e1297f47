"""The T² and Q that a share `CONFIDENCE` of rows stay under, if the data are normal."""

import numpy as np

from engine.arrays import Floats

CONFIDENCE = 0.99
POWERS = np.linspace(1 / 3, 0.01, 12)
LEVERAGES = 200  # points that stand for the distribution of the rows' leverage


def fitted_t2_limit(n_rows: int, k: int) -> float:
    """A row that helped to make the fit follows a beta distribution."""
    from scipy.special import betaincinv

    largest = (n_rows - 1) ** 2 / n_rows
    if k == n_rows - 1:
        return largest
    return largest * float(betaincinv(k / 2, (n_rows - k - 1) / 2, CONFIDENCE))


def new_t2_limit(n_rows: int, k: int) -> float:
    """A row that the fit has not seen follows an F distribution."""
    from scipy.special import fdtri

    return k * (n_rows**2 - 1) / (n_rows * (n_rows - k)) * float(fdtri(k, n_rows - k, CONFIDENCE))


def fitted_q_limit(discarded: Floats, n_rows: int, n_columns: int, k: int) -> float:
    """From the `discarded` eigenvalues, all of them.

    Q is a weighted sum of chi-squares, matched here in three moments by a shifted one. As each row
    is part of the sum of squares, that becomes a beta variable, times one minus the row's leverage.
    With many rows, both corrections vanish.
    """
    from scipy.special import betainc, betaincinv

    freedom, total = n_rows - 1 - k, float(discarded.sum())
    squares = total * (n_rows - 1)
    if freedom < 3:
        return squares * (n_rows - 1) / n_rows  # too few rows to tell: the most that Q can be
    second, third = _population_moments(discarded / total, freedom, n_columns - k)
    degrees, shift = second**3 / third**2, 1 - second**2 / third
    middles = (np.arange(LEVERAGES) + 0.5) / LEVERAGES
    kept = betaincinv(freedom / 2, k / 2, middles) * (n_rows - 1) / n_rows
    low, high = 0.0, float(freedom)
    for _ in range(60):
        limit = (low + high) / 2
        part = np.clip((limit / kept - shift) / ((1 - shift) * freedom), 0, 1)
        under = betainc(degrees / 2, degrees * (freedom - 1) / 2, part).mean()
        low, high = (limit, high) if under < CONFIDENCE else (low, limit)
    return high * squares / freedom


def observed_limit(values: Floats) -> float:
    """Student's prediction limit, on the power of `values` (n,) that is least skewed.

    A cube root makes a chi-square nearly normal; longer tails need a lower power.
    """
    from scipy.special import stdtrit

    unit = float(values.mean())
    sample = np.sort(values)[np.linspace(0, len(values) - 1, min(len(values), 20_000)).astype(int)]
    powered = (sample / unit) ** POWERS[:, None]
    means, deviations = powered.mean(axis=1), powered.std(axis=1, ddof=1)
    skews = np.mean((powered - means[:, None]) ** 3, axis=1) / np.maximum(deviations, 1e-12) ** 3
    best = np.abs(skews).argmin()
    reach = stdtrit(len(values) - 1, CONFIDENCE) * np.sqrt(1 + 1 / len(values))
    return unit * float((means[best] + reach * deviations[best]) ** (1 / POWERS[best]))


def _population_moments(shares: Floats, freedom: int, dimensions: int) -> tuple[float, float]:
    """Sums of the squared and cubed true eigenvalues, from sample ones that add up to 1.

    Sample eigenvalues are more spread out than the true ones, greatly so in wide data.
    """
    squares, cubes = float(np.sum(shares**2)), float(np.sum(shares**3))
    widening = freedom**2 / ((freedom - 1) * (freedom + 2))
    first_squared = widening * (1 + (1 - 2 * squares) / freedom)
    second = widening * (squares - 1 / freedom) / first_squared
    third = widening * freedom**2 / ((freedom - 2) * (freedom + 4)) / first_squared**1.5
    third *= cubes - 3 * squares / freedom + 2 / freedom**2
    second = max(second, 1 / dimensions)
    return second, min(max(third, second**2), second**1.5)
