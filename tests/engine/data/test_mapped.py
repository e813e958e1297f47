"""Data that stay on disk give what they give in memory, and what cannot fit is refused."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.analysis.outliers import find_outliers
from engine.analysis.reconstruction import rebuild_rows
from engine.core import memory
from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.data import centred, mapped
from engine.data.dataset import Role
from engine.data.recipe import Missing, Recipe, Scale
from engine.data.transpose import transpose
from engine.methods.pipeline import reduce
from engine.readers import read

RANDOM = np.random.default_rng(0)
TABLE = RANDOM.laplace(size=(400, 3)) @ RANDOM.normal(size=(3, 12)) + RANDOM.normal(size=(400, 12))


def write_hdf5(path, values, **layout):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", data=values, **layout)


def write_parquet(path, values):
    pq.write_table(pa.table({f"m{at}": cells for at, cells in enumerate(values.T)}), path, 150)


WRITERS = {
    "rows.npy": np.save,
    "columns.npy": lambda path, values: np.save(path, np.asfortranarray(values)),
    "swapped.npy": lambda path, values: np.save(path, values.astype(">f8")),
    "a.npz": lambda path, values: np.savez_compressed(path, X=values),
    "plain.h5": write_hdf5,
    "packed.h5": lambda path, values: write_hdf5(path, values, compression="gzip"),
    "a.parquet": write_parquet,
}


@pytest.fixture
def on_disk(tmp_path, monkeypatch):
    """Writes an array and reads it back, with limits so low that all of it counts as huge."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name, limit in (("MAPPED_FROM", 1), ("RESULT", 1), ("HELD", 4000), ("BLOCK", 1000)):
        monkeypatch.setattr(mapped, f"{name}_BYTES", limit)
    monkeypatch.setattr(centred, "SPILLED_BLOCK_CELLS", 900)

    def write_and_read(values, name="rows.npy", **options):
        WRITERS[name](tmp_path / name, values)
        dataset = read(tmp_path / name, **options)
        assert mapped.is_mapped(dataset.values)
        return dataset

    return write_and_read


@pytest.mark.parametrize("name", WRITERS)
def test_the_same_answer_as_in_memory(on_disk, tmp_path, name):
    values = TABLE.copy()
    values[::37, 4] = np.nan
    dataset = on_disk(values, name)
    assert_array_equal(dataset.values, values)
    roles = (Role.IGNORED, *dataset.roles[1:5], Role.LABEL, *dataset.roles[6:])
    recipe = Recipe(roles, excluded=np.array([3, 200]))
    ours, usual = reduce(dataset, recipe), reduce(replace(dataset, values=values), recipe)
    assert mapped.is_mapped(ours.scores) and not mapped.is_mapped(usual.scores)
    assert_allclose(ours.variances, usual.variances, rtol=1e-10)
    assert_allclose(ours.scores, usual.scores, atol=1e-9)
    assert_allclose(find_outliers(ours).q, find_outliers(usual).q, atol=1e-9)
    assert_allclose(rebuild_rows(ours, 3), rebuild_rows(usual, 3), atol=1e-9)
    flipped = reduce(dataset, replace(recipe, flipped=frozenset({1})), reuse=ours)
    assert_allclose(flipped.scores[:, :2], usual.scores[:, :2] * [1, -1], atol=1e-9)
    assert not [path for path in tmp_path.glob("cache/**/*") if path.is_file()]


def test_wide_data_get_only_the_axes_that_are_asked_for(on_disk):
    values = np.random.default_rng(1).normal(size=(60, 300))
    dataset = on_disk(values)
    variances = np.linalg.svd(values - values.mean(axis=0), compute_uv=False) ** 2 / 59
    recipe = Recipe(dataset.roles, Scale.NONE)
    result = reduce(dataset, recipe)
    assert_allclose(result.variances, variances[:20])
    assert "first 20 of up to 59" in result.notes[-1]
    more = reduce(dataset, replace(recipe, variance_target=0.9), reuse=result)
    assert more.n_components == np.searchsorted(variances.cumsum(), 0.9 * variances.sum()) + 1


@pytest.mark.parametrize("ignored", [0, 5])
def test_transposing_stays_on_disk(on_disk, ignored):
    dataset = on_disk(TABLE)
    roles = tuple(Role.IGNORED if at == ignored else Role.MEASUREMENT for at in range(12))
    turned = transpose(dataset, roles).values
    assert mapped.is_mapped(turned)
    assert_array_equal(turned, np.delete(TABLE, ignored, axis=1).T)


@pytest.mark.parametrize("name", ["a.npz", "packed.h5", "a.parquet"])
def test_a_working_copy_can_be_cancelled_and_needs_room(on_disk, monkeypatch, name):
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        on_disk(TABLE, name, progress=Progress(cancel))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5_000_000))
    with pytest.raises(InputError, match=r"disk space in .*, and 5 MB is free"):
        on_disk(TABLE, name)


@pytest.mark.skipif(sys.platform != "linux", reason="counts resident pages as Linux does")
@pytest.mark.parametrize("order", "CF")
def test_pages_are_given_back(on_disk, monkeypatch, order):
    dataset = on_disk(np.tile(TABLE, (2000, 1)).copy(order))
    monkeypatch.setattr(mapped, "HELD_BYTES", 8 << 20)
    monkeypatch.setattr(mapped, "RESULT_BYTES", 1 << 30)
    reduce(dataset, Recipe(dataset.roles))
    dataset.numbers(dataset.columns[2])
    (held,) = (
        each
        for each in psutil.Process().memory_maps()
        if Path(each.path) in dataset.provenance.paths
    )
    assert held.rss < dataset.values.nbytes / 3


def test_a_refusal_says_what_would_fit(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 2 * 10**9)
    memory.require_memory(2 * 10**9, "This")
    with pytest.raises(InputError) as caught:
        memory.require_memory(8 * 10**9, "ICA", "Use fewer.", (3_830_000, "rows"))
    assert str(caught.value) == (
        "ICA needs 8.0 GB of memory, and 2.0 GB is free. "
        "About 950,000 of the 3,830,000 rows would fit. Use fewer."
    )


def test_steps_that_cannot_fit_are_refused(tmp_path, monkeypatch):
    values = np.where(np.random.default_rng(2).random(TABLE.shape) < 0.15, np.nan, TABLE)
    np.save(tmp_path / "a.npy", values)
    dataset = read(tmp_path / "a.npy")
    monkeypatch.setattr(memory, "_ALWAYS_FITS_BYTES", 0)
    monkeypatch.setattr(memory, "free_bytes", lambda: 30_000)
    with pytest.raises(InputError, match=r"Filling the gaps needs .* Drop the rows"):
        reduce(dataset, Recipe(dataset.roles))
    assert reduce(dataset, Recipe(dataset.roles, steps={"gaps": Missing.DROP})).n_components == 12
    with pytest.raises(InputError, match="Transposing needs"):
        transpose(dataset, dataset.roles)
    with pytest.raises(InputError, match=r"ICA needs .* About 4 of the 12 components"):
        reduce(replace(dataset, values=TABLE), Recipe(dataset.roles, method="ica", k=12))
