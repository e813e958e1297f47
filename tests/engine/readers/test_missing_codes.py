import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eigenlens
from engine.api.inputs import as_dataset
from engine.cli.runner import run_command
from engine.core.errors import InputError
from engine.readers import read
from engine.readers.interpret import interpret

CASES = Path(__file__).parents[2] / "cases" / "tables"


def draw(kind, shape=(60, 5), seed=0):
    random = np.random.default_rng(seed)
    return {
        "weights": lambda: random.normal(40, 5, shape).round(1),
        "signed": lambda: random.normal(0, 3, shape).round(2),
        "skewed": lambda: random.lognormal(6, 1, shape).round(),
        "ratings": lambda: random.integers(1, 6, shape),
        "genotypes": lambda: random.integers(0, 3, shape),
        "seven points": lambda: random.integers(1, 8, shape),
        "ages": lambda: random.integers(18, 100, shape),
        "dim": lambda: random.integers(0, 12, shape),
        "trits": lambda: random.integers(-1, 2, shape),
        "nine points": lambda: random.integers(1, 10, shape),
        "counts": lambda: random.negative_binomial(0.1, 0.1, shape),
    }[kind]().astype(float)


def coded(kind, code):
    """The code is in two columns often, and in a third once."""
    values = draw(kind)
    values[3:50:9, 1] = values[5:50:11, 2] = values[7, 3] = code
    return values


def judged(values, **choices):
    dataset = interpret(as_dataset(values), choices)
    return np.isnan(dataset.values), [e for e in dataset.checks if e.kind == "missing-code"]


@pytest.mark.parametrize(
    ("name", "code", "n_gaps"), [("code_minus_999.csv", -999, 6), ("code_9_genotypes.csv", 9, 130)]
)
def test_cases(name, code, n_gaps):
    dataset = read(CASES / name)
    (check,) = dataset.checks
    assert check.applied and np.isnan(dataset.values).sum() == n_gaps
    assert not np.isnan(read(CASES / name, choices=check.change).values).any()
    plain = eigenlens.reduce(pd.read_csv(CASES / name, na_values=[code]))
    for source in (CASES / name, pd.read_csv(CASES / name)):
        found = eigenlens.reduce(source).explained_variance_ratio[0]
        assert found == pytest.approx(plain.explained_variance_ratio[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("kind", "code"),
    [
        *[
            ("weights", code)
            for code in (-999, -200, -99.9, 999.9, 9999, -9, -1, 6999, 1e30, -32768)
        ],
        *[("signed", code) for code in (-999, -200, 99, -999.25)],
        *[("ratings", code) for code in (8, 9, 98, 99, -1, -9, -99, 88)],
        *[("genotypes", code) for code in (9, -9)],
        ("skewed", -999),
        ("seven points", 9),
    ],
)
def test_codes_become_gaps(kind, code, dtype):
    values = coded(kind, code).astype(dtype)
    gaps, (check,) = judged(values)
    assert check.applied and (gaps == (values == code)).all()
    assert not np.isnan(values).any()


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("weights", 0),
        ("dim", 255),
        ("ages", 99),
        ("weights", 60),
        ("trits", -1),
        ("nine points", 9),
    ],
)
def test_real_repeated_values_stay(kind, value):
    gaps, checks = judged(coded(kind, value))
    assert not gaps.any() and not checks


@pytest.mark.parametrize("shape", [(12, 30), (30, 40), (20, 5000), (500, 60)])
def test_skewed_counts_hold_no_codes(shape):
    for seed in range(10):
        gaps, checks = judged(draw("counts", shape, seed))
        assert not gaps.any() and not checks


@pytest.mark.parametrize("shape", [(10, 6), (15, 20), (40, 12)])
def test_the_thin_end_of_a_scale_is_no_code(shape):
    random = np.random.default_rng(1)
    for _ in range(15):
        ratings = np.clip(random.normal(4, 2.2, shape).round(), 1, 9)
        for values in (ratings, random.geometric(0.4, shape), random.normal(4, 3, shape).round()):
            assert not judged(values)[0].any()


def test_heavy_tails_and_prices_hold_no_codes():
    random = np.random.default_rng(0)
    prices = random.choice([4.99, 9.99, 14.99, 19.99, 99.99], (99, 4))
    for values in (random.standard_cauchy((40, 400)).round(), prices):
        assert not judged(values)[1]


def test_a_rare_code_comes_with_its_kin_and_stays_where_it_is_a_value():
    values = coded("ratings", 99)
    values[0, 4], values[:, 0] = 98, np.arange(60) * 7 % 60 + 50
    gaps, _ = judged(values)
    assert not gaps[:, 0].any() and (gaps[:, 1:] == (values[:, 1:] > 5)).all()


@pytest.mark.parametrize(("kind", "code", "n"), [("ratings", 9, 4), ("weights", -999, 1)])
def test_doubt_is_a_question(kind, code, n):
    values = draw(kind)
    values[:n, 2] = code
    gaps, (check,) = judged(values)
    assert not gaps.any() and not check.applied and check.change == {"missing": str(code)}
    assert judged(values, **check.change)[0].sum() == n


def test_the_answer_spares_columns_where_the_code_is_a_value():
    values = draw("ratings")
    values[:6, 2], values[:, 0] = 9, np.arange(60) * 7 % 11
    _, (check,) = judged(values)
    assert judged(values, **check.change)[0].sum(axis=0).tolist() == [0, 0, 6, 0, 0]


def test_a_few_codes_in_a_long_table_of_integers():
    values = draw("ages", (400_000, 4)).astype(np.int16)
    values[1, 0] = values[77_777, 2] = -999
    assert (judged(values)[0] == (values == -999)).all()


def test_codes_that_are_given(capsys):
    path = CASES / "code_minus_999.csv"
    assert run_command("reduce", [str(path), "--missing", "-999,-200", "--json"]) == 0
    share = json.loads(capsys.readouterr().out)["variance_ratio"][0]
    assert share == pytest.approx(0.84, abs=0.01)
    assert eigenlens.reduce(path, missing=[-999, -200]).explained_variance_ratio[0] == share
    assert eigenlens.reduce(path, missing="none").explained_variance_ratio[0] < 0.6
    with pytest.raises(InputError, match="takes numbers"):
        eigenlens.reduce(path, missing="often")
