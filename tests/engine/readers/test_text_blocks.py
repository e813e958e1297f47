"""Tables that span many blocks, with what matters far from both ends."""

import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.readers import read, read_again, text


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "PIECE_BYTES", 20_001)


@pytest.mark.parametrize("seed", range(40))
def test_written_in_any_form_and_read_back(opened, seed):
    random = np.random.default_rng(seed)
    n_rows, n_columns = random.choice([4, 60, 2500]), random.integers(2, 9)
    values = random.normal(size=(n_rows, n_columns)) * 10.0 ** random.integers(-6, 7, n_columns)
    values[2:][random.random((n_rows - 2, n_columns)) < 0.05] = np.nan
    separator, mark, gap, line_end, encoding = (
        str(random.choice(options))
        for options in (
            [",", ";", "\t", " "],
            [".", ","],
            ["NA", "n.d.", "-"],
            ["\n", "\r\n", "\r"],
            ["utf-8", "utf-16", "cp949"],
        )
    )
    labels = random.choice(["서울 중구", 'say "a, b"', "two\nlines", "x;y"], n_rows).tolist()
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(["이름", *(f"m{column}" for column in range(n_columns))])
    for label, row in zip(labels, values.tolist(), strict=True):
        writer.writerow([label, *(repr(v).replace(".", mark).replace("nan", gap) for v in row)])
    content = file.getvalue().replace("\n", line_end).replace(f"two{line_end}", "two\n")

    dataset = opened(content, encoding=encoding)
    assert_array_equal(dataset.values, values)
    assert [dataset.cell(row, dataset.columns[0]) for row in range(dataset.n_rows)] == labels


@pytest.mark.parametrize("seed", range(60))
def test_any_clutter_around_a_table_changes_nothing(opened, seed):
    random = np.random.default_rng(seed)

    def one_of(*options):
        return options[random.integers(len(options))]

    n_rows, n_columns = one_of(6, 50, 1500), random.integers(3, 7)
    values = np.round(random.normal(size=(n_rows, n_columns)) * 3000, 2)
    (separator, name), marks = one_of((",", "comma"), (";", "semicolon"), ("\t", "tab")), ",."
    marks = one_of(marks, marks[::-1])  # thousands, then decimals
    spelling, swap = one_of("{:.2f}", "{:,.2f}"), str.maketrans(",.", marks)
    labels = [f"Gabès {row}" for row in range(n_rows)]
    rows = [
        [label, *(spelling.format(value).translate(swap) for value in row)]
        for label, row in zip(labels, values, strict=True)
    ]
    rows.insert(random.integers(1, n_rows), one_of([], ["# checked"], [""] * (n_columns + 1)))
    above = one_of([], [["Results, March"], []], [["# made in 2024"]])
    columns = [f"m{column}" for column in range(n_columns)]
    header = one_of([], [["site", *columns]], [["site", *["m"] * n_columns]], [columns])
    below = one_of([], [[], ["Source: a survey, 2020"]], [[""] * (n_columns + 1)] * 3)
    trailing = one_of([], [""]) if header != [columns] else []
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator=one_of("\n", "\r\n", "\r"))
    writer.writerows([*above, *(row + trailing for row in [*header, *rows]), *below])
    encoding = one_of("utf-8", "utf-8-sig", "utf-16", "cp1252")

    dataset = opened(file.getvalue(), encoding=encoding)
    used = {option.name: option.default for option in dataset.provenance.offered}
    assert used == {
        "encoding": encoding.removesuffix("-sig"),
        "separator": name,
        "decimal": "point" if marks[1] == "." else "comma",
        "header_row": len(above) + 1 if header else 0,
    }
    for each in (dataset, read_again(dataset.provenance, used)):
        assert_array_equal(each.values, values)
        assert list(each.columns[0].text.names) == labels
        assert len({column.name for column in each.columns}) == n_columns + 1


def whole_numbers(middle, separator=","):
    rows = [f"{row % 7},{row % 11},{row % 13}" for row in range(12_000)]
    lines = ["a,b,c", *rows[:9000], "@", *rows[9000:], ""]
    return "\n".join(lines).replace(",", separator).replace("@", middle)


@pytest.mark.parametrize("middle", [",,", "# a remark", "#1,2,3", "a,b,c", "   "])
def test_clutter_in_the_middle(opened, middle):
    assert_array_equal(opened(whole_numbers(middle)).values, opened(whole_numbers("")).values)


def test_decimal_commas_that_start_late(opened):
    assert opened(whole_numbers("1,395;2,5;3", ";")).values[9000].tolist() == [1.395, 2.5, 3]


def test_a_bad_line_is_named(opened):
    with pytest.raises(InputError, match="line 9,002 has 4 cells"):
        opened(whole_numbers("1,2,345,4"))


def test_numbers_that_turn_into_text_are_a_label(opened):
    dataset = opened(whole_numbers("\n".join(["X,1,2"] * 5000)))
    first = dataset.columns[0]
    assert (first.slot, dataset.cell(1, first), dataset.cell(9000, first)) == (None, "1", "X")
    assert dataset.values.shape == (17_000, 2)


def test_progress_rises_and_cancels(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text(whole_numbers(""))
    fractions = []
    read(path, Progress(lambda fraction, *_: fractions.append(round(fraction, 9))))
    assert fractions == sorted(fractions)
    assert fractions[-1] > 0.9

    def cancel_halfway(fraction, *_):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        read(path, Progress(cancel_halfway))
