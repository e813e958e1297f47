"""Choosing a matrix works alike in NPZ, MAT and HDF5."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from engine.core.errors import InputError
from engine.data import mapped
from engine.data.dataset import Role
from engine.data.provenance import Unreadable
from engine.readers import hdf5, read

RANDOM = np.random.default_rng(0)
LARGE, SMALL = RANDOM.normal(size=(12, 3)), RANDOM.normal(size=(5, 4))
ARRAYS = {
    "large": LARGE,
    "small": SMALL,
    "kind": np.array(list("aabbc")),
    "names": np.array(["x", "y", "z"]),
}


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[name] = array.astype(object) if array.dtype.kind == "U" else array
    return path


def write_mat(path, arrays):
    cells = {key: each.astype(object) for key, each in arrays.items() if each.dtype.kind == "U"}
    savemat(path, arrays | cells)


WRITERS = {"npz": lambda path, arrays: np.savez(path, **arrays), "mat": write_mat, "h5": write_hdf5}


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path):
    def save(arrays):
        path = tmp_path / f"a.{request.param}"
        WRITERS[request.param](path, arrays)
        return path

    return save


def names_of(dataset):
    return [column.name for column in dataset.columns]


def test_the_largest_opens_and_the_others_are_offered(saved):
    dataset = read(saved(ARRAYS))
    assert_array_equal(dataset.values, LARGE)
    assert names_of(dataset) == ["x", "y", "z"]
    (option,) = dataset.provenance.offered
    assert (option.name, option.default) == ("matrix", "large")
    assert option.choices == {"large": "large (12 × 3)", "small": "small (5 × 4)"}


def test_a_chosen_matrix_brings_its_own_labels(saved):
    dataset = read(saved(ARRAYS), choices={"matrix": "small"})
    assert_array_equal(dataset.values, SMALL)
    assert dataset.roles == (*[Role.MEASUREMENT] * 4, Role.LABEL)
    assert [dataset.cell(row, dataset.columns[4]) for row in range(5)] == list("aabbc")
    assert dataset.provenance.offered[0].default == "small"


def test_an_unknown_name_lists_the_known(saved):
    with pytest.raises(Unreadable, match=r"no matrix tiny\. It has large and small") as caught:
        read(saved(ARRAYS), choices={"matrix": "tiny"})
    assert list(caught.value.provenance.offered[0].choices) == ["large", "small"]


def test_one_matrix_leaves_nothing_to_choose(saved):
    assert read(saved({"large": LARGE, "y": np.arange(12)})).provenance.offered == ()


def test_long_vectors_beat_a_small_matrix_that_they_do_not_fit(saved):
    path = saved({"a": LARGE[:, 0], "b": LARGE[:, 1], "calibration": np.eye(3)})
    assert_array_equal(read(path).values, LARGE[:, :2])
    assert_array_equal(read(path, choices={"matrix": "calibration"}).values, np.eye(3))


def test_a_table_beside_trials_can_be_chosen(tmp_path):
    savemat(path := tmp_path / "a.mat", {"rates": RANDOM.normal(size=(9, 4, 3)), "s": {"m": SMALL}})
    assert read(path).trials
    assert_array_equal(read(path, choices={"matrix": "s.m"}).values, SMALL)


def test_labels_come_from_the_matrix_s_own_group(tmp_path):
    arrays = {"a/X": LARGE, "a/y": np.arange(12) % 2, "b/X": LARGE + 1, "b/z": np.arange(12) % 3}
    dataset = read(write_hdf5(tmp_path / "a.h5", arrays), choices={"matrix": "/b/X"})
    assert_array_equal(dataset.values, LARGE + 1)
    assert names_of(dataset)[3:] == ["z"]


def test_hdf5_records_with_text(tmp_path):
    records = np.array(
        [("가", 1, 2.5), ("b", 3, 4)], [("n", h5py.string_dtype()), ("x", "i4"), ("y", "f4")]
    )
    dataset = read(write_hdf5(tmp_path / "a.h5", {"t": records}))
    assert dataset.values.tolist() == [[1, 2.5], [3, 4]]
    assert dataset.cell(0, dataset.columns[0]) == "가"


@pytest.mark.parametrize("mapped_from", [0, 1 << 30])
@pytest.mark.parametrize("dtype", ["f4", ">f8", "i2"])
@pytest.mark.parametrize("chunks", [None, (7, 2), (50, 1), (1, 9)])
def test_every_hdf5_layout(tmp_path, monkeypatch, chunks, dtype, mapped_from):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(mapped, "MAPPED_FROM_BYTES", mapped_from)
    for name in ("BLOCK_BYTES", "_TILE_BYTES", "_WIDE_BAND_BYTES"):
        monkeypatch.setattr(hdf5, name, 200)
    array = (np.random.default_rng(1).normal(size=(50, 9)) * 100).astype(dtype)
    with h5py.File(path := tmp_path / "a.h5", "w", userblock_size=512) as file:
        file.create_dataset("X", data=array, chunks=chunks, compression=chunks and "gzip")
    values = read(path).values
    assert_array_equal(values, array)
    assert mapped.is_mapped(values) == (mapped_from == 0)


def test_a_fill_value_is_a_gap(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["X"] = np.array([[1, 2], [-999, 4], [5, 7]], np.int16)
        file["X"].attrs["_FillValue"] = np.int16(-999)
    dataset = read(path)
    assert_array_equal(dataset.values, [[1, 2], [np.nan, 4], [5, 7]])
    assert "X marks its gaps with -999." in dataset.notes


def test_other_files_are_never_read(tmp_path):
    other = write_hdf5(tmp_path / "other.h5", {"X": LARGE})
    LARGE.tofile(raw := tmp_path / "other.raw")
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["own"] = SMALL
        file["link"] = h5py.ExternalLink(other, "X")
        file["soft"] = h5py.SoftLink("/link")
        file.create_dataset("raw", LARGE.shape, "f8", external=[(raw, 0, LARGE.nbytes)])
        layout = h5py.VirtualLayout(LARGE.shape, "f8")
        layout[:] = h5py.VirtualSource(other, "X", LARGE.shape)
        file.create_virtual_dataset("virtual", layout)
    dataset = read(path)
    assert_array_equal(dataset.values, SMALL)
    assert dataset.provenance.offered == ()
    assert dataset.notes[1].count("kept in another file") == 3
    with pytest.raises(InputError, match="link, raw and virtual in other files"):
        read(path.rename(tmp_path / "a.mat"))


def test_damaged_hdf5(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        chunk = file.create_dataset("X", data=LARGE, compression="gzip").id.get_chunk_info(0)
    whole = path.read_bytes()
    start = chunk.byte_offset + 10
    for damaged in (whole[:-100], whole[:start] + bytes(20) + whole[start + 20 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read(path)


def assert_responses_are_unrolled(path):
    with h5py.File(path) as file:
        assert_array_equal(read(path).values[:, : 2 * 6259], file["Data.IR"][:].reshape(37, -1))
        chosen = read(path, choices={"matrix": "SourcePosition"})
        assert_array_equal(chosen.values[:, :3], file["SourcePosition"])


def test_an_hdf5_array_of_three_axes(tmp_path):
    random = np.random.default_rng(0)
    arrays = {
        "Data.IR": random.normal(size=(37, 2, 6259)),
        "SourcePosition": random.random((37, 3)),
    }
    assert_responses_are_unrolled(write_hdf5(tmp_path / "room.h5", arrays))


def test_a_real_hdf5_file(shared, tmp_path):
    (path := tmp_path / "room.h5").symlink_to(shared / "rooms/UniS_Room_A_BRIR_16k.sofa")
    assert_responses_are_unrolled(path)


@pytest.mark.parametrize("chunks", [None, (2, 2)])
def test_packed_hdf5_values_are_unpacked_after_their_gaps_are_found(tmp_path, chunks):
    stored = np.array([[100, -200, 32000], [-999, 50, 7], [3, 4, -5]], np.int16)
    with h5py.File(tmp_path / "packed.h5", "w") as file:
        node = file.create_dataset("kelvin", data=stored, chunks=chunks)
        node.attrs.update(scale_factor=[0.01], add_offset=273.15, _FillValue=np.int16(-999))
        file.create_dataset("odd", data=stored[:2, :2]).attrs["scale_factor"] = [1, 2]
    dataset = read(tmp_path / "packed.h5")
    kelvin = [[274.15, 271.15, 593.15], [np.nan, 273.65, 273.22], [273.18, 273.19, 273.1]]
    np.testing.assert_allclose(dataset.values, kelvin, rtol=1e-12)
    assert any("scale_factor 0.01 and add_offset 273.15" in note for note in dataset.notes)
    with pytest.raises(InputError, match="must each be one number"):
        read(tmp_path / "packed.h5", choices={"matrix": "odd"})
