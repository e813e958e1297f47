import re
from xml.etree import ElementTree

import pytest
from PySide6.QtGui import QImage

from gui.plots.export import FORMATS, FigureDialog, FigureSize, save_figure
from tests.gui.user import answer_file_dialog, click, has_colour, pixels, settle, visit_every_plot

pytestmark = pytest.mark.usefixtures("wine")


def open_dialog(window, panel):
    panel.export.menu().actions()[0].trigger()
    (dialog,) = [each for each in window.findChildren(FigureDialog) if each.isVisible()]
    return dialog


def test_every_plot_exports_on_white_at_the_size_asked(window, explore, tmp_path):
    window.menus.named["Dark"].trigger()
    for plot in visit_every_plot(explore):
        for kind in FORMATS:
            save_figure(plot, FigureSize(85, 60, 300), tmp_path / f"plot.{kind}", kind)
        settle(window)
        image = QImage(str(tmp_path / "plot.png"))
        assert image.size().toTuple() == (1004, 709)
        assert image.dotsPerMeterX() == round(300 / 0.0254)
        assert 0.3 < has_colour(pixels(image), "white", 0).mean() < 0.99
        drawing = ElementTree.parse(tmp_path / "plot.svg").getroot()
        assert (drawing.get("width"), drawing.get("height")) == ("85mm", "60mm")
        assert drawing.find("{*}title").text == plot.title
        sizes_px = [float(each.get("font-size")) for each in drawing.findall(".//{*}text")]
        assert min(sizes_px) * 72 / 96 >= 6
        page = re.search(rb"/MediaBox \[0 0 (\S+) (\S+?)\]", (tmp_path / "plot.pdf").read_bytes())
        assert [float(each) * 25.4 / 72 for each in page.groups()] == pytest.approx(
            [85, 60], abs=0.2
        )


def test_the_dialog_saves_and_remembers_its_size(window, explore, tmp_path):
    dialog = open_dialog(window, explore.projection)
    click(dialog.format.buttons["svg"], wait=False)
    dialog.width_mm.setValue(175)
    click(dialog.save_button, wait=False)
    assert answer_file_dialog(window, tmp_path / "figure") == "wine_projection.svg"
    drawing = (tmp_path / "figure.svg").read_text()
    assert 'width="175mm"' in drawing
    assert "PC1 (36.2 %)" in drawing
    assert open_dialog(window, explore.scree).figure_size == FigureSize(175, 70, 600)


def test_copying_a_plot(app, explore, view):
    explore.projection.export.menu().actions()[1].trigger()
    image = app.clipboard().image()
    assert image.size().toTuple() == (2008, 1654)
    assert has_colour(pixels(image.scaledToWidth(400)), view.theme.groups[2]).sum() > 100


def test_a_figure_past_the_limit_is_refused(window, view, tmp_path):
    save_figure(view, FigureSize(500, 500, 1200), tmp_path / "huge.png", "png")
    assert "million pixels" in window.banner.text.text()
    assert not list(tmp_path.iterdir())


def test_a_folder_that_is_gone_is_reported(window, view, tmp_path):
    save_figure(view, FigureSize(), tmp_path / "gone" / "plot.svg", "svg")
    settle(window)
    assert "plot.svg" in window.banner.text.text()
    assert "unexpected" not in window.banner.text.text()


def test_text_has_the_size_asked_in_points(window, explore, tmp_path):
    dialog = open_dialog(window, explore.projection)
    click(dialog.format.buttons["svg"], wait=False)
    dialog.text_pt.setValue(6)
    click(dialog.save_button, wait=False)
    answer_file_dialog(window, tmp_path / "small")
    drawing = ElementTree.parse(tmp_path / "small.svg").getroot()
    points_per_unit = 85 / 25.4 * 72 / float(drawing.get("viewBox").split()[2])
    (title,) = [each for each in drawing.findall(".//{*}text") if "PC1" in each.text]
    assert float(title.get("font-size")) * points_per_unit == pytest.approx(6, abs=0.02)
    again = open_dialog(window, explore.scree)
    assert (again.format.value, again.text_pt.value()) == ("svg", 6)
