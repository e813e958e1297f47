import csv
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from engine.api import as_dataset, load, reduce, separate, stability, trajectories
from engine.cli.runner import run_command
from engine.core.errors import InputError
from tests.engine.tables import correlated
from tests.projects.shown import RELEASED

PENGUINS = next((Path(__file__).parents[3] / "resources").rglob("penguins.csv"))


@pytest.fixture
def command(capsys, tmp_path):
    """Its JSON, and the last `n` columns of one of its tables."""

    def command(name, path, flags, table, n):
        out = tmp_path / "out"
        assert run_command(name, [str(path), *flags.split(), "--json", "--out", str(out)]) == 0
        with (out / table).open(encoding="utf-8-sig", newline="") as file:
            cells = np.array([row[-n:] for row in list(csv.reader(file))[1:]], float)
        return json.loads(capsys.readouterr().out), cells

    return command


@pytest.fixture
def frame():
    index = pd.Index([f"s{at}" for at in range(40)], name="sample")
    return pd.DataFrame(correlated(40, 4), index, ["a,b", "a", "b", "<i>x</i>"])


@pytest.mark.parametrize(
    "read", [str, Path, pd.read_csv, lambda path: pl.read_csv(path, null_values="NA")]
)
def test_reduce_gives_the_numbers_of_the_command(read, command):
    told, scores = command("reduce", PENGUINS, "-k 2 --exclude 1,10 --flip 2", "scores.csv", 2)
    found = reduce(read(PENGUINS), k=2, exclude=[0, 9], flip=[1])
    assert_allclose(np.asarray(found.scores)[found.rows], scores, atol=1e-9)
    assert np.isnan(np.asarray(found.scores)[[0, 3, 9]]).all() and len(found.scores) == 344
    assert_allclose(found.explained_variance_ratio, told["variance_ratio"][:2])
    assert list(found.columns) == told["columns"]
    assert found.details["labels"] == told["labels"]


def test_an_array_agrees_with_numpy_and_is_neither_changed_copied_nor_kept():
    values = correlated(200_000, 40)  # enough that only the first components are scored
    before = values.copy()
    reduce(values[:99])
    tracemalloc.start()
    found = reduce(values, k=2, scale="none")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(found.explained_variance, np.linalg.eigvalsh(np.cov(values.T))[:-3:-1])
    assert values.flags.writeable and np.array_equal(values, before)
    assert peak < values.nbytes and len(pickle.dumps(found)) < values.nbytes / 10
    assert np.shares_memory(as_dataset(values).values, values)
    table = pd.DataFrame(values, index=np.arange(len(values)).astype(str), copy=False)
    assert np.shares_memory(as_dataset(table).values, values)


def test_gaps_and_masked_cells_are_filled_in_a_copy():
    values = correlated(50, 4)
    masked = np.ma.masked_array(values.copy(), values > 1.5 * values.std())
    values[masked.mask] = np.nan
    assert_allclose(reduce(masked).scores, reduce(values).scores)
    assert np.isnan(values).sum() == masked.mask.sum() > 0


def test_a_frame_keeps_its_names_and_index(frame):
    frame.iloc[5, 1] = np.nan
    found = reduce(
        frame, 2, gaps="drop", ignore="a,b", exclude=frame.index == "s7", project=frame[:3]
    )
    assert found.scores.index.equals(frame.index) and list(found.scores) == ["PC1", "PC2"]
    assert list(found.scores.index[found.scores.PC1.isna()]) == ["s5", "s7"]
    assert list(found.loadings.index) == ["a", "b", "<i>x</i>"]
    pd.testing.assert_frame_equal(found.projected, found.scores[:3])
    turned = reduce(frame.fillna(0), 2, transpose=True)
    assert turned.scores.index.equals(frame.columns)
    assert list(turned.loadings.index) == list(frame.index)
    numbered = reduce(pd.DataFrame(correlated(9, 3), [4, 4, *range(7)], [5, 1, 0]), ignore=[1])
    assert list(numbered.loadings.index) == [5, 0] and list(numbered.scores.index[:2]) == [4, 4]
    levels = pd.MultiIndex.from_product([["p", "q"], ["x", "y"]])
    nested = reduce(pd.DataFrame(correlated(9, 4), columns=levels), ignore=("q", "y"))
    assert nested.loadings.index.equals(levels[:3])
    loadings = reduce(pl.from_pandas(frame), 1).loadings
    assert loadings.columns == ["column", "PC1"] and list(loadings["column"]) == list(frame)


@pytest.mark.parametrize("convert", [lambda table: table, pl.from_pandas], ids=["pandas", "polars"])
def test_kinds_of_columns_behave_as_in_a_file(frame, convert, tmp_path):
    table = frame.reset_index(drop=True).assign(
        group=pd.Categorical(list("xy") * 20),
        day=pd.date_range("2020-01-01", periods=40),
        eggs=pd.array([None, *np.arange(39) % 7], "Int64"),
        lead=["<0.2", "n.d.", *(f"{1 + at % 9 / 7:.2f}" for at in range(38))],
        note=[None, *"abc" * 13],
        id=np.arange(40) + 100,
    )
    table.to_csv(tmp_path / "table.csv", index=False)
    found, wanted = reduce(convert(table), 3), reduce(tmp_path / "table.csv", 3)
    assert found.columns == wanted.columns == (*frame, "eggs", "lead")
    assert found.details["labels"] == wanted.details["labels"] == ["group", "day", "note", "id"]
    assert_allclose(found.scores.to_numpy(), wanted.scores, atol=1e-9)


def test_row_names_that_pandas_read_as_a_column_are_not_fitted(frame, tmp_path):
    frame.set_axis(np.arange(40) ** 2 + 600).to_csv(path := tmp_path / "table.csv")
    found = reduce(pd.read_csv(path))
    assert found.details["labels"] == ["Unnamed: 0"]
    assert_allclose(found.scores, reduce(path).scores, atol=1e-9)


def test_odd_columns_become_labels(frame):
    table = frame.assign(
        dose=pd.Categorical([1, 2] * 20),
        mixed=[1, "x", None, (2,)] * 10,
        band=pd.cut(frame.a, 3),
        month=pd.period_range("2020-01", periods=40, freq="M"),
    )
    found = reduce(table, method="lda", label="dose")
    assert found.details["labels"] == ["dose", "mixed", "band", "month", "sample"]


def test_a_summary_escapes_the_text_of_users(frame):
    frame["<i>x</i>"] = 1.0
    found = reduce(frame)
    assert "<i>x</i>" in repr(found) and "PC1" in repr(found)
    assert "&lt;i&gt;x" in found._repr_html_() and "<i>" not in found._repr_html_()


def test_a_misspelt_option_is_named(frame):
    with pytest.raises(TypeError, match="Did you mean 'perplexity'"):
        reduce(frame, method="tsne", perplexty=5)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (reduce, {"perplexity": 5}, "perplexity does not apply to method pca"),
        (reduce, {"sheet": "A"}, "sheet applies only to a file"),
        (reduce, {"k": 2, "variance": 0.9}, "not allowed with"),
        (reduce, {"method": "pac"}, "invalid choice"),
        (reduce, {"exclude": [40]}, "positions from 0 to 39, not 40"),
        (reduce, {"exclude": [-1]}, "positions from 0 to 39, not -1"),
        (reduce, {"exclude": ["s1"]}, "whole numbers"),
        (reduce, {"exclude": [True]}, "mask has 1"),
        (reduce, {"transpose": "no"}, "True or False"),
        (reduce, {"label": "aa"}, "Did you mean 'a'"),
        (stability, {"noise": 0.1, "round": 1}, "not allowed with"),
        (separate, {}, "needs rate_hz"),
        (separate, {"rate_hz": 0}, "above 0"),
        (separate, {"rate_hz": 99, "method": "fastica", "frame": 256}, "frame does not apply"),
        (trajectories, {"rate_hz": 99, "max_iterations": 5}, "max_iterations does not apply"),
    ],
)
def test_bad_options(frame, function, options, message):
    with pytest.raises(ValueError, match=message):
        function(frame, **options)


@pytest.mark.parametrize(
    "data", [None, [], {"a": 1}, [[1, 2], [3]], np.array([["a"]]), pd.DataFrame(), "no.csv"]
)
def test_bad_data(data):
    with pytest.raises(InputError):
        reduce(data)


def test_stability_gives_the_numbers_of_the_command(frame, command, tmp_path):
    frame["batch"] = list("abcdefghij") * 4
    frame.to_csv(path := tmp_path / "table.csv")
    flags = "-k 2 --trials batch --replicates 30 --seed 3"
    told, intervals = command("stability", path, flags, "loading_intervals.csv", 2)
    found = stability(frame, 2, trials="batch", replicates=30, seed=3)
    assert_allclose(np.c_[found.loadings_low.PC2, found.loadings_high.PC2], intervals, atol=1e-8)
    assert found.verdict == told["verdict"]


def test_separate_gives_the_numbers_of_the_command(command, tmp_path):
    random = np.random.default_rng(0)
    mixed = random.laplace(size=(8000, 3)) @ random.uniform(0.2, 1, (3, 3)) / 40 + 0.01
    soundfile.write(path := tmp_path / "mixed.wav", mixed, 8000, "PCM_16")
    _, mixing = command("separate", path, "--remove 2", "mixing.csv", 3)
    samples = soundfile.read(path, dtype="int16")[0]
    found = separate(samples, rate_hz=8000, remove=[1])
    assert_allclose(found.mixing, mixing, atol=1e-6)
    assert_allclose(found.sources @ found.mixing.T, mixed, atol=1e-4)
    assert_allclose(
        found.sources[:, 0], soundfile.read(tmp_path / "out/source_1.wav")[0], atol=1e-4
    )
    assert_allclose(found.cleaned, soundfile.read(tmp_path / "out/cleaned.wav")[0], atol=1e-4)
    with pytest.raises(ValueError, match="Transpose"):
        separate(samples.T, rate_hz=8000)
    table = pd.DataFrame(mixed, np.arange(8000) / 250, ["Fz", "Cz", "Pz"])
    found = separate(table, rate_hz=250, remove=0)
    assert found.cleaned.index.equals(table.index) and list(found.mixing.index) == list(table)


def test_trajectories_give_the_numbers_of_the_command(command, tmp_path):
    cube = np.random.default_rng(0).normal(size=(12, 30, 9)).cumsum(axis=1)
    np.save(path := tmp_path / "cube.npy", cube)
    flags = "-k 2 --exclude-trials 3 --order 2,1 --flip 1 --step-ms 10"
    _, latents = command("trajectories", path, flags, "latents.csv", 3)
    found = trajectories(cube, 2, exclude_trials=[3], order=[1, 0], flip=[0], step_ms=10)
    assert_allclose(np.c_[found.time_s, found.scores], latents)
    assert 3 not in found.trial and found.loadings.shape == (9, 2)
    index = pd.MultiIndex.from_product([range(12), np.arange(30) / 50], names=["trial", "time"])
    table = pd.DataFrame(cube.reshape(-1, 9), index, list("abcdefghi"))
    found = trajectories(table, 2)
    assert_allclose(found.scores, trajectories(cube, 2).scores, atol=1e-9)
    assert list(found.loadings.index) == list(table)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_load_gives_what_a_released_project_showed(path):
    found, shown = load(str(path)), np.load(path.with_suffix(".npz"))
    assert found.data.shape == (len(shown["values"]), len(found.columns))
    if "scores" in shown:
        fit = found.reduction
        assert_array_equal(fit.scores[shown["rows"]], shown["scores"][:, : fit.k])
    if "sources" in shown:
        assert_array_equal(found.separation.explained_variance_ratio, shown["source_shares"])
    if "latents" in shown:
        assert_array_equal(found.trajectories.explained_variance_ratio, shown["latent_shares"])
    if "pane_1" in shown:
        pane = found.compared[1]
        assert_array_equal(pane.scores[pane.rows], shown["pane_1"][:, : pane.k])
    assert "Results:" in repr(found) and "Results:" in found._repr_html_()


def test_a_pandas_mask_follows_its_rows_when_the_frame_is_sorted():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=list("abc"))
    mask, ordered = frame.a > 1, frame.sort_values("b")
    scores = reduce(ordered, exclude=mask).scores
    assert sorted(scores.index[scores.PC1.isna()]) == list(frame.index[mask]) != []
    with pytest.raises(ValueError, match="index does not match"):
        reduce(frame.set_axis(range(100, 130)), exclude=mask)


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_the_report_does_not_say_that_a_scripts_data_were_made_in_eigenlens(kind, tmp_path):
    reduce(kind(np.random.default_rng(0).normal(size=(30, 3))), out=tmp_path, report=True)
    assert "passed to Eigenlens from Python" in (tmp_path / "report.html").read_text()
