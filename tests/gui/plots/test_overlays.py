from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from gui.plots import overlays
from tests.gui.user import SAMPLE_FILES, as_text, click, drop, paste, places, settle


@pytest.fixture
def names(view, monkeypatch):
    """Paints the projection, and returns the boxes of the names drawn over it."""
    boxes, draw_text = [], overlays.draw_text

    def record(painter, x, y, text, *anchor):
        boxes.append(overlays.text_box(painter.font(), x, y, text, *anchor))
        draw_text(painter, x, y, text, *anchor)

    def paint():
        boxes.clear()
        view.grab()
        return boxes

    monkeypatch.setattr(overlays, "draw_text", record)
    return paint


def test_names_cover_no_point(window, explore, view, names):
    drop(window, SAMPLE_FILES / "iris.csv")
    click(explore.projection.overlays["arrows"])
    assert len(names()) == 4
    click(explore.projection.overlays["names"])
    boxes = names()
    assert len(boxes) > 20
    assert not any(box.contains(QPointF(*at)) for box in boxes for at in places(view).T)


def test_neighbouring_arrows_are_named_in_their_order(window, explore, view, names):
    drop(window, SAMPLE_FILES / "wine.csv")
    click(explore.projection.overlays["arrows"])
    for size in ((1280, 720), (1100, 640), (1500, 800)):
        window.resize(*size)
        settle(window)
        named = zip(names(), view.lens.project(view._arrows[0])[:2].T, strict=True)
        in_order = [
            (box.top() < other.top()) == (tip[1] < other_tip[1])
            for (box, tip), (other, other_tip) in combinations(named, 2)
            if np.hypot(*(tip - other_tip)) < 2 * box.height()
        ]
        assert in_order and all(in_order)


def test_the_names_of_bunched_arrows_never_overlap(window, explore, names):
    noise = np.random.default_rng(0).normal(size=(16, 40))
    columns = {
        f"measure {each}": noise[0] + 0.1 * noise[1 + i] for i, each in enumerate("abcdefghijklmno")
    }
    paste(window, as_text(columns))
    click(explore.projection.overlays["arrows"])
    boxes = [box.adjusted(0.1, 0.1, -0.1, -0.1) for box in names()]
    assert len(boxes) == 15
    assert not any(first.intersects(second) for first, second in combinations(boxes, 2))
