import numpy as np
import pytest
from PySide6.QtCore import QRectF, Qt
from PySide6.QtTest import QTest

from engine.data.dataset import Role
from gui.tabs.data.tab import CONTENT, GAPS, ROLE, RoleSwitch
from tests.gui.user import (
    CTRL,
    SAMPLE_FILES,
    SHIFT,
    click,
    click_cell,
    drop,
    open_tab,
    press,
    type_into,
    wait_until,
)


@pytest.fixture
def columns(wine, window):
    open_tab(window.workspace.tabs, window.workspace.data)
    return window.workspace.data.columns


def switch(columns, row, role):
    cell = columns.table.visualRect(columns.model.index(row, ROLE))
    click(columns.table, RoleSwitch.segments(QRectF(cell))[role].center())


def test_one_click_changes_a_role_but_text_is_never_measured(columns, session, sidebar):
    switch(columns, 0, Role.LABEL)
    switch(columns, 13, Role.MEASUREMENT)
    assert "12 measurements" in sidebar.shape.text()
    assert session.recipe.roles[0] == session.recipe.roles[13] == Role.LABEL


def test_a_range_changes_in_one_undo_step(columns, window, session):
    click_cell(columns.table, 0)
    click_cell(columns.table, 9, modifiers=SHIFT)
    assert columns.scope.text() == "Set the 10 selected to"
    click(columns.bulk[Role.IGNORED])
    assert len(session.result.columns) == 3
    press(window, Qt.Key_Z, CTRL)
    assert len(session.result.columns) == 13


def test_the_filter_picks_columns_and_ends_with_its_file(columns, window, session):
    QTest.keyClicks(columns.filter, "PHENOL")
    click(columns.bulk[Role.IGNORED])
    assert len(session.result.columns) == 11
    assert not any("phenol" in name for name in session.result.columns)
    drop(window, SAMPLE_FILES / "iris.csv")
    open_tab(window.workspace.tabs, window.workspace.data)
    assert columns.model.rowCount() == 5


def test_ignoring_everything_can_be_put_right(columns, window, session):
    click(columns.bulk[Role.IGNORED])
    assert "measurement" in session.fit.problem
    click(columns.bulk[Role.MEASUREMENT])
    assert len(session.result.columns) == 13
    assert "text cannot be measurements" in window.status.message.text()


def test_gaps_are_shown_and_their_limit_moves(columns, window, session, sidebar, tmp_path):
    assert columns.table.isColumnHidden(GAPS) and not sidebar.fit.max_gaps.isVisible()
    values = np.random.default_rng(0).normal(size=(40, 4))
    values[:10, 2] = values[:30, 3] = np.nan
    np.savetxt(tmp_path / "gappy.csv", values, delimiter=",", header="a,b,c,d", comments="")
    drop(window, tmp_path / "gappy.csv")
    open_tab(window.workspace.tabs, window.workspace.data)
    wait_until(lambda: not columns.table.isColumnHidden(GAPS))
    shown = [columns.model.index(row, GAPS).data() for row in range(4)]
    assert shown == ["none", "none", "25.0 %", "75.0 %"]
    assert columns.model.index(3, CONTENT).data() == "left out"
    assert session.result.columns == ("a", "b", "c") and sidebar.fit.max_gaps.isVisible()
    type_into(sidebar.fit.max_gaps.controls["max_gaps"], "80")
    assert len(session.result.columns) == 4
    press(window, Qt.Key_Z, CTRL)
    assert len(session.result.columns) == 3
