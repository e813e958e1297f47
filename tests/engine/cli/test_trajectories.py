import csv
import json

import numpy as np
import pytest

from engine.cli.runner import run_command


@pytest.fixture
def table(tmp_path):
    """12 trials of unequal length, in which two waves drive eight noisy channels."""
    random = np.random.default_rng(0)
    mixing, rows = random.normal(size=(2, 8)), []
    for trial in range(1, 13):
        for step in range(30 + trial):
            state = [np.sin(step / 4 + trial), np.cos(step / 7 + trial)]
            channels = state @ mixing + random.normal(scale=0.3, size=8)
            rows.append([trial, ["left", "right"][trial % 2], round(step * 0.02, 2), *channels])
    with (tmp_path / "trials.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["trial", "condition", "time_s", *"abcdefgh"], *rows])
    return tmp_path / "trials.csv"


@pytest.mark.parametrize(("method", "prefix"), [("pca", "PC"), ("fa", "F"), ("gpfa", "GP")])
def test_cross_validated_latents_are_written(table, tmp_path, capsys, method, prefix):
    flags = ["--method", method, "-k", "cv", "--json", "--out", str(tmp_path / "out")]
    assert run_command("trajectories", [str(table), *flags]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["n_trials"], report["n_units"], report["k"]) == (12, 8, 2)
    assert sorted(report["conditions"]) == ["left", "right"]
    header, *rows = csv.reader((tmp_path / "out" / "latents.csv").read_text().splitlines())
    assert header == ["trial", "condition", "time_s", f"{prefix}1", f"{prefix}2"]
    assert len(rows) == sum(range(31, 43))
    assert (rows[0][:2], rows[-1][:2]) == (["1", "right"], ["12", "left"])


def test_more_latents_than_units_is_said(table, capsys):
    assert run_command("trajectories", [str(table), "-k", "20"]) == 0
    assert "only 8 latents, not 20" in capsys.readouterr().out


def test_no_latents_is_refused(table, capsys):
    assert run_command("trajectories", [str(table), "-k", "0"]) == 2
    assert "Latents must be from 1 to 50" in capsys.readouterr().err


def test_latents_are_ordered_and_then_flipped(table, tmp_path):
    def latents(*flags):
        arguments = [str(table), "-k", "3", "--out", str(tmp_path), *flags]
        assert run_command("trajectories", arguments) == 0
        return np.loadtxt(tmp_path / "latents.csv", delimiter=",", skiprows=1, usecols=(3, 4, 5))

    expected = latents()[:, [1, 2, 0]] * [-1, 1, 1]
    assert np.array_equal(latents("--order", "2,3,1", "--flip", "1"), expected)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--order", "1,1,2"], "each number from 1 to 3 once"),
        (["--exclude-trials", "13"], "There is no trial '13'"),
        (["--exclude-trials", "1-12"], "Every trial is excluded"),
        (["--source-ignore", "z"], "no column 'z'"),
    ],
)
def test_bad_choices_are_refused(table, capsys, flags, cause):
    assert run_command("trajectories", [str(table), "-k", "3", *flags]) == 2
    assert cause in capsys.readouterr().err
