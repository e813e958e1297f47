"""A limit for squared distances, calibrated on the distances themselves.

Otsu (1979), "A threshold selection method from gray-level histograms".
Hill (1975), "A simple general approach to inference about the tail of a distribution".
Wilson and Hilferty (1931), "The distribution of chi-square".

Rows that stand apart from the rest are set aside first, so that they cannot widen the limit that
judges them. A long but unbroken tail is not set aside, and does widen it.
"""

import numpy as np

from engine.core.arrays import Floats

CONFIDENCE = 0.99
LEVEL = 1 - (1 - CONFIDENCE) / 2  # T² and Q share the false alarms
MAX_ORDINARY_BEYOND = 0.015
POWERS = np.linspace(1 / 3, 0.01, 12)
MAX_VALUES = 20_000
CORE = 0.7  # of the values are taken to be ordinary from the start
TAIL, MIN_TAIL = 0.2, 8
FENCE = 4.5  # mean excesses; one in 90 of a Pareto tail lies further out
SHORT_TAIL = 6  # over the number of excesses, is added to that for the error in their mean


def calibrated_limit(values: Floats) -> float:
    """What a share `LEVEL` of the ordinary ones among `values` (n,) stay under."""
    spaced = np.linspace(0, len(values) - 1, min(len(values), MAX_VALUES)).astype(int)
    ordinary = np.sort(values)[spaced]
    ordinary = ordinary[ordinary <= fence(ordinary)]
    # Some tails are too long for any power to straighten.
    floor = np.quantile(ordinary, 1 - MAX_ORDINARY_BEYOND)
    return max(_prediction_limit(ordinary), float(floor))


def fence(values: Floats) -> float:
    """Where the ordinary ones among `values` (n,) end; infinite if none stand apart."""
    # Ties, as in counts, would pass for a tail of no length.
    logs = np.log(np.sort(values[values > 0]))
    logs = logs[np.diff(logs, append=np.inf) > 1e-9]
    return float(np.exp(min(_end_of_tail(logs), _valley(logs))))


def _valley(logs: Floats) -> float:
    """Many outliers can touch the tail, and yet make a second hump. This is Otsu's threshold on the
    ascending `logs`, if it lies in a clear dip below a minority.
    """
    if (n := len(logs)) < 4 * MIN_TAIL:
        return np.inf
    trimmed = np.maximum(logs, logs[n // 4])  # values near zero have logs without bound
    sizes = np.arange(1, n)
    cut = int(np.argmax(np.cumsum(trimmed - trimmed.mean())[:-1] ** 2 / (sizes * (n - sizes)))) + 1
    upper, threshold = logs[cut:], float(logs[cut - 1 : cut + 1].mean())
    if cut < CORE * n:
        return np.inf
    dip, hump = (
        np.sum(np.abs(logs - at) < upper.std() / 2) for at in (threshold, np.median(upper))
    )
    return threshold if hump > 2 * dip and hump - dip > 2.5 * np.sqrt(hump + dip) else np.inf


def _end_of_tail(logs: Floats) -> float:
    """From the smallest of the ascending `logs`, more are admitted for as long as a Pareto tail
    through those admitted so far (Hill's estimator) reaches them.
    """
    n_admitted = max(int(CORE * len(logs)), MIN_TAIL + 1)
    while n_admitted < len(logs):
        tail = logs[n_admitted - max(int(TAIL * n_admitted), MIN_TAIL) - 1 : n_admitted]
        reach = FENCE + SHORT_TAIL / (len(tail) - 1)
        end = max(tail[0] + reach * np.mean(tail[1:] - tail[0]), tail[-1] + 1e-9)
        if (reached := int(np.searchsorted(logs, end))) <= n_admitted:
            return float(end)
        n_admitted = reached
    return np.inf


def _prediction_limit(values: Floats) -> float:
    """Student's prediction limit, on the power of `values` (n,) that is least skewed.

    A cube root makes a chi-square nearly normal (Wilson and Hilferty); longer tails need less.
    """
    from scipy.special import stdtrit

    unit = float(values.mean()) or 1.0
    powered = (values / unit) ** POWERS[:, None]
    means, deviations = powered.mean(axis=1), powered.std(axis=1, ddof=1)
    skews = np.mean((powered - means[:, None]) ** 3, axis=1) / np.maximum(deviations, 1e-12) ** 3
    best = np.abs(skews).argmin()
    reach = stdtrit(len(values) - 1, LEVEL) * np.sqrt(1 + 1 / len(values))
    return unit * float((means[best] + reach * deviations[best]) ** (1 / POWERS[best]))
