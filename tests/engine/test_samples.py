import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.manifold import Isomap

import resources
from engine.data.dataset import Role
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce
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


@pytest.mark.parametrize(
    ("key", "method"), [("roll", "Isomap"), ("rings", "Kernel PCA"), ("circles", "t-SNE")]
)
def test_shapes_say_that_they_are_simulated_and_what_to_try(key, method):
    (note,) = BY_KEY[key].load().notes
    assert "simulated" in note
    assert method in note
    np.testing.assert_array_equal(measurements(key), measurements(key))


def test_the_roll_is_labelled_with_the_distance_along_it():
    dataset = BY_KEY["roll"].load()
    assert dataset.roles[-1] is Role.LABEL
    along = dataset.numbers(dataset.columns[-1])
    unrolled = Isomap(n_neighbors=10).fit_transform(measurements("roll"))[:, 0]
    assert abs(np.corrcoef(along, unrolled)[0, 1]) > 0.999
    assert unrolled.std() == pytest.approx(along.std(), rel=0.06)


def test_one_ring_lies_inside_the_other():
    inner, outer = np.split(np.linalg.norm(measurements("rings"), axis=1), 2)
    assert inner.max() + 1 < outer.min()


def test_the_circles_are_far_apart_but_meet_under_pca():
    dataset = BY_KEY["circles"].load()
    scores = reduce(dataset, Recipe(dataset.roles, Scale.NONE)).scores[:, :2]
    assert cdist(*np.split(measurements("circles"), 2)).min() > 1
    assert cdist(*np.split(scores, 2)).min() < 0.01


def test_cards_and_credits():
    assert all(len(sample.summary) < 60 for sample in SAMPLES)
    assert [sample.key for sample in SAMPLES if sample.scale is Scale.NONE] == [
        "digits",
        "spring",
        "plane",
        "party",
        "square",
        "reaching",
        "roll",
        "rings",
        "circles",
    ]
    credits = (resources.ROOT / "CREDITS").read_text(encoding="utf-8")
    assert all(path.name in credits for path in (resources.ROOT / "samples").iterdir())
