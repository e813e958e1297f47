import numpy as np
import pytest

from gui.model.colouring import channels
from tests.gui.user import click, drop, has_colour, hover, lasso, pixels, places, wait_until


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """100,000 points in five groups that overlap wholly, stored group after group."""
    values = np.random.default_rng(0).normal(size=(100_000, 3))
    values[0] = 7
    lines = (f"{x:.4f},{y:.4f},{z:.4f},g{row // 20_000}" for row, (x, y, z) in enumerate(values))
    path = tmp_path_factory.mktemp("crowd") / "crowd.csv"
    path.write_text("\n".join(["x,y,z,group", *lines]))
    return path


@pytest.mark.parametrize("three_d", [False, True])
def test_no_group_is_painted_over(window, explore, view, crowd, three_d):
    drop(window, crowd)
    click(explore.projection.space.buttons[three_d])
    wait_until(lambda: view.lens.camera.lift == three_d)
    x, y = np.median(places(view), axis=1).astype(int)
    # Fog only weakens a colour's departure from the background, so compare its direction.
    surface = channels([view.theme.surface])
    ink = pixels(view)[y - 30 : y + 30, x - 30 : x + 30].reshape(-1, 3) - surface
    groups = channels(view.theme.groups[:5]) - surface
    nearest = (ink @ (groups.T / np.linalg.norm(groups, axis=1))).argmax(axis=1)
    assert np.bincount(nearest, minlength=5) / len(ink) == pytest.approx([0.2] * 5, abs=0.08)


def test_every_point_of_a_crowd_is_drawn_and_can_be_selected(window, session, view, crowd):
    drop(window, crowd)
    x, y = places(view).astype(int)
    assert not has_colour(pixels(view), view.theme.surface)[y, x].any()
    assert hover(view, view.position_of(0)).startswith("Row 1\n")
    lasso(view, view.lens.rect)
    assert len(session.selected) == 100_000
