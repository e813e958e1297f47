"""Long tables, and matrices of correlations, covariances and distances."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import eigenlens
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.project.archive import read_project, write_project
from engine.project.work import Work
from engine.readers import read
from engine.report.command import command_line
from engine.report.methods import methods_paragraph

CASES = Path(__file__).parents[2] / "cases" / "tables"
RANDOM = np.random.default_rng(5)
ROWS = RANDOM.normal(size=(40, 6)) @ RANDOM.normal(size=(6, 6)) * [1, 2, 3, 4, 5, 6]
NAMES = ["Höhe", "arm span", "2nd", "time", "wt", "girth"]
WIDE = pd.DataFrame(
    ROWS[:12, :4] + [0, 50, 100, 150],
    pd.Index([f"P{at}" for at in range(12)], name="Probe-Nr"),
    ["Blei", "Zink", "Eisen", "Kupfer"],
)


def kinds(result):
    return [(each.kind, each.applied) for each in result.checks]


def eigenvalues(matrix):
    return np.linalg.eigvalsh(matrix)[::-1]


def long_form():
    long = WIDE.rename_axis("Ort").reset_index().melt("Ort", var_name="Stoff", value_name="Wert")
    long["Tiefe"] = long.Ort.str[1:].astype(int) % 3 * 2.5
    long["Einheit"] = long.Stoff.map(lambda name: "mg" if name < "F" else "g")
    return long


def test_the_long_case_is_spread_with_its_dose():
    result = eigenlens.reduce(CASES / "long_format.csv")
    assert (result.details["n_rows"], result.columns) == (8, ("acid", "salt", "oil", "wax"))
    assert result.details["labels"] == ["sample", "dose"]
    assert result.explained_variance_ratio[0] == pytest.approx(0.811, abs=1e-3)
    assert eigenlens.reduce(CASES / "long_format.csv", read_as="table").details["n_rows"] == 32


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [2, 4, 1, 3, 0], [3, 1, 0, 2, 4]])
def test_a_long_table_in_any_order_gives_the_wide_one(tmp_path, form, order):
    data = long_form().iloc[:, order].sample(frac=1, random_state=1).reset_index(drop=True)
    if form == "csv":
        data.to_csv(data := tmp_path / "lang.csv", sep=";", decimal=",", index=False)
    elif form == "parquet":
        data.to_parquet(data := tmp_path / "lang.parquet")
    result = eigenlens.reduce(data, k=4, out=tmp_path / "out")
    assert result.explained_variance == pytest.approx(eigenvalues(WIDE.corr()))
    assert set(result.details["labels"]) == {"Ort", "Tiefe"}
    loadings = pd.read_csv(tmp_path / "out" / "loadings.csv", index_col=0)
    assert loadings.Einheit["Blei"] == "mg" and loadings.Einheit["Zink"] == "g"
    if form == "frame":
        assert set(result.scores.index) == set(WIDE.index)


def test_absent_rows_become_gaps_and_limits_follow_their_cells(tmp_path):
    long = long_form().drop(index=5).astype({"Wert": object})
    long.loc[14, "Wert"] = "<40"
    long.to_csv(tmp_path / "long.csv")
    dataset = read(tmp_path / "long.csv")
    assert np.argwhere(np.isnan(dataset.values)).tolist() == [[2, 1], [11, 0]]
    assert dataset.limits.cells.tolist() == [2 * dataset.values.shape[1] + 1]


def test_a_sample_may_be_named_by_two_columns():
    long = long_form()[["Stoff", "Wert"]]
    long["Land"], long["year"] = list("AAABBBCCCDDD") * 4, [2001, 2002, 2003] * 16
    result = eigenlens.reduce(long, k=4)
    assert result.explained_variance == pytest.approx(eigenvalues(WIDE.corr()))


def test_spectra_in_long_form_run_in_order():
    spectra = pd.DataFrame(RANDOM.random((6, 30)), list("abcdef"), range(460, 400, -2))
    long = spectra.stack().rename_axis(["leaf", "wavelength"]).rename("R").reset_index()
    assert eigenlens.reduce(long).columns == tuple(map(str, range(402, 461, 2)))


def test_trials_and_crossed_designs_stay_long():
    grid = pd.MultiIndex.from_product([range(1, 7), np.arange(8) / 10, ["Cz", "Pz", "Oz"]])
    trials = pd.Series(RANDOM.random(144), grid).rename_axis(["trial", "time", "channel"])
    design = trials.rename_axis(["batch size", "pressure", "catalyst"])
    for table in (trials, design):
        result = eigenlens.reduce(table.rename("value").reset_index())
        assert result.details["n_rows"] == 144 and not result.checks


def test_the_correlation_case_has_eigenvalues_and_no_scores(tmp_path):
    result = eigenlens.reduce(CASES / "correlations.csv", k=3, suggest=True, out=tmp_path)
    assert result.explained_variance == pytest.approx([3.31, 0.54, 0.43], abs=0.005)
    assert result.scores is None
    assert {each.name for each in tmp_path.glob("*.csv")} == {
        "axes.csv",
        "loadings.csv",
        "variances.csv",
    }
    found = {name: each["k"] for name, each in result.details["suggestions"].items()}
    assert found == {"elbow": 1, "kaiser": 1, "parallel": None, "cross_validation": None}


@pytest.mark.parametrize("name", ["correlations.csv", "distances.csv"])
def test_what_needs_samples_is_refused(tmp_path, name):
    path = CASES / name
    with pytest.raises(ValueError, match="needs the samples"):
        eigenlens.stability(path)
    for asked in ({"k": "parallel"}, {"method": "ica"}, {"project": path}, {"rebuild": True}):
        with pytest.raises(ValueError, match="needs the samples"):
            eigenlens.reduce(path, out=tmp_path, **asked)


def written(path, matrix, form):
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = [[name, *row] for name, row in zip(NAMES, matrix.tolist(), strict=True)]
        header = ["", *NAMES]
        for at, line in enumerate(lines):
            if form in ("lower", "ragged", "zeros"):
                line[at + 2 :] = {"lower": [""], "ragged": [], "zeros": [0]}[form] * (5 - at)
            elif form == "upper":
                line[1 : at + 1] = [""] * at
            elif form in ("strict", "printed"):
                line[at + 1 :] = [""] * (6 - at - (form == "printed"))
        if form == "printed":
            header, lines = header[:-1], lines[1:]
        csv.writer(file).writerows(
            [each[1:] for each in lines] if form == "bare" else [header, *lines]
        )
    return path


FORMS = ["whole", "bare", "lower", "ragged", "zeros", "upper", "strict", "printed"]


@pytest.mark.parametrize("form", FORMS)
def test_correlations_give_the_loadings_of_their_rows(tmp_path, form):
    result = eigenlens.reduce(written(tmp_path / "r.csv", np.corrcoef(ROWS.T), form), k=6)
    assert kinds(result) == [("pairwise-matrix", True)]
    assert result.loadings == pytest.approx(eigenlens.reduce(ROWS, k=6).loadings, abs=1e-7)


@pytest.mark.parametrize("form", FORMS)
def test_distances_give_the_scores_of_their_points(tmp_path, form):
    points = ROWS[:6, :3]
    result = eigenlens.reduce(written(tmp_path / "d.csv", squareform(pdist(points)), form), k=3)
    assert pdist(result.scores) == pytest.approx(pdist(points))
    assert result.explained_variance == pytest.approx(eigenvalues(np.cov(points.T)))
    assert result.loadings is None


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize("method", ["pca", "varimax"])
def test_covariances_agree_with_their_rows(scale, method):
    frame = pd.DataFrame(ROWS, columns=list("uvwxyz"))
    asked = {"k": 3, "scale": scale, "method": method, "ignore": "w"}
    found, expected = (eigenlens.reduce(each, **asked) for each in (frame.cov(), frame))
    assert found.loadings.to_numpy() == pytest.approx(expected.loadings.to_numpy(), abs=1e-6)


def test_the_distance_case():
    result = eigenlens.reduce(CASES / "distances.csv", k=2)
    assert result.explained_variance_ratio == pytest.approx([0.93, 0.07], abs=0.005)


def test_negative_eigenvalues_are_told_and_a_row_leaves_with_its_column():
    distances = squareform(pdist(ROWS, "cityblock"))
    result = eigenlens.reduce(distances, k=2, exclude=[0])
    centring = np.eye(39) - 1 / 39
    values = eigenvalues(-0.5 * centring @ distances[1:, 1:] ** 2 @ centring)
    assert result.explained_variance_ratio == pytest.approx(values[:2] / values[values > 0].sum())
    assert any(f"{(values < -1e-6).sum()} negative eigenvalues" in each for each in result.notes)


def test_other_square_tables_stay_tables():
    links = np.triu(RANDOM.random((12, 12)) < 0.3, 1).astype(float)
    for table in (ROWS[:6], np.eye(5), links + links.T, np.outer(range(1, 6), range(1, 6))):
        assert "pairwise" not in eigenlens.reduce(table).details
    with pytest.raises(ValueError, match="square and symmetric"):
        eigenlens.reduce(ROWS, read_as="distance")


@pytest.mark.parametrize("name", ["correlations.csv", "distances.csv", "gene_lengths.txt"])
def test_projects_keep_what_was_found(tmp_path, name):
    dataset = read(CASES / name)
    work = Work(dataset, Recipe(dataset.roles))
    work = work if dataset.pairwise else work.turned()
    result = reduce(work.dataset, work.recipe)
    work = Work(**work.decided, result=result)
    write_project(tmp_path / "a.eigenlens", work)
    again = read_project(tmp_path / "a.eigenlens")
    assert again.dataset.pairwise is dataset.pairwise
    assert again.dataset.about("gn0") == work.dataset.about("gn0")
    assert np.array_equal(again.result.scores, result.scores)
    assert (f"{dataset.pairwise} matrix of" in methods_paragraph(again)) == bool(dataset.pairwise)
    assert ("classical scaling of" in methods_paragraph(again)) == (name == "distances.csv")
    assert ("--transpose" in shlex.split(command_line("reduce", again))) != bool(dataset.pairwise)


def test_a_triangle_from_a_paper(tmp_path):
    (path := tmp_path / "paper.csv").write_text(
        "Scale,M,SD,1,2,3,4\nJoy,3,1.1,-,,,\nFear,2,.9,.5,-,,\nRage,4,.8,.5,.5,-,\n"
        "Calm,3,1.3,.5,.5,.5,-\n"
    )
    result = eigenlens.reduce(path, k=2)
    assert result.columns == ("Joy", "Fear", "Rage", "Calm")
    assert result.explained_variance == pytest.approx([2.5, 0.5])
    assert ("either-matrix", False) in kinds(result)


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("named", [False, True])
def test_a_triangle_without_a_header(tmp_path, separator, named):
    matrix = np.corrcoef(ROWS.T).round(3)
    lines = ([f"v{at}"] * named + list(map(str, row[: at + 1])) for at, row in enumerate(matrix))
    (path := tmp_path / "r.txt").write_text("\n".join(map(separator.join, lines)))
    result = eigenlens.reduce(path, k=3)
    assert result.explained_variance == pytest.approx(eigenvalues(matrix)[:3])
    assert result.columns[0] == ("v0" if named else "Column 1")
