import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from engine.data.recipe import Scale
from engine.methods.pipeline import reduce
from gui.tabs.explore.loadings import LoadingMap
from tests.gui.user import (
    CTRL,
    as_text,
    click,
    drag,
    drop,
    has_colour,
    hover,
    open_tab,
    paste,
    pixels,
    press,
    texts,
)

SIDE = 1600


def bar(view, number, height=60):
    return view.plot.vb.mapViewToScene(QPointF(number, height))


@pytest.mark.usefixtures("wine")
def test_dependants_follow_a_drag_of_k_and_nothing_refits(window, session, explore, gate):
    fit, scree, seen = gate("engine.tasks.reduce.reduce", reduce), explore.scree, []
    click(explore.loadings.form.buttons[LoadingMap])

    def look():
        x, y = zip(
            *(bar(scree.view, each + 0.2, 2).toPoint().toTuple() for each in range(1, 8)),
            strict=True,
        )
        coloured = has_colour(pixels(scree.view), session.theme.accent)[y, x].sum()
        mapped = explore.loadings.view.cells.values.shape[1]
        seen.append({scree.slider.value(), scree.slider.box.value(), mapped, coloured})

    drag(scree.view, [bar(scree.view, each) for each in (7, 6, 2, 5)], on_step=look)
    assert seen == [{6}, {2}, {5}]
    assert scree.summary.text() == "5 keep 80.2 % of the variance"
    press(window, Qt.Key_Z, CTRL)
    assert scree.slider.value() == 8
    assert fit.calls == 0


@pytest.mark.usefixtures("wine")
def test_targets_and_the_slider_set_k(explore):
    scree = explore.scree
    open_tab(explore.details, explore.rows)
    for target, k in ((0.99, 12), (0.95, 10), (0.9, 8)):
        click(scree.targets.buttons[target])
        assert (scree.slider.value(), scree.view.cut.value()) == (k, k + 0.5)
        assert explore.rows.model.columnCount() == 2 + k
    press(scree.slider, Qt.Key_Left)
    assert "K = 7: 89.3 %" in texts(scree.view)
    assert scree.targets.value is None
    assert (
        hover(scree.view, bar(scree.view, 2)) == "PC2 (19.2 %)\nEigenvalue 2.497\nCumulative 55.4 %"
    )


def test_more_components_come_on_demand(window, session, explore, tmp_path):
    random = np.random.default_rng(0)
    signal = random.normal(size=(SIDE, 150)) * 0.9 ** np.arange(150)
    np.save(tmp_path / "square.npy", (signal @ random.normal(size=(150, SIDE))).astype(np.float32))
    drop(window, tmp_path / "square.npy")
    first = session.result
    click(explore.scree.more)
    assert explore.scree.slider.maximum() > first.n_components
    assert explore.projection.pickers[0].count() == session.result.n_components
    assert session.result.variances[:5] == pytest.approx(first.variances[:5])


def marks(view):
    view.grab()
    return {title: mark for mark in view.marks.boxes for title in mark.title.split(", ")}


@pytest.mark.usefixtures("wine")
def test_a_click_adopts_each_mark_and_kaiser_needs_standardising(window, session, explore):
    view = explore.scree.view
    assert set(marks(view)) == {"90 %", "Elbow", "Kaiser", "Parallel", "Cross-validated"}
    assert marks(view)["Parallel"].x == 3
    for title in marks(view):
        press(explore.scree.slider, Qt.Key_End)
        mark = marks(view)[title]
        place = view.marks.boxes[mark].center()
        assert hover(view, place).startswith(f"Click for K = {mark.x}.")
        assert view.viewport().cursor().shape() == Qt.PointingHandCursor
        click(view, place)
        assert explore.scree.slider.value() == mark.x
    session.edit("Centre", scale=next(each for each in Scale if each is not Scale.STANDARD))
    press(window, Qt.Key_Escape)
    assert "Kaiser" not in marks(view)


def test_a_note_appears_when_k_nears_the_rows(window, explore, sidebar):
    table = np.random.default_rng(0).normal(size=(30, 10))
    paste(window, as_text({f"m{order}": column for order, column in enumerate(table)}))
    for key, noted in ((Qt.Key_End, True), (Qt.Key_Home, False)):
        press(explore.scree.slider, key)
        assert ("close to the number of rows (10)" in sidebar.notes.warnings.text()) == noted
