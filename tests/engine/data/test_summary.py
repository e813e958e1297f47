import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine.core.progress import SILENT
from engine.data.dataset import Dataset, numeric_columns
from engine.data.summary import BINS, SAMPLE_ROWS, summarise


def summary_of(cells, is_label=False):
    dataset = Dataset("t", np.asarray(cells)[:, None], numeric_columns("x"))
    return summarise(dataset, [(0, is_label)], SILENT)[0]


def test_bins_are_numpys():
    cells = np.random.default_rng(0).lognormal(size=500)
    found = summary_of([*cells, np.inf, *[np.nan] * 99])
    assert_array_equal(found.counts, np.histogram(cells, BINS)[0])
    assert (found.gaps, found.span, found.is_sampled) == (0.165, (min(cells), max(cells)), False)


@pytest.mark.parametrize(
    "cells", [[2.0, 2.0], [1e308, -1e308], [1, 1 + 2e-16], [True, False], np.int8([-128, 127])]
)
def test_awkward_ranges_keep_every_cell(cells):
    assert summary_of(cells).counts.sum() == 2


def test_a_label_of_few_numbers_has_groups():
    found = summary_of([3, 7, 7, np.nan], is_label=True)
    assert (found.groups, found.counts.tolist(), found.gaps) == (("7", "3"), [2, 1], 0.25)
    assert summary_of(np.arange(50), is_label=True).span == (0, 49)
    assert summary_of([np.nan, np.nan]).gaps == 1


def test_a_long_column_is_sampled_whatever_its_cycle():
    found = summary_of(np.tile([np.nan, *range(9)], SAMPLE_ROWS))
    assert found.is_sampled and found.gaps == pytest.approx(0.1, abs=0.01)
