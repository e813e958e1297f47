"""Korean must come from the bundled font, whatever the computer has."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtGui import QImage, QPainter, QRawFont, QTextLayout
from PySide6.QtSvg import QSvgRenderer

import resources
from engine.report.page import write_report
from gui.model.theme import PAPER
from gui.plots.export import FigureSize, render_image, render_vector
from gui.shell.projects.contents import work_of
from tests.gui.user import as_text, paste, pixels

SIZE = FigureSize(100, 60, 384)


@pytest.fixture
def bars(window, explore):
    numbers = np.random.default_rng(0).normal(size=(3, 9)).round(3)
    paste(window, as_text(dict(zip(("살인", "강도", "똠뷁"), numbers, strict=True))))
    return explore.loadings.view


@pytest.mark.parametrize("bold", [False, True])
def test_every_syllable_has_a_glyph(app, bold):
    font = QRawFont(str(resources.HANGUL_FONT), 10)
    assert all(font.glyphIndexesForString("".join(map(chr, range(0xAC00, 0xD7A4)))))
    # The last is spelt letter by letter, as macOS spells the names of files.
    layout = QTextLayout("서울\u1100\u1161", PAPER.font(bold))
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    assert {run.rawFont().familyName() for run in layout.glyphRuns()} == {resources.HANGUL_FAMILY}
    assert all(index for run in layout.glyphRuns() for index in run.glyphIndexes())


def test_an_svg_looks_like_the_png_without_any_font(bars):
    svg = render_vector(bars, SIZE, "svg")
    texts = ElementTree.fromstring(svg).findall(".//{*}text")
    assert {"살인", "똠뷁"} <= {each.text for each in texts}
    assert all(each.get("font-family").endswith("sans-serif") for each in texts)
    image = QImage(SIZE.pixels, QImage.Format_RGB32)
    with QPainter(image) as painter:
        QSvgRenderer(re.sub(rb"<text [^<]*</text>", b"", svg)).render(painter)
    margin = np.s_[: SIZE.pixels.height() * 4 // 5, : SIZE.pixels.width() // 14]
    drawn, wanted = (
        pixels(each)[margin].max(axis=2) < 200 for each in (image, render_image(bars, SIZE))
    )
    assert wanted.sum() > 1000
    assert (drawn & wanted).sum() > 0.6 * (drawn | wanted).sum()


def test_the_pdf_and_the_report_carry_the_font(session, bars, tmp_path):
    assert b"EigenlensHangul" in render_vector(bars, SIZE, "pdf")
    write_report(work_of(session), (), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "똠뷁" in page
    assert "@font-face" in page
