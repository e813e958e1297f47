import gzip

import numpy as np
import pytest
from PySide6.QtCore import Qt

from engine.samples import SAMPLES
from tests.gui.user import (
    CTRL,
    SAMPLE_FILES,
    answer_file_dialog,
    click,
    drop,
    has_colour,
    paste,
    pixels,
    press,
    settle,
    texts,
)

IRIS = SAMPLE_FILES / "iris.csv"


def test_dropping_wine_shows_its_pca_coloured_by_cultivar(window, view, explore, sidebar):
    event = drop(window, SAMPLE_FILES / "wine.csv")
    assert event.dropAction() == Qt.CopyAction
    assert view.isVisible()
    assert window.windowTitle().startswith("wine.csv")
    assert {"PC1 (36.2 %)", "PC2 (19.2 %)", "cultivar", "class_0", "class_2"} <= set(texts(view))
    assert explore.projection.colour.currentText() == "cultivar"
    assert "cultivar" in sidebar.notes.text.text()
    picture = pixels(view)
    for colour, size in zip(view.theme.groups, (59, 71, 48), strict=False):
        assert has_colour(picture, colour).sum() > 15 * size


def assert_tables_open_and_draw(window, session, view, folder):
    for path in sorted(folder.glob("*.[ct]*")):
        drop(window, path)
        assert session.dataset.name == path.name
        assert len(view.cloud.rows) == len(session.result.rows)
        assert has_colour(pixels(view), view.theme.surface, 0).mean() > 0.3


def test_every_bundled_table_opens_and_draws(window, session, view):
    assert_tables_open_and_draw(window, session, view, SAMPLE_FILES)


def test_every_real_table_opens_and_draws(window, session, view, shared):
    assert_tables_open_and_draw(window, session, view, shared / "tables")


def test_every_format_gives_the_same_fit(window, session, tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 4))
    for name, delimiter in (("a.csv", ","), ("a.tsv", "\t"), ("a.txt", "  ")):
        np.savetxt(tmp_path / name, values, delimiter=delimiter)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress((tmp_path / "a.csv").read_bytes()))
    np.save(tmp_path / "a.npy", values)
    np.savez(tmp_path / "a.npz", values)
    for path in tmp_path.iterdir():
        drop(window, path)
        assert session.dataset.name == path.name
        assert session.result.variances == pytest.approx(
            np.linalg.eigvalsh(np.corrcoef(values.T))[::-1]
        )


def test_the_open_dialog(window, view):
    press(window, Qt.Key_O, CTRL)
    answer_file_dialog(window, IRIS)
    assert "PC1 (73.0 %)" in texts(view)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.key)
def test_a_sample_opens_in_one_click(window, session, view, sample):
    click(window.welcome.samples[sample.key])
    assert (session.dataset.name, session.recipe.scale) == (sample.title, sample.scale)
    if sample.key in ("party", "square"):
        assert window.workspace.ica.content.listening.isVisible()
    elif sample.key == "plane":
        assert window.workspace.stability.content.fan.gap.isVisible()
    elif sample.key == "reaching":
        assert window.workspace.trajectories.content.space.view.isVisible()
    else:
        assert view.isVisible()
        assert view.cloud.colouring.column is not None


def test_pasting_cells(window, session):
    paste(window, "name\tx\ty\r\nann\t1.5\t2\r\nbo\t2.5\t7\r\ncy\t0.5\t3\r\n")
    assert session.result.columns == ("x", "y")
    assert session.dataset.n_rows == 3


def test_pasting_nothing_says_what_to_do(window, app):
    app.clipboard().clear()
    click(window.welcome.paste_button)
    assert "no table" in window.banner.text.text()
    assert window.welcome.isVisible()


@pytest.mark.usefixtures("wine")
def test_bad_files_keep_what_was_open(window, session, view, tmp_path):
    before = session.result
    for name, content in (("empty.csv", b""), ("cut.npy", b"\x93NUMPY"), ("<b>x.xlsx", b"PK")):
        (tmp_path / name).write_bytes(content)
    for path in (*tmp_path.iterdir(), tmp_path / "gone.csv", tmp_path):
        drop(window, path)
        assert window.banner.isVisible()
        assert path.name in window.banner.text.text()
        assert view.isVisible()
        assert session.result is before
    drop(window, IRIS)
    assert not window.banner.isVisible()


@pytest.mark.usefixtures("wine")
def test_a_stray_drop_can_be_undone(window, view):
    drop(window, IRIS)
    press(window, Qt.Key_Z, CTRL)
    assert "PC1 (36.2 %)" in texts(view)


def test_dropping_several_tables_asks_for_one(window):
    drop(window, IRIS, SAMPLE_FILES / "wine.csv")
    assert window.banner.isVisible()
    assert "Open one file, or one folder, at a time." in window.banner.text.text()
    assert window.session.dataset is None


def test_recent_files_outlive_the_window(window, new_window, tmp_path):
    path = tmp_path / "a&b.csv"
    path.write_bytes(IRIS.read_bytes())
    for each in (path, IRIS, tmp_path / "gone.csv", path):
        drop(window, each)
    later = new_window()
    assert [each.text() for each in later.welcome.recent] == ["a&&b.csv", "iris.csv"]
    click(later.welcome.recent[0])
    assert later.session.dataset.name == "a&b.csv"
    later.menus.recent.aboutToShow.emit()
    later.menus.recent.actions()[1].trigger()
    settle(later)
    assert later.session.dataset.name == "iris.csv"
    later.menus.recent.actions()[-1].trigger()
    assert not new_window().welcome.recent


def test_a_tab_that_is_built_late_fills_the_window(window, wine):
    window.opener.open_sample(next(each for each in SAMPLES if each.key == "square"))
    settle(window)
    assert window.workspace.ica.content.size() == window.workspace.ica.size()
