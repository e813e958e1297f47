import csv
import json
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from engine.cli.runner import run_command
from engine.methods.registry import METHODS
from engine.project.archive import read_project, write_project
from engine.readers import read
from engine.trials.latents.activity import rows_of
from tests.projects.shown import FOLDER, RELEASED


@pytest.fixture
def export(capsys, tmp_path):
    def export(path):
        status = run_command("export", [str(path), "--out", str(tmp_path / "out"), "--json"])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return json.loads(printed.out)

    return export


@pytest.fixture
def no_fitting(monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("Something was fitted again.")

    for name, method in METHODS.items():
        monkeypatch.setitem(METHODS, name, replace(method, fit=refuse))
    monkeypatch.setattr("engine.tasks.separate.separate", refuse)
    monkeypatch.setattr("engine.tasks.trajectories.fit_latents", refuse)
    monkeypatch.setattr("engine.tasks.trajectories.choose_dimension", refuse)


def columns(path, names=None, last=0):
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    places = [header.index(name) for name in names] if names else range(-last, 0)
    return np.array([[row[at] for at in places] for row in rows], float)


def assert_close(found, wanted, tolerance):
    assert_allclose(found, wanted, 0, tolerance * np.abs(wanted).max())


@pytest.mark.usefixtures("no_fitting")
@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_project_gives_the_numbers_that_it_showed(path, export, tmp_path):
    told, out, work = export(path), tmp_path / "out", read_project(path)
    shown = dict(np.load(path.with_suffix(".npz")))
    assert "Eigenlens" in told["methods"]
    assert sorted(told["files"]) == sorted(map(str, out.glob("[!.]*")))
    assert not any(note.startswith("Left out a result") for note in told["notes"])
    assert (out / "stability.csv").exists() == ("verdict" in told) == work.probed
    if "scores" in shown:
        k = told["k"]
        assert k == work.k
        assert_array_equal(columns(out / "scores.csv", last=k), shown["scores"][:, :k])
        assert_array_equal(columns(out / "scores.csv", ["row"])[:, 0], shown["rows"] + 1)
        if work.result.has_explained_variance:
            assert_array_equal(told["eigenvalues"], shown["variances"])
    if "projected" in shown:
        names = [work.result.component_name(at) for at in range(work.k)]
        assert_close(columns(out / "projected.csv", names), shown["projected"][:, : work.k], 1e-7)
    for pane in told.get("compare", []):
        at, k = pane["pane"], pane["k"]
        scores = columns(out / f"compare_{at}_scores.csv", last=k)
        assert_array_equal(scores, shown.pop(f"pane_{at - 1}")[:, :k])
        assert pane["trustworthiness"] == shown[f"pane_{at - 1}_trust"]
    assert not shown.keys() & {f"pane_{at}" for at in range(4)}
    if "sources" in shown:
        assert_array_equal(told["separate"]["shares"], shown["source_shares"])
        wanted = shown["sources"].T
        if (out / "sources.csv").exists():
            found = columns(out / "sources.csv", last=wanted.shape[1])
        else:
            found = np.array([soundfile.read(each)[0] for each in sorted(out.glob("source_*"))]).T
        assert_close(found - found.mean(axis=0), wanted - wanted.mean(axis=0), 1e-4)
    if "cleaned" in shown and work.muted:
        (cleaned,) = out.glob("cleaned.*")
        slots = work.separation.channels.slots
        assert_close(read(cleaned).values[:, slots], shown["cleaned"], 1e-3)
    if "latents" in shown:
        wanted = shown["latents"][rows_of(work.dataset.trials, work.latents.kept)]
        assert_array_equal(columns(out / "latents.csv", last=wanted.shape[1]), wanted)
        assert_array_equal(told["trajectories"]["shares"], shown["latent_shares"])
    if "dimension_scores" in shown:
        assert_array_equal(told["cross_validation"]["scores"], shown["dimension_scores"])
        written = columns(out / "cross_validation.csv", ["score"])[:, 0]
        assert_array_equal(written, shown["dimension_scores"])


def test_a_second_export_replaces_the_first_and_spares_other_files(export, tmp_path):
    export(FOLDER / "1-maps.eigenlens")
    (tmp_path / "out" / "mine.txt").write_text("mine")
    told = export(FOLDER / "1-gaps.eigenlens")
    left = sorted(map(str, (tmp_path / "out").glob("[!.]*")))
    assert left == sorted([*told["files"], str(tmp_path / "out" / "mine.txt")])


def test_without_a_folder_it_prints_a_summary(capsys):
    assert run_command("export", [str(FOLDER / "1-gaps.eigenlens")]) == 0
    printed = capsys.readouterr().out
    assert "K = 2 keeps" in printed and "200 refits after noise" in printed


def empty(path):
    write_project(path, read_project(FOLDER / "1-gaps.eigenlens").without_results())


def newer(path):
    with ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps({"format": "eigenlens", "version": 99}))


def damaged(path):
    path.write_bytes((FOLDER / "1-gaps.eigenlens").read_bytes()[:5000])


@pytest.mark.parametrize(
    ("make", "message"),
    [(empty, "no finished result"), (newer, "newer"), (damaged, "damaged"), (str, "no such file")],
)
def test_what_cannot_be_exported_is_explained(make, message, capsys, tmp_path):
    make(path := tmp_path / "work.eigenlens")
    assert run_command("export", [str(path), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
