import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PySide6.QtCore import QPointF

from tests.gui.user import CTRL, click, drag, has_colour, hover, pixels, settle, texts


@pytest.fixture
def grid(window, session, explore, wine):
    session.set_method("som")
    settle(window)
    return explore.grid.content.view


def rows_drawn_in(session, across, down):
    """The rows that the projection puts in this cell of an 8 x 8 lattice, from the top left."""
    cells = session.result.scores[:, list(session.shown_components)].round()
    wanted = (cells[:, 0].min() + across, cells[:, 1].max() - down)
    return session.result.rows[(cells == wanted).all(axis=1)]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2)])
def test_a_click_selects_the_rows_that_the_projection_draws_there(session, grid, order):
    session.show(components=order)
    for flip in (0, 1, 0, 1):
        session.flip(flip)
        settle(grid)
        for cell in ((0, 0), (7, 2)):
            click(grid, grid.cell_box(*cell).center())
            assert len(session.selected)
            assert_array_equal(session.selected, rows_drawn_in(session, *cell))
            x, y = session.result.scores[session.selected[0], list(order[:2])].round()
            place = f"SOM{order[0] + 1} {x:.0f}   SOM{order[1] + 1} {y:.0f}".replace("-", "−")
            assert place in hover(grid, grid.cell_box(*cell).center()).replace("\xa0", " ")


def test_a_drag_selects_a_block_and_ctrl_adds(session, grid):
    drag(grid, [grid.cell_box(1, 1).center(), grid.cell_box(-1, -1).center()])
    block = [rows_drawn_in(session, *cell) for cell in np.ndindex(2, 2)]
    assert_array_equal(session.selected, np.sort(np.concatenate(block)))
    click(grid, grid.cell_box(7, 7).center(), CTRL)
    block.append(rows_drawn_in(session, 7, 7))
    assert_array_equal(session.selected, np.sort(np.concatenate(block)))
    click(grid, QPointF(2, 2))
    assert not len(session.selected)


def test_excluded_rows_shift_nothing(session, grid):
    session.select(np.arange(10))
    session.exclude_selected()
    settle(grid)
    click(grid, grid.cell_box(7, 0).center())
    assert len(session.selected)
    assert_array_equal(session.selected, rows_drawn_in(session, 7, 0))


def test_marks_have_their_groups_colour_and_show_a_selection(session, grid):
    rows, box = rows_drawn_in(session, 0, 0), grid.cell_box(0, 0)
    code = np.bincount(session.colouring.codes[rows]).argmax()
    middle = box.center().toPoint()
    colour = session.theme.group(code - 1)
    assert has_colour(pixels(grid), colour)[middle.y(), middle.x()]
    assert hover(grid, box.center()).startswith(f"{len(rows)} rows\n")
    session.select(rows_drawn_in(session, 7, 7)[:1])
    settle(grid)
    assert not has_colour(pixels(grid), colour)[middle.y(), middle.x()]
    assert ", 1 selected" in hover(grid, grid.cell_box(7, 7).center())


def test_an_export_names_the_axes_and_the_groups(grid):
    assert {"SOM1", "SOM2", "cultivar", "class_0"} <= set(texts(grid))


def test_a_result_without_a_grid_is_explained(session, grid):
    session.set_method("pca")
    settle(grid)
    assert "self-organising map" in " ".join(texts(grid))


def test_the_caption_explains_colours_that_come_from_clusters(window, session, grid):
    for method in ("kmeans", "som"):
        session.set_method(method)
        settle(window)
    assert "Colour: the commonest Cluster." in " ".join(texts(grid))
