from dataclasses import replace

import numpy as np
import pytest

import resources
from engine.analysis.choosing_k import RULES, Suggestion
from engine.data.recipe import Missing, Scale
from engine.methods.registry import METHODS
from engine.project.work import Work
from engine.report.methods import methods_paragraph
from main import main
from tests.engine.tables import correlated, fit


def paragraph(values, **settings):
    result = fit(values, **settings)
    return methods_paragraph(Work(result.dataset, result.recipe, result=result))


def test_defaults_are_stated():
    values = correlated(40, 5)
    shares = np.cumsum(np.linalg.eigvalsh(np.corrcoef(values.T))[::-1]) / 5
    k = int((shares < 0.9).sum()) + 1
    text = paragraph(values, scale=Scale.STANDARD)
    for fact in (
        "PCA was fitted to 40 rows and 5 columns (c0, c1, c2, c3 and c4)",
        "divided by its standard deviation",
        "n − 1",
        "exactly, by eigendecomposition of the covariance matrix",
        "largest entry is positive",
        f"K = {k}, was chosen as the fewest that hold 90 %",
        f"these components hold {100 * shares[k - 1]:.1f} %",
        "seed 0",
    ):
        assert fact in text


@pytest.mark.parametrize(
    ("settings", "fact"),
    [
        ({"scale": Scale.NONE}, "centred but not scaled"),
        ({"excluded": np.array([0, 8])}, "2 rows excluded by hand: 1 and 9"),
        ({"steps": {"gaps": Missing.DROP}}, "left out 1 row with gaps: 4"),
        ({}, "filled 1 gap in 1 row"),
        ({}, "left out 1 constant column: c4"),
        ({"k": 2}, "K = 2, was set by hand"),
        ({"variance_target": 0.99}, "fewest that hold 99 %"),
        ({"flipped": frozenset({1})}, "reversed by hand for PC2"),
        ({"seed": 7}, "seed 7"),
        ({"method": "ica"}, "ICA (algorithm: FastICA; iteration limit: 1,000)"),
        ({"method": "ica", "k": 3, "options": {"max_iterations": 1}}, "did not converge"),
    ],
)
def test_each_setting_is_stated(settings, fact):
    values = correlated(40, 5)
    values[3, 1], values[:, 4] = np.nan, 1
    assert fact in paragraph(values, **settings)


def test_the_solver_is_the_one_that_ran(monkeypatch):
    assert "Gram matrix" in paragraph(correlated(40, 5).T)
    monkeypatch.setattr("engine.methods.decomposition.pca.SMALL_SIDE", 10)
    values = np.random.default_rng(0).normal(size=(500, 400)) * 0.8 ** np.arange(400)
    assert "first 20 principal components were computed iteratively" in paragraph(
        values, scale=Scale.NONE
    )


def test_a_new_method_needs_only_its_table_entry(monkeypatch):
    monkeypatch.setitem(METHODS, "new", replace(METHODS["pca"], title="New", described="It is so."))
    text = paragraph(correlated(40, 5), method="new")
    assert "New was fitted" in text
    assert "It is so." in text


def test_the_command_line_writes_the_page_and_names_what_it_replaces(tmp_path, capsys):
    wine = str(resources.ROOT / "samples" / "wine.csv")
    assert main(["reduce", wine, "--report"]) == 2
    for replaced in (False, True):
        assert main(["reduce", wine, "-k", "kaiser", "--report", "--out", str(tmp_path)]) == 0
        assert ("and report.html in" in capsys.readouterr().out) == replaced
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "K = 3, was chosen by the Kaiser rule" in page
    assert "--scale standard --method pca -k 3" in page
    assert "@font-face" not in page


def test_rules_that_disagree_with_k_are_stated_too():
    result = fit(correlated(40, 5), k=2)
    answers = {"elbow": 2, "kaiser": 3, "parallel": 2, "cross_validation": None}
    rules = tuple(Suggestion(rule, RULES[rule][0], k, "") for rule, k in answers.items())
    text = methods_paragraph(Work(result.dataset, result.recipe, result=result, suggestions=rules))
    assert "in agreement with the elbow of the scree plot and parallel analysis;" in text
    assert "K would be 3 by the Kaiser rule." in text
    assert "cross-validation" not in text


def test_the_limit_on_gaps_and_the_imputation_are_stated():
    values = correlated(40, 5)
    values[:4, 0] = values[:16, 4] = np.nan
    text = paragraph(values, steps={"max_gaps": 30})
    for fact in ("with over 30 % gaps: c4 (40.0 %)", "by EM with", "conditional variance"):
        assert fact in text
