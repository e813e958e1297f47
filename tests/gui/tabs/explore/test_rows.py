import csv
import io

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.gui.user import (
    CTRL,
    SHIFT,
    click,
    click_cell,
    has_colour,
    open_tab,
    paste,
    pixels,
    press,
)


@pytest.fixture
def rows(wine, explore):
    open_tab(explore.details, explore.rows)
    return explore.rows


def tinted(model):
    return [row for row in range(model.rowCount()) if model.index(row, 0).data(Qt.BackgroundRole)]


def test_selecting_in_the_table_shows_in_the_plot(rows, view):
    ink = has_colour(pixels(view), view.theme.groups[1]).sum()
    click_cell(rows.table, 1)
    click_cell(rows.table, 3, modifiers=SHIFT)
    click_cell(rows.table, 6, modifiers=CTRL)
    assert view.points.selected.nonzero()[0].tolist() == [1, 2, 3, 6]
    assert has_colour(pixels(view), view.theme.groups[1]).sum() < ink / 5
    press(rows.table, Qt.Key_Down)
    assert tinted(rows.model) == [7]


def test_selecting_in_the_plot_shows_in_the_table(rows, view):
    click_cell(rows.table, 1)
    click(view, view.position_of(177))
    assert tinted(rows.model) == [177]
    assert rows.table.viewport().rect().contains(rows.table.visualRect(rows.model.index(177, 0)))
    click_cell(rows.table, 176, modifiers=CTRL)
    assert tinted(rows.model) == [176, 177]
    click(rows.only_selected)
    assert [rows.model.index(row, 0).data() for row in range(2)] == ["177", "178"]
    assert rows.model.rowCount() == 2


def test_ctrl_click_takes_a_row_out_of_a_selection_made_in_the_plot(rows, view):
    click(view, view.legend[1].center(), CTRL)
    click_cell(rows.table, 2, modifiers=CTRL)
    assert tinted(rows.model) == [0, 1, *range(3, 59)]


def test_a_change_of_k_keeps_the_place_in_the_table(rows, explore):
    rows.table.scrollToBottom()
    place = rows.table.verticalScrollBar().value()
    press(explore.scree.slider, Qt.Key_Left)
    assert rows.table.verticalScrollBar().value() == place


def copied():
    return list(csv.reader(io.StringIO(QApplication.clipboard().text()), delimiter="\t"))


def test_the_selected_rows_are_copied_in_full_or_else_all(rows, session):
    click(rows.copy)
    assert len(copied()) == 1 + 178
    click_cell(rows.table, 1)
    click_cell(rows.table, 3, modifiers=SHIFT)
    press(rows.table, Qt.Key_C, CTRL)
    header, *lines = copied()
    assert header[:3] == ["row", "cultivar", "PC1"]
    assert [line[0] for line in lines] == ["2", "3", "4"]
    assert np.array_equal(np.array(lines)[:, 2:].astype(float), session.result.scores[1:4, :8])


def test_copied_labels_stay_text_and_too_much_is_refused(window, explore, monkeypatch):
    paste(window, "name\tx\ty\n=1+1\t1.5\t2\nb\t2.5\t7\nc\t0.5\t3")
    open_tab(explore.details, explore.rows)
    click(explore.rows.copy)
    assert copied()[1][1] == "'=1+1"
    monkeypatch.setattr("gui.tabs.explore.rows.MAX_SCORES", 2)
    click(explore.rows.copy)
    assert "Nothing was copied" in window.banner.text.text()
