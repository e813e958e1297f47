import errno
import io
import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.data.dataset import Column, Dataset
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.project.archive import read_project, write_project
from engine.project.work import Work
from engine.readers import read
from engine.samples import SAMPLES, sample
from engine.trials.conversion import as_trials
from tests import stand_ins
from tests.same import assert_same


def write(path, dataset, **options):
    return write_project(path, Work(dataset, Recipe(dataset.roles)), **options)


def saved_and_opened(path, dataset):
    write(path, dataset)
    return read_project(path).dataset


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.eigenlens"


@pytest.fixture
def iris(path):
    dataset = sample("iris").load()
    write(path, dataset)
    return dataset


def rewrite(path, name, change):
    with ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    members[name] = change(members[name])
    with ZipFile(path, "w") as archive:
        for each, data in members.items():
            archive.writestr(each, data)


@pytest.mark.parametrize("each", SAMPLES, ids=lambda each: each.key)
def test_every_sample_comes_back_bit_for_bit(each, path):
    dataset = each.load()
    assert_same(saved_and_opened(path, dataset), dataset)


def assert_comes_back(source, path):
    dataset = read(source)
    opened = saved_and_opened(path, dataset)
    assert_same(opened, dataset)
    if dataset.trials:
        coarse = [as_trials(each, options={"bin_ms": 40}) for each in (opened, dataset)]
        assert coarse[0].trials.bin_s == pytest.approx(0.04)
        assert_same(*coarse)


@pytest.mark.parametrize(
    "simulate",
    [
        stand_ins.spikes_mat,
        stand_ins.tensor_mat,
        stand_ins.spikes_nwb,
        stand_ins.blinking_eeg,
        stand_ins.korean_table,
        stand_ins.image_folder,
    ],
)
def test_files_come_back_and_their_trials_can_be_binned_again(simulate, tmp_path, path):
    assert_comes_back(simulate(tmp_path), path)


@pytest.mark.parametrize(
    "name",
    [
        "neural/ex2_rawspiketrains.mat",
        "neural/churchland_tensor.mat",
        "neural/sub-anm372904_ses-20170619.nwb",
        "signals/S001R03.edf",
        "tables/seoul_crime_cp949.csv",
        "images/orl_faces",
    ],
)
def test_real_files_come_back_and_their_trials_can_be_binned_again(name, shared, path):
    assert_comes_back(shared / name, path)


def test_a_result_shares_its_data_again_and_cannot_be_written_to(path):
    dataset = sample("penguins").load()
    result = reduce(dataset, Recipe(dataset.roles))
    write_project(path, Work(dataset, result.recipe, result=result))
    opened = read_project(path).result
    assert_same(opened, result)
    assert opened.preprocessed.data.matrix.source is opened.dataset.values
    assert not opened.scores.flags.writeable


@pytest.mark.parametrize(
    "values",
    [
        np.array([[np.nan, -np.inf], [-0.0, 5e-324]]),
        np.asfortranarray(np.arange(6, dtype=np.uint8).reshape(3, 2)),
        np.arange(24, dtype=np.float32).reshape(4, 6)[::-1, ::3],
        np.empty((0, 2)),
    ],
)
def test_odd_arrays_and_names_come_back(values, path):
    columns = (Column('서울 "<b>\n', slot=0), Column("\udcff=1+1", slot=1))
    dataset = Dataset("a/b", values, columns)
    assert_same(saved_and_opened(path, dataset), dataset)


def test_a_newer_version_is_refused(iris, path):
    rewrite(path, "header.json", lambda data: json.dumps(json.loads(data) | {"version": 3}))
    with pytest.raises(InputError, match=r"work\.eigenlens.*newer Eigenlens, in version 3"):
        read_project(path)


def test_a_file_cut_anywhere_or_with_a_changed_number_is_refused(iris, path):
    whole = path.read_bytes()
    cell = whole.index(iris.values[-1].tobytes())
    changed = whole[:cell] + bytes([whole[cell] ^ 1]) + whole[cell + 1 :]
    for data in (changed, b"a,b\n1,2\n", *(whole[:cut] for cut in range(0, len(whole), 499))):
        path.write_bytes(data)
        with pytest.raises(InputError, match="damaged or cut short"):
            read_project(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [(b'"@kind":"column"', b'"@kind":"fractions:Fraction"'), (b'"seed":', b'"later":1,"seed":')],
)
def test_an_unknown_kind_or_key_is_called_newer_and_is_not_built(iris, path, old, new):
    rewrite(path, "project.json", lambda data: data.replace(old, new))
    with pytest.raises(InputError, match="newer Eigenlens"):
        read_project(path)


def test_nothing_is_unpickled_and_only_work_is_opened(iris, path):
    objects = io.BytesIO()
    np.save(objects, np.array([{}], object))
    rewrite(path, "data/dataset/values.npy", lambda _: objects.getvalue())
    with pytest.raises(InputError, match="Python objects"):
        read_project(path)
    rewrite(path, "project.json", lambda _: '{"@kind": "contender", "method": "pca"}')
    with pytest.raises(InputError, match="not an Eigenlens project"):
        read_project(path)


def test_users_own_keys_cannot_pass_for_marks_or_places(iris, path):
    keys = ("@kind", "@array", "../up", "a/b", "", 3)
    views = {"marks": {key: np.arange(at) for at, key in enumerate(keys)}}
    views["names"] = {key: np.ones(at) for at, key in enumerate(keys[2:-1])}
    write_project(path, Work(iris, Recipe(iris.roles), views=views))
    assert_same(read_project(path).views, views)
    with ZipFile(path) as archive:
        assert not [name for name in archive.namelist() if ".." in name]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (Cancelled(), Cancelled)],
)
def test_a_full_disk_or_a_cancel_leaves_the_old_file(iris, path, failure, raised):
    def fail_halfway(fraction, *_):
        if fraction > 0.5:
            raise failure

    with pytest.raises(raised):
        write(path, sample("digits").load(), progress=Progress(fail_halfway))
    assert list(path.parent.iterdir()) == [path]
    assert_same(read_project(path).dataset, iris)


KILLED = """
import os, pathlib, signal, sys
from engine.core.progress import Progress
from engine.project.archive import write_project
from engine.project.work import Work
from engine.data.recipe import Recipe
from engine.samples import sample
die = Progress(lambda fraction, *_: fraction > 0.5 and os.kill(os.getpid(), signal.SIGKILL))
digits = sample("digits").load()
write_project(pathlib.Path(sys.argv[1]), Work(digits, Recipe(digits.roles)), die)
"""


def test_a_kill_in_mid_save_leaves_the_old_file(iris, path):
    ended = subprocess.run([sys.executable, "-c", KILLED, path], cwd=Path(__file__).parents[3])
    assert ended.returncode == -signal.SIGKILL
    assert_same(read_project(path).dataset, iris)


@pytest.fixture
def linked(tmp_path):
    """A result whose data is linked, in a folder beside the project's."""
    for name in ("data", "projects"):
        (tmp_path / "study" / name).mkdir(parents=True)
    source, path = tmp_path / "study/data/big.npy", tmp_path / "study/projects/big.eigenlens"
    np.save(source, np.random.default_rng(0).normal(size=(2000, 200)))
    dataset = read(source)
    assert write(path, dataset, linked_from_bytes=1) == [str(source)]
    return dataset, source, path


def test_large_data_is_linked_and_may_move_with_its_project(linked, tmp_path):
    dataset, source, path = linked
    assert path.stat().st_size < source.stat().st_size / 100
    moved = (tmp_path / "study").rename(tmp_path / "moved") / "projects" / path.name
    assert_same(read_project(moved).dataset, dataset)


def test_a_link_to_missing_or_changed_data_is_refused(linked):
    dataset, source, path = linked
    changed = dataset.values.copy()
    changed[1234, 56] += 1e-9
    np.save(source, changed)
    with pytest.raises(InputError, match=r"big\.npy have changed"):
        read_project(path)
    source.unlink()
    with pytest.raises(InputError, match=r"big\.npy, which is missing"):
        read_project(path)


def test_data_that_its_file_no_longer_holds_is_copied(linked):
    dataset, source, path = linked
    source.unlink()
    for each in (dataset, replace(dataset, provenance=None)):
        assert write(path, each, linked_from_bytes=1) == []
        assert_same(read_project(path).dataset, each)
