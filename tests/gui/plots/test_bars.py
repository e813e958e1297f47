import numpy as np
import pytest
from PySide6.QtGui import QColor

from gui.plots.bars import Bars, BarsView


@pytest.mark.parametrize(("n_apart", "ratio"), [(0, 4), (1, 1)])
def test_panels_share_a_scale_unless_their_units_differ(qtbot, session, n_apart, ratio):
    view = BarsView(session)
    qtbot.addWidget(view)
    view.resize(600, 200)
    view.set_bars(Bars(["a"], ["PC1", "PC2"], np.array([[1.0, 0.25]]), "", n_apart=n_apart))
    image, colour = view.grab().toImage(), QColor(view.theme.poles[-1])
    y = round(view._middle(0) * image.devicePixelRatio())
    inked = np.array([image.pixelColor(x, y) == colour for x in range(image.width())])
    first, second = np.diff(np.flatnonzero(np.diff(inked, prepend=False, append=False)))[::2]
    assert first / second == pytest.approx(ratio, rel=0.05)
