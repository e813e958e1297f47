"""Where the table is: among others, below metadata, and with totals or stray quotes in it."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenlens
from engine.core.errors import InputError
from engine.readers import read, read_again, read_pasted
from tests.engine.readers.test_text import cells, names

CASES = Path(__file__).parents[2] / "cases" / "tables"


def numbers(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).uniform(10, 900, (n_rows, n_columns)).round(2)


def labelled(values, prefix="s"):
    return [[f"{prefix}{row}", *each] for row, each in enumerate(values.tolist())]


def as_text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.fixture(params=[",", ";", "\t", "xlsx"])
def saved(request, opened, tmp_path):
    """Read rows as text with some separator, or as a sheet."""

    def save_and_read(rows, **choices):
        if request.param != "xlsx":
            return opened(as_text(rows, request.param), choices=choices)
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([None if cell == "" else cell for cell in row])
        book.save(tmp_path / "book.xlsx")
        return read(tmp_path / "book.xlsx", choices=choices)

    return save_and_read


@pytest.mark.parametrize(
    ("name", "shape", "percent"),
    [
        ("stacked_blocks.csv", (8, 4), 87.2),
        ("bracket_sections.txt", (8, 3), 96.1),
        ("two_blocks.txt", (5, 12), 80.7),
        ("years_above_names.xlsx", (12, 4), 88.3),
        ("total_first.csv", (15, 4), 36.1),
        ("ditto_marks.csv", (12, 3), 85.2),
        ("lone_quote.vec", (8, 4), 84.4),
        ("extra_cells.csv", (30, 4), 79.2),
    ],
)
def test_awkward_files_need_no_flags(name, shape, percent):
    details = eigenlens.reduce(CASES / name, k=2).details
    assert (details["n_rows"], len(details["columns"])) == shape
    assert 100 * details["variance_ratio"][0] == pytest.approx(percent, abs=0.05)


A, B = numbers(9, 3), numbers(9, 3, seed=1)
HEADER = ["Probe", "Zink", "Eisen", "Blei"]
YEARS = ["Land", 2019, 2020, 2021]
SEVERAL = {
    "titles": [["Roh"], HEADER, *labelled(A), [], ["Netto"], HEADER, *labelled(B)],
    "titles alone": [["Roh"], HEADER, *labelled(A), ["Netto"], HEADER, *labelled(B)],
    "blank alone": [HEADER, *labelled(A), [], HEADER, *labelled(B)],
    "other names": [HEADER, *labelled(A), ["Probe", "a", "b", "c"], *labelled(B, "t")],
    "years": [["Export"], YEARS, *labelled(A), [], ["Import"], YEARS, *labelled(B)],
    "notes": [HEADER, *labelled(A), ["Quelle: Amt"], [], ["Plate", 2], HEADER, *labelled(B)],
    "years, close": [["Export"], YEARS, *labelled(A), ["Import"], YEARS, *labelled(B)],
    "sections": [["[A]"], *labelled(A), [], ["[B]"], *labelled(B)],
    "side by side": [
        [*left, "", *right]
        for left, right in zip([HEADER, *labelled(A)], [HEADER, *labelled(B, "t")], strict=True)
    ],
}


@pytest.mark.parametrize("form", SEVERAL)
def test_each_table_is_on_offer(saved, form):
    first = saved(SEVERAL[form])
    assert_array_equal(first.values, A)
    (check,) = [each for each in first.checks if each.kind == "table"]
    assert "table 1 of 2" in check.text
    assert check.flag == "--table 2"
    assert_array_equal(read_again(first.provenance, check.change).values, B)
    with pytest.raises(InputError, match="no table 3"):
        saved(SEVERAL[form], table=3)


def test_tables_as_one_and_by_their_header_row(saved):
    rows = SEVERAL["blank alone"]
    assert_array_equal(saved(rows, table=0).values, np.vstack([A, B]))
    assert_array_equal(saved(rows, header_row=1).values, A)
    assert_array_equal(saved(rows, header_row=12).values, B)


def test_a_short_table_beside_a_long_one(saved):
    left = [HEADER, *labelled(A[:3]), *[[""] * 4] * 6]
    rows = [[*a, "", *b] for a, b in zip(left, [HEADER, *labelled(B)], strict=True)]
    assert_array_equal(saved(rows).values, B)
    assert_array_equal(saved(rows, table=1).values, A[:3])


@pytest.mark.parametrize("n_rows", [3000, 70_000])
def test_a_table_far_down(opened, n_rows):
    long, wide = numbers(n_rows, 2), numbers(12, 5)
    rows = [["[Raw]"], ["n", "x", "y"], *labelled(long), [], ["[Results]"], list("nabcde")]
    dataset = opened(as_text([*rows, *labelled(wide)]))
    assert_array_equal(dataset.values, wide)
    assert_array_equal(read_again(dataset.provenance, {"table": 1}).values, long)


ONE = {
    "pages": [HEADER, *labelled(A[:5]), [], HEADER, *labelled(A[5:], "t")],
    "blank rows": [HEADER, *labelled(A[:5]), [], *labelled(A[5:], "t")],
    "spacer": [[*row[:2], "", *row[2:]] for row in [HEADER, *labelled(A)]],
    "settings": [["[Setup]"], ["Gain", 2], ["Range", 400, 700], [], HEADER, *labelled(A)],
    "many settings": [*[[f"key{n}", 3 * n] for n in range(60)], [], HEADER, *labelled(A)],
    "settings below": [HEADER, *labelled(A), [], ["[End]"], ["Temp", 23.5], ["Gain", 2]],
    "quarters": [["Land", 2020, 2020, 2021], ["Land", 1, 2, 1], *labelled(A)],
    "marks": [["!Note", "x" * 900]] * 60 + [["!Taxon", 7, 7, 7], HEADER, *labelled(A)],
    "batches above": [["Charge", 1, 1, 2], HEADER, *labelled(A)],
    "years above": [["", 2019, 2020, 2021], HEADER, *labelled(A)],
    "years below": [["Land", "Obst", "Obst", "Korn"], ["", 2020, 2021, 2020], *labelled(A)],
    "numbers between": [HEADER, ["Dosis", 5, 5, 5], ["Ort", "a", "b", "b"], *labelled(A)],
}


@pytest.mark.parametrize("form", ONE)
def test_one_table_with_more_around_it(saved, form):
    dataset = saved(ONE[form])
    assert_array_equal(dataset.values, A)
    assert "table" not in [each.name for each in dataset.provenance.offered]
    used = {each.name: each.default for each in dataset.provenance.offered}
    assert_array_equal(read_again(dataset.provenance, used).values, A)


def test_header_rows_are_joined_without_repeats_or_json(opened):
    text = 'Id,Q1,Time\nID,Tea?,Time\n"{""a"":1}","{""a"":2}","{""a"":3}"\n'
    assert names(opened(text + "a,1,2\nb,3,5\n")) == ["Id", "Q1 · Tea?", "Time"]


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("stray", ['"', '"big', '5"'])
@pytest.mark.parametrize("column", [0, 2, 3])
@pytest.mark.parametrize("n_rows", [12, 2500])
def test_stray_quotes_join_no_rows(opened, separator, stray, column, n_rows):
    values = numbers(n_rows, 3)
    labels = [stray if row % 7 in (2, 3, 4) else "ok" for row in range(n_rows)]
    rows = [[*row[:column], cell, *row[column:]] for row, cell in zip(values, labels, strict=True)]
    dataset = opened(as_text([list("abcd"), *rows], separator))
    assert_array_equal(dataset.values, values)
    assert cells(dataset, column) == labels


def test_two_ditto_marks_in_a_row_and_a_cell_of_two_lines():
    dataset = read_pasted('a,b,x,y\nu,v,1,2\n",",3,4\nw,",",5,7\nu,"1, 2\n3",6,9\n')
    assert cells(dataset, 1) == ["v", '"', ",", "1, 2\n3"]
    assert_array_equal(dataset.values, [[1, 2], [3, 4], [5, 7], [6, 9]])


def test_extra_cells_are_left_out_unless_they_may_shift_the_row(saved):
    rows = [HEADER, *labelled(A)]
    text = as_text([*rows[:4], [*rows[4], "check", 0.5], *rows[5:]])
    dataset = read_pasted(text)
    assert_array_equal(dataset.values, A)
    assert "Too many cells on line 5" in dataset.notes[0]
    assert_array_equal(saved([*rows[:4], [*rows[4], "check"], *rows[5:]]).values, A)
    with pytest.raises(InputError, match="line 3 has 5 cells"):
        read_pasted(as_text(rows).replace("s1", "Kim, J"))


@pytest.mark.parametrize("place", [0, 4, 9])
def test_a_total_with_rounding_and_a_rate(saved, place):
    exact = np.column_stack([A, 100 * A[:, 0] / A[:, 1]])
    total = [*A.sum(axis=0), 100 * A[:, 0].sum() / A[:, 1].sum()]
    rows = labelled(exact.round())
    rows.insert(place, ["Итого", *np.round(total).tolist()])
    dataset = saved([[*HEADER, "Quote"], *rows])
    assert_array_equal(dataset.values, exact.round())
    assert "Итого" not in dataset.columns[0].text.names
    (check,) = dataset.checks
    assert f"Row {place + 1} (“Итого”)" in check.text
    assert read_again(dataset.provenance, check.change).n_rows == 10


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("sizes", [(3, 4, 5), (4, 1, 2, 6), (2, 2)])
@pytest.mark.parametrize("has_total", [True, False])
def test_subtotals(opened, order, sizes, has_total):
    values = numbers(sum(sizes), 3)
    rows = []
    for group in np.split(values, np.cumsum(sizes)[:-1]):
        rows += [*labelled(group), ["小计", *group.sum(axis=0).round(2)]]
    rows += [["总计", *values.sum(axis=0).round(2)]] * has_total
    assert_array_equal(opened(as_text([HEADER, *rows[::order]])).values, values[::order])


def test_a_last_row_named_as_a_total_can_be_kept(saved):
    dataset = saved([HEADER, *labelled(A), ["Total", 1, 2, 3]])
    assert_array_equal(dataset.values, A)
    (check,) = dataset.checks
    assert "“Total”" in check.text
    assert cells(read_again(dataset.provenance, check.change))[-1] == "Total"


def test_rows_beside_the_total_that_are_no_part_of_it(opened):
    total = A.sum(axis=0).round(2)
    mean = [["Summe", *total], ["Mittel", *A.mean(axis=0).round(2)]]
    assert_array_equal(opened(as_text([HEADER, *labelled(A), *mean])).values, A)
    sexes = [["Alle", *total], ["M", *(0.4 * total).round(2)], ["W", *(0.6 * total).round(2)]]
    assert_array_equal(opened(as_text([HEADER, *sexes, *labelled(A)])).values, A)


def test_a_counter_shows_once_the_total_is_gone(opened):
    rows = [[number, *row] for number, row in enumerate(A, 1)]
    dataset = opened(as_text([HEADER, ["", *A.sum(axis=0).round(2)], *rows]))
    assert_array_equal(dataset.values[:, dataset.starting_slots], A)


def test_limits_stay_with_their_cells(opened):
    rows = [HEADER, ["Alle", *A.sum(axis=0).round(2)], *labelled(A), ["t", "<0.5", 0, 0]]
    assert opened(as_text(rows)).limits.cells.tolist() == [27]


def test_a_total_in_an_array():
    result = eigenlens.reduce(np.vstack([A, A.sum(axis=0)]), k=2)
    expected = np.linalg.eigvalsh(np.corrcoef(A.T))[::-1] / 3
    assert_allclose(result.details["variance_ratio"][:2], expected[:2])


def test_chance_makes_no_totals():
    random = np.random.default_rng(0)
    for _ in range(150):
        shape = random.choice([4, 6, 12, 60]), random.integers(2, 9)
        ramp = np.outer(np.arange(1, shape[0] + 1), random.integers(1, 99, shape[1]))
        skewed = random.lognormal(2, 2, shape).round()
        for values in (random.poisson(2, shape), random.normal(size=shape).round(1), skewed, ramp):
            dataset = read_pasted(as_text([list("abcdefgh")[: shape[1]], *values]))
            assert dataset.n_rows == shape[0], values
