import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import main
from engine.samples.shapes import plane_cloud


@pytest.fixture
def file(tmp_path):
    path, values = tmp_path / "plane.csv", plane_cloud(0).tolist()
    rows = [f"t{index // 10},{','.join(map(str, row))}" for index, row in enumerate(values)]
    path.write_text("\n".join(["trial,x,y,z", *rows]))
    return path


@pytest.fixture
def run(file, capsys):
    def run(*flags):
        assert main.main(["stability", str(file), "--scale=none", "--json", *map(str, flags)]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_noise_and_the_files(run, tmp_path):
    report = run("-k", 2, "--noise", 1e-5, "--out", tmp_path)
    assert_allclose(report["axis_angles_deg"], [45, 45], atol=10)
    assert report["subspace_angle_deg"] < 1e-3
    assert report["groups"] == [[1, 2]]
    rows = list(csv.DictReader((tmp_path / "stability.csv").read_text().splitlines()))
    assert [row["group"] for row in rows] == ["1", "1", "2"]
    assert float(rows[1]["subspace_angle_deg"]) == report["subspace_angle_deg"]
    bounds = np.loadtxt(tmp_path / "loading_intervals.csv", str, delimiter=",")
    assert (bounds[1:, 2].astype(float) < bounds[1:, 3].astype(float)).all()


@pytest.mark.parametrize(
    "flags", [("--seed", 1), ("--trials", "trial"), ("--round", 1), ("--replicates", 50)]
)
def test_each_flag_changes_the_result(run, flags):
    assert run("-k", 2, *flags)["subspace_angle_deg"] != run("-k", 2)["subspace_angle_deg"]


def test_a_k_past_the_rank_is_noted(run):
    assert "K is 3, not 7: the data have only 3 components." in run("-k", 7)["notes"]


def test_the_summary_gives_the_verdict(file, capsys):
    assert main.main(["stability", str(file), "--scale=none", "-k", "1"]) == 0
    assert "K = 1 splits them, so prefer 2." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--noise=5", "noise must be"),
        ("-k0", "at least 1"),
        ("--replicates=2", "at least 20"),
        ("--trials=run", "no column 'run'"),
    ],
)
def test_bad_input_exits_with_its_cause(file, capsys, flag, cause):
    assert main.main(["stability", str(file), flag]) == 2
    assert cause in capsys.readouterr().err
