"""Choosing K, outliers, projecting and rebuilding from the command line."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import main
from engine.methods.decomposition import pca
from tests.engine.tables import by_svd, correlated

VALUES = correlated(60, 12)
NAMES = [f"v{index}" for index in range(12)]


def save(path, values, names, prefix="s"):
    rows = [f"{prefix}{at},{','.join(map(str, row))}" for at, row in enumerate(values.tolist())]
    path.write_text("\n".join([",".join(["name", *names]), *rows]))
    return path


def load(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


@pytest.fixture
def file(tmp_path):
    return save(tmp_path / "first.csv", VALUES, NAMES)


@pytest.fixture
def run(capsys):
    def run(*flags, status=0):
        assert main.main(["reduce", "--json", *map(str, flags)]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def test_suggestions_and_rules(run, file, capsys):
    assert run(file, "--suggest")["suggestions"]["parallel"]["k"] == 3
    assert len(run(file, "-k", "cross-validation", "--method", "varimax")["eigenvalues"]) == 3
    assert "standardised" in run(file, "-k", "kaiser", "--scale", "none", status=2)
    assert "number of rows" in run(file, "-k", 9, "--exclude", "11-60")["notes"][-1]
    main.main(["reduce", str(file), "--suggest"])
    assert "Parallel           3" in capsys.readouterr().out


def test_a_rule_computes_as_many_components_as_it_needs(run, tmp_path, monkeypatch):
    monkeypatch.setattr(pca, "SMALL_SIDE", 100)
    np.save(tmp_path / "large.npy", correlated(1100, 1000, rank=25))
    assert run(tmp_path / "large.npy", "-k", "parallel")["k"] == 25


def test_outliers_projected_and_rebuilt_files(run, file, tmp_path):
    other, out = save(tmp_path / "other.csv", VALUES[:9, ::-1], NAMES[::-1]), tmp_path / "out"
    report = run(file, "-k", 3, "--project", other, "--rebuild", "--out", out)
    assert report["projected"]["n_rows"] == 9
    outliers, projected = load(out / "outliers.csv"), load(out / "projected.csv")
    first, model = ("row", "name", "t2", "q", "beyond"), ("outlier_k", "t2_limit", "q_limit")
    assert outliers.dtype.names == (*first, *model)
    assert projected.dtype.names == (*first, "PC1", "PC2", "PC3", *model)
    for key, name in zip(("k", *model[1:]), model, strict=True):
        assert report["outliers"][key] == report["projected"][key] == outliers[name][0]
    assert report["outliers"]["beyond"] == outliers["row"][outliers["beyond"] == 1].tolist()
    assert_allclose(projected["PC2"], by_svd(VALUES)[2][:9, 1])
    left_over = by_svd(VALUES)[2][:9, report["outliers"]["k"] :]
    assert_allclose(projected["q"], (left_over**2).sum(axis=1))
    assert len(load(out / "rebuilt.csv")) == 60


def test_both_files_are_transposed(run, tmp_path):
    first = save(tmp_path / "first.csv", VALUES.T, [f"a{at}" for at in range(60)], "v")
    other = save(tmp_path / "other.csv", VALUES[:4].T, ["w", "x", "y", "z"], "v")
    run(first, "--transpose", "--project", other, "--ignore", "a59", "--out", tmp_path)
    assert_allclose(load(tmp_path / "projected.csv")["PC1"], by_svd(VALUES[:59])[2][:4, 0])


def test_refusals(run, file, tmp_path):
    short = save(tmp_path / "short.csv", VALUES[:, 1:], NAMES[1:])
    assert "short.csv lacks 1 fitted column: v0" in run(file, "--project", short, status=2)
    assert "--out" in run(file, "--rebuild", status=2)
    other = save(tmp_path / "projected.csv", VALUES, NAMES)
    assert "replace the input" in run(file, "--project", other, "--out", tmp_path, status=2)
