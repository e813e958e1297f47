"""`eigenlens reduce` with each method."""

import csv
import json

import pytest

import main
import resources
from engine.methods.registry import METHODS

WINE = str(resources.ROOT / "samples" / "wine.csv")
PENGUINS = str(resources.ROOT / "samples" / "penguins.csv")


@pytest.mark.parametrize("method", METHODS)
def test_the_json_and_the_files_agree(method, tmp_path, capsys):
    flags = ["--method", method, "-k", "2", "--trust", "--report", "--json", "--out", str(tmp_path)]
    assert main.main(["reduce", WINE, *flags]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["method"], report["k"], report["n_rows"]) == (method, 2, 178)
    assert report["converged"] is True and 0.7 < report["trustworthiness"] < 1
    header, *rows = csv.reader((tmp_path / "scores.csv").read_text().splitlines())
    prefix = METHODS[method].prefix
    assert header[-2:] == [f"{prefix}1", f"{prefix}2"] and len(rows) == 178
    assert ("cluster" in header) == ("cluster_sizes" in report)
    assert (tmp_path / "variances.csv").exists() == ("variance_ratio" in report)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--method", "tsne", "--variance", "0.9"], "--variance does not apply"),
        (["--method", "umap", "--perplexity", "5"], "--perplexity does not apply"),
        (["--method", "fa", "-k", "kaiser"], "-k takes a number"),
        (["--method", "isomap", "--project", WINE], "Isomap cannot place new rows"),
        (["--method", "lda", "--ignore", "cultivar"], "needs a label"),
    ],
)
def test_what_a_method_cannot_do_is_refused(flags, cause, capsys):
    assert main.main(["reduce", WINE, *flags]) == 2
    assert cause in capsys.readouterr().err


def test_a_single_label_names_the_groups(capsys):
    assert main.main(["reduce", PENGUINS, "--method", "lda", "--label", "sex", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["k"] == 1 and "groups of sex" in " ".join(report["notes"])
