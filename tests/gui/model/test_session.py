import re

import numpy as np
import pytest
from PySide6.QtCore import QRectF, Qt

from engine.data.dataset import Role
from engine.data.recipe import Scale
from tests.gui.user import (
    CTRL,
    SHIFT,
    as_text,
    click,
    has_colour,
    hover,
    lasso,
    open_tab,
    paste,
    pixels,
    press,
    settle,
    texts,
    visit_every_plot,
)

NORMAL = np.random.default_rng(0).normal(size=(3, 12))


@pytest.mark.usefixtures("wine")
def test_exclude_undo_redo_and_restore(window, session, view, sidebar):
    click(view, view.legend[3].center(), CTRL)
    assert window.status.selected.text() == "48 rows selected"
    press(window, Qt.Key_Delete)
    expected = np.linalg.eigvalsh(np.corrcoef(session.dataset.values[:130].T))[::-1]
    assert session.result.variances == pytest.approx(expected)
    assert "130 of 178 rows" in sidebar.shape.text()
    assert window.menus.named["Undo"].text() == "Undo Exclude Rows"
    press(window, Qt.Key_Z, CTRL)
    assert "PC1 (36.2 %)" in texts(view)
    press(window, Qt.Key_Z, CTRL | SHIFT)
    assert len(view.cloud.rows) == 130
    click(sidebar.restore)
    assert len(view.cloud.rows) == 178


@pytest.mark.usefixtures("wine")
def test_excluding_everything_explains_itself_and_can_be_undone(window, explore, view):
    lasso(view, QRectF(view.lens.rect))
    click(window.status.exclude)
    assert explore.notice.message.isVisible()
    assert "row" in explore.notice.message.text()
    press(window, Qt.Key_Z, CTRL)
    assert len(view.cloud.rows) == 178


def test_rows_keep_their_labels_when_one_is_excluded(window, view):
    paste(window, as_text({"name": "abcde", "x": NORMAL[0, :5], "y": NORMAL[1, :5]}))
    click(view, view.position_of(1))
    click(window.status.exclude)
    assert hover(view, view.position_of(1)).splitlines()[:2] == ["Row 3", "name: c"]


@pytest.mark.usefixtures("wine")
def test_a_hidden_group_does_not_outlive_its_legend(window, session, view):
    click(view, view.legend[1].center())
    session.set_role([13], Role.IGNORED)
    settle(window)
    assert not view.legend
    assert len(view.cloud.rows) == 178


@pytest.mark.usefixtures("wine")
def test_the_selection_holds_only_rows_that_are_in_the_fit(window, session, view):
    click(view, view.legend[3].center(), CTRL)
    press(window, Qt.Key_Delete)
    press(window, Qt.Key_Z, CTRL)
    lasso(view, QRectF(view.lens.rect))
    press(window, Qt.Key_Z, CTRL | SHIFT)
    assert window.status.selected.text() == "130 rows selected"


@pytest.mark.parametrize(
    ("columns", "n_components"),
    [
        ({"x": NORMAL[0]}, 1),
        (dict(zip("xyz", NORMAL[:, :2], strict=True)), 1),
        ({"x": NORMAL[0], "y": -2 * NORMAL[0], "z": 3 * NORMAL[0]}, 1),
        ({"x": NORMAL[0], "y": NORMAL[1]}, 2),
        (dict(zip("xyz", NORMAL * 1e-100, strict=True)), 3),
        (dict(zip("xyz", NORMAL * 1e100, strict=True)), 3),
        (dict(zip("xyz", NORMAL * [[1e4], [1], [1e-2]] + 1e8, strict=True)), 3),
    ],
    ids=["one column", "two rows", "rank one", "two columns", "tiny", "huge", "mixed"],
)
def test_odd_tables_draw_in_every_view(
    window, session, explore, sidebar, view, columns, n_components
):
    paste(window, as_text(columns))
    click(sidebar.fit.scale.buttons[Scale.NONE])
    assert session.result.n_components == n_components
    assert explore.projection.space.buttons[True].isEnabled() == (n_components == 3)
    assert has_colour(pixels(view), view.theme.groups[0]).sum() > 50
    assert hover(view, view.position_of(0)).startswith("Row ")
    for switch in explore.projection.overlays.values():
        click(switch)
    for plot in visit_every_plot(explore):
        assert not has_colour(pixels(plot), plot.theme.surface).all()
        words = texts(plot)
        assert len(words) >= 3
        assert not {"nan", "inf", "−inf"} & set(words)
    open_tab(explore.details, explore.rows)
    shown = explore.rows.model.index(0, 1).data().replace("−", "-")
    assert float(shown) == pytest.approx(session.result.scores[0, 0], rel=0.01, abs=0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,1\n1,1\n1,1", "constant|same|vary"),
        ("x,y\n1.5,2", "row"),
        ("x,y\n1,2\ninf,3\n4,1", "nfinite"),
    ],
)
def test_a_table_with_no_answer_says_why(window, explore, view, text, cause):
    paste(window, text)
    assert not view.isVisible()
    assert re.search(cause, explore.notice.message.text() + window.banner.text.text())


def test_users_text_stays_text(window, explore, view, sidebar):
    groups = ["<b>x</b>", "a&b", "=1+1"]
    paste(window, as_text({"<i>g</i>": groups * 4, "<u>p</u>": NORMAL[0], "q&r": NORMAL[1]}))
    assert {"<i>g</i>", *groups} <= set(texts(view))
    assert "<i>g</i>: <b>x</b>" in hover(view, view.position_of(0))
    assert explore.projection.colour.currentText() == "<i>g</i>"
    assert "<i>g</i>" in sidebar.notes.text.text()
    assert sidebar.notes.text.textFormat() == Qt.PlainText
    assert {"<u>p</u>", "q&r"} <= set(texts(explore.loadings.view))
    open_tab(explore.details, explore.rows)
    assert [explore.rows.model.index(row, 1).data() for row in range(3)] == groups
