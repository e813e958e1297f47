from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import eigenlens
from engine.api.inputs import as_dataset
from engine.data.dataset import Role
from engine.data.recipe import Scale
from engine.readers import default_scale, read
from engine.readers.interpret import interpret

CASES = Path(__file__).parents[2] / "cases"
RANDOM = np.random.default_rng(0)
N = 300
ROWS = np.arange(N)
NOISE = RANDOM.normal(10, 2, (N, 4))
SPECTRA = 1 + 0.01 * np.cumsum(np.cumsum(RANDOM.normal(size=(N, 50)), axis=1), axis=1)


def judged(data, **choices):
    dataset = interpret(as_dataset(data), choices)
    labels = {at: e.reason for at, e in enumerate(dataset.columns) if e.role is Role.LABEL}
    return labels, [each for each in dataset.checks if each.kind == "label-column"]


def table(cells, at, name=None):
    values = np.insert(NOISE, at, cells, axis=1)
    names = ["a", "b", "c", "d"]
    return (
        values if name is None else pd.DataFrame(values, columns=[*names[:at], name, *names[at:]])
    )


@pytest.mark.parametrize(
    ("name", "shape", "share"),
    [
        ("survey_export.csv", (30, 5), 0.773),
        ("pose_likelihood.csv", (40, 6), 0.886),
        ("wrapping_counter.txt", (300, 3), 0.675),
        ("class_first.data", (44, 5), 0.654),
        ("id_first.data", (44, 5), 0.654),
        ("wl_spectra.csv", (30, 60), None),
    ],
)
def test_cases(name, shape, share):
    path = CASES / "tables" / name
    result = eigenlens.reduce(path)
    assert (result.details["n_rows"], len(result.details["columns"])) == shape
    assert share is None or result.explained_variance_ratio[0] == pytest.approx(share, abs=6e-4)
    (check,) = (each for each in read(path).checks if each.kind == "label-column")
    assert check.applied and len(read(path, choices=check.change).starting_slots) > shape[1]


@pytest.mark.parametrize(
    ("cells", "at", "name", "reason"),
    [
        ((ROWS + 200) % 256, 4, None, "row counter"),
        (np.delete(np.arange(N + 2), [9, 70]) % 100, 2, None, "row counter"),
        (ROWS % 128, 1, "Zähler", "row counter"),
        (ROWS + 5000, 3, "packet", "row counter"),
        ((ROWS / 256).round(3), 0, None, "time"),
        (ROWS * 20 + RANDOM.integers(0, 3, N), 0, None, "time"),
        (ROWS / 100, 4, None, "time"),
        (ROWS / 100, 2, "Tiempo (s)", "time"),
        (1.7e9 + np.cumsum(RANDOM.exponential(60, N)), 4, None, "time"),
        (1.7e12 + RANDOM.integers(0, 10**10, N), 2, "created_at", "time"),
        (20240101 + ROWS % 28 + ROWS // 28 * 100, 1, "Tag", "date"),
        (RANDOM.integers(10**7, 10**8, N), 0, None, "id"),
        (ROWS // 110, 4, None, "class"),
        (np.where(ROWS < 70, 1, -1), 0, None, "class"),
        (RANDOM.integers(0, 3, N), 2, "temp_qc", "flag"),
    ],
)
def test_clear_labels(cells, at, name, reason):
    labels, (check,) = judged(table(cells, at, name))
    assert labels == {at: reason} and check.applied
    assert judged(table(cells, at, name), **check.change) == ({}, [])


@pytest.mark.parametrize(
    ("cells", "at", "name"),
    [
        (RANDOM.integers(1, 4, N), 0, None),
        (RANDOM.integers(8000, 10**7, N), 0, None),
        (ROWS * 0.5 + 20, 1, "oven"),
    ],
)
def test_questions(cells, at, name):
    labels, (check,) = judged(table(cells, at, name))
    assert not labels and not check.applied
    assert list(judged(table(cells, at, name), **check.change)[0]) == [at]


@pytest.mark.parametrize(
    "data",
    [
        table(np.sort(RANDOM.uniform(0, 9, N)), 0),
        table(RANDOM.integers(100, 999, N) * 1000, 0),
        table(RANDOM.integers(10**5, 10**7, N), 0, "population"),
        table(np.sort(RANDOM.exponential(99, N)), 2, "time"),
        table(RANDOM.uniform(0, 1, N), 2, "confidence"),
        table(ROWS % 48 + 18, 1, "age"),
        np.sort(RANDOM.integers(1, 6, (N, 6)), axis=0),
        pd.DataFrame(RANDOM.normal(size=(N, 30)) / 9 + NOISE[:, :1])
        .add_prefix("Q")
        .rename(columns={"Q0": "sum"}),
        SPECTRA,
    ],
)
def test_measurements_stay_without_a_word(data):
    assert judged(data) == ({}, [])


def test_responses_beside_an_unnamed_spectrum():
    assert list(judged(np.c_[NOISE[:, :2], SPECTRA, 3 * NOISE[:, 2]])[0]) == [0, 1, 52]


def test_likelihoods_of_unnamed_points():
    points = RANDOM.uniform(0, 1, (N, 4, 3)) * (640, 480, 1)
    assert list(judged(points.reshape(N, -1))[0]) == [2, 5, 8, 11]


def test_coordinates():
    frame = pd.DataFrame(NOISE, columns=[*"abcd"]).assign(Lat=NOISE[:, 0] + 40, Lon=-NOISE[:, 1])
    assert judged(frame)[0] == {4: "coordinate", 5: "coordinate"}
    labels, (check,) = judged(frame.drop(columns="a"))
    assert not labels and not check.applied


@pytest.mark.parametrize("last", [ROWS % 3, ROWS // 110])
def test_the_same_numbers_give_the_same_result_in_every_format(tmp_path, last):
    values = np.c_[ROWS / 50, NOISE * (100, 1, 1, 1), last]
    frame = pd.DataFrame(values)
    np.savetxt(tmp_path / "a.csv", values, delimiter=",")
    np.save(tmp_path / "a.npy", values)
    savemat(tmp_path / "a.mat", {"X": values})
    frame.rename(columns=str).to_parquet(tmp_path / "a.parquet")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["X"] = values
    expected = np.linalg.eigvalsh(np.corrcoef(NOISE.T))[-1] / 4
    for source in (values, frame, *tmp_path.glob("a.*")):
        assert eigenlens.reduce(source).explained_variance_ratio[0] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["same_matrix.npy", "same_matrix.mat"])
def test_scaling_does_not_follow_the_suffix(name):
    share = eigenlens.reduce(CASES / "arrays" / name).explained_variance_ratio[0]
    assert share == pytest.approx(0.331, abs=6e-4)


def test_a_stack_of_images_is_only_centred():
    assert default_scale(as_dataset(RANDOM.uniform(size=(5, 16, 16)))) is Scale.NONE


@pytest.mark.parametrize("offset", [0, 50])
def test_trials_are_scaled_alike_in_npy_and_mat(tmp_path, offset):
    cube = offset + RANDOM.normal(size=(12, 30, 9)) * np.arange(1, 10)
    savemat(tmp_path / "a.mat", {"X": cube})
    scale = "none" if offset else "standard"
    expected = eigenlens.trajectories(cube, 2, scale=scale).scores
    for source in (cube, tmp_path / "a.mat"):
        found = eigenlens.trajectories(source, 2, axes="trial,time,unit")
        np.testing.assert_allclose(found.scores, expected)
