import csv

import numpy as np
import pytest
from PySide6.QtCore import Qt

from gui.tabs.explore.outliers import Contributions
from tests.gui.user import (
    SAMPLE_FILES,
    answer_file_dialog,
    as_text,
    click,
    hover,
    open_tab,
    paste,
    pick,
    press,
    settle,
    texts,
    type_into,
)


def test_an_outlier_is_linked_both_ways_and_its_cause_is_named(window, session, explore, view):
    random = np.random.default_rng(0)
    table = random.normal(size=200) + 0.1 * random.normal(size=(6, 200))
    table[4, 17] += 3
    paste(window, as_text({f"m{order}": column for order, column in enumerate(table)}))
    type_into(explore.scree.slider.box, "4")
    panel = explore.outliers
    open_tab(explore.details, panel)
    plot = panel.view
    assert "beyond a limit" in hover(plot, plot.position_of(17))
    assert "√Q: far from them" in texts(plot)
    assert "judged with K = 1" in " ".join(texts(plot))
    click(panel.select)
    assert 17 in session.selected
    assert plot.points.any_selected
    press(window, Qt.Key_Escape)
    assert not plot.points.any_selected
    click(plot, plot.position_of(17))
    assert list(session.selected) == [17]
    assert view.points.any_selected
    click(panel.form.buttons[Contributions])
    bars = panel.view.bars
    assert (bars.caption, bars.names[bars.values[:, 1].argmax()]) == ("Row 18", "m4")
    assert "m4" in texts(panel.view)


@pytest.mark.usefixtures("wine")
def test_the_figure_says_what_its_colours_mean(explore):
    open_tab(explore.details, explore.outliers)
    assert "class_2" in texts(explore.outliers.view)


@pytest.mark.usefixtures("wine")
def test_a_second_file_is_projected_exported_removed_and_restored(
    window, session, sidebar, view, tmp_path
):
    header, *lines = csv.reader((SAMPLE_FILES / "wine.csv").read_text().splitlines())

    def project(names):
        with (tmp_path / "new.csv").open("w", newline="") as file:
            csv.writer(file).writerows(line[::-1] for line in (names, *lines[:3]))
        click(sidebar.project)
        answer_file_dialog(window, tmp_path / "new.csv")

    project([name.replace("magnesium", "other") for name in header])
    assert "magnesium" in window.banner.text.text()
    assert view.new_points is None
    project(header)
    assert not window.banner.isVisible()
    assert hover(view, view.position_of(1, view.new_points)).startswith("Row 2 of new.csv")
    window.menus.named["Projected Rows…"].trigger()
    answer_file_dialog(window, tmp_path / "out.csv")
    written = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [float(each["PC1"]) for each in written] == pytest.approx(session.result.scores[:3, 0])
    click(sidebar.project)
    assert view.new_points is None
    window.menus.named["Undo"].trigger()
    settle(window)
    assert view.new_points.places.shape[1] == 3


def test_one_gaussian_cloud_is_captioned_as_having_no_clusters(window, sidebar, view):
    table = np.random.default_rng(0).normal(size=(4, 200))
    paste(window, as_text({f"m{order}": column for order, column in enumerate(table)}))
    pick(sidebar.fit.method, "k-means")
    assert "no sign of clusters" in " ".join(texts(view))
