from gui.plots.view import PlotView
from tests.gui.user import SAMPLE_FILES, drop


def test_lines_keep_their_weight_on_a_dense_screen(new_window, monkeypatch):
    monkeypatch.setattr(PlotView, "devicePixelRatioF", lambda _: 2.0)
    window = new_window()
    drop(window, SAMPLE_FILES / "iris.csv")
    line = window.workspace.explore.scree.view.cut.pen
    assert (line.isCosmetic(), line.widthF()) == (True, 2)
