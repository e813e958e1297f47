import datetime
import zipfile

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal

from engine.core.errors import InputError
from engine.data.dataset import Role
from engine.data.provenance import Unreadable
from engine.readers import read
from tests.engine.readers.test_choices import used
from tests.engine.readers.test_text import cells, names

TABLE = [["name", "x", "y"], ["a", 1.5, 2], ["b", 2.5, 7], ["c", 0.25, 3]]
OTHER = [["p", "q"], [1, 5], [4, 2]]


@pytest.fixture
def saved(tmp_path):
    def save(hidden=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.mark.parametrize("seed", range(20))
def test_laid_out_in_any_way_and_read_back(saved, seed):
    random = np.random.default_rng(seed)
    n_rows, n_columns = random.choice([5, 80]), random.integers(2, 7)
    values = random.normal(size=(n_rows, n_columns)) * 10.0 ** random.integers(-20, 21, n_columns)
    values = np.char.mod("%.16g", values).astype(float)  # the digits that openpyxl writes
    values[2:-1][random.random((n_rows - 3, n_columns)) < 0.05] = np.nan
    gap = [None, "NA", "n.d.", "#DIV/0!", "#N/A"][seed % 5]
    labels = random.choice(["서울 중구", 'say "a, b"', "<b>x</b>", "1;2"], n_rows).tolist()
    header = ["이름", *(f"m{column}" for column in range(n_columns))]
    rows = [
        [label, *(gap if np.isnan(value) else value for value in row)]
        for label, row in zip(labels, values.tolist(), strict=True)
    ]
    above = [[], [[], []], [["Results, March"], []]][random.integers(3)]
    below = [[], [[], ["Source: a survey"]]][random.integers(2)]
    indent = [None] * random.integers(3)

    dataset = read(saved(Data=[*above, *(indent + row for row in [header, *rows]), *below]))
    assert_array_equal(dataset.values, values)
    assert (names(dataset), cells(dataset)) == (header, labels)
    assert used(dataset.provenance) == {"sheet": "Data", "header_row": len(above) + 1}


def test_the_first_table_is_read_and_the_other_sheets_are_named(saved):
    cover = [["Trial", "A"], ["Version", 2], ["Year", 2024]]
    path = saved(["Old"], Blank=[], About=[["Words"]], Cover=cover, Old=OTHER, A=TABLE, B=OTHER)
    dataset = read(path)
    assert names(dataset) == TABLE[0]
    assert all(f"“{name}”" in dataset.notes[0] for name in ("A", "B", "Old", "Cover"))
    assert list(dataset.provenance.offered[0].choices) == [
        "Blank",
        "About",
        "Cover",
        "Old",
        "A",
        "B",
    ]
    assert_array_equal(read(path, choices={"sheet": "B"}).values, OTHER[1:])
    assert read(saved(Only=TABLE)).notes == ()


def test_errors_dates_codes_and_truth_values(saved):
    day, moment = datetime.date(2024, 3, 1), datetime.datetime(2024, 3, 1, 9, 30)
    rows = [["day", "moment", "clock", "tube", "ill", "two\nlines", "y", "z"]]
    for index, cell in enumerate([1e-20, "#DIV/0!", "2.5", "#REF!"]):
        rows.append([day, moment, moment.time(), f"00{index}", index > 1, cell, index / 3, 4])
    dataset = read(saved(Data=rows))
    first_cells = [cells(dataset, column)[0] for column in range(5)]
    assert first_cells == ["2024-03-01", "2024-03-01 09:30:00", "09:30:00", "000", "false"]
    assert [column.reason for column in dataset.columns[:5]] == [*["date"] * 3, "id", "text"]
    assert (names(dataset)[5], dataset.roles[5]) == ("two lines", Role.MEASUREMENT)
    assert_array_equal(dataset.values[:, 1], [1e-20, np.nan, 2.5, np.nan])
    assert "2 cells" in dataset.notes[0]
    assert "#DIV/0!" in dataset.notes[0]


def test_commas_in_text_never_change_true_numbers(saved):
    path = saved(Data=[["x", "y"], [1.395, "2,5"], [2.477, "1.070"], [1e-12, "0,25"]])
    assert_array_equal(read(path).values, [[1.395, 2.5], [2.477, 1070], [1e-12, 0.25]])
    path = saved(Data=[["x", "y"], [1.5, "1,395"], [2.477, "1,070"]])
    with pytest.raises(Unreadable, match="“Data”, in row 2, 1,395 could mean") as failure:
        read(path)
    assert "decimal" in used(failure.value.provenance)
    assert_array_equal(read(path, choices={"decimal": "comma"}).values[1], [2.477, 1.07])
    assert_array_equal(read(path, choices={"decimal": "point"}).values[1], [2.477, 1070])


def test_the_header_row_is_the_sheets_own(saved):
    path = saved(Data=[[], [], [7, 3], [1, 2], [3, 5]])
    assert read(path).n_rows == 3
    assert names(read(path, choices={"header_row": 3})) == ["7", "3"]


def test_open_document(tmp_path):
    def cell(value):
        if isinstance(value, str):
            inside = f'office:value-type="string"><text:p>{value}</text:p>'
        else:
            inside = f'office:value-type="float" office:value="{value}">'
        return f"<table:table-cell {inside}</table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in TABLE)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="One">{rows}</table:table>')
    dataset = read(tmp_path / "book.ods")
    assert names(dataset) == TABLE[0]
    assert_array_equal(dataset.values, [row[1:] for row in TABLE[1:]])


def test_refusals(saved):
    path = saved(About=[["Words"]], Data=TABLE)
    with pytest.raises(Unreadable, match="no sheet “Dat”, only “About” and “Data”"):
        read(path, choices={"sheet": "Dat"})
    with pytest.raises(Unreadable, match="no rows of numbers were found on the sheet “About”"):
        read(path, choices={"sheet": "About"})
    with pytest.raises(InputError, match="--separator does not apply"):
        read(path, choices={"separator": "tab"})
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"book\.xlsx.*cut short"):
        read(path)
    with pytest.raises(InputError, match="any sheet"):
        read(saved(Blank=[]))


def test_numbers_padded_with_spaces(saved, tmp_path):
    with zipfile.ZipFile(saved(Data=OTHER)) as book, zipfile.ZipFile(tmp_path / "r.xlsx", "w") as r:
        for name in book.namelist():
            r.writestr(name, book.read(name).replace(b'"n"><v>', b'"n"><v>  '))
    assert_array_equal(read(tmp_path / "r.xlsx").values, OTHER[1:])


def assert_every_sheet_is_as_openpyxl_reads_it(path):
    for sheet in openpyxl.load_workbook(path, read_only=True):
        sheet.reset_dimensions()
        header, *rows = sheet.values
        dataset = read(path, choices={"sheet": sheet.title})
        assert names(dataset) == list(header)
        numbers = [[cell for cell in row if not isinstance(cell, str)] for row in rows]
        assert_array_equal(dataset.values, numbers)


def test_every_sheet_can_be_chosen(saved):
    assert_every_sheet_is_as_openpyxl_reads_it(saved(first=TABLE, second=OTHER))


def test_real_workbooks(shared):
    assert_every_sheet_is_as_openpyxl_reads_it(shared / "tables/readxl_datasets.xlsx")


def assert_only_the_people_are_read(path, sheet, first, last):
    dataset = read(path, choices={"sheet": sheet})
    assert names(dataset)[:4] == ["Name", "Profession", "Age", "Has kids"]
    assert (dataset.n_rows, cells(dataset)[0], cells(dataset)[-1]) == (10, first, last)
    assert [column.reason for column in dataset.columns[2:]] == ["", "text", "date", "date"]


def test_a_table_of_mostly_text_between_notes(saved):
    above = [["Some people"], [None, "write"], ["their", "notes", None, None, None, "up here."]]
    header = ["Name", "Profession", "Age", "Has kids", "Date of birth", "Date of death"]
    died = datetime.datetime(2016, 1, 10)
    people = [
        [f"Person {letter}", "actor", age, age % 2 == 0, died.replace(year=2016 - age), died]
        for letter, age in zip("ABCDEFGHIJ", range(53, 93, 4), strict=True)
    ]
    below = [["Others"], [None, "also write"], [None, None, "at the", "bottom"]]
    path = saved(people=[*above, header, *people, *below])
    assert_only_the_people_are_read(path, "people", "Person A", "Person J")


@pytest.mark.parametrize(
    ("sheet", "first", "last"),
    [("arts", "David Bowie", "George Michael"), ("other", "Vera Rubin", "Pat Summit")],
)
def test_a_real_table_between_notes(shared, sheet, first, last):
    assert_only_the_people_are_read(shared / "tables/readxl_deaths.xlsx", sheet, first, last)
