import numpy as np
import pytest
from PySide6.QtCore import Qt

from engine.data.recipe import Missing, Scale
from tests.gui.user import (
    as_text,
    click,
    has_colour,
    hover,
    open_tab,
    paste,
    pixels,
    places,
    texts,
    wait_until,
)

VALUES = np.random.default_rng(0).normal(size=(3, 12)).round(3)


@pytest.mark.usefixtures("wine")
def test_centring_alone_is_one_click_away(sidebar, view):
    assert sidebar.fit.scale.buttons[Scale.STANDARD].isChecked()
    click(sidebar.fit.scale.buttons[Scale.NONE])
    assert "PC1 (99.8 %)" in texts(view)


def test_transposing_and_back(window, session, sidebar):
    paste(window, as_text({"gene": "abcdefghijkl", **dict(zip("xyz", VALUES, strict=True))}))
    click(sidebar.transposed)
    assert sidebar.shape.text() == "3 rows\n12 measurements"
    assert session.result.columns == tuple("abcdefghijkl")
    click(sidebar.transposed)
    assert sidebar.shape.text() == "12 rows\n3 measurements"
    assert not sidebar.transposed.isChecked()


def test_gaps_are_marked_and_counted_or_dropped(window, explore, sidebar, view):
    columns = {"x": ["", *VALUES[0, 1:]], "y": VALUES[1], "z": VALUES[2], "flat": [14.62] * 12}
    paste(window, as_text(columns))
    assert "1 gap" in sidebar.notes.text.text()
    assert "flat" in sidebar.notes.text.text()
    x, y = places(view).astype(int)
    assert has_colour(pixels(view), view.theme.surface)[y, x].nonzero()[0].tolist() == [0]
    assert "Hollow: a gap was filled." in texts(view)
    assert "gap in this row" in hover(view, view.position_of(0))
    open_tab(explore.details, explore.rows)
    assert explore.rows.model.index(0, 0).data() == "1 *"
    open_tab(window.workspace.tabs, window.workspace.data)
    preview = window.workspace.data.preview.model
    assert preview.index(0, 1).data().startswith("≈")
    assert preview.index(0, 1).data(Qt.BackgroundRole).name() == view.theme.warning_soft
    assert float(preview.index(0, 2).data().replace("−", "-")) == VALUES[1, 0]
    click(sidebar.fit.steps.parts["gaps"].buttons[Missing.DROP])
    assert sidebar.shape.text().startswith("11 of 12 rows")
    assert preview.index(0, 1).data() == ""


def test_the_data_tab_has_room_for_every_digit_of_a_fill(window):
    columns = {name: [1, 2, 4, 3, 7, 5, 6, 9, 8, 0, 2, 5] for name in "xy"}
    columns["z"] = [-1, "", -4, -2, -7, -6, -6, -9, -7, 0, -3, -5]
    paste(window, as_text(columns))
    open_tab(window.workspace.tabs, window.workspace.data)
    table = window.workspace.data.preview.table
    fill = table.model().index(1, 3)
    assert fill.data().startswith("≈ −")
    wait_until(lambda: window.workspace.data.summaries.with_gaps())
    assert table.columnWidth(3) >= table.sizeHintForIndex(fill).width()
    assert table.columnWidth(3) > table.columnWidth(2)
