import h5py
import numpy as np
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

from engine.core.errors import InputError
from engine.readers import read
from engine.trials.conversion import as_trials, raster
from tests import stand_ins

RAW = {"smooth_ms": 0, "square_root": "no", "least_rate_hz": 0}


def measured(dataset):
    return dataset.values[:, dataset.starting_slots]


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[name] = array
    return path


def write_v73(path, **arrays):
    """MATLAB stores each array with its axes reversed, after a header of its own."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("write", [write_v73, lambda path, **arrays: savemat(path, arrays)])
def test_mat_arrays_have_matlab_s_orientation(tmp_path, write):
    path, values = tmp_path / "a.mat", np.random.default_rng(0).normal(size=(9, 4, 3))
    write(path, table=values[:, :, 0])
    np.testing.assert_array_equal(read(path).values, values[:, :, 0])
    assert read(path).trials is None
    write(path, rates=values, t=np.arange(-20.0, 70, 10)[None], other=values[:, :2])
    dataset = read(path)
    np.testing.assert_array_equal(measured(dataset), values.transpose(2, 0, 1).reshape(-1, 4))
    np.testing.assert_allclose(dataset.trials.times_s[:3], [-0.02, -0.01, 0])
    assert measured(as_trials(dataset, options={"array": "other"})).shape == (27, 2)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csc_matrix])
@pytest.mark.parametrize("lengths", [(600, 640, 0, 700), (600,)])
def test_a_struct_array_of_spike_trains(tmp_path, stored, lengths):
    random = np.random.default_rng(0)
    trains = [(random.random((5, length)) < 0.05).astype(float) for length in lengths]
    records = [(stored(each), "ab"[at % 2], np.array([1, 201])) for at, each in enumerate(trains)]
    fields = [(name, object) for name in ("data", "condition", "epochStarts")]
    savemat(tmp_path / "a.mat", {"D": np.array(records, fields)})
    dataset = as_trials(read(tmp_path / "a.mat"), options=RAW | {"align": "epoch 2"})
    expected = [each.T.reshape(-1, 20, 5).sum(axis=1) for each in trains]
    np.testing.assert_array_equal(measured(dataset), np.concatenate(expected))
    assert dataset.trials.numbers.tolist() == [at + 1 for at, n in enumerate(lengths) if n]
    assert dataset.trials.times_s[0] == pytest.approx(-0.19)


@pytest.mark.parametrize("cues", [[1.0, 1.2], [101.0, 111.2]])
def test_nwb_with_unsorted_spikes_and_no_stop_times(tmp_path, cues):
    arrays = {
        "units/id": [7, 8, 30],
        "units/spike_times": [111.5, 101.1, 100.9, 111.25],
        "units/spike_times_index": [3, 3, 4],
        "intervals/trials/id": [5, 6],
        "intervals/trials/start_time": [100.0, 110.0],
        "intervals/trials/stop_time": [np.nan, np.nan],
        "intervals/trials/cue_time": cues,
        "intervals/trials/type": ["right", "left"],
    }
    dataset = read(write_hdf5(tmp_path / "a.nwb", arrays))
    assert [column.name for column in dataset.columns[3:]] == ["unit 7", "unit 30"]
    assert [dataset.cell(0, column) for column in dataset.columns[:2]] == ["5", "right"]
    np.testing.assert_allclose(raster(dataset, 0)[0], [-0.1, 0.1])
    np.testing.assert_allclose(raster(dataset, 1), [[0.3, 0.05], [0, 1]])


def test_nwb_gains_and_offsets_are_applied(tmp_path):
    raw = np.arange(60, dtype=np.int16).reshape(30, 2)
    arrays = {
        "acquisition/lfp/data": raw,
        "acquisition/lfp/starting_time": 2.0,
        "acquisition/lfp/channel_conversion": [1.0, 3.0],
        "intervals/trials/id": [0, 1],
        "intervals/trials/start_time": [2.0, 4.0],
        "intervals/trials/stop_time": [3.0, 5.0],
    }
    with h5py.File(write_hdf5(tmp_path / "a.nwb", arrays), "r+") as file:
        file["acquisition/lfp/starting_time"].attrs["rate"] = 10.0
        file["acquisition/lfp/data"].attrs.update(conversion=0.5, offset=-1.0, unit="volts")
    expected = raw[np.r_[0:10, 20:30]] * [0.5, 1.5] - 1
    np.testing.assert_allclose(measured(read(tmp_path / "a.nwb")), expected)


@pytest.mark.parametrize("name", ["a.nwb", "a.mat"])
def test_damaged_and_oversized_files_are_refused(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(bytes(range(1, 256)) * 2)
    with pytest.raises(InputError, match="damaged"):
        read(path)
    with h5py.File(path, "w") as file:
        file["units/id"] = [1]
        file.create_dataset("units/spike_times", (10**10,), float, chunks=(1000,))
    with pytest.raises(InputError, match="at most"):
        read(path)


@pytest.mark.parametrize(
    ("simulate", "n_trials", "n_conditions"),
    [
        (stand_ins.unbroken_nwb, 1, 1),
        (stand_ins.tensor_mat, 10, 10),
        (stand_ins.latents_mat, 30, 2),
    ],
)
def test_trials_and_conditions_are_counted(tmp_path, simulate, n_trials, n_conditions):
    trials = read(simulate(tmp_path)).trials
    assert (len(trials), len(trials.conditions.names)) == (n_trials, n_conditions)


@pytest.mark.parametrize(
    ("name", "n_trials", "n_conditions"),
    [
        ("A8604-211122.nwb", 1, 1),
        ("churchland_tensor.mat", 10, 10),
        ("ex2_singletrialtrajs.mat", 30, 2),
        ("ex3_psths.mat", 2, 2),
    ],
)
def test_real_files_open(shared, name, n_trials, n_conditions):
    trials = read(shared / "neural" / name).trials
    assert (len(trials), len(trials.conditions.names)) == (n_trials, n_conditions)


def assert_latents_are_not_changed(path):
    dataset, stored = read(path), loadmat(path, simplify_cells=True)["D"]
    np.testing.assert_array_equal(measured(dataset), np.hstack([each["data"] for each in stored]).T)
    expected = [(each["epochStarts"][2] - 1) * 0.02 for each in stored]
    np.testing.assert_allclose(dataset.trials.events["epoch 3"], expected)


def test_stored_latents_are_not_changed(tmp_path):
    assert_latents_are_not_changed(stand_ins.latents_mat(tmp_path))


def test_published_latents_are_not_changed(shared):
    assert_latents_are_not_changed(shared / "neural/ex2_singletrialtrajs.mat")


def assert_conditions_separate(path, conditions, from_s, least):
    dataset = read(path)
    trials, values = dataset.trials, measured(dataset)
    scores = values @ np.linalg.eigh(np.cov(values.T))[1][:, -3:]
    spans = [trials.rows_of(trial) for trial in range(len(trials))]
    means = [scores[rows][trials.times_s[rows] > from_s].mean(axis=0) for rows in spans]
    accuracy = cross_val_score(LinearDiscriminantAnalysis(), means, trials.conditions.codes).mean()
    assert trials.conditions.names == conditions
    assert accuracy > least


def test_simulated_conditions_separate_under_the_defaults(tmp_path):
    assert_conditions_separate(stand_ins.spikes_mat(tmp_path), ("reach1", "reach2"), 0, 0.95)
    assert_conditions_separate(
        stand_ins.spikes_nwb(tmp_path), ("lick left", "lick right"), -0.5, 0.95
    )


@pytest.mark.parametrize(
    ("name", "conditions", "from_s", "least"),
    [
        ("ex2_rawspiketrains.mat", ("reach1", "reach2"), 0, 0.95),
        ("sub-anm372904_ses-20170619.nwb", ("lick left", "lick right"), -0.5, 0.8),
    ],
)
def test_real_conditions_separate_under_the_defaults(shared, name, conditions, from_s, least):
    assert_conditions_separate(shared / "neural" / name, conditions, from_s, least)


def assert_the_nested_matrix_opens(path):
    with h5py.File(path) as file:
        np.testing.assert_array_equal(measured(read(path)), file["Res/HRV/TimeVar/tvPSD"][:].T)


def test_simulated_nested_structs_of_matlab_7_3(tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 6))
    write_v73(tmp_path / "a.mat", **{"Res/HRV/TimeVar/tvPSD": values, "Res/CNT/rr": values[:5, :2]})
    with h5py.File(tmp_path / "a.mat", "r+") as file:
        for name in ("Res", "Res/CNT", "Res/HRV", "Res/HRV/TimeVar"):
            file[name].attrs["MATLAB_class"] = np.bytes_("struct")
    assert_the_nested_matrix_opens(tmp_path / "a.mat")


def test_nested_structs_of_matlab_7_3_give_their_largest_matrix(shared):
    assert_the_nested_matrix_opens(shared / "signals/heart_rate_v73.mat")
