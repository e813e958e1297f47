import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest

from tests.gui.user import (
    CTRL,
    LEFT,
    NO_BUTTON,
    PLAIN,
    RIGHT,
    SHIFT,
    click,
    drag,
    has_colour,
    hover,
    lasso,
    pick,
    pixels,
    places,
    press,
    settle,
    texts,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("wine")


def lift(explore):
    click(explore.projection.space.buttons[True])
    wait_until(lambda: explore.projection.view.lens.camera.lift == 1)


def test_both_axes_have_one_scale_at_any_size(window, session, view):
    for size in ((1280, 720), (1500, 720), (1280, 900)):
        window.resize(*size)
        settle(window)
        across, up = (
            np.polyfit(session.result.scores[:, i], places(view)[i], 1)[0] for i in (0, 1)
        )
        assert across == pytest.approx(-up, rel=1e-5)
        assert all(view.lens.rect.contains(QPointF(*each)) for each in places(view).T)


def test_hover_names_the_row(view):
    assert hover(view, view.position_of(3)) == "Row 4\ncultivar: class_0\nPC1 3.75   PC2 2.75"


def test_clicks_select_add_and_clear(window, session, view):
    click(view, view.position_of(3))
    click(view, view.position_of(177), CTRL)
    assert session.selected.tolist() == [3, 177]
    click(view, view.position_of(3), CTRL)
    assert session.selected.tolist() == [177]
    click(view, view.lens.rect.topLeft() + QPointF(3, 3))
    assert not window.status.exclude.isVisible()


@pytest.mark.parametrize("three_d", [False, True])
def test_the_lasso_selects_what_it_encloses(window, session, explore, view, three_d):
    if three_d:
        lift(explore)
    half = QRectF(view.lens.rect.adjusted(0, 0, -view.lens.rect.width() / 2, 0).toRect())
    press(window, Qt.Key_L)
    wait_until(explore.projection.lasso.isChecked)
    lasso(view, half, PLAIN)
    beyond = places(view)[0] - half.right()
    clear_cut = np.abs(beyond) > 1.5
    assert 20 < len(session.selected) < 158
    assert (session.selection_mask() == (beyond < 0))[clear_cut].all()
    press(window, Qt.Key_Escape)
    assert not len(session.selected)


def test_pan_zoom_and_reset(app, view):
    home, middle = places(view), view.lens.rect.center().toPoint()
    drag(view, [middle, middle + QPoint(30, -20)])
    assert places(view) == pytest.approx(home + np.array([[30], [-20]]))
    anchor, spread = view.position_of(0), np.ptp(places(view)[0])
    wheel = QWheelEvent(
        anchor, anchor, QPoint(), QPoint(0, 240), NO_BUTTON, PLAIN, Qt.NoScrollPhase, False
    )
    app.sendEvent(view.viewport(), wheel)
    settle(view)
    assert view.position_of(0).toTuple() == pytest.approx(anchor.toTuple())
    assert np.ptp(places(view)[0]) > 1.2 * spread
    QTest.mouseDClick(view.viewport(), LEFT, PLAIN, middle)
    settle(view)
    assert places(view) == pytest.approx(home)


def test_3d_eases_in_orbits_pans_and_spins(window, explore, view):
    click(explore.projection.space.buttons[True], wait=False)
    wait_until(lambda: 0 < view.camera.lift < 1)
    wait_until(lambda: view.lens.camera.lift == 1)
    assert "PC3 (11.1 %)" in texts(view)
    home, middle = view.camera, view.lens.rect.center().toPoint()
    drag(view, [middle, middle + QPoint(50, 0)])
    assert view.camera.yaw_deg > home.yaw_deg
    drag(view, [middle, middle + QPoint(50, 0)], RIGHT)
    assert view.camera.pan[0] > 0
    click(explore.projection.reset)
    assert view.camera == home
    click(explore.projection.spin)
    wait_until(lambda: view.camera.yaw_deg > home.yaw_deg + 1)
    click(explore.projection.space.buttons[False])
    wait_until(lambda: view.camera.lift == 0)


def test_any_components_can_be_shown_swapped_and_flipped(session, explore, view):
    panel = explore.projection
    pick(panel.pickers[1], "PC5")
    pick(panel.pickers[0], "PC5")
    assert [each.currentText() for each in panel.pickers[:2]] == ["PC5", "PC1"]
    assert {"PC5 (6.6 %)", "PC1 (36.2 %)"} <= set(texts(view))
    before, loadings = places(view), session.result.loadings
    click(panel.flips[0])
    assert np.corrcoef(before[0], places(view)[0])[0, 1] == pytest.approx(-1)
    assert places(view)[1] == pytest.approx(before[1])
    assert session.result.loadings[:, 4] == pytest.approx(-loadings[:, 4])


def test_the_legend_hides_a_group_and_moves_nothing(session, view):
    def ink():
        return has_colour(pixels(view), view.theme.groups[0]).sum()

    before = places(view)
    click(view, view.legend[1].center())
    assert ink() == 0
    assert places(view) == pytest.approx(before[:, 59:])
    lasso(view, view.lens.rect, SHIFT)
    assert session.selected.tolist() == list(range(59, 178))
    press(view, Qt.Key_Escape)
    click(view, view.legend[1].center())
    assert ink() > 500


def test_a_measurement_gets_a_colour_bar(session, explore, view):
    pick(explore.projection.colour, "proline")
    assert {"proline", "500", "1500"} <= set(texts(view))
    highest = session.dataset.values[:, 12].argmax()
    x, y = places(view)[:, highest].astype(int)
    assert has_colour(pixels(view), view.theme.ramp[-1])[y, x]
    assert "proline: 1680" in hover(view, view.position_of(highest))


@pytest.mark.parametrize(
    ("overlay", "caption"),
    [
        ("ellipses", "Ellipses hold 95 %"),
        ("arrows", "Arrows: loadings ×"),
        ("names", "Rows are named"),
        ("density", "Shade: rows in each cell"),
    ],
)
def test_overlays_say_what_they_are(explore, view, overlay, caption):
    plain = pixels(view)
    click(explore.projection.overlays[overlay])
    assert caption in " ".join(texts(view))
    assert (pixels(view) != plain).any()
    click(explore.projection.overlays[overlay])
    assert (pixels(view) == plain).all()
