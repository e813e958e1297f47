from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import Column, Dataset
from engine.data.recipe import Recipe, Scale
from engine.readers import read
from engine.samples.reaching import simulate_reaching
from engine.trials.conversion import as_trials
from engine.trials.latents import choose_dimension, fit_latents
from engine.trials.latents.means import condition_means
from tests import stand_ins

METHODS = ["pca", "pca-means", "fa", "gpfa"]


@pytest.fixture(scope="module")
def reaching():
    return simulate_reaching(n_trials=64)


def centred(dataset, **changes):
    return Recipe(dataset.roles, Scale.NONE, **changes)


def with_values(dataset, change):
    values, unsmoothed = dataset.values.copy(), dataset.trials.unsmoothed.copy()
    change(values)
    change(unsmoothed)
    return replace(dataset, values=values, trials=replace(dataset.trials, unsmoothed=unsmoothed))


def recording(channels):
    values = np.column_stack([np.arange(len(channels)) * 0.02, channels])
    names = ["time_s", *(f"sensor {index}" for index in range(channels.shape[1]))]
    columns = tuple(Column(name, slot=slot) for slot, name in enumerate(names))
    return as_trials(Dataset("sensors", values, columns), None, {"smooth_ms": 40})


@pytest.mark.parametrize("method", METHODS)
def test_known_latents_are_recovered_on_orthonormal_axes(reaching, method):
    dataset, truth = reaching
    latents = fit_latents(dataset, centred(dataset), {"method": method})
    design = np.column_stack([latents.values, np.ones(len(truth))])
    assert latents.converged
    assert (np.linalg.lstsq(design, truth)[1] / len(truth) / truth.var(axis=0) < 0.06).all()
    assert_allclose(latents.axes.T @ latents.axes, np.eye(3), atol=1e-10)
    assert (np.diff(latents.explained_variance_ratio) <= 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_cross_validation_finds_the_true_dimension(reaching, method):
    dimension = choose_dimension(reaching.dataset, centred(reaching.dataset), {"method": method})
    assert dimension.best == 3
    assert len(dimension.ks) == len(dimension.scores) == len(dimension.errors) > 3


def test_pca_matches_scikit_learn(reaching):
    dataset = reaching.dataset
    latents = fit_latents(dataset, centred(dataset), {"k": 4})
    peer = PCA(4, svd_solver="full")
    scores = peer.fit_transform(dataset.values[:, dataset.starting_slots])
    assert_allclose(np.abs(latents.values), np.abs(scores), atol=1e-8)
    assert_allclose(latents.explained_variance_ratio, peer.explained_variance_ratio_)


@pytest.mark.parametrize("method", METHODS)
def test_an_excluded_row_keeps_its_whole_trial_out_of_the_fit(reaching, method):
    dataset = reaching.dataset
    rows = dataset.trials.rows_of(5)
    recipe = centred(dataset, excluded=np.array([rows.start + 3]))
    spoilt = with_values(dataset, lambda values: values[rows].fill(50))
    clean, other = (fit_latents(each, recipe, {"method": method}) for each in (dataset, spoilt))
    assert_allclose(clean.axes, other.axes, atol=1e-6)
    assert 5 not in clean.kept
    assert len(clean.values) == dataset.n_rows
    assert any("1 trial that you excluded" in note and "6" in note for note in clean.notes)


@pytest.mark.parametrize("method", METHODS)
def test_a_refit_follows_the_earlier_signs_by_unit_name(reaching, method):
    dataset = reaching.dataset
    first = fit_latents(dataset, centred(dataset), {})
    axes = first.axes * [-1, 1, -1]
    like = replace(first, axes=axes[::-1], unit_names=first.unit_names[::-1])
    rebinned = as_trials(dataset, None, {"bin_ms": 40})
    second = fit_latents(rebinned, centred(rebinned), {"method": method}, like=like)
    assert ((second.axes * axes).sum(axis=0) > 0.7).all()


def test_axes_of_nearly_equal_variance_keep_their_places():
    phase = np.linspace(0, 20 * np.pi, 2000)
    circle = np.column_stack([np.cos(phase), np.sin(phase)])
    before, after = recording(circle * [1.02, 1]), recording(circle * [1, 1.02])
    first = fit_latents(before, centred(before), {})
    second = fit_latents(after, centred(after), {}, like=first)
    assert_allclose(second.axes, first.axes, atol=0.05)


def test_means_do_not_jump_where_trials_end(reaching):
    trials = reaching.dataset.trials
    levels = np.repeat(np.arange(len(trials)), np.diff(trials.starts))
    values = (levels + 2 * trials.times_s)[:, None]
    for mean in condition_means(trials, np.arange(len(trials)), values, SILENT):
        members = np.flatnonzero(trials.conditions.codes == mean.condition)
        assert_allclose(mean.values[:, 0], members.mean() + 2 * mean.times_s)
        firsts = trials.times_s[trials.starts[members]]
        assert mean.times_s[0] == np.sort(firsts)[len(members) // 2 - 1]
        assert mean.events["go"] == np.median(trials.events["go"][members])


def test_a_unit_silent_in_one_fold_is_left_out_by_name(reaching):
    dataset = with_values(reaching.dataset, lambda values: values[20:, 6].fill(0))
    dimension = choose_dimension(dataset, centred(dataset), {"method": "fa"})
    assert np.isfinite(dimension.scores).all()
    assert dimension.notes[0].endswith(": unit 7.")


@pytest.mark.parametrize("method", METHODS)
def test_one_long_noiseless_recording_with_a_stuck_channel(method):
    phase = np.linspace(0, 30, 700)
    waves = np.column_stack([np.cos(phase), np.sin(phase)])
    mixed = waves @ np.random.default_rng(0).normal(size=(2, 5))
    dataset = recording(np.column_stack([mixed, np.full(700, 3.7)]))
    latents = fit_latents(dataset, Recipe(dataset.roles), {"method": method, "k": 2})
    assert "sensor 5" not in latents.unit_names
    assert latents.explained_variance_ratio.sum() > 0.98
    with pytest.raises(InputError, match="at least two"):
        choose_dimension(dataset, Recipe(dataset.roles), {"method": method})


def test_a_fit_that_is_cut_short_says_so(reaching):
    options = {"method": "gpfa", "max_iterations": 2}
    latents = fit_latents(reaching.dataset, centred(reaching.dataset), options)
    assert not latents.converged
    assert "did not converge in 2 iterations" in latents.notes[-1]


def test_excluding_every_trial_is_refused(reaching):
    dataset = reaching.dataset
    with pytest.raises(InputError, match="Every trial"):
        fit_latents(dataset, centred(dataset, excluded=np.arange(dataset.n_rows)), {})


def assert_conditions_are_told_apart(path, method, binning, least):
    dataset = as_trials(read(path), None, binning)
    latents = fit_latents(dataset, centred(dataset), {"method": method, "k": 6})
    trials = dataset.trials
    features = [latents.values[trials.rows_of(trial)].mean(axis=0) for trial in latents.kept]
    accuracy = cross_val_score(LinearDiscriminantAnalysis(), features, trials.conditions.codes)
    assert accuracy.mean() > least


@pytest.mark.parametrize("method", ["pca", "fa", "gpfa"])
def test_a_linear_classifier_tells_simulated_conditions_apart(tmp_path, method):
    binning = {"align": "cue_start_time", "condition": "type", "from_ms": -500, "to_ms": 500}
    assert_conditions_are_told_apart(stand_ins.spikes_nwb(tmp_path), method, binning, 0.95)


@pytest.mark.parametrize("method", ["pca", "fa", "gpfa"])
@pytest.mark.parametrize(
    ("name", "binning", "least"),
    [
        ("ex2_rawspiketrains.mat", {}, 0.95),
        (
            "sub-anm372904_ses-20170619.nwb",
            {"align": "cue_start_time", "condition": "type", "from_ms": -500, "to_ms": 500},
            0.8,
        ),
    ],
)
def test_a_linear_classifier_tells_real_conditions_apart(shared, method, name, binning, least):
    assert_conditions_are_told_apart(shared / "neural" / name, method, binning, least)
