"""Stray cells, merged cells, and the many ways to write a sheet's XML."""

import datetime
import re
import zipfile
from pathlib import Path

import fastexcel
import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.readers import read
from engine.readers.sheets import xlsx
from engine.readers.sheets.cells import loaded_cells
from tests.benchmarks.timing import peak_bytes
from tests.engine.readers.test_text import cells, names

CASES = Path(__file__).parents[2] / "cases/tables"
VALUES = np.random.default_rng(0).normal(size=(6, 4)).round(3)
TABLE = [["w", "x", "y", "z"], *VALUES.tolist()]


@pytest.fixture
def saved(tmp_path):
    def save(rows, merged=(), edit=lambda xml: xml, **more):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for place, value in more.items():
            book.active[place] = value
        for span in merged:
            book.active.merge_cells(span)
        book.save(tmp_path / "first.xlsx")
        path = tmp_path / "book.xlsx"
        with zipfile.ZipFile(tmp_path / "first.xlsx") as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                new.writestr(name, edit(old.read(name)) if "sheet1" in name else old.read(name))
        return path

    return save


def labelled(labels):
    return [[label, *row] for label, row in zip(labels, TABLE, strict=True)]


def test_the_stray_cell():
    dataset = read(CASES / "stray_cell.xlsx")
    assert dataset.values.shape == (20, 3)
    assert "Left out 1 cell far from the table: CV100000 (“1”)." in dataset.notes


@pytest.mark.parametrize("place", ["ALL1000000", "XFD1048576", "A5000", "XFD3", "BA1"])
@pytest.mark.parametrize("value", [7, "메모"])
def test_a_far_cell_costs_nothing(saved, place, value):
    path = saved(TABLE, **{place: value})
    dataset = read(path)
    assert_array_equal(dataset.values, VALUES)
    assert dataset.notes == (f"Left out 1 cell far from the table: {place} (“{value}”).",)
    assert peak_bytes(lambda: read(path)) < 30e6


def test_a_number_off_the_corner_is_a_stray_but_one_in_a_column_is_not(saved):
    assert_array_equal(read(saved(TABLE, H30=5)).values, VALUES)
    assert not any("far" in note for note in read(saved(TABLE, B9=5)).notes)


def test_far_formatting_and_blanks_are_no_cells(saved):
    def format_far(xml):
        far = b'<row r="99999"><c r="XFD99999" s="0"/></row>'
        return xml.replace(b"</sheetData>", far + b"</sheetData>")

    dataset = read(saved(TABLE, edit=format_far, ZZ500=" "))
    assert_array_equal(dataset.values, VALUES)
    assert dataset.notes == ()


def test_a_table_far_from_the_corner_is_no_stray(saved):
    dataset = read(saved([*[[]] * 300, *([None] * 40 + row for row in TABLE)], A1="Title"))
    assert_array_equal(dataset.values, VALUES)
    assert names(dataset) == TABLE[0]


def test_the_merged_labels():
    dataset = read(CASES / "merged_labels.xlsx")
    assert cells(dataset) == ["ctl"] * 6 + ["drug"] * 6
    assert "Merged cells count for all that they span: A2:A7 and A8:A13." in dataset.notes


def test_blanks_that_were_not_merged_stay_blank(saved):
    rows = labelled(["군", "대조", None, None, "약물", None, None])
    codes = read(saved(rows, ["A2:A3", "A5:A7"])).columns[0].text.codes
    assert codes.tolist() == [0, 0, -1, 1, 1, 1]


def test_merged_numbers(saved):
    rows = labelled(["dose", 2.5, None, None, 10, None, None])
    assert read(saved(rows, ["A2:A4", "A5:A7"])).values[:, 0].tolist() == [2.5] * 3 + [10] * 3


@pytest.mark.parametrize("groups", [("vor", "nach"), (2020, 2021)])
def test_merged_headers_under_a_merged_title(saved, groups):
    rows = [[*row, 7 + index**2 / 10] for index, row in enumerate(labelled([None, *"abcdef"]))]
    rows[0][-1] = None
    above = [["Versuch 3"], [], ["Probe", groups[0], None, groups[1], None, "pH"]]
    merged = ["A1:F2", "A3:A4", "B3:C3", "D3:E3", "F3:F4", "A11:F11"]
    dataset = read(saved([*above, *rows, ["Quelle: eigene Messung"]], merged))
    joined = [f"{groups[index // 2]} · {name}" for index, name in enumerate("wxyz")]
    assert names(dataset) == ["Probe", *joined, "pH"]
    assert_array_equal(dataset.values[:, :4], VALUES)


def test_a_name_merged_downwards_is_said_once(saved):
    rows = [[None, "vor", None, "pH", "rH"], ["Probe", "w", "x"], *labelled("-abcdef")[1:]]
    dataset = read(saved(rows, ["B1:C1", "D1:D2", "E1:E2"]))
    assert names(dataset) == ["Probe", "vor · w", "vor · x", "pH", "rH"]


def test_merges_that_only_enlarge_cells_repeat_nothing(saved):
    rows = [each for row in TABLE for each in ([row[0], None, *row[1:]], [])]
    merged = [f"{a}{row}:{b}{row + 1}" for row in range(1, 15, 2) for a, b in ("AB", "CC")]
    dataset = read(saved(rows, merged))
    assert names(dataset) == TABLE[0]
    assert_array_equal(dataset.values, VALUES)


def test_merged_and_stray_cells_in_open_document(tmp_path):
    def cell(value, more=""):
        if isinstance(value, str):
            inside = f'office:value-type="string"><text:p>{value}</text:p>'
        else:
            inside = f'office:value-type="float" office:value="{value}">'
        return f"<table:table-cell {more} {inside}</table:table-cell>"

    def sheet(name, span):
        covered = "<table:covered-table-cell/>"
        tall = [cell(label, f'table:number-rows-spanned="{span}"') for label in ("ctl", "drug")]
        firsts = [cell("group"), tall[0], covered, covered, tall[1], covered, covered]
        rows = [first + "".join(map(cell, row)) for first, row in zip(firsts, TABLE, strict=True)]
        indent = '<table:table-cell table:number-columns-repeated="2"/>'
        *rows, far = (f"<table:table-row>{indent}{r}</table:table-row>" for r in [*rows, cell(9)])
        gap = (
            '<table:table-row table:number-rows-repeated="{}"><table:table-cell/></table:table-row>'
        )
        body = gap.format(3) + "".join(rows) + gap.format(500) + far
        return f'<table:table table:name="{name}">{body}</table:table>'

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    path, sheets = tmp_path / "book.ods", sheet("One", 3) + sheet("Two", 2)
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f"<office:body {spaces}>{sheets}</office:body>")
    dataset = read(path)
    assert cells(dataset) == ["ctl"] * 3 + ["drug"] * 3
    assert "Left out 1 cell far from the table: C511 (“9”)." in dataset.notes
    codes = read(path, choices={"sheet": "Two"}).columns[0].text.codes
    assert codes.tolist() == [0, 0, -1, 1, 1, -1]


DIALECTS = {
    "plain": lambda xml: xml,
    "prefixed": lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
    "no places": lambda xml: re.sub(rb' r="\w+"', b"", xml),
    "place last": lambda xml: re.sub(rb'<c( r="\w+")([^>]*)>', rb"<c\2\1>", xml),
    "single quotes": lambda xml: re.sub(rb'="(.*?)"', rb"='\1'", xml),
    "indented": lambda xml: re.sub(rb"(<(?:/?c|v|/?row)\b)", rb"\n  \1", xml),
    "formulas": lambda xml: xml.replace(b"<v>", b"<f>IF(A1&lt;2,1,B1)</f><v>"),
    "no type": lambda xml: xml.replace(b' t="n"', b""),
    "17 digits": lambda xml: re.sub(
        rb"<v>(-?\d+\.\d+)<", lambda found: b"<v>%.16E<" % float(found[1]), xml
    ),
    "remarks": lambda xml: xml.replace(b"</row>", b'<!-- <c r="A1"><v>5</v></c> --></row>'),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_any_xml_gives_the_cells_that_the_library_reads(saved, monkeypatch, dialect):
    random = np.random.default_rng(0)
    moment = datetime.datetime(2024, 3, 1, 9, 30)
    kinds = [
        0.939,
        -1e-20,
        1e22,
        12345678901234,
        0,
        10,
        1 / 3,
        "007",
        "a <c r=",
        "서울",
        '5"',
        True,
    ]
    kinds += ["#DIV/0!", moment, moment.date(), moment.time(), "1.50", "two\nlines"]
    rows = [[kinds[pick] for pick in row] for row in random.integers(len(kinds), size=(40, 30))]
    expected = loaded_cells(fastexcel.read_excel(saved(rows)), 0)[0]
    monkeypatch.setattr(xlsx, "_PIECE_BYTES", 3000)
    found = xlsx.Xlsx(saved(rows, edit=DIALECTS[dialect]).read_bytes()).sheet("Sheet", SILENT)[0]

    def by_place(each):
        places = zip(each.rows, each.columns, strict=True)
        texts = zip(each.texts.to_pylist(), each.are_numbers, strict=True)
        return dict(zip(places, texts, strict=True))

    assert len(found.rows) == 40 * 30
    assert by_place(found) == by_place(expected)


@pytest.mark.parametrize(
    "edit",
    [
        lambda xml: xml[: xml.rindex(b"<row")],
        lambda xml: b"",
        lambda xml: xml.replace(b"<v>0.126<", b"<v>1e1e1<"),
    ],
)
def test_damaged_xml_is_refused(saved, edit):
    with pytest.raises(InputError, match="damaged"):
        read(saved(TABLE, edit=edit))
