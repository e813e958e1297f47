import pytest

from engine.analysis.covariance import covariance
from engine.data.recipe import Scale
from tests.gui.user import click, open_tab, texts

pytestmark = pytest.mark.usefixtures("wine")


def test_the_matrix_is_worked_out_only_while_in_sight(explore, sidebar, gate):
    work = gate("gui.tabs.explore.loadings.covariance", covariance)
    work.open()
    click(sidebar.fit.scale.buttons[Scale.NONE])
    assert work.calls == 0
    assert explore.rows.model.rowCount() == 0
    open_tab(explore.details, explore.covariance)
    open_tab(explore.details, explore.loadings)
    open_tab(explore.details, explore.covariance)
    assert work.calls == 1


def test_a_hidden_tab_rests_and_then_catches_up(window, explore, view, sidebar):
    before = view.cloud
    open_tab(window.workspace.tabs, window.workspace.data)
    click(sidebar.fit.scale.buttons[Scale.NONE])
    assert view.cloud is before
    open_tab(window.workspace.tabs, explore)
    assert "PC1 (99.8 %)" in texts(view)
    assert explore.scree.summary.text() == "1 keeps 99.8 % of the variance"
