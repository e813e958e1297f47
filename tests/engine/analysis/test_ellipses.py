import numpy as np
import pytest
from scipy.stats import chi2

from engine.analysis.ellipses import MIN_ROWS, Spread, group_spreads


@pytest.mark.parametrize("seed", range(3))
def test_an_outline_holds_95_percent_of_a_normal_group_from_any_side(seed):
    random = np.random.default_rng(seed)
    points = random.normal(size=(3, 3)) @ random.normal(size=(3, 20_000)) + 5
    directions = np.linalg.qr(random.normal(size=(3, 2)))[0].T
    spread = group_spreads(points, np.ones(20_000, int), [1])[1]
    seen = directions @ points

    def squared_distance(places):
        offsets = places - seen.mean(axis=1, keepdims=True)
        return (offsets * np.linalg.solve(np.cov(seen), offsets)).sum(axis=0)

    edge = squared_distance(directions @ spread.outline(directions))
    assert edge == pytest.approx(chi2.ppf(0.95, 2))
    assert (squared_distance(seen) < edge[0]).mean() == pytest.approx(0.95, abs=0.005)


def test_only_groups_that_are_asked_for_and_large_enough_get_a_spread():
    codes = np.repeat([1, 2, 3], [MIN_ROWS, MIN_ROWS - 1, 9])
    points = np.random.default_rng(0).normal(size=(3, len(codes)))
    spreads = group_spreads(points, codes, [1, 2, 4])
    assert list(spreads) == [1]
    assert spreads[1].mean == pytest.approx(points[:, :MIN_ROWS].mean(axis=1))


def test_a_group_on_a_line_gets_a_flat_outline():
    along = np.array([0.1, 0.3])
    x, y = Spread(np.zeros(2), np.outer(along, along)).outline(np.eye(2))
    assert y == pytest.approx(3 * x, abs=1e-7)
