import io
import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import main
from engine.cli import runner as progress_bar
from tests.engine.tables import by_svd, correlated

VALUES = correlated(12, 4)


@pytest.fixture
def file(tmp_path):
    rows = [f"s{index},{','.join(map(str, row))}" for index, row in enumerate(VALUES.tolist())]
    path = tmp_path / "table.csv"
    path.write_text("\n".join(['name,a,b,c,"d, mm"', *rows]))
    return path


@pytest.fixture
def run(file, capsys):
    def run(*flags):
        assert main.main(["reduce", str(file), "--json", *map(str, flags)]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_the_json(run):
    report = run("-k", 2)
    assert (report["n_rows"], report["k"], report["labels"]) == (12, 2, ["name"])
    assert report["columns"] == ["a", "b", "c", "d, mm"]
    assert set(report["seconds"]) == {"read", "fit"}
    assert_allclose(report["variance_ratio"], by_svd(VALUES)[0] / 4)


@pytest.mark.parametrize(
    ("flags", "values"),
    [
        (["--columns", "a,c"], VALUES[:, [0, 2]]),
        (["--columns", 'a, "d, mm"'], VALUES[:, [0, 3]]),
        (["--label", "d, mm", "--ignore", "a"], VALUES[:, 1:3]),
        (["--exclude", "1,10-12"], VALUES[1:9]),
        (["--transpose"], VALUES.T),
        (["--transpose", "--ignore", "a,s0"], VALUES.T[1:, 1:]),
    ],
)
def test_flags_choose_the_cells(run, flags, values):
    expected = by_svd(values, standardise=False)[0][: len(values) - 1]
    assert_allclose(run("--scale", "none", *flags)["eigenvalues"], expected)


def test_k_and_the_variance_target(run):
    assert [run("--variance", share)["k"] for share in ("0.1", "1%", "100", "1")] == [1, 1, 4, 4]
    assert "K is 4, not 9" in run("-k", 9)["notes"][-1]


def test_gaps_are_filled_or_dropped(run, file):
    file.write_text(file.read_text().replace(str(VALUES[3, 1]), ""))
    assert (run()["n_rows"], run("--gaps", "drop")["n_rows"]) == (12, 11)


def test_out_holds_the_flipped_scores_and_says_what_it_replaced(run, tmp_path):
    out = tmp_path / "new" / "folder"
    run("--out", out)
    assert run("--out", out, "-k", 2, "--flip", 2)["notes"][-1].startswith("Replaced scores.csv")
    assert {path.stem for path in out.glob("[!.]*")} == {
        "scores",
        "axes",
        "loadings",
        "variances",
        "outliers",
    }
    scores = np.loadtxt(out / "scores.csv", delimiter=",", skiprows=1, usecols=(2, 3))
    assert_allclose(scores, by_svd(VALUES)[2][:, :2] * [1, -1])


def test_the_input_is_never_replaced(file, capsys):
    text, path = file.read_text(), file.rename(file.with_name("scores.csv"))
    assert main.main(["reduce", str(path), "--out", str(path.parent)]) == 2
    assert "would replace the input" in capsys.readouterr().err
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label", "nme"], "Did you mean 'name'"),
        (["--columns", "name"], "Text cannot be a measurement"),
        (["--columns", "a,b", "--label", "a"], "more than one"),
        (["--exclude", "13"], "from 1 to 12"),
        (["--exclude", "x"], "from 1 to 12"),
        (["--flip", "5"], "have 4 components"),
        (["-k", "0"], "at least 1"),
        (["--variance", "nan"], "variance target"),
    ],
)
def test_bad_flags_exit_with_their_cause(file, capsys, flags, message):
    assert main.main(["reduce", str(file), *flags]) == 2
    out, err = capsys.readouterr()
    assert (out, message in err) == ("", True)


def test_an_empty_file_is_explained(file, capsys):
    file.write_text("")
    assert main.main(["reduce", str(file)]) == 2
    assert "empty" in capsys.readouterr().err


def test_the_summary_needs_no_qt(file):
    command = [sys.executable, "-X", "importtime", main.__file__, "reduce", str(file), "-k", "4"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "K = 4 keeps 100.0 % of the variance." in done.stdout
    assert "numpy" in done.stderr
    assert "PySide6" not in done.stderr


def test_help_and_version(capsys):
    for arguments, shown in ((["--help"], "reduce"), (["reduce", "--help"], "--transpose")):
        with pytest.raises(SystemExit, match="0"):
            main.main(arguments)
        assert shown in capsys.readouterr().out
    assert main.main(["--version"]) == 0
    assert capsys.readouterr().out.startswith("eigenlens ")


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(progress_bar, "REDRAW_S", 0)
    terminal = Terminal()
    with progress_bar.progress_bar(terminal) as progress:
        progress.part(0, 1, "Reading")(0.5)
    assert "[############------------]  50% Reading" in terminal.getvalue()
