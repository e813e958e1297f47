import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine.core.errors import InputError
from engine.data import mapped
from engine.data.dataset import Role

MATRIX = np.random.default_rng(0).normal(size=(6, 3))


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue(), "array.npy"


def as_npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue(), "arrays.npz"


@pytest.mark.parametrize("mapped_from", [0, 1 << 30])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i2", ">f8"])
def test_values_and_type_are_kept(opened, monkeypatch, dtype, order, mapped_from):
    monkeypatch.setattr(mapped, "MAPPED_FROM_BYTES", mapped_from)
    array = (MATRIX * 50).astype(dtype, order=order)
    dataset = opened(*as_npy(array))
    assert_array_equal(dataset.values, array)
    assert dataset.values.dtype == array.dtype.newbyteorder("=")
    assert dataset.roles == (Role.MEASUREMENT,) * 3


def test_other_shapes(opened):
    assert opened(*as_npy(MATRIX[:, 0])).values.shape == (6, 1)
    assert_array_equal(opened(*as_npy(MATRIX > 0)).values, MATRIX > 0)
    stack = opened(*as_npy(np.arange(24).reshape(2, 3, 4)))
    assert stack.values[1].tolist() == list(range(12, 24))
    assert "3 × 4" in stack.notes[0]


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_records(opened):
    records = np.array([("a", 1, 2.5), ("b", 3, 4.5)], [("이름", "U3"), ("x", "i4"), ("y", "f4")])
    dataset = opened(*as_npy(records))
    assert [column.name for column in dataset.columns] == ["이름", "x", "y"]
    assert dataset.cell(1, dataset.columns[0]) == "b"
    assert dataset.values.tolist() == [[1, 2.5], [3, 4.5]]


def test_archive_gives_labels_and_names_and_says_what_it_left(opened):
    dataset = opened(
        *as_npz(
            small=np.eye(2),
            X=MATRIX,
            y=np.array([10, 2, 2, 10, 2, 2]),
            dose=np.linspace(0, 1, 6),
            features=np.array(["a", "b", "c"]),
            extra=np.array([{}]),
        )
    )
    assert [column.name for column in dataset.columns] == ["a", "b", "c", "y", "dose"]
    assert dataset.roles == (*[Role.MEASUREMENT] * 3, Role.LABEL, Role.LABEL)
    assert_array_equal(dataset.values[:, :3], MATRIX)
    assert [dataset.cell(1, column) for column in dataset.columns[3:]] == ["2", "0.2"]
    assert dataset.columns[3].text.names == ("2", "10")
    assert "array X (6 × 3)" in dataset.notes[0]
    assert "small and extra (Python objects)" in dataset.notes[1]


def test_archive_of_vectors(opened):
    assert_array_equal(opened(*as_npz(a=MATRIX[:, 0], b=MATRIX[:, 1])).values, MATRIX[:, :2])


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (as_npy(np.array([{}, 1])), "Python objects"),
        (as_npz(things=np.array([{}, 1])), "no array of numbers"),
        (as_npy(MATRIX * 1j), "complex"),
        (as_npy(np.array([["a", "b"]])), "text"),
        (as_npy(np.empty((0, 3))), "no table"),
        (as_npy(np.float64(2)), "no table"),
        ((as_npy(MATRIX)[0][:-8], "array.npy"), "cut short"),
        ((as_npz(X=MATRIX)[0][:-30], "arrays.npz"), "cut short"),
        ((bytes(range(99)), "array.npy"), "not a NumPy array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(opened, file, cause):
    with pytest.raises(InputError, match=cause):
        opened(*file)
