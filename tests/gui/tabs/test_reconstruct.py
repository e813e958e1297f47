import base64

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage

from engine.data.recipe import Scale
from engine.readers import read
from gui.plots.thumbnails import thumbnail_html
from gui.tabs.reconstruct.row import RebuiltCurves, RebuiltTable
from gui.tabs.shared.rebuilding import rebuilt_of, shown_row
from tests.engine.tables import correlated
from tests.gui.user import (
    answer_file_dialog,
    as_text,
    click,
    drop,
    hover,
    open_sample,
    open_tab,
    paste,
    pick,
    pixels,
    press,
    settle,
    texts,
    type_into,
)


def turn_to_tab(window):
    open_tab(window.workspace.tabs, window.workspace.reconstruct)
    return window.workspace.reconstruct.content


@pytest.fixture
def digits(window):
    open_sample(window, "digits")
    return turn_to_tab(window)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "swatches").mkdir()
    for index in range(6):
        picture = np.random.default_rng(index).integers(256, size=(9, 7, 3), dtype=np.uint8)
        Image.fromarray(picture).save(tmp_path / "swatches" / f"{index}.png")
    return tmp_path / "swatches"


def test_the_pictures_follow_k_until_nothing_differs(digits, session):
    view = digits.row.view
    type_into(digits.controls.slider.box, "2")
    assert session.k == 2
    assert {"Original", "Rebuilt, K = 2", "Difference"} <= set(texts(view))
    assert view.tiles[0].image != view.tiles[1].image
    press(digits.controls.slider, Qt.Key_End)
    assert np.abs(pixels(view.tiles[0].image) - pixels(view.tiles[1].image)).max() <= 1
    assert digits.controls.own.text() == digits.controls.overall.text() == "0"
    box = view.boxes[0]
    assert "Original: 13" in hover(view, box.topLeft() + QPointF(3.5, 0.5) * box.width() / 8)


def test_noise_is_shown_and_mostly_removed(digits, session):
    press(digits.controls.noise, Qt.Key_End)
    rebuilt = rebuilt_of(session)
    assert [tile.title for tile in digits.row.view.tiles][:2] == ["Original", "Noisy"]
    assert rebuilt.error < 0.8 * rebuilt.trial.noisy_error
    assert "→" in digits.controls.own.text()


def test_the_row_follows_the_selection_and_steps(digits, session):
    session.select(np.array([40, 7, 90]))
    click(digits.row.next)
    assert (digits.row.number.value(), len(session.selected)) == (41, 3)
    type_into(digits.row.number, "5")
    assert session.selected.tolist() == [4]
    session.exclude_selected()
    settle(digits)
    assert shown_row(session) == 5
    click(digits.row.previous)
    assert "Row 4" in texts(digits.row.view)


def test_components_walk_and_nearest(digits, session):
    assert {"Mean", "PC1", "PC11"} <= set(texts(digits.components.view))
    mean = digits.components.view.tiles[0].image
    click(digits.components.next)
    assert "PC12" in texts(digits.components.view)
    open_tab(digits.details, digits.walk)
    assert digits.walk.content.view.tiles[0].image == mean
    press(digits.walk.content.sliders[0], Qt.Key_End)
    assert digits.walk.content.view.tiles[0].image != mean
    click(digits.walk.content.reset)
    assert digits.walk.content.view.tiles[0].image == mean
    open_tab(digits.details, digits.nearest)
    view = digits.nearest.content.view
    assert {tile.title for tile in view.tiles} == {"digit 0"}
    wanted = view.nearest.rows[2]
    click(view, view.boxes[2].center())
    assert session.selected.tolist() == [wanted]


def test_the_shape_can_be_cleared_and_changed(digits, session):
    pick(digits.row.shape, "Not images")
    assert isinstance(digits.row.view, RebuiltTable)
    assert not (digits.controls.images.isVisible() or thumbnail_html(session, 0))
    pick(digits.row.shape, "16 × 4")
    assert pixels(digits.row.view.tiles[0].image).shape == (16, 4, 3)
    encoded = thumbnail_html(session, 0).split(",")[1].rstrip("'>")
    assert pixels(QImage.fromData(base64.b64decode(encoded))).shape == (96, 24, 3)


def test_ica_refits_for_each_k(digits, session):
    session.edit("Change Method", method="ica", k=3)
    type_into(digits.controls.slider.box, "5")
    assert "Rebuilt, K = 5" in texts(digits.row.view)
    assert digits.components.view.tiles[-1].title == "IC5"


def test_a_table_shows_numbers_and_a_spectrum_curves(window, session, wine):
    tab = turn_to_tab(window)
    assert {"proline", "1065", "Difference"} <= set(texts(tab.row.view))
    errors = tab.controls.view
    click(errors, errors.plot.vb.mapViewToScene(errors.mark.pos() * 3 / session.k))
    assert session.k == 3
    values = correlated(12, 30)
    paste(window, as_text({f"{900 + index} nm": cells for index, cells in enumerate(values.T)}))
    turn_to_tab(window)
    assert isinstance(tab.row.view, RebuiltCurves)
    assert np.allclose(tab.row.view.original.yData, values[0])
    assert {"nm", "Difference"} <= set(texts(tab.row.view))


def test_a_folder_opens_centred_in_one_step_and_exports(window, session, folder, tmp_path):
    window.opener.ask_folder()
    answer_file_dialog(window, folder)
    assert (session.result.recipe.scale, len(session.history.documents)) == (Scale.NONE, 1)
    tab = turn_to_tab(window)
    assert np.array_equal(pixels(tab.row.view.tiles[0].image), Image.open(folder / "0.png"))
    type_into(tab.controls.slider.box, "5")
    click(tab.controls.table)
    answer_file_dialog(window, tmp_path / "out.csv")
    exported = read(tmp_path / "out.csv")
    assert np.allclose(exported.values[:, exported.starting_slots], session.dataset.values)
    click(tab.controls.images)
    answer_file_dialog(window, tmp_path)
    before = session.dataset.values
    drop(window, tmp_path / "swatches_rebuilt_k5")
    assert session.dataset.name == "swatches_rebuilt_k5"
    assert np.array_equal(session.dataset.values, before)
