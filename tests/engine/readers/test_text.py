import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine.core.errors import InputError
from engine.data.dataset import Role
from engine.readers import read, read_pasted

NAN = np.nan
CLEAN = "name,mass,size,cost\na,1.5,-2,1395\nb,2.25,7,477\nc,0.5,3,1070\n"
VALUES = [[1.5, -2, 1395], [2.25, 7, 477], [0.5, 3, 1070]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def names(dataset):
    return [column.name for column in dataset.columns]


def cells(dataset, index=0):
    return [dataset.cell(row, dataset.columns[index]) for row in range(dataset.n_rows)]


SAME_AS_CLEAN = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "  " + CLEAN.replace(",", "  \t ").replace("\n", " \r\n  "),
    "tabs for alignment": CLEAN.replace(",", "\t")
    .replace("a\t", "a\t\t")
    .replace("7\t4", "7\t\t4"),
    "space after comma": CLEAN.replace(",", ", ").replace("mass", '"mass"'),
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"')
    .replace("2.25", '"2,25"')
    .replace("0.5", '"0,5"'),
    "quoted thousands": CLEAN.replace("1395", '"1,395"').replace("1070", '"1,070"'),
    "thousands points": EUROPEAN.replace("1395", "1.395"),
    "thousands spaces": EUROPEAN.replace("1395", "1\u202f395").replace("1070", "1 070"),
    "typeset minus": CLEAN.replace("-2", "−2"),
    "accounting minus": CLEAN.replace("-2", "(2)"),
    "trailing minus": CLEAN.replace("-2", "2-"),
    "currency": CLEAN.replace("477", "$477").replace("1395", '"$1,395.00"'),
    "full-width digits": CLEAN.replace("477", "\uff14\uff17\uff17"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "nul padding": CLEAN.replace("a,", "a\0\0,"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n \n"),
    "title": "Results, March 2024\n\n" + CLEAN,
    "padded title": "Results,,,\n,,,\n" + CLEAN,
    "settings": "Gain,2,,\nRate,100,,\n" + CLEAN,
    "excel hint": "sep=;\n" + EUROPEAN,
    "notes below": CLEAN + "\nSource: a survey, 2020\nCollected in spring\n",
    "padded notes below": CLEAN + ",,,\nPreliminary,,,\n",
    "total row": CLEAN + "Total,4.25,8,2942\n",
    "comments": "# made in 2024\n" + CLEAN.replace("b,", "# 2, 3\nb,"),
    "header as a comment": "# " + CLEAN.replace(",", " "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": CLEAN.replace("\n", ",\n").replace("cost,", "cost"),
    "trailing separators in header": CLEAN.replace("cost", "cost,,"),
    "repeated header": CLEAN.replace("c,", "name,mass,size,cost\nc,"),
    "units of none": CLEAN.replace("a,", ",-,-,-\na,"),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_forms_of_one_table(opened, form):
    dataset = opened(SAME_AS_CLEAN[form])
    assert_array_equal(dataset.values, VALUES)
    assert names(dataset) == ["name", "mass", "size", "cost"]
    assert cells(dataset) == ["a", "b", "c"]
    assert dataset.roles == (Role.LABEL, *[Role.MEASUREMENT] * 3)


def test_clean_file_needs_no_notes_and_is_read_only(opened):
    dataset = opened(CLEAN)
    assert dataset.notes == ()
    assert dataset.values.flags.c_contiguous
    assert not dataset.values.flags.writeable


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("title", "Results"),
        ("notes below", "2 lines below"),
        ("comments", "line 4"),
        ("decimal commas", "decimal marks"),
        ("currency", "currency"),
    ],
)
def test_what_was_skipped_or_assumed_is_said(opened, form, said):
    assert said in " ".join(opened(SAME_AS_CLEAN[form]).notes)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("δ13C", "utf-8"),
        ("ÄÖ °C", "utf-8"),
        ("ÄÖ", "utf-8-sig"),
        ("몸무게", "utf-16"),
        ("ÄÖ", "utf-16"),
        ("몸무게 평균", "cp949"),
        ("Gabès été", "cp1252"),
    ],
)
@pytest.mark.parametrize("repeats", [1, 3000])
def test_encodings(opened, word, encoding, repeats):
    dataset = opened("name,x,y\n" + "a,1,2\n" * repeats + f"{word},3,4\n", encoding=encoding)
    assert dataset.columns[0].text.names == ("a", word)


def test_gzipped_and_pasted(opened):
    assert_array_equal(opened(gzip.compress(CLEAN.encode()), "t.CSV.GZ").values, VALUES)
    pasted = read_pasted("sample name\tx y\tz\r\nSample 1\t1,5\t\r\nSample 2\t2,5\t4\r\n")
    assert (pasted.name, names(pasted)) == ("Pasted table", ["sample name", "x y", "z"])
    assert_array_equal(pasted.values, [[1.5, NAN], [2.5, 4]])


def test_text_in_a_few_cells_is_missing_and_counted(opened):
    column = [str(row + 0.5) for row in range(178)]
    column[0], column[90], column[177] = "<LOD", "n.d.", "#DIV/0!"
    dataset = opened("zinc,iron\n" + "".join(f"{cell},2.5\n" for cell in column))
    assert dataset.roles == (Role.MEASUREMENT,) * 2
    assert np.flatnonzero(np.isnan(dataset.values[:, 0])).tolist() == [0, 90, 177]
    assert "3 cells" in dataset.notes[0]
    assert "3 in zinc" in dataset.notes[0]


def test_rows_without_numbers_stay_in_place(opened):
    dataset = opened("id,x,y\na,NA,\nb,1,inf\nc,,\n,,\nNA,NA,NA\nd,?,4\ne,,\n")
    assert cells(dataset) == ["a", "b", "c", "", "d", "e"]
    gap = [NAN, NAN]
    assert_array_equal(dataset.values, [gap, [1, np.inf], gap, gap, [NAN, 4], gap])


@pytest.mark.parametrize(
    ("text", "expected_names", "n_rows"),
    [
        ("1,1,1\n2,2,2\n3,3,3\n", ["Column 1", "Column 2", "Column 3"], 3),
        ("1,2,3\n4,5,6\n7,8,9\n", ["Column 1", "Column 2", "Column 3"], 3),
        ("1,2,3\n2,5,1\n7,3,3\n4,1,2\n", ["Column 1", "Column 2", "Column 3"], 4),
        ("1.5,2,a\n2.5,1,b\n", ["Column 1", "Column 2", "Column 3"], 2),
        ("NA,NA\n1,2\n3,5\n", ["Column 1", "Column 2"], 3),
        (",5,2\n1,2,4\n3,5,1\n", ["Column 1", "Column 2", "Column 3"], 3),
        ("x,x,,x (2)\n1,2,3,4\n", ["x", "x (3)", "Column 3", "x (2)"], 1),
        ("x,y\nr1,1,2\nr2,3,5\n", ["Column 1", "x", "y"], 2),
        ("0,1,2\n.5,.1,.3\n.2,.9,.4\n", ["0", "1", "2"], 2),
        (",0,1\n0,.5,.1\n1,.2,.9\n", ["Column 1", "0", "1"], 2),
        ("s,400,410,420\na,.5,.1,.3\nb,.2,.9,.4\nc,.1,.2,.2\n", ["s", "400", "410", "420"], 3),
        ("fat,400,410,420\n1,.5,.1,.3\n2,.2,.9,.4\n", ["fat", "400", "410", "420"], 2),
        (
            "c,2000,2005,2010\nA,1500,2500,3000\nB,2100,3000,4500\n",
            ["c", "2000", "2005", "2010"],
            2,
        ),
        ("length,mass\ncm,g\n1,2\n3,5\n", ["length · cm", "mass · g"], 2),
        ("ratio,mass\n-,g\n1,2\n3,5\n", ["ratio", "mass · g"], 2),
        ("#,x,y\n1,2,3\n2,5,4\n", ["#", "x", "y"], 2),
        ("%fat,x\n1,2\n2,5\n", ["%fat", "x"], 2),
        ("id,x,y\n#1,2,3\n#2,5,4\n", ["id", "x", "y"], 2),
        ("x\n1\n2\n", ["x"], 2),
        ("x,y,note\n1,2\n3,4\n5,6,late\n7,8\n", ["x", "y", "note"], 4),
        ("x,y\n1,2\nabc,def\n3,4\n5,6\n7,8\n", ["x", "y"], 5),
    ],
)
def test_headers(opened, text, expected_names, n_rows):
    dataset = opened(text)
    assert (names(dataset), dataset.n_rows) == (expected_names, n_rows)


def test_scattered_notes_are_told_from_a_sample_without_numbers(opened):
    dataset = opened("id,sex,site,x\na,f,n,1\nb,m,s,2\nc,f,,\nAsk,,,\n,,the lab,\n")
    assert cells(dataset) == ["a", "b", "c"]
    assert "2 lines below" in dataset.notes[0]


def test_labels_keep_their_spelling(opened):
    labels = ["=1+1", "<b>x</b>", "None", 'a "b", c\nd', '5" disk']
    spelled = ["=1+1", "<b>x</b>", "None", '"a ""b"", c\nd"', '5" disk']
    rows = [f"{cell},00{row},9007199254740993{row},1,2,3\n" for row, cell in enumerate(spelled)]
    dataset = opened("what,tube,tag,x,y,z\n" + "".join(rows))
    assert cells(dataset) == labels
    assert (cells(dataset, 1)[4], cells(dataset, 2)[4]) == ("004", "90071992547409934")
    assert dataset.roles[:4] == (*[Role.LABEL] * 3, Role.MEASUREMENT)


def test_composed_and_decomposed_accents_are_one_group(opened):
    dataset = opened("town,x\nGab\u00e8s,1\n,3\nGabe\u0300s,2\n")
    assert dataset.columns[0].text.codes.tolist() == [0, -1, 0]


@pytest.mark.parametrize(
    "date", ["2024-03-01", "01/03/2024", "1.3.2024", "1 Mar 2024", "2024-03-01T10:00:00Z", "10:30"]
)
def test_dates_are_labels_as_written(opened, date):
    dataset = opened(f"when,x,y\n{date},1,2\n{date},3,5\n")
    assert (dataset.columns[0].reason, cells(dataset)) == ("date", [date, date])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n"1,395",477\n869,"1,070"\n', [[1395, 477], [869, 1070]]),
        ("a;b\n1,395;2,477\n8,869;1,070\n", [[1.395, 2.477], [8.869, 1.07]]),
        ("a\tb\n1,395\t2,5\n8,869\t1,070\n", [[1.395, 2.5], [8.869, 1.07]]),
        ("a;b\n1.395;2.477\n8.869;1.070\n", [[1.395, 2.477], [8.869, 1.07]]),
    ],
)
def test_three_digits_after_a_mark(opened, text, expected):
    assert_array_equal(opened(text).values, expected)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "t.csv", "empty"),
        (" \n\n", "t.csv", "empty"),
        ("a,b,c\n", "t.csv", "no rows of numbers"),
        ("mass,Delta 15 N,size\n", "t.csv", "no rows of numbers"),
        ("a,b\nx,y\n", "t.csv", "no rows of numbers"),
        (bytes(range(256)) * 9, "t.csv", "not text"),
        (b"PK\x03\x04", "t.zip", "not supported"),
        (gzip.compress(CLEAN.encode())[:-12], "t.csv.gz", "cut short"),
        ("a\tb\n1,395\t2,477\n8,869\t1,070\n", "t.tsv", "1,395 could mean 1.395 or 1395"),
        ("a,b\n1,2\n3,4,500\n6,7\n8,9\n", "t.csv", "line 3 has 3 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "t.csv", "line 2 has 4 cells"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "t.txt", "line 3 has 2 cells"),
        ('x,y,n\n1,2,a\n3,"b\n5,6,c\n', "t.csv", "line 3 has a quote"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "t.csv", "line 4.*cut short"),
    ],
)
def test_refusals_name_the_file_and_the_cause(opened, content, name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        opened(content, name)


def test_absent_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read(tmp_path)


def test_importing_is_light():
    code = "import sys, engine.readers, engine.samples; sys.exit('pyarrow' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3]).returncode == 0
    )
