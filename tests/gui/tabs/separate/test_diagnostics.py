import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from tests.gui.recordings import noises, save_mixture
from tests.gui.user import click, drop, open_sample, open_tab, pick, press, separate, texts


@pytest.fixture
def square(window):
    open_sample(window, "square")


def fill(points):
    """The share of their bounding box that the points cover."""
    return (np.histogram2d(*points, bins=12)[0] > 0).mean()


def words(panel):
    return [each.text() for each in panel.findChildren(QLabel) if each.isVisible()]


@pytest.mark.usefixtures("square")
def test_a_square_becomes_a_parallelogram_and_returns(window, ica):
    view = ica.scatter.view
    assert view.isVisible()
    assert "ICA directions" not in texts(view)
    separate(window)
    steps = {step.title: step for step, _ in view.steps}
    assert {*steps, "PCA directions", "ICA directions"} <= set(texts(view))
    assert fill(steps["True sources"].points) == fill(steps["Separated"].points) == 1
    assert fill(steps["Mixed"].points) < 0.6
    assert np.cov(steps["Whitened"].points) == pytest.approx(np.eye(2), abs=0.01)
    slopes = steps["Mixed"].ica[1] / steps["Mixed"].ica[0]
    assert sorted(slopes) == pytest.approx([0.25, 0.8 / 0.6], abs=0.03)


@pytest.mark.usefixtures("square")
def test_picking_the_channel_of_the_other_axis_swaps_them(window, ica):
    separate(window)
    pick(ica.scatter.pickers[0], "Mic 2")
    assert [picker.currentText() for picker in ica.scatter.pickers] == ["Mic 2", "Mic 1"]
    assert ica.scatter.view.steps[1][0].axis_names == ("Mic 2", "Mic 1")


@pytest.mark.usefixtures("square")
def test_the_matrices_undo_each_other(window, ica):
    open_tab(ica.details, ica.matrices)
    separate(window)
    view = ica.matrices.view
    mixing = view.cells.values
    click(ica.matrices.kind.buttons[True])
    assert view.cells.values @ mixing == pytest.approx(np.eye(2), abs=1e-5)
    assert view.title == "Unmixing matrix"
    assert any("reordered" in text for text in words(ica.matrices))


@pytest.mark.usefixtures("square")
def test_a_room_has_a_matrix_for_each_frequency(window, ica, sidebar):
    open_tab(ica.details, ica.matrices)
    pick(sidebar.separation.form.controls["method"], "AuxIVA")
    separate(window)
    press(ica.matrices.frequency, Qt.Key_End)
    assert ica.matrices.hertz.text() == "8,000 Hz"
    assert "8,000 Hz" in ica.matrices.view.cells.caption


@pytest.mark.usefixtures("square")
def test_scores_need_the_true_sources(window, ica, tmp_path):
    open_tab(ica.details, ica.scores)
    found = separate(window)
    assert {"SDR", "SIR", "Uniform noise 1", f"{found.scores[0].sdr_db:.1f}"} <= set(
        words(ica.scores)
    )
    assert float(ica.scores.amari.text().split()[-1]) < 0.02
    drop(window, save_mixture(tmp_path / "two.wav", noises()))
    open_tab(ica.details, ica.scores)
    separate(window)
    assert not ica.scores.amari.isVisible()
    assert "need the true sources" in ica.scores.words.text()
