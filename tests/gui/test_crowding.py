"""At the smallest window, nothing is squeezed, cut short or left without a key."""

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QStyle, QStyleOptionComboBox

from engine.samples import SAMPLES
from gui.model.theme import ICONS
from gui.shell.sidebar import NOTES_HEIGHT
from tests.gui.user import as_text, click, open_sample, open_tab, paste, pick, places, settle, texts


def test_many_options_scroll_and_leave_the_notes_their_room(window, session, sidebar, wine):
    pick(sidebar.fit.method, "Kernel PCA")
    form = sidebar.fit.options.form
    session.failed.emit("A banner takes some of the height.")
    click(form.more)
    settle(window)
    tops = [each.mapTo(sidebar, QPoint()).y() for each in form.controls.values()]
    assert np.diff(tops).min() >= max(each.height() for each in form.controls.values())
    assert sidebar.controls.verticalScrollBar().isVisible()
    assert sidebar.notes.height() >= NOTES_HEIGHT and window.height() == 720


def test_long_component_names_are_whole(window, explore, sidebar, wine):
    pick(sidebar.fit.method, "Isomap")
    click(explore.projection.space.buttons[True])
    for picker in explore.projection.pickers:
        picker.initStyleOption(option := QStyleOptionComboBox())
        field = picker.style().subControlRect(
            QStyle.CC_ComboBox, option, QStyle.SC_ComboBoxEditField, picker
        )
        assert field.width() >= picker.fontMetrics().horizontalAdvance(picker.currentText())
    assert window.width() == 1280


def test_clusters_have_a_legend_and_their_figures_a_line_each(sidebar, view, wine):
    pick(sidebar.fit.method, "k-means")
    assert "Cluster" in texts(view)
    assert sidebar.fit.metrics.names.text().splitlines()[0] == "Variance between clusters"
    assert sidebar.fit.metrics.values.text().splitlines()[0].endswith(" %")


def test_rows_on_a_lone_axis_are_scattered_whatever_their_group(window, session, sidebar, view):
    open_sample(window, "circles")
    pick(sidebar.fit.method, "LDA (supervised)")
    across, up = places(view)
    assert np.corrcoef(across, session.result.scores[:, 0])[0, 1] > 0.9999
    assert np.ptp(up) > 80 and abs(np.corrcoef(up, view.cloud.codes)[0, 1]) < 0.1
    assert "Heights are random" in view.caption()


def test_unrelated_columns_get_one_plain_note(window, sidebar):
    noise = np.random.default_rng(1).normal(size=(200, 6))
    paste(window, as_text(dict(zip("abcdef", noise.T, strict=True))))
    assert sidebar.notes.warnings.text().count("No component stands out from noise") == 1


def test_the_tabs_stay_put_when_live_hides_the_sidebar(window, wine):
    tabs, lefts = window.workspace.tabs, set()
    for page in (window.workspace.data, window.workspace.live, window.workspace.explore):
        open_tab(tabs, page)
        lefts.add(tabs.tabBar().mapTo(window, QPoint()).x())
    assert len(lefts) == 1


def test_every_sample_has_a_picture():
    assert {each.stem for each in (ICONS / "samples").iterdir()} == {each.key for each in SAMPLES}
