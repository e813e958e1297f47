"""Sample sheets label rows by id."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.api import functions
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.join import is_sheet_for, join
from engine.readers import read_pasted
from engine.readers.sample_sheet import read_sheet
from main import main

CASES = Path(__file__).parents[2] / "cases/tables"
DATA = "name,x,y\ns-1,1.5,2.5\ns-2,2.5,<0.2\ns-3,0.5,4.5\ns-4,7.5,3.5\n"
SHEET = pd.DataFrame({"id": ["s-4", "s-3", "s-2", "s-1"], "group": list("bbaa")})


@pytest.fixture
def sheet(tmp_path):
    def write(text, encoding="utf-8"):
        (path := tmp_path / "sheet.txt").write_text(text, encoding)
        return read_sheet(path, SILENT)

    return write


def cells(dataset, at=-1):
    return [dataset.cell(row, dataset.columns[at]) for row in range(dataset.n_rows)]


def test_the_case_on_the_command_line(tmp_path):
    files = [str(CASES / "counts.csv"), "--labels", str(CASES / "counts_samples.csv")]
    assert main(["reduce", *files, "--out", str(tmp_path)]) == 0
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines()))
    assert [row["condition"] for row in rows] == ["ctl"] * 4 + ["trt"] * 4
    assert [row["batch"] for row in rows] == list("AB" * 4)
    assert [float(row["PC1"]) > 0 for row in rows] == [False] * 4 + [True] * 4


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Größe;Probe\nb;s-4\nb;s-3\na;s-2\na;s-1\n", "cp1252"),
        ("시료\t군\ns-4\tb\ns-3\tb\ns-2\ta\ns-1\ta\n", "utf-16"),
        ('"group"\n"s-4" "b"\n"s-3" "b"\n"s-2" "a"\n"s-1" "a"\n', "utf-8"),
        (",group\ns-4,b\ns-3,b\ns-2,a\ns-1,a\n", "utf-8-sig"),
        ("Run 7\n\nid,who,group\nS.4,A B,b\nS.3,C D,b\nS.2,E F,a\nS.1,G H,a\n", "utf-8"),
        ("s-4,b\ns-3,b\ns-2,a\ns-1,a\n", "utf-8"),
    ],
)
def test_sheets_of_many_shapes(sheet, text, encoding):
    data, labels = read_pasted(DATA), sheet(text, encoding)
    assert is_sheet_for(data, labels)
    assert cells(join(data, labels)) == list("aabb")


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "frame", "indexed"])
def test_other_formats_and_frames(tmp_path, kind):
    (data := tmp_path / "data.csv").write_text(DATA)
    labels = {"frame": SHEET, "indexed": SHEET.set_index("id")}.get(kind, tmp_path / f"s.{kind}")
    if isinstance(labels, Path):
        (SHEET.to_excel if kind == "xlsx" else SHEET.to_parquet)(labels, index=False)
    functions.reduce(data, labels=labels, out=tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/scores.csv")["group"].tolist() == list("aabb")


def test_unmatched_and_repeated_ids_are_named(sheet):
    joined = join(read_pasted(DATA), sheet("id,g\ns-1,a\ns-2,a\ns-2,b\ns-3,c\ns-3,c\ns-9,d\n"))
    assert cells(joined) == ["a", "", "c", ""]
    assert joined.checks[-1].text.endswith("for s-2 and s-4.")
    assert joined.notes[-4:] == (
        "Not in sheet.txt, and so without its labels: s-4.",
        "Repeated in sheet.txt with different labels, and so without any: s-2.",
        "Repeated in sheet.txt, with the same labels: s-3.",
        "In sheet.txt but not in the data: s-9.",
    )


def test_numbers_are_labels_and_leave_the_fit_alone(sheet, tmp_path):
    (data := tmp_path / "data.csv").write_text(DATA)
    joined = join(read_pasted(DATA), sheet("id;x\ns-4;007\ns-3;2,5\ns-2;NA\ns-1;1\n"))
    assert joined.columns[-1].name == "x (2)"
    assert cells(joined) == ["1", "", "2,5", "007"]
    np.testing.assert_equal(joined.numbers(joined.columns[-1]), [1, np.nan, 2.5, 7])
    labelled = functions.reduce(data, labels=tmp_path / "sheet.txt")
    np.testing.assert_allclose(labelled.scores, functions.reduce(data).scores)


def test_rows_may_share_an_id(sheet):
    data = read_pasted("who,x,y\nann,1.5,2.5\nbob,2.5,1.5\nann,0.5,4.5\nbob,7.5,3.5\n")
    assert cells(join(data, sheet("who,sex\nbob,m\nann,f\n"))) == list("fmfm")


@pytest.mark.parametrize(
    "text", [DATA, "name,p,q\ns-1,1,2\ns-2,2,3\ns-3,1,1\ns-4,5,5\n", "id,g\nt1,a\nt2,b\n"]
)
def test_other_data_are_not_taken_for_a_sheet(sheet, text):
    assert not is_sheet_for(read_pasted(DATA), sheet(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,g\nt1,a\nt2,b\n", "such as s-1, s-2 and s-3"),
        ("id,g\nx,a\ny,b\n", "transpose"),
        ("id\ns-1\ns-2\n", "only ids"),
        ("", "a row of headings"),
    ],
)
def test_a_sheet_of_no_use_is_refused_with_its_cause(sheet, text, cause):
    with pytest.raises(InputError, match=cause):
        join(read_pasted(DATA), sheet(text))
