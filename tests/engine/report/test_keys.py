"""Notes and metrics are known by ids, whatever their wording."""

import numpy as np

from engine.core.notes import About, Note, did
from engine.data.dataset import Dataset, numeric_columns
from engine.data.recipe import Recipe
from engine.methods.metrics import METRICS, as_json
from engine.project.archive import read_project, write_project
from engine.project.work import Work
from engine.report.methods import methods_paragraph
from tests.projects.shown import FOLDER

RELEASED = (
    "BIC; Calinski-Harabasz index; Chi-square; Cross-validated accuracy; Degrees of freedom; "
    "Gamma; KL divergence; Log-likelihood per row; Quantisation error; RMSEA; "
    "Rows at least 90 % sure (%); Shrinkage; Sum of squares rebuilt (%); Topographic error (%); "
    "Variance between clusters (%); Variance rebuilt (%)"
)


def test_the_json_keeps_its_released_keys():
    """After rewording a metric's title, give it the old key as `released_as`."""
    assert set(RELEASED.split("; ")) <= as_json(dict.fromkeys(METRICS, 0.0)).keys()


def test_the_paragraph_takes_notes_by_what_they_are_about_even_after_saving(tmp_path):
    notes = ("Left out of simulated.csv.", did("Dropped a row."), Note("Fake.", About.SIMULATION))
    dataset = Dataset("t", np.eye(2), tuple(numeric_columns("ab")), notes)
    write_project(path := tmp_path / "work.eigenlens", Work(dataset, Recipe(dataset.roles)))
    text = methods_paragraph(read_project(path))
    assert "made in Eigenlens. Fake. Eigenlens dropped a row. The analysis" in text


def test_format_1_is_given_ids_by_its_wording():
    text = methods_paragraph(read_project(FOLDER / "1-gaps.eigenlens"))
    assert "Eigenlens left out 1 row excluded by hand: 5." in text and "Eigenlens filled" in text
    own = read_project(FOLDER / "1-factors.eigenlens").result.components
    assert list(own.per_column) == ["uniqueness"] and set(own.metrics) <= set(METRICS)
