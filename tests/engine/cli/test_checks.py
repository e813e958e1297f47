"""Checks on the command line, in Python, in the report and in saved work."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenlens
import main
import resources
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.project.archive import read_project, write_project
from engine.project.work import Work
from engine.readers import read, read_again
from engine.report.command import command_line
from tests.extra_rules import add_rules, table_text


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "table.csv").write_text(table_text(code=77, far_row=4))
    return path


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main.main([*map(str, arguments), "--json"]) == 0
        out, err = capsys.readouterr()
        return json.loads(out), err

    return run


def test_questions_come_first_and_each_flag_does_what_it_says(file, run, monkeypatch, tmp_path):
    add_rules(monkeypatch)
    report, err = run("reduce", file, "--out", tmp_path / "out", "--report")
    asked, done = report["checks"]
    assert (asked["kind"], asked["applied"], asked["flag"]) == (
        "dominant-row",
        False,
        "--exclude 5",
    )
    assert (done["applied"], done["flag"]) == (True, "--code-77 keep")
    assert err == f"Question: {asked['text']} Leave it out: --exclude 5\n"
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert page.count(done["text"]) == 2 and page.count(asked["text"]) == 1
    assert [each["kind"] for each in run("stability", file, "--exclude", 5)[0]["checks"]] == [
        "code-77"
    ]


def test_python_takes_a_checks_change_as_keywords(file, monkeypatch):
    add_rules(monkeypatch)
    frame = pd.read_csv(file)
    result = eigenlens.reduce(frame)
    asked, done = result.checks
    assert "exclude=4" in repr(result) and done.text in result._repr_html_()
    assert 4 not in eigenlens.reduce(frame, **asked.change).rows
    assert "code-77" not in [each.kind for each in eigenlens.reduce(frame, **done.change).checks]


def test_the_share_of_a_row_is_that_of_an_svd():
    values = np.random.default_rng(0).normal(size=(40, 5))
    values[7] += 12
    standard = (values - values.mean(0)) / values.std(0)
    share = np.linalg.svd(standard)[0][7, 0] ** 2
    (check,) = eigenlens.reduce(values).checks
    assert check.text == f"Row 8 alone makes {100 * share:.1f} % of PC1."


@pytest.mark.parametrize(("n_columns", "flag"), [(5, "--scale standard"), (40, "--ignore 'a b'")])
def test_a_wide_column_is_named(n_columns, flag):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, n_columns))).add_prefix("x")
    frame["a b"] = frame.pop("x2") * 30
    (check,) = eigenlens.reduce(frame, scale="none").checks
    assert check.flag == flag and "a b" in check.text
    assert eigenlens.reduce(frame, **{"scale": "none", **check.change}).checks == ()


@pytest.mark.parametrize("path", sorted((resources.ROOT / "samples").glob("*.csv*")), ids=str)
def test_the_samples_raise_no_check(path):
    assert eigenlens.reduce(path).checks == ()


@pytest.mark.parametrize("shape", [(5, 3), (6, 200), (8, 2), (12, 30)])
def test_small_tables_of_noise_raise_no_question(shape):
    for seed in range(15):
        values = np.random.default_rng(seed).normal(size=shape)
        assert eigenlens.reduce(values, scale="none").checks == ()


def test_a_rule_that_came_later_leaves_a_linked_project_alone(file, run, monkeypatch, tmp_path):
    dataset, path = read(file), tmp_path / "work.eigenlens"
    result = reduce(dataset, Recipe(dataset.roles))
    assert write_project(path, Work(dataset, result.recipe, result=result), linked_from_bytes=1)
    add_rules(monkeypatch)
    assert np.isnan(read(file).values).any()
    for _ in range(2):  # and once it is saved again, by a version that has the rule
        work = read_project(path)
        assert_array_equal(work.dataset.values, dataset.values)
        assert_array_equal(
            read_again(work.provenance, work.provenance.given).values, dataset.values
        )
        again, _ = run(*shlex.split(command_line("reduce", work))[1:])
        assert_allclose(again["eigenvalues"], result.variances)
        assert write_project(path, work, linked_from_bytes=1)
    assert run("export", path)[0]["checks"][0]["flag"] == "--exclude 5"


def test_a_link_keeps_what_a_rule_did(file, monkeypatch, tmp_path):
    add_rules(monkeypatch)
    dataset, path = read(file), tmp_path / "work.eigenlens"
    assert write_project(path, Work(dataset, Recipe(dataset.roles)), linked_from_bytes=1)
    assert_array_equal(read_project(path).dataset.values, dataset.values)
    assert read_project(path).dataset.checks == dataset.checks != ()


def test_a_link_of_format_1_is_read_without_any_rule(monkeypatch, tmp_path):
    for name in ("1-linked.eigenlens", "1-linked.npy"):
        shutil.copy(Path(__file__).parents[2] / "projects" / name, tmp_path)
    values = np.load(tmp_path / "1-linked.npy")
    add_rules(monkeypatch, [values[0, 0]])
    assert np.isnan(read(tmp_path / "1-linked.npy").values).any()
    assert_array_equal(read_project(tmp_path / "1-linked.eigenlens").dataset.values, values)
