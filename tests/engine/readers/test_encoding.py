# ruff: noqa: RUF001 (the names are meant to be Greek and Cyrillic)
import json
from pathlib import Path

import pytest

from engine.cli.runner import run_command
from engine.core.errors import InputError
from engine.readers import read
from engine.readers.delimited.encoding import all_codecs, readings

CASES = Path(__file__).parents[2] / "cases" / "tables"
ROWS = "".join(f"{row * 1.37:.2f},{row * row % 17}.5,{row % 7}.25\n" for row in range(30))


def names(dataset):
    return [column.name for column in dataset.columns]


def encoding_checks(dataset):
    return [check for check in dataset.checks if check.kind == "encoding"]


@pytest.mark.parametrize(
    ("file", "name"),
    [("names_gbk.csv", "长度"), ("names_cp1251.csv", "Длина"), ("names_cp1252.csv", "Temp (°C)")],
)
def test_the_right_names_come_by_default_or_with_the_first_offer(file, name):
    dataset = read(CASES / file)
    (check,) = encoding_checks(dataset)
    assert names(dataset)[1] in check.text and name in check.text
    if name not in names(dataset):
        dataset = read(CASES / file, choices=check.change)
        assert not encoding_checks(dataset)
    assert name in names(dataset)


@pytest.mark.parametrize(
    "header",
    [
        "δ13C,δ15N,x",
        "ΔG,ΔH,ΔS",
        "IL-1β,TNF-α,IFN-γ",
        "€,£,¥",
        "été,éèê,àâ",
        "ID番号,pH値,x",
        "a,b,c",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_without_a_question(opened, header, encoding):
    dataset = opened(f"{header}\n{ROWS}", encoding=encoding)
    assert names(dataset) == header.split(",")
    assert not encoding_checks(dataset)


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("année,durée,coût", "cp1252"),
        ("имя,возраст,длина", "cp1251"),
        ("長さ,重さ,高さ", "shift_jis"),
        ("長度,寬度,重量", "big5"),
        ("이름,키,몸무게", "cp949"),
        ("długość,szerokość,masa", "cp1250"),
        ("μήκος,πλάτος,βάρος", "cp1253"),
    ],
)
def test_a_guess_shows_the_right_names_among_its_readings(opened, header, encoding):
    (check,) = encoding_checks(opened(f"{header}\n{ROWS}", encoding=encoding))
    assert ", ".join(name for name in header.split(",") if not name.isascii()) in check.text


def test_the_names_are_shown_rather_than_a_title(opened):
    content = f"Отчёт за год\n\nДлина,Ширина,Масса\n{ROWS}"
    (check,) = encoding_checks(opened(content, encoding="cp1251"))
    assert "“Длина, Ширина, Масса”" in check.text


@pytest.mark.parametrize(
    "encoding", ["KOI8_R", "Windows-1251", "cp866", "utf-16-be", "utf_32", "utf-7", "iso2022_jp"]
)
def test_any_codec_can_be_chosen(opened, encoding):
    dataset = opened(f"Длина,b,c\n{ROWS}", encoding=encoding, choices={"encoding": encoding})
    assert (names(dataset), dataset.n_rows) == (["Длина", "b", "c"], 30)


@pytest.mark.parametrize("name", ["klingon", "base64", "rot13", "undefined", ""])
def test_a_wrong_name_is_refused(opened, name):
    with pytest.raises(InputError, match=f"no text encoding called “{name}”"):
        opened("a,b\n1,2\n", choices={"encoding": name})


def test_every_codec_is_listed_with_those_that_cannot_be_right_last():
    listed = readings("Длина".encode("cp866"), "cp1251", all_codecs())
    assert next(iter(listed)) == "cp1251" and len(listed) > 90
    assert (listed["cp866"], listed["utf-8"]) == ("Длина", "")
    assert [bool(text) for text in listed.values()] == sorted(map(bool, listed.values()))[::-1]


def test_the_flag(capsys):
    path = str(CASES / "names_gbk.csv")
    assert run_command("reduce", [path, "--encoding", "GB2312", "--json"]) == 0
    assert "长度" in str(json.loads(capsys.readouterr().out))
    assert run_command("reduce", [path, "--encoding", "gbq"]) == 2
    assert "“gbq”" in capsys.readouterr().err
