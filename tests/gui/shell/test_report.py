import base64
from html.parser import HTMLParser

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from engine.methods.pipeline import reduce
from gui.plots.export import render_image
from gui.shell.projects.contents import work_of
from gui.shell.report import shots_for
from gui.tabs.stability.state import probing
from tests.gui.user import (
    answer_file_dialog,
    as_text,
    drag,
    has_colour,
    open_sample,
    open_tab,
    paste,
    pixels,
    separate,
    settle,
    wait_until,
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.images, self.text = set(), {}, ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            named = dict(attributes)
            content = base64.b64decode(named["src"].removeprefix("data:image/png;base64,"))
            self.images[named["alt"]] = pixels(QImage.fromData(content))

    def handle_data(self, data):
        self.text += data + " "


@pytest.fixture
def export(window, tmp_path):
    def export(meanwhile=lambda: None):
        window.menus.named["Export Report…"].trigger()
        answer_file_dialog(window, tmp_path / "report", wait=False)
        meanwhile()
        wait_until((tmp_path / "report.html").exists)
        settle(window)
        return Page(tmp_path / "report.html")

    return export


@pytest.mark.usefixtures("wine")
def test_figures_keep_their_set_up_from_another_tab(window, session, view, export):
    session.show(three_d=True)
    wait_until(lambda: view.camera.lift == 1)
    drag(view, [view.rect().center(), view.rect().topLeft()], modifiers=Qt.NoModifier)
    shot = shots_for(window.workspace, work_of(session))[0]
    seen = pixels(render_image(view, shot.size))
    open_tab(window.workspace.tabs, window.workspace.stability)
    verdict = probing(session).ready.stability.verdict(session.k)
    open_tab(window.workspace.tabs, window.workspace.data)
    page = export()
    assert np.array_equal(page.images["Projection"], seen)
    assert len(page.images) == 6
    assert all(has_colour(each, "white", 0).mean() < 0.99 for each in page.images.values())
    for expected in (verdict, "200 replicates", "4.706", "Kaiser", "eigenlens stability"):
        assert expected in page.text


@pytest.mark.usefixtures("wine")
def test_a_hidden_plot_catches_up_and_nothing_slow_is_started(window, session, export):
    open_tab(window.workspace.tabs, window.workspace.data)
    open_sample(window, "iris")
    open_tab(window.workspace.tabs, window.workspace.data)
    session.edit("Exclude", excluded=np.arange(50, 150))
    settle(window)
    titles = set()
    session.jobs.changed.connect(lambda: titles.update(job.title for job in session.jobs.shown))
    page = export()
    assert titles == {"Writing report.html"}
    assert "50 of 150 rows" in page.text
    assert "replicates" not in page.text
    assert len(window.workspace.explore.projection.view.cloud.rows) == 50


@pytest.mark.usefixtures("wine")
def test_it_waits_for_a_running_fit(session, gate, export):
    held = gate("engine.tasks.reduce.reduce", reduce)
    session.set_method("varimax")
    assert "rotated by varimax" in export(held.open).text


def test_labels_stay_text(window, export):
    numbers = np.random.default_rng(0).normal(size=(3, 9)).round(3)
    names = ("<b>x</b>", "=1+1", "<script>&amp;")
    paste(window, as_text(dict(zip(names, numbers, strict=True))))
    page = export()
    assert not page.tags & {"b", "script", "a", "link"}
    assert all(page.text.count(name) >= 2 for name in names)
    assert "Save the pasted cells" in page.text


def test_sources(window, export):
    open_sample(window, "square")
    window.menus.named["Export Report…"].trigger()
    assert "no result" in window.banner.text.text()
    separate(window)
    open_tab(window.workspace.tabs, window.workspace.data)
    page = export()
    assert list(page.images) == ["Channels", "Sources", "Mixing matrix"]
    assert "separated into 2 sources by Infomax" in page.text


def test_trajectories_and_the_copied_paragraph(window, export):
    open_sample(window, "reaching")
    window.menus.named["Copy Methods Paragraph"].trigger()
    paragraph = QApplication.clipboard().text()
    for fact in ("simulated", "bins of 20 ms", "square-rooted", "deviation of 40 ms", "seed 0"):
        assert fact in paragraph
    page = export()
    assert paragraph in page.text
    assert list(page.images) == ["Trajectories", "Latents"]
