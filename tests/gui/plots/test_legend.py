from itertools import combinations

import numpy as np
from PySide6.QtCore import QRectF

from tests.gui.user import as_text, paste, texts


def show_groups(window, names):
    x, y = np.random.default_rng(0).normal(size=(2, 3 * len(names)))
    paste(window, as_text({"species": names * 3, "x": x, "y": y}))


def test_long_names_wrap_where_there_is_room(window, view):
    names = ["Chinstrap penguin (Pygoscelis antarctica)", "Gentoo penguin (Pygoscelis papua)"]
    show_groups(window, names)
    assert " ".join(names) in " ".join(texts(view))
    assert view.legend[1].bottom() <= view.legend[2].top()


def test_many_groups_all_have_an_entry_in_sight(window, view):
    show_groups(window, [f"site {each}" for each in range(40)])
    entries = [each.adjusted(0.1, 0.1, -0.1, -0.1) for each in view.legend.values()]
    assert len(entries) == 40
    assert all(QRectF(view.rect()).contains(each) for each in entries)
    assert not any(first.intersects(second) for first, second in combinations(entries, 2))
