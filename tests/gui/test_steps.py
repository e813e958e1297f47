"""A step that is added to the table reaches the window, its command, projects and the report."""

import shlex

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtWidgets import QApplication

from engine.project.archive import read_project
from engine.project.setup import Contender
from engine.report.methods import methods_paragraph
from gui.tabs.compare.state import change_pane, comparing
from gui.tabs.trajectories.details import LatentSettings
from gui.tabs.trajectories.state import fitting_latents, set_latent_option
from main import main
from tests.extra_steps import ByNumpy, counts, extra_steps  # noqa: F401
from tests.gui.user import drop, open_sample, pick, save_project, settle

VALUES = counts(60, 6)
WANTED = ByNumpy(VALUES)


@pytest.fixture
def window(extra_steps, new_window):  # noqa: F811
    return new_window()


@pytest.fixture
def opened(window, tmp_path):
    path = tmp_path / "counts.csv"
    np.savetxt(path, VALUES, "%d", ",", header="a,b,c,d,e,f", comments="")
    drop(window, path)


def choose(steps, **captions):
    if not steps.folded.isVisible():
        steps.fold.click()
    for name, caption in captions.items():
        assert steps.parts[name].isVisible()
        pick(steps.parts[name].controls[name], caption)
    settle(steps)


def test_the_sidebar_refits_explore_and_compare(opened, window, session, sidebar):
    def compared():
        comparing(session, 0)
        settle(window)
        return comparing(session, 0).ready.result

    change_pane(session, 1, Contender("varimax"))
    plain = session.result, compared()
    choose(sidebar.fit.steps, resize="Ratios", logs="Log")
    for before, after in zip(plain, (session.result, compared()), strict=True):
        assert_allclose(after.scores[:, :2], WANTED.scores(VALUES), atol=1e-9)
        assert not np.allclose(before.variances[:2], WANTED.variances)
    choose(sidebar.fit.steps, resize="None", logs="None")
    assert_allclose(session.result.scores, plain[0].scores)


def test_the_copied_command_has_the_flags_and_gives_the_numbers(opened, window, sidebar, tmp_path):
    choose(sidebar.fit.steps, resize="Ratios", logs="Log")
    window.session.set_k(2)
    settle(window)
    window.menus.named["Copy as Command"].trigger()
    line = QApplication.clipboard().text()
    assert " --resize ratios --logs log --scale standard " in line
    assert main([*shlex.split(line)[1:], "--out", str(tmp_path / "out")]) == 0
    scores = np.loadtxt(tmp_path / "out/scores.csv", delimiter=",", skiprows=1)
    assert_allclose(scores[:, -2:], WANTED.scores(VALUES), atol=1e-9)


def test_a_project_reopens_with_the_steps_and_their_sentences(
    opened, window, sidebar, new_window, tmp_path
):
    choose(sidebar.fit.steps, resize="Ratios", logs="Log")
    save_project(window, path := tmp_path / "work.eigenlens")
    drop(later := new_window(), path)
    form = later.workspace.sidebar.fit.steps.parts["logs"]
    assert form.controls["logs"].currentText() == "Log"
    new = counts(5, 6, seed=1)
    assert_allclose(later.session.result.transform(new, 2), WANTED.scores(new), atol=1e-9)
    assert (
        "Each row was divided by its median ratio to the geometric means. Each value x became "
        "log(x + 1). Each column was centred and divided by its standard deviation;"
    ) in methods_paragraph(read_project(path))


def test_trajectories_are_fitted_again(window, session):
    def shares():
        fitting_latents(session)
        settle(window)
        return fitting_latents(session).ready.explained_variance_ratio

    open_sample(window, "reaching")
    set_latent_option(session, "method", "pca")
    plain = shares()
    choose(window.findChild(LatentSettings).steps, logs="Log")
    logged = shares()
    rates = session.dataset.values[:, session.dataset.measured_slots(session.recipe.roles)]
    variances = np.linalg.eigvalsh(np.cov(np.log1p(rates).T))[::-1]
    assert_allclose(logged, variances[: len(logged)] / variances.sum(), rtol=1e-6)
    assert not np.allclose(logged[:3], plain[:3], rtol=1e-3)
