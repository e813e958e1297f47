import numpy as np
import pytest
from sklearn import datasets

import resources
from engine.data.dataset import Role
from engine.recipe import Scale
from engine.samples import SAMPLES

BY_KEY = {sample.key: sample for sample in SAMPLES}


def measurements(key):
    dataset = BY_KEY[key].load()
    return dataset.values[:, [c.slot for c in dataset.columns if c.role is Role.MEASUREMENT]]


@pytest.mark.parametrize("key", ["iris", "wine", "digits"])
def test_numbers_are_those_of_scikit_learn(key):
    np.testing.assert_array_equal(measurements(key), getattr(datasets, f"load_{key}")().data)


def test_penguins_have_their_gaps():
    values = measurements("penguins")
    assert (values.shape, np.isnan(values).sum()) == ((344, 4), 8)


def test_spring_is_one_motion_seen_six_ways():
    values = measurements("spring")
    variances = np.linalg.eigvalsh(np.cov(values.T))
    assert len(variances) == 6
    assert variances[-1] / variances.sum() > 0.95
    np.testing.assert_array_equal(values, measurements("spring"))
    assert "simulated" in BY_KEY["spring"].load().notes[0]


def test_cards_and_credits():
    assert all(len(sample.summary) < 60 for sample in SAMPLES)
    assert [sample.key for sample in SAMPLES if sample.scale is Scale.NONE] == [
        "digits",
        "spring",
        "plane",
        "party",
        "square",
        "reaching",
    ]
    credits = (resources.ROOT / "CREDITS").read_text(encoding="utf-8")
    assert all(path.name in credits for path in (resources.ROOT / "samples").iterdir())
