"""Choosing how a text is read, and being told what was used."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.cli.runner import run_command
from engine.core.errors import InputError
from engine.data.provenance import Unreadable
from engine.readers import read, read_again, read_pasted, text
from tests.engine.readers.test_text import SAME_AS_CLEAN, VALUES, names

AMBIGUOUS = "a\tb\n1,395\t2,477\n8,869\t1,070\n3,001\t9,250\n"


def used(source):
    return {option.name: option.default for option in source.offered}


def test_what_was_used_is_offered(opened):
    dataset = opened("제목\n\n이름;키\n가;1,5\n나;2,5\n", encoding="cp949")
    expected = {"encoding": "cp949", "separator": "semicolon", "decimal": "comma", "header_row": 3}
    assert used(dataset.provenance) == expected
    assert dataset.provenance.given == {}
    pasted = read_pasted("1\t2.5\n3\t1\n")
    assert used(pasted.provenance) == {"separator": "tab", "decimal": "point", "header_row": 0}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_giving_what_was_used_changes_nothing(opened, form):
    source = opened(SAME_AS_CLEAN[form]).provenance
    again = read_again(source, used(source))
    assert_array_equal(again.values, VALUES)
    assert names(again) == ["name", "mass", "size", "cost"]
    assert used(again.provenance) == again.provenance.given == used(source)


@pytest.mark.parametrize(
    ("content", "choices", "expected_names", "first_row"),
    [
        (AMBIGUOUS, {"decimal": "comma"}, ["a", "b"], [1.395, 2.477]),
        (AMBIGUOUS, {"decimal": "point"}, ["a", "b"], [1395, 2477]),
        ("a;b\n1.395;2.477\n8.869;1.070\n", {"decimal": "comma"}, ["a", "b"], [1395, 2477]),
        ("x\n1,5\n2,25\n", {"separator": "semicolon"}, ["x"], [1.5]),
        ("7,3,5\n1,2,4\n3,5,1\n", {"header_row": 1}, ["7", "3", "5"], [1, 2, 4]),
        ("0,1,2\n.5,.1,.3\n", {"header_row": 0}, ["Column 1", "Column 2", "Column 3"], [0, 1, 2]),
        ("p,q\n9,9\n8,7\nx,y\n1,2\n3,5\n", {"header_row": 4}, ["x", "y"], [1, 2]),
        ("x,y\ncm,g\n1,2\n3,5\n", {"header_row": 1}, ["x · cm", "y · g"], [1, 2]),
        ("x,y\ncm,g\n1,2\n3,5\n", {"header_row": 2}, ["cm", "g"], [1, 2]),
        ("°C,µm\n1,2\n".encode("cp1252"), {"encoding": "cp1252"}, ["°C", "µm"], [1, 2]),
        ("키,x\n1,2\n".encode("cp949"), {"encoding": "cp949"}, ["키", "x"], [1, 2]),
    ],
)
def test_choices_are_obeyed(opened, content, choices, expected_names, first_row):
    dataset = opened(content, choices=choices)
    assert (names(dataset), dataset.values[0].tolist()) == (expected_names, first_row)


def test_a_header_far_down(opened, monkeypatch):
    monkeypatch.setattr(text, "PIECE_BYTES", 20_001)
    dataset = opened("a setting\n" * 9000 + "x,y\n1,2\n3,5\n", choices={"header_row": 9001})
    assert_array_equal(dataset.values, [[1, 2], [3, 5]])
    assert dataset.notes == ("Skipped 9,000 lines above the header.",)


def test_a_mark_that_contradicts_the_choice_is_said(opened):
    dataset = opened("a;b\n1,395;2,5\n3;4\n", choices={"decimal": "point"})
    assert_array_equal(dataset.values, [[1395, 2.5], [3, 4]])
    assert "2,5" in dataset.notes[0]


@pytest.mark.parametrize(
    ("content", "choices", "cause"),
    [
        ("Title\n" + AMBIGUOUS, {}, "on line 3, 1,395 could mean 1.395 or 1395"),
        ("a;b\n1.5;2.5\n2,5;3\n1,395;4\n", {}, "1,395 on line 4 could be"),
        ("a;b\n1;2\n", {"separator": "tab"}, "no rows of numbers .* with the tab"),
        ("a,b\n1,2\n", {"header_row": 9}, "nothing on line 9"),
        ("a,b\n1,2\n", {"header_row": 2}, "no rows of numbers"),
        ("\na,b\n1,2\n", {"header_row": 1}, "line 1 is empty"),
        ("Title\na,b,c\n1,2,3\n", {"header_row": 1}, "line 1 has 1 cell"),
        (b"a,b\n1,2\n\xe9,3\n", {"encoding": "utf-8"}, "line 3 is not UTF-8"),
        ("a,b\n1,2\n", {"encoding": "utf-16"}, "line 1 is not UTF-16"),
    ],
)
def test_failures_name_the_place_and_offer_choices(opened, content, choices, cause):
    with pytest.raises(Unreadable, match=cause) as failure:
        opened(content, choices=choices)
    source = failure.value.provenance
    assert list(used(source)) == ["encoding", "separator", "decimal", "header_row"]
    assert (source.given, source.paths[0].name) == (choices, "table.csv")


def test_choices_that_do_not_apply_are_refused(opened, tmp_path):
    with pytest.raises(InputError, match="--sheet does not apply"):
        opened("a,b\n1,2\n", choices={"sheet": "One"})
    with pytest.raises(InputError, match="Separator can be"):
        opened("a,b\n1,2\n", choices={"separator": "colon"})
    np.save(tmp_path / "m.npy", np.eye(3))
    with pytest.raises(InputError, match="--header-row does not apply"):
        read(tmp_path / "m.npy", choices={"header_row": 1})


def test_the_flags_read_both_tables(tmp_path, capsys):
    path = tmp_path / "t.tsv"
    path.write_text(AMBIGUOUS)
    assert run_command("reduce", [str(path)]) == 2
    assert "--decimal" in capsys.readouterr().err
    flags = ["--decimal", "comma", "--scale", "none", "--json", "--project", str(path)]
    assert run_command("reduce", [str(path), *flags, "--out", str(tmp_path / "out")]) == 0
    covariance = np.cov([1.395, 8.869, 3.001], [2.477, 1.07, 9.25])
    eigenvalues = json.loads(capsys.readouterr().out)["eigenvalues"]
    assert_allclose(eigenvalues, np.linalg.eigvalsh(covariance)[::-1])
    assert run_command("trajectories", [str(path), "--sheet", "One"]) == 2
    assert "--sheet does not apply" in capsys.readouterr().err
