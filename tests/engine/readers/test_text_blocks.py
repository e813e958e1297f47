"""Tables that span many blocks, with what matters far from both ends."""

import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine.errors import Cancelled, InputError
from engine.progress import Progress
from engine.readers import read, text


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
        opened(whole_numbers("1,2,3,4"))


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
