"""Rows in time are not independent, and rows that are merely sorted are."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard

import main
from engine.analysis.choosing_k import suggest_by, suggest_k
from engine.analysis.serial import serial_dependence
from engine.analysis.stability import Perturbation, Prober, quick_verdict
from engine.data.dataset import Column, Role
from engine.data.recipe import Recipe
from engine.methods.pipeline import reduce
from engine.project.work import Work
from engine.report.methods import methods_paragraph
from engine.samples import sample
from tests.engine.tables import correlated, fit, series, table

CASES = Path(__file__).parents[3] / "cases" / "verdicts"
RESAMPLING = Perturbation("resampling")
RULES = ("parallel", "cross_validation")
SPECTRUM = np.array([16.0, 8, 1, 1, 1, 1, 1, 1])


def planted(lag_one, n_rows, seed=0):
    return series(lag_one, n_rows, 8, seed) @ (hadamard(8) * np.sqrt(SPECTRUM / 8)).T


def fitted(dataset):
    return reduce(dataset, Recipe(dataset.roles))


@pytest.fixture
def run(capsys):
    def run(command, name, *flags):
        assert main.main([command, str(CASES / name), "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("kind", [0.5, 0.9, 0.99, "smoothed"])
def test_unrelated_series_seldom_give_a_finding(kind):
    claims = []
    for seed in range(10):
        result = fit(series(kind, 800, 8, seed))
        ks = [bool(suggest_by(rule, result).k) for rule in RULES]
        claims.append([len(quick_verdict(result).groups) > 1, *ks])
    assert np.sum(claims, axis=0).max() <= 1


@pytest.mark.parametrize(("lag_one", "n_rows"), [(0.6, 600), (0.9, 3000), (0.99, 60_000)])
def test_planted_axes_are_found(lag_one, n_rows):
    result = fit(planted(lag_one, n_rows))
    assert quick_verdict(result).groups[:2] == ((0,), (1,))
    assert [suggest_by(rule, result).k for rule in RULES] == [2, 2]


@pytest.mark.parametrize("n_rows", [8000, 100_000])
def test_angles_agree_with_theory(n_rows):
    """Anderson's error of an axis, for a sample that Bartlett's formula makes smaller."""
    result = fit(planted(0.9, n_rows), scale="none")
    angles = Prober(result, 3).probe(RESAMPLING).axis_angles_deg[:, 0]
    effective_rows = n_rows * (1 - 0.9**2) / (1 + 0.9**2)
    first, others = SPECTRUM[0], SPECTRUM[1:]
    expected = np.degrees(np.sqrt(np.sum(first * others / (first - others) ** 2) / effective_rows))
    assert_allclose(np.sqrt(np.mean(angles**2)), expected, rtol=0.3)
    single = Prober(result, 3, single_rows=True).probe(RESAMPLING)
    assert np.sqrt(np.mean(single.axis_angles_deg[:, 0] ** 2)) < expected / 2
    assert "overstates" in " ".join(single.notes)


@pytest.mark.parametrize("shape", [(100, 4), (3000, 10), (200, 600), (100_000, 4)])
def test_nothing_is_claimed_of_random_walks(shape):
    result = fit(series("walk", *shape))
    found = quick_verdict(result)
    assert "too short to tell" in found.verdict(2)
    assert found.verdict_on([0]) == found.verdict(2)
    assert len(found.groups) == 1
    assert found.open_ended
    assert_allclose(found.eigenvalue_intervals[:, :2], [[1, 0], [shape[1], shape[1] / 2]])
    assert_allclose(np.abs(found.loading_intervals(0)), 1)
    for rule in RULES:
        answer = suggest_by(rule, result)
        assert (answer.k, answer.meaning) == (None, found.verdict(2))


def test_a_drift_under_noise_and_two_slow_columns_among_many_are_seen():
    assert serial_dependence(fit(series(0.99, 3000, 6) + 2 * series(0, 3000, 6, seed=1)))
    assert serial_dependence(fit(np.hstack([series(0.95, 500, 2), series(0, 500, 40, seed=1)])))


def test_only_an_even_clock_makes_a_table_a_series():
    for times, in_time in ((np.arange(200) / 10, True), (np.sort(series(0, 200, 1)[:, 0]), False)):
        dataset = table(np.column_stack([correlated(200, 4), times]))
        clock = Column("time", Role.LABEL, "time", slot=4)
        dataset = replace(dataset, columns=(*dataset.columns[:4], clock))
        assert bool(serial_dependence(fitted(dataset))) == in_time


@pytest.mark.parametrize("key", ["iris", "wine", "penguins", "digits", "plane", "rings"])
def test_ordinary_tables_are_not_in_time(key):
    result = fitted(sample(key).load())
    values = result.preprocessed.data.read()
    assert serial_dependence(result) is None
    assert serial_dependence(fit(values)) is None


@pytest.mark.parametrize("n_rows", [60, 600, 20_000])
def test_sorting_by_a_column_or_an_unnamed_group_is_not_time(n_rows):
    values, random = correlated(n_rows, 8), np.random.default_rng(0)
    for key in (values[:, 3], -values[:, 0], values.sum(axis=1)):
        assert serial_dependence(fit(values[np.argsort(key)])) is None
    for n_groups in (2, 3, 6):
        means = np.repeat(3 * random.normal(size=(n_groups, 8)), n_rows // n_groups + 1, axis=0)
        assert serial_dependence(fit(values + means[:n_rows])) is None


def test_the_cases_of_unrelated_series_and_spikes(run, capsys):
    for name, flags, drawn in (
        ("unrelated_time_series.csv", [], "block"),
        ("unrelated_spikes.csv", ["--as-trials"], "group"),
    ):
        report = run("stability", name, *flags)
        assert report["resampled"] == drawn
        assert report["verdict"].startswith("No axis can be read")
        assert main.main(["reduce", str(CASES / name), "-k", "parallel", *flags]) != 0
        assert "no component worth keeping" in capsys.readouterr().err


def test_the_three_latents_of_the_simulated_reach_are_found():
    assert suggest_by("parallel", fitted(sample("reaching").load())).k == 3


def test_the_methods_paragraph_says_what_was_done():
    result = fit(planted(0.8, 1000))
    work = Work(result.dataset, result.recipe)
    work = replace(
        work, result=result, suggestions=suggest_k(result), stability=quick_verdict(result)
    )
    text = methods_paragraph(work)
    for words in ("blocks of successive rows", "autocorrelation", "held out whole stretches"):
        assert words in text


def test_no_interval_exceeds_what_the_total_variance_allows(run):
    report = run("stability", "eight_rows.csv", "--scale", "none", "-k", "4")
    values = np.loadtxt(CASES / "eight_rows.csv", delimiter=",", skiprows=1)
    most = values.var(axis=0, ddof=1).sum() / np.arange(1, 5)
    low, high = np.transpose(report["eigenvalue_intervals"])
    assert (high <= most * (1 + 1e-12)).all()
    assert ((low < report["eigenvalues"]) & (report["eigenvalues"] < high)).all()
