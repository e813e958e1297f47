"""Which way round a table opens."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eigenlens
from engine.cli.runner import run_command
from engine.data.recipe import Recipe
from engine.project.work import Work
from engine.readers import read
from engine.report.command import command_line

CASES = Path(__file__).parents[2] / "cases" / "tables"
RANDOM = np.random.default_rng(3)
COUNTS = RANDOM.poisson(RANDOM.lognormal(4, 1.5, (300, 1)) * RANDOM.uniform(0.5, 2, 6)) + 1.0
SAMPLES = ["trocken1", "trocken2", "trocken3", "nass1", "nass2", "nass3"]


def shape(result):
    return result.details["n_rows"], len(result.columns)


def counts(heading, names):
    return pd.DataFrame(COUNTS, pd.Index(names, name=heading), SAMPLES).reset_index()


def first_share(values):
    return np.linalg.svd((values - values.mean(0)) / values.std(0))[1][0] ** 2 / values.size


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("samples_in_columns.csv", (8, 120)),
        ("genes_in_rows.tsv", (6, 200)),
        ("gene_lengths.txt", (6, 60)),
        ("series_matrix.txt", (4, 150)),
        ("counts.csv", (8, 300)),
    ],
)
def test_the_cases_open_turned_once(name, size):
    result = eigenlens.reduce(CASES / name)
    assert shape(result) == shape(eigenlens.reduce(CASES / name, transpose=True)) == size
    assert ("samples-in-columns", True) in [(each.kind, each.applied) for each in result.checks]
    upright = eigenlens.reduce(CASES / name, transpose=False)
    assert shape(upright) == size[::-1]
    assert not any("transpose" in each.change for each in upright.checks)


def test_a_row_of_labels_groups_the_samples():
    result = eigenlens.reduce(CASES / "samples_in_columns.csv")
    assert result.explained_variance_ratio[0] == pytest.approx(0.314, abs=1e-3)
    assert result.details["labels"] == ["Sample", "Group"]


def test_annotations_follow_the_loadings(tmp_path):
    eigenlens.reduce(CASES / "gene_lengths.txt", k=2, out=tmp_path)
    loadings = pd.read_csv(tmp_path / "loadings.csv")
    described = ["Chr", "Start", "End", "Strand", "Length"]
    assert list(loadings) == ["column", "PC1", "PC2", *described]
    source = pd.read_csv(CASES / "gene_lengths.txt", sep="\t", comment="#")
    assert loadings[described].equals(source[described])


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "frame"])
@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Gen", [f"x{at}" for at in range(300)]),
        ("EntrezGene", list(range(1000, 3100, 7))),
        ("name", [f"ENSMUSG{at:011}" for at in range(300)]),
        ("id", [f"OTU_{at}" for at in range(300)]),
        ("name", ["".join(RANDOM.choice(list("ABCDKLMST"), 4)) + "2" for _ in range(300)]),
    ],
)
def test_features_are_known_in_any_format(tmp_path, heading, names, form):
    data = counts(heading, names)
    data.insert(1, "Länge", RANDOM.integers(500, 9000, 300))
    data["NCBI"] = 10090
    if form != "frame":
        save = {"csv": data.to_csv, "xlsx": data.to_excel, "parquet": data.to_parquet}[form]
        save(data := tmp_path / f"genes.{form}", index=False)
    result = eigenlens.reduce(data)
    assert shape(result) == (6, 300)


@pytest.mark.parametrize("heading", ["Wavelength (nm)", "Wellenzahl", "cm-1", "波长"])
def test_a_first_column_of_wavelengths(heading):
    spectra = RANDOM.random((80, 5)).cumsum(axis=0)
    frame = pd.DataFrame(spectra, pd.Index(np.arange(900, 740, -2), name=heading), list("abcde"))
    for data in (frame, frame.reset_index()):
        result = eigenlens.reduce(data)
        assert shape(result) == (5, 80) and str(result.columns[0]) == "900"
        assert result.explained_variance_ratio[0] == pytest.approx(first_share(spectra.T))


def test_columns_that_are_only_alike_raise_a_question():
    data = counts("name", [f"thing {at}" for at in range(300)])
    result = eigenlens.reduce(data)
    assert shape(result) == (300, 6)
    assert ("either-way-round", False) in [(each.kind, each.applied) for each in result.checks]


def test_a_table_about_genes_stays_as_it_is():
    data = pd.DataFrame(RANDOM.random((300, 4)) * [1e4, 5, 1, 0.01], columns=list("wxyz"))
    data.insert(0, "gene", [f"ENSG{at:011}" for at in range(300)])
    result = eigenlens.reduce(data)
    assert shape(result) == (300, 4) and not result.checks


def test_a_second_table_is_turned_as_the_first():
    path = CASES / "gene_lengths.txt"
    result = eigenlens.reduce(path, k=2, project=path)
    assert result.projected == pytest.approx(result.scores)


def test_the_copied_command_keeps_a_table_upright(capsys):
    dataset = read(CASES / "gene_lengths.txt")
    _, name, *arguments = shlex.split(command_line("reduce", Work(dataset, Recipe(dataset.roles))))
    assert run_command(name, [*arguments, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["n_rows"] == 60


def test_genes_in_columns_and_taxa_with_traits_stay_as_they_are():
    for heading, columns in (
        ("mouse", [f"gene{at}" for at in range(6)]),
        ("taxon", ["femur", "tibia", "ulna", "radius", "skull", "jaw"]),
    ):
        names = pd.Index([f"m{at}" for at in range(40)], name=heading)
        result = eigenlens.reduce(pd.DataFrame(COUNTS[:40], names, columns).reset_index())
        assert shape(result) == (40, 6)


def test_a_mask_is_of_the_samples():
    frame = counts("gene", [f"g{at}" for at in range(300)]).set_index("gene")
    mask = pd.Series(frame.columns == "nass1", frame.columns)[::-1]
    assert eigenlens.reduce(frame, exclude=mask).rows.tolist() == [0, 1, 2, 4, 5]
    with pytest.raises(ValueError, match="300 entries, for 6 rows"):
        eigenlens.reduce(frame, exclude=np.arange(300) == 2)


def test_one_new_sample_is_projected_without_its_annotations(tmp_path):
    path = CASES / "gene_lengths.txt"
    pd.read_csv(path, sep="\t", comment="#").iloc[:, :7].to_csv(tmp_path / "a.csv", index=False)
    result = eigenlens.reduce(path, k=2, project=tmp_path / "a.csv")
    assert result.projected == pytest.approx(result.scores[:1])


def test_wavelengths_without_a_name(tmp_path):
    places = np.arange(900, 1700, 4)
    frame = pd.DataFrame(np.outer(np.sin(places / 90), RANDOM.uniform(1, 2, 6)), places, SAMPLES)
    frame.to_csv(tmp_path / "a.csv")
    assert shape(eigenlens.reduce(tmp_path / "a.csv")) == (6, 200)
    frame.to_csv(tmp_path / "a.csv", header=False)
    bare = eigenlens.reduce(tmp_path / "a.csv")
    assert shape(bare) == (200, 6) and "either-way-round" in [each.kind for each in bare.checks]
