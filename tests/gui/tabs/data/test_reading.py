from pathlib import Path

import openpyxl
import pytest
from numpy.testing import assert_array_equal
from PySide6.QtCore import Qt

from gui.tabs.data.reading import ReadingDialog
from tests.gui.user import (
    CTRL,
    click,
    drop,
    open_tab,
    paste,
    pick,
    press,
    settle,
    shown_dialog,
    type_into,
)


@pytest.fixture
def strip(window):
    return window.workspace.data.reading


def show_data(window, path):
    drop(window, path)
    open_tab(window.workspace.tabs, window.workspace.data)


def names(session):
    return [column.name for column in session.dataset.columns]


def test_the_strip_shows_and_changes_how_text_was_read(window, session, strip, tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes("Title\n°C;y\n1,395;2,477\n8,869;1,070\n3,001;9,250\n".encode("cp1252"))
    show_data(window, path)
    controls = strip.form.controls
    assert controls["separator"].currentText() == "Semicolon"
    assert (controls["decimal"].currentText(), controls["header_row"].value()) == ("Comma 1,5", 2)
    assert not strip.reset.isVisible()

    pick(controls["encoding"], "Windows-1252")
    pick(strip.form.controls["decimal"], "Point 1.5")
    assert window.workspace.tabs.currentWidget() is window.workspace.data
    assert names(session) == ["°C", "y"]
    assert_array_equal(session.dataset.values[0], [1395, 2477])

    type_into(strip.form.controls["header_row"], "0")
    settle(window)
    assert names(session) == ["Column 1", "Column 2"]
    assert strip.form.controls["header_row"].text() == "None"
    click(strip.reset)
    assert_array_equal(session.dataset.values[0], [1.395, 2.477])
    assert session.dataset.provenance.given == {}


def test_a_choice_that_fails_leaves_the_data_and_the_strip(window, session, strip):
    paste(window, "a\tb\n1\t2\n3\t5\n4\t1\n")
    open_tab(window.workspace.tabs, window.workspace.data)
    before = session.dataset
    pick(strip.form.controls["separator"], "Semicolon")
    assert session.dataset is before
    assert "semicolon" in window.banner.text.text()
    assert strip.form.controls["separator"].currentText() == "Tab"


def test_choosing_a_sheet(window, session, strip, tmp_path):
    book = openpyxl.Workbook()
    for sheet, header in ((book.active, "ab"), (book.create_sheet("<b>R&D"), "pq")):
        for row in (list(header), [1, 2], [3, 5], [4, 1]):
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    show_data(window, tmp_path / "book.xlsx")
    assert list(strip.form.controls) == ["sheet", "header_row"]
    pick(strip.form.controls["sheet"], "<b>R&D")
    assert names(session) == ["p", "q"]
    press(window, Qt.Key_Z, CTRL)
    assert names(session) == ["a", "b"]


def test_choosing_a_table(window, session, strip):
    paste(window, "Raw\na,b\n1,2\n3,5\n4,1\n\nNet\np,q\n7,2\n3,9\n5,1\n")
    open_tab(window.workspace.tabs, window.workspace.data)
    assert names(session) == ["a", "b"]
    pick(strip.form.controls["table"], "2: “Net”")
    assert names(session) == ["p", "q"]
    assert strip.form.controls["header_row"].value() == 8
    type_into(strip.form.controls["header_row"], "2")
    settle(window)
    assert strip.form.controls["table"].currentText() == "1: “Raw”"
    assert names(session) == ["a", "b"]


def test_an_ambiguous_file_is_opened_from_the_banner(window, session, tmp_path):
    paste(window, "x\ty\n1\t2\n3\t5\n4\t1\n")
    path = tmp_path / "t.tsv"
    path.write_text("a\tb\n1,395\t2,477\n8,869\t1,070\n3,001\t9,250\n")
    drop(window, path)
    click(window.banner.choose)
    dialog = shown_dialog(window, ReadingDialog)
    assert names(session) == ["x", "y"]
    assert "2  1,395 → 2,477" in dialog.lines.toPlainText()
    dialog.window().session = session  # where the helpers look for it
    pick(dialog.form.controls["decimal"], "Comma 1,5")
    click(dialog.read, wait=False)
    settle(window)
    assert_array_equal(session.dataset.values[0], [1.395, 2.477])
    assert not window.banner.isVisible()

    drop(window, tmp_path / "absent.csv")
    assert window.banner.isVisible()
    assert not window.banner.choose.isVisible()


def test_a_guessed_encoding_leads_to_the_names_in_every_codec(window, session, strip):
    drop(window, Path(__file__).parents[3] / "cases" / "tables" / "names_gbk.csv")
    (line,) = [each for each in window.workspace.checks.lines if each.check.kind == "encoding"]
    assert names(session)[1] in line.text.text()
    click(line.act)
    picker = strip.form.controls["encoding"]
    assert picker.view().isVisible() and picker.findText("cp866") > 0
    assert picker.itemText(1) == "GBK"
    assert "长度" in picker.itemDelegate().readings["GBK"].names
    pick(picker, "GBK")
    settle(window)
    assert names(session)[1] == "长度"
    assert strip.form.controls["encoding"].currentText() == "GBK"
    assert all(each.kind != "encoding" for each in session.dataset.checks)
