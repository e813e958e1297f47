"""The steps and the preset for counts. The counts are simulated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from engine.analysis.new_rows import project
from engine.analysis.reconstruction import rebuild_rows
from engine.api import functions
from engine.core.errors import InputError
from engine.data.dataset import Dataset, numeric_columns
from engine.data.presets import PRESETS
from engine.data.recipe import Recipe, Scale
from engine.methods.pipeline import reduce

COUNTS = Path(__file__).parents[2] / "cases/tables/counts.csv"
# From DESeq2 1.38.3: estimateSizeFactorsForMatrix; varianceStabilizingTransformation and plotPCA.
SIZES = [0.87067865, 1.75134717, 0.51292747, 1.23044921, 0.89548626, 1.80865305, 0.53653744,
         1.25691574]  # fmt: skip
PC1 = [-4.111248, -3.874109, -4.259765, -4.069223, 4.215534, 3.693921, 4.458960, 3.945930]
PC2 = [0.885112, 0.469310, -2.626565, 1.175115, 1.611831, 0.705494, -3.097868, 0.877572]


def simulated(n_rows=8, n_genes=700, seed=0):
    """The second half of the rows is treated, and depth varies more than that."""
    random = np.random.default_rng(seed)
    means = np.exp(random.normal(4, 2, n_genes)) * np.ones((n_rows, 1))
    means[n_rows // 2 :, ::10] *= 4
    means *= np.resize([0.4, 2.5], n_rows)[:, None]
    return random.poisson(means * random.gamma(20, 1 / 20, means.shape)).astype(float)


def table(values):
    return Dataset("counts", values, numeric_columns(f"g{at}" for at in range(values.shape[1])))


def fit(values, **steps):
    dataset = table(values)
    return reduce(dataset, Recipe(dataset.roles, Scale.NONE, k=2).preprocessing_with(steps))


def prepared(values, **steps):
    return fit(values, **steps).preprocessed.data.matrix.read()


def kinds(found):
    return [each["kind"] for each in found.details["checks"]]


def test_the_case_agrees_with_deseq2_with_no_options():
    found = functions.reduce(COUNTS, k=2)
    for own, wanted in zip(found.scores.T, (PC1, PC2), strict=True):
        assert abs(np.corrcoef(own, wanted)[0, 1]) > 0.999
    assert "raw-counts" in kinds(found)
    values = pd.read_csv(COUNTS, index_col=0).to_numpy(float).T
    assert_allclose(prepared(values, normalise="median-ratio"), values / np.c_[SIZES], rtol=1e-7)


def test_without_the_preset_pc1_is_depth():
    found = functions.reduce(COUNTS, k=2, preset="none")
    depth = pd.read_csv(COUNTS, index_col=0).sum()
    assert abs(np.corrcoef(found.scores[:, 0], depth)[0, 1]) > 0.95
    assert "raw-counts" not in kinds(found)


def symbols(n):
    letters = np.random.default_rng(0).choice(list("ABCDEFGHKLMNPRST"), (n, 4))
    return ["".join(each).capitalize() + str(at % 9 + 1) for at, each in enumerate(letters)]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "ids",
    [symbols(700), [f"ENSMUSG{at:011}.2" for at in range(700)], [f"gene_{n}" for n in range(700)]],
    ids=["symbols", "accessions", "numbered"],
)
def test_other_counts_start_with_the_preset(ids, turned):
    frame = pd.DataFrame(simulated(), list("abcdefgh"), ids).astype(int)
    found = functions.reduce(frame.T if turned else frame, k=2)
    assert abs(np.corrcoef(np.asarray(found.scores)[:, 0], np.arange(8) > 3)[0, 1]) > 0.99
    assert len(found.loadings) == 500


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("unit{}", lambda values: values),
        ("{} nm", lambda values: values),
        ("gene{}", np.log1p),
        ("gene{}", lambda values: values % 3),
        ("gene{}", lambda values: values - 5),
        ("HMDB{:07}", lambda values: 20_000 * (values + 1)),
    ],
)
def test_other_tables_stay_as_they_are(name, change):
    frame = pd.DataFrame(change(simulated()), columns=map(name.format, range(700)))
    found = functions.reduce(frame, k=2)
    assert_allclose(found.scores, functions.reduce(frame, k=2, preset="none").scores)


def test_totals_logs_and_roots():
    values = simulated(30, 20) + 1
    totals = values.sum(axis=1, keepdims=True)
    assert_allclose(prepared(values, normalise="total"), values / totals * totals.mean())
    assert_allclose(prepared(values, transform="log"), np.log2(values + 1))
    assert_allclose(prepared(values, transform="sqrt"), np.sqrt(values))


def test_vst_finds_the_dispersion_and_is_the_integral_of_one_over_the_deviation():
    result = fit(simulated(80)[:40], normalise="median-ratio", transform="vst")
    link = result.preprocessed.data.matrix.chain[1]
    step = link.step
    assert step.dispersion == pytest.approx(1 / 20, rel=0.25)
    ends = step.transform(np.array([[3.0, 900.0]]), None)[0]
    area = quad(lambda m: (step.shot * m + step.dispersion * m**2) ** -0.5, 3, 900)[0]
    assert ends[1] - ends[0] == pytest.approx(area * step.dispersion**0.5 / np.log(2))


def test_top_keeps_the_most_variable_after_the_transform_whatever_the_gaps():
    values = simulated(30, 60)
    values[2, 0] = values[5, 7] = np.nan
    wanted = np.sort(np.argsort(-np.nanvar(np.log1p(values), axis=0))[:10])
    assert fit(values, transform="log", top=10).columns == tuple(f"g{at}" for at in wanted)


@pytest.mark.parametrize("transform", ["log", "sqrt", "vst"])
@pytest.mark.parametrize("normalise", ["total", "median-ratio"])
def test_rebuilt_rows_are_counts_and_new_rows_are_sized_by_all_genes(normalise, transform):
    values = simulated()
    result = fit(values, normalise=normalise, transform=transform, top=100)
    kept = values[:, result.preprocessed.data.matrix.slots]
    whole = reduce(result.dataset, replace(result.recipe, k=7))
    assert_allclose(rebuild_rows(whole, 7), kept, atol=1e-6)
    deeper = project(result, table(3 * values[::-1]), 2)
    assert_allclose(deeper.scores[::-1, :2], result.scores[:, :2], atol=1e-7)


def test_a_failed_sample_is_left_out_by_number():
    values = simulated()
    result = fit(np.insert(values, 2, 0, axis=0), **PRESETS["counts"])
    assert "Left out 1 row with only zeros: 3." in result.notes
    assert_allclose(result.scores, fit(values, **PRESETS["counts"]).scores, atol=1e-8)


def test_sparse_counts_fall_back_on_totals_and_say_so():
    values = np.random.default_rng(0).poisson(0.3, (100, 80)).astype(float)
    result = fit(values, normalise="median-ratio")
    assert_allclose(result.scores, fit(values, normalise="total").scores)
    assert any("too few columns are free of zeros" in note for note in result.notes)


@pytest.mark.parametrize("cell", [-4, np.inf])
def test_a_cell_that_is_no_count_is_named_even_outside_the_top(cell):
    values = simulated()
    values[3, 5] = cell
    with pytest.raises(InputError, match="Row 4, column g5 is"):
        fit(values, **{**PRESETS["counts"], "top": 5})
