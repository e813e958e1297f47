"""Wide tables are parsed another way than narrow ones, and must come out the same."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine.readers.delimited import cells as parsing
from tests.benchmarks.reading import REDUCE
from tests.benchmarks.timing import run
from tests.benchmarks.wide_text import VARIANTS, write_wide

ODD = ["", "NA", "n.d.", "<0.5", "> 9", "failed", " 7 ", "12%", "1e-3", "+4", "−2", '"3"', "inf"]
LABELS = ["a", '"b, c; d"', '"say ""x"""', '"two\nlines"', "", "서울", '""']


def everything(dataset):
    columns = [
        (each.name, each.reason, each.text and (each.text.names, each.text.codes.tolist()))
        for each in dataset.columns
    ]
    limits = dataset.limits and [
        np.asarray(each).tobytes() for each in vars(dataset.limits).values()
    ]
    return columns, dataset.notes, dataset.values.shape, dataset.values.tobytes(), limits


@pytest.mark.parametrize("seed", range(24))
def test_both_ways_agree(opened, monkeypatch, seed):
    random = np.random.default_rng(seed)
    separator, mark = [",.", ";,", "\t.", "\t,"][seed % 4]
    cells = np.char.mod("%.2f", random.normal(size=(30, 12))).astype(object)
    odd = random.random(cells.shape) < [0, 0.05, 0.15][seed % 3]
    cells[odd] = random.choice(ODD, odd.sum())
    cells[:, 5] = random.choice(LABELS, 30)
    cells[:, 7] = [f"00{row}" for row in range(30)]
    lines = [separator.join(row).replace(".", mark) for row in cells]
    lines.insert(random.integers(10, 25), ["", "# remark", separator * 11, "1"][seed // 6])
    header = separator.join("abcdefghijkl")
    end = ["\n", "\r\n"][random.integers(2)]
    text = end.join([header, *lines]) + end * random.integers(3)
    narrow = everything(opened(text))
    monkeypatch.setattr(parsing, "_WIDE", 0)
    assert everything(opened(text)) == narrow


def test_inch_marks_join_no_rows(opened):
    values = np.random.default_rng(0).normal(size=(8, 1200)).round(3)
    lines = [",".join([f'pipe {i}"', *map(str, row)]) for i, row in enumerate(values)]
    dataset = opened("\n".join([",".join(["pipe", *(f"m{i}" for i in range(1200))]), *lines, ""]))
    assert_array_equal(dataset.values, values)


def test_a_long_row_does_not_make_up_for_a_short_one(opened):
    values = np.random.default_rng(0).normal(size=(40, 1200)).round(3)
    rows = [[f"m{i}" for i in range(1200)], *(list(map(str, row)) for row in values)]
    rows[20].append(rows[21].pop())
    values[20, -1] = np.nan
    assert_array_equal(opened("".join(",".join(row) + "\n" for row in rows)).values, values)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("variant", VARIANTS)
def test_20_by_50_000_is_reduced_in_300_mb(tmp_path, variant):
    write_wide(tmp_path / "wide.csv", variant)
    assert run(REDUCE, "reduce", tmp_path / "wide.csv")["mb"] < 300
