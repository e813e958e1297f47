"""What every method in the table must do."""

import re
import subprocess
import sys
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from engine.analysis.new_rows import project
from engine.core.errors import Cancelled, InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Categories, Column, Role
from engine.data.recipe import Recipe
from engine.methods.method import GROUPS
from engine.methods.pipeline import reduce
from engine.methods.registry import METHODS
from engine.project.archive import read_project, write_project
from engine.project.work import Work
from tests.engine.tables import table
from tests.same import assert_same

each_method = pytest.mark.parametrize("method", METHODS)
EACH_OPTION = [(name, each.name) for name, method in METHODS.items() for each in method.options]
# Options that have no effect alone, or whose least value is not a telling one.
TRIALS = {
    ("kernel-pca", "degree"): ({"kernel": "polynomial"}, [2]),
    ("lda", "shrinkage"): ({}, [0.5]),
    ("lda", GROUPS.name): ({}, ["batch"]),
}
# Their descent magnifies rounding, so only the neighbourhoods are repeatable.
CHAOTIC = ("tsne", "umap", "som")


def skewed(n_rows=200, n_columns=8):
    """Positive, with three strong factors."""
    random = np.random.default_rng(0)
    sources = random.exponential(size=(n_rows, 3))
    return sources @ random.random((3, n_columns)) + 0.3 * random.random((n_rows, n_columns))


def labelled(values):
    """With two labels, of which the first follows the first column."""
    dataset, n_rows = table(values), len(values)
    by_size = np.argsort(np.argsort(values[:, 0])) * 4 // n_rows
    labels = [
        Column(name, Role.LABEL, text=Categories(codes, tuple("abcd")))
        for name, codes in (("group", by_size), ("batch", np.arange(n_rows) % 4))
    ]
    return replace(dataset, columns=(*dataset.columns, *labels))


def fit(values, method, progress=SILENT, **settings):
    dataset = labelled(values)
    return reduce(dataset, Recipe(dataset.roles, method=method, **settings), progress)


def outcome(result):
    clusters = result.components.clusters
    return result.scores if clusters is None else clusters


@each_method
def test_the_same_seed_gives_the_same_result_and_the_input_is_untouched(method):
    values = skewed()
    first, second = (fit(values, method, k=3, seed=7) for _ in range(2))
    assert_same(first, second, but=("seconds", "loaded"))
    assert np.array_equal(values, skewed())
    assert not first.scores.flags.writeable


@each_method
def test_it_says_when_to_use_it_and_what_not_to_read_into_it(method):
    own = METHODS[method]
    assert all(text.endswith(".") for text in (own.summary, own.caution, own.described))
    assert fit(skewed(), method).on_principal == own.on_principal


AWKWARD = {
    "wide": skewed(8, 40),
    "two rows": skewed(2, 3),
    "fewer rows than neighbours": skewed(5, 4),
    "one column": skewed(50, 1),
    "rank two": np.tile(skewed(50, 2), 3),
    "repeated rows": np.repeat(skewed(6), 40, axis=0),
    "far apart": np.vstack([skewed(60), skewed(60) + 1e4]),
    "a gap": np.where(np.eye(60, 8, dtype=bool), np.nan, skewed(60)),
}


@each_method
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gets_finite_numbers_or_a_message(method, case):
    try:
        result = fit(AWKWARD[case], method, k=3)
    except InputError as error:
        assert not METHODS[method].on_principal or method == "gmm", error
        assert case not in ("far apart", "a gap") and str(error).endswith("."), error
        return
    assert result.scores.shape == (len(AWKWARD[case]), result.n_components)
    assert result.k_for(result.recipe) <= result.n_components
    assert result.serves(replace(result.recipe, at_least=1))
    arrays = [result.scores, result.variances, result.explained_variance_ratio, result.spectrum]
    arrays += [result.loadings] if result.has_axes else []
    assert all(np.isfinite(each).all() for each in (*arrays, *result.components.metrics.values()))


@each_method
def test_constant_data_is_refused(method):
    with pytest.raises(InputError, match="constant"):
        fit(np.ones((30, 4)), method)


def kept_neighbors(first, second, k=10):
    near = [np.argsort(((x[:, None] - x) ** 2).sum(axis=2))[:, 1 : k + 1] for x in (first, second)]
    return np.mean([len(set(a) & set(b)) / k for a, b in zip(*near, strict=True)])


@each_method
def test_units_and_offsets_do_not_matter_when_standardised(method):
    offset = 1e6 * METHODS[method].centres
    plain = fit(skewed(), method, k=3)
    changed = fit((skewed() + offset) * np.logspace(-6, 6, 8), method, k=3)
    if method in CHAOTIC:
        assert kept_neighbors(changed.scores, plain.scores) > 0.75
    else:
        np.testing.assert_allclose(outcome(changed), outcome(plain), atol=1e-3)


@each_method
def test_progress_rises_to_one_and_any_report_can_cancel(method):
    fit(skewed(), method, k=3)  # compiles, which reports a varying number of times
    fractions = []
    fit(skewed(), method, Progress(lambda fraction, *_: fractions.append(fraction)), k=3)
    assert (np.diff(fractions) > -1e-12).all()
    assert fractions[-1] == 1
    for moment in {fractions[at] for at in np.linspace(0, len(fractions) - 1, 12).astype(int)}:

        def cancel(fraction, *_, moment=moment):
            if fraction >= moment:
                raise Cancelled

        with pytest.raises(Cancelled):
            fit(skewed(), method, Progress(cancel), k=3)


@each_method
def test_a_large_fit_can_be_cancelled_within_half_a_second(method):
    fit(skewed(), method)
    values, moments = skewed(12_000, 40), [time.monotonic()]

    def listen(*_):
        moments.append(time.monotonic())
        if moments[-1] - moments[0] > 1.0:
            raise Cancelled

    try:
        fit(values, method, Progress(listen))
    except Cancelled:
        moments.append(time.monotonic())
    assert max(later - earlier for earlier, later in pairwise(moments)) < 0.5


@pytest.mark.parametrize(("method", "name"), EACH_OPTION)
def test_every_option_changes_the_result_and_is_checked(method, name):
    option = next(each for each in METHODS[method].options if each.name == name)
    others, values = TRIALS.get((method, name), ({}, option.choices or [option.least]))
    default = fit(skewed(), method, k=3, options=others)
    for value in set(values) - {option.default}:
        recipe = replace(default.recipe, options=others | {name: value})
        assert not default.serves(recipe)
        changed = reduce(default.dataset, recipe, reuse=default)
        assert np.abs(outcome(changed) - outcome(default)).max() > 1e-2
    assert default.serves(replace(default.recipe, options=others | {name: option.default}))
    with pytest.raises(InputError, match=f"{option.title}|nonsense"):
        fit(skewed(), method, options={name: "nonsense"})


@each_method
def test_a_flip_needs_no_new_fit_and_new_rows_land_on_their_twins(method):
    result = fit(skewed(), method, k=2)
    flipped = reduce(result.dataset, replace(result.recipe, flipped=frozenset({1})), reuse=result)
    assert flipped.components is result.components
    assert np.array_equal(flipped.scores[:, :2], result.scores[:, :2] * [1, -1])
    if result.places_new_rows:
        placed = project(flipped, result.dataset, 2).scores[:, :2]
        np.testing.assert_allclose(placed, flipped.scores[:, :2], atol=0.02 * placed.std())
    else:
        with pytest.raises(InputError, match=re.escape(result.method.title)):
            project(result, result.dataset, 2)


@each_method
def test_it_survives_a_project(method, tmp_path):
    result, path = fit(skewed(), method), tmp_path / "work.eigenlens"
    write_project(path, Work(result.dataset, result.recipe, result=result))
    opened = read_project(path).result
    assert_same(opened, result)
    assert opened.serves(result.recipe)


def test_listing_the_methods_imports_no_heavy_library():
    code = (
        "import sys, engine.methods.pipeline; print(*{name.split('.')[0] for name in sys.modules})"
    )
    root = Path(__file__).parents[3]
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert not {"numba", "scipy", "sklearn", "pyarrow"} & set(loaded)
