"""ICA as a method for tables."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from engine.methods.pipeline import reduce
from engine.readers import read
from engine.writers.tables import TABLES
from tests.gui.user import (
    CTRL,
    SHIFT,
    answer_file_dialog,
    cancel,
    click,
    open_tab,
    pick,
    press,
    settle,
    texts,
    type_into,
    visit_every_plot,
)


@pytest.fixture(autouse=True)
def by_ica(wine, sidebar):
    pick(sidebar.fit.method, "ICA")


def test_k_and_the_targets_refit_and_are_undone(window, session, explore, view):
    assert session.result.n_components == 8
    type_into(explore.scree.slider.box, "4")
    assert session.result.n_components == 4
    click(explore.scree.targets.buttons[0.99])
    assert session.result.n_components == explore.scree.slider.value() == 12
    press(window, Qt.Key_Z, CTRL)
    assert session.result.n_components == session.k < 12
    assert any(text.startswith("IC1") for text in texts(view))
    while session.recipe.method == "ica":
        press(window, Qt.Key_Z, CTRL)
    assert "PC1 (36.2 %)" in texts(view)


@pytest.mark.parametrize("k", [1, 2])
def test_a_small_k_draws_and_exports(window, session, explore, tmp_path, k):
    session.show(components=(6, 7, 5), three_d=True)
    session.flip(7)
    type_into(explore.scree.slider.box, str(k))
    assert session.result.n_components == k
    for plot in visit_every_plot(explore):
        assert texts(plot)
        assert not any(f"IC{k + 1}" in text for text in texts(plot))
    open_tab(explore.details, explore.rows)
    for name in TABLES:
        window.menus.named[f"{name.capitalize()}…"].trigger()
        answer_file_dialog(window, tmp_path / f"{name}.csv")
    assert len(list(tmp_path.iterdir())) == len(TABLES)
    saved = read(tmp_path / "scores.csv")
    assert [each.name for each in saved.columns][-k:] == ["IC1", "IC2"][:k]
    assert np.allclose(saved.values[:, -k:], session.result.scores)


def test_cancelling_a_second_change_of_k_keeps_the_first(window, session, explore, view, gate):
    type_into(explore.scree.slider.box, "4")
    slow = gate("engine.tasks.reduce.reduce", reduce)
    explore.scree.slider.setValue(6)
    cancel(window)
    assert view.isVisible()
    assert explore.scree.slider.value() == session.result.n_components == 4
    slow.open()
    press(window, Qt.Key_Z, CTRL | SHIFT)
    assert session.result.n_components == 6


def test_the_last_of_many_quick_changes_of_k_is_fitted(window, session, explore):
    for k in (3, 9, 5):
        explore.scree.slider.setValue(k)
    settle(window)
    assert session.result.n_components == 5


def test_not_converging_is_said_beside_the_method(sidebar):
    assert not sidebar.fit.status.isVisible()
    type_into(sidebar.fit.options.form.controls["max_iterations"], "2")
    assert sidebar.fit.status.isVisible()
    assert "did not converge" in sidebar.fit.status.text()
