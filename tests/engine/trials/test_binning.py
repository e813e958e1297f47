import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.samples.reaching import ReachingStream, simulate_reaching
from engine.trials.binning import build, smooth
from engine.trials.conversion import TRIAL_FLAGS, as_trials, raster, trial_options
from engine.trials.source import Samples, Spikes, TrialSource

RAW = {"smooth_ms": 0, "square_root": "no", "least_rate_hz": 0}


def binned(data, spans, events=None, **options):
    spans = np.array(spans, float)
    if not isinstance(data, Samples):
        data = Spikes([np.array(train, float) for train in data])
    n_units = len(data.times_s) if isinstance(data, Spikes) else data.trials[0].shape[1]
    names = [f"unit {number + 1}" for number in range(n_units)]
    numbers = np.arange(len(spans)) + 1
    source = TrialSource(data, names, numbers, spans, spans[:, 0], {}, events or {})
    return build("test", source, RAW | options, SILENT)


@pytest.fixture(scope="module")
def reaching():
    return simulate_reaching()


@pytest.mark.parametrize("start", [0, 1234.567])
def test_a_spike_on_an_edge_belongs_to_the_later_bin(start):
    dataset = binned([start + np.array([0.3, 0.6, 0.7])], [[start, start + 1]], bin_ms=100)
    assert dataset.values[:, 0].tolist() == [0, 0, 0, 1, 0, 0, 1, 1, 0, 0]
    assert not any("whole bins" in note for note in dataset.notes)


def test_only_whole_bins_are_kept_and_the_rest_is_reported():
    dataset = binned([[0.5, 1.9, 2.5]], [[0, 3]], bin_ms=2000)
    assert dataset.values.tolist() == [[2, 1.0]]
    assert any("1,000 ms" in note for note in dataset.notes)


def test_a_silent_unit_is_left_out_by_name():
    dataset = binned([[0.1], [], [0.2, 0.3]], [[0, 1]])
    names = [column.name for column in dataset.columns]
    assert names == ["trial", "condition", "time_s", "unit 1", "unit 3"]
    assert "Left out 1 unit with no spikes: unit 2." in dataset.notes
    assert raster(dataset, 0)[1].tolist() == [0, 1, 1]


def test_aligned_counts_are_those_of_a_histogram():
    train = np.sort(np.random.default_rng(0).uniform(0, 9, 900))
    events = {"go": np.array([1.013, np.nan, 7.5])}
    spans = [[0, 3], [3, 6], [6, 9]]
    dataset = binned([train], spans, events, align="go", from_ms=-200, to_ms=400)
    edges = np.linspace(-0.2, 0.4, 31)
    expected = [np.histogram(train - go, edges)[0] for go in (1.013, 7.5)]
    np.testing.assert_array_equal(dataset.values[:, 0], np.concatenate(expected))
    np.testing.assert_allclose(dataset.trials.times_s[:30], edges[1:] - 0.01, atol=1e-12)
    assert dataset.trials.numbers.tolist() == [1, 3]
    assert "Left out 1 trial with no go: 2." in dataset.notes


def test_every_bin_holds_as_many_samples():
    dataset = binned(Samples([np.ones((100, 1))], 0.003, are_counts=True), [[0, 0.3]])
    assert set(dataset.values[:, 0]) == {7}
    assert dataset.trials.bin_s == pytest.approx(0.021)


def test_smoothing_is_gaussian_and_stays_within_trials():
    values = np.random.default_rng(0).normal(size=(700, 3))
    smoothed = smooth(values, np.array([0, 5, 700]), 2.5)
    for rows in (slice(0, 5), slice(5, 700)):
        blurred, weights = (
            gaussian_filter1d(each, 2.5, axis=0, mode="constant")
            for each in (values[rows], np.ones_like(values[rows]))
        )
        np.testing.assert_allclose(smoothed[rows], blurred / weights, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"from_ms": 300, "to_ms": 100}, "must end after it starts"),
        ({"from_ms": 2_000_000_000}, "No whole bin"),
        ({"bin_ms": 1}, "Use wider bins"),
        ({"bin_ms": 0}, "must be from 1"),
        ({"align": "go"}, "can be start, not go"),
        ({"condition": "side"}, "can be none, not side"),
        ({"bin_ms": 10_000, "least_rate_hz": 5}, "No unit reaches 5 Hz"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        binned([[0.1]], [[0, 1e6]], **options)


def test_three_components_recover_the_simulated_latents(reaching):
    values = reaching.dataset.values[:, reaching.dataset.starting_slots]
    scores = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)[0][:, :3]
    latents = reaching.latents - reaching.latents.mean(axis=0)
    assert (((scores.T @ latents) ** 2).sum(axis=0) / (latents**2).sum(axis=0)).min() > 0.9


def test_the_raster_holds_the_spikes_that_were_binned(reaching):
    dataset = as_trials(reaching.dataset, options={"align": "go", "bin_ms": 50})
    trials, (times, units) = dataset.trials, raster(dataset, 7)
    rows = trials.rows_of(7)
    edges = np.append(trials.times_s[rows] - 0.025, trials.times_s[rows][-1] + 0.025)
    counts = np.histogram2d(times, units, [edges, np.arange(51)])[0]
    np.testing.assert_allclose(np.sqrt(counts), trials.unsmoothed[rows, :50])
    assert counts.sum() == len(times)
    assert not trials.events["go"].any()


def test_the_defaults_on_offer_are_those_in_use(reaching):
    defaults = {option.name: option.default for option in trial_options(reaching.dataset)}
    assert defaults.keys() <= {flag.name for flag in TRIAL_FLAGS}
    assert max(len(flag.title) for flag in TRIAL_FLAGS) <= 12
    again = as_trials(reaching.dataset, options=defaults)
    np.testing.assert_array_equal(again.values, reaching.dataset.values)


def test_the_stream_is_the_same_however_it_is_cut():
    stream = ReachingStream(8, 1000, 1)
    pieces = np.concatenate([stream.next(size) for size in (1, 0, 2999, 2000)])
    np.testing.assert_allclose(pieces, ReachingStream(8, 1000, 1).next(5000), atol=1e-9)


def test_a_trial_in_which_recording_seems_to_pause_is_named():
    trains = np.sort(np.random.default_rng(0).uniform(0, 12, (20, 240)))
    spans = [[0, 3], [3, 6], [6, 9], [9, 12]]

    def notes(first_s, last_s):
        kept = [train[(train < first_s) | (train > last_s)] for train in trains]
        return " ".join(binned(kept, spans).notes)

    assert "No unit fires for 1 s or more in 1 trial (3)" in notes(6.5, 8)
    assert "No unit fires" not in notes(5.3, 6.7)  # under a second of either trial
