import numpy as np
import pytest
from picard import picard
from sklearn.decomposition import FastICA

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.ica import ALGORITHMS, amari_index, high_pass, unmix
from engine.samples.party import built_in_voices

each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def mixture(n_peaked=2, n_flat=2, n_channels=None, n_rows=20_000, seed=0):
    """Samples, their unit-variance Laplace and uniform sources, and the mixing matrix."""
    random = np.random.default_rng(seed)
    peaked, flat = random.laplace(size=(n_peaked, n_rows)), random.random((n_flat, n_rows)) - 0.5
    sources = np.vstack([peaked, flat])
    sources /= sources.std(axis=1, keepdims=True)
    mixing = random.normal(size=(n_channels or len(sources), len(sources)))
    return (mixing @ sources).T, sources, mixing


def worst_match(found, sources):
    return np.abs(np.corrcoef(sources, found)[: len(sources), len(sources) :]).max(axis=1).min()


@each_algorithm
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kinds", [(4, 0), (0, 4), (5, 5)])
def test_peaked_and_flat_sources_are_recovered(algorithm, seed, kinds):
    samples, sources, mixing = mixture(*kinds, seed=seed)
    found = unmix(samples, algorithm=algorithm, seed=seed)
    assert (found.converged, found.notes) == (True, ())
    assert worst_match(found.sources(samples), sources) > 0.998
    assert amari_index(found.unmixing, mixing) < 0.015


@each_algorithm
@pytest.mark.parametrize("seed", range(4))
def test_five_real_voices(algorithm, seed):
    voices = np.array([voice.samples for voice in built_in_voices()])
    samples = voices.T @ np.random.default_rng(seed).normal(size=(5, 5))
    found = unmix(samples, algorithm=algorithm)
    assert found.converged
    assert worst_match(found.sources(samples), voices) > 0.995


def test_fastica_agrees_with_scikit_learn():
    samples, _, _ = mixture(n_rows=3000)
    peer = FastICA(tol=1e-12, max_iter=1000, random_state=0).fit(samples)
    assert amari_index(unmix(samples, algorithm="fastica").unmixing, peer.mixing_) < 1e-4


def test_infomax_agrees_with_picard():
    samples, _, _ = mixture(4, 0, n_rows=3000)
    whitening, weights, _ = picard(samples.T, ortho=False, extended=False, random_state=0)
    assert amari_index(unmix(samples).unmixing, np.linalg.inv(weights @ whitening)) < 1e-4


@each_algorithm
def test_order_sign_and_scale_do_not_depend_on_the_seed_offset_or_row_order(algorithm):
    samples, _, _ = mixture()
    found = unmix(samples, algorithm=algorithm)
    other = unmix(samples[::-1] + 1e8, algorithm=algorithm, seed=5)
    np.testing.assert_allclose(other.mixing, found.mixing, atol=2e-3)
    np.testing.assert_allclose(found.sources(samples).std(axis=1, ddof=1), 1, atol=1e-5)
    np.testing.assert_allclose(found.unmixing @ found.mixing, np.eye(4), atol=1e-10)
    np.testing.assert_allclose(np.cov(found.whitening @ samples.T), np.eye(4), atol=1e-10)
    assert (found.mixing.max(axis=0) > -found.mixing.min(axis=0)).all()
    assert (np.diff(found.explained_variance_ratio) < 0).all()


@each_algorithm
def test_sources_of_power_nine_and_one_have_shares_of_ninety_and_ten_percent(algorithm):
    _, sources, mixing = mixture(2, 0)
    samples = (mixing / np.linalg.norm(mixing, axis=0) * [1, 3] @ sources).T
    np.testing.assert_allclose(
        unmix(samples, algorithm=algorithm).explained_variance_ratio, [0.9, 0.1], atol=0.01
    )


STORAGE = {
    "float64": lambda samples: samples,
    "float32": lambda samples: (samples + 100).astype(np.float32),
    "float32 widened": lambda samples: samples.astype(np.float32).astype(np.float64),
    "int16": lambda samples: np.rint(samples * 500).astype(np.int16),
    "quiet 16 bits": lambda samples: (np.rint(samples * 40) / 32768).astype(np.float32),
    "16 bits in mixed units": lambda samples: np.rint(samples * 500) * np.logspace(-9, 6, 10),
}


@pytest.mark.parametrize("storage", STORAGE)
def test_an_average_reference_costs_one_source_however_it_is_stored(storage):
    full, _, _ = mixture(10, 0)
    assert len(unmix(STORAGE[storage](full)).explained_variance_ratio) == 10
    samples = STORAGE[storage](full - full.mean(axis=1, keepdims=True))
    found = unmix(samples)
    assert "Found 9 sources, not 10" in found.notes[0]
    assert np.array_equal(found.without(samples, []), samples)
    filtered = high_pass(samples, 100)
    assert len(unmix(filtered, unfiltered=samples).explained_variance_ratio) == 9


@pytest.mark.parametrize(
    "extra", [lambda first: first, np.zeros_like, lambda first: 0 * first + 14.62]
)
def test_a_repeated_or_silent_channel_adds_no_source(extra):
    samples, sources, _ = mixture()
    samples = np.column_stack([samples, extra(samples[:, 0])])
    found = unmix(samples)
    assert "Found 4 sources, not 5" in found.notes[0]
    assert worst_match(found.sources(samples), sources) > 0.998


def test_square_waves_are_not_taken_for_rounding():
    sources = np.random.default_rng(0).choice([-1, 1], (2, 5000))
    samples = sources.T @ [[2, 1], [1, 1]]
    assert worst_match(unmix(samples).sources(samples), sources) > 0.999


def test_fewer_sources_than_channels_leave_the_noise_in_place():
    clean, sources, mixing = mixture(2, 0, n_channels=5)
    noise = 0.01 * np.random.default_rng(1).normal(size=clean.shape)
    samples = clean + noise
    found = unmix(samples, 2)
    quieter = np.linalg.norm(mixing, axis=0).argmin()
    rest = found.without(samples, [0]) - np.outer(sources[quieter], mixing[:, quieter])
    assert found.notes == ()
    assert rest.std() < 0.05
    assert found.without(samples, [0, 1]).std(axis=0).max() == pytest.approx(0.01, rel=0.2)


@each_algorithm
def test_sources_are_found_amid_digital_silence(algorithm):
    _, sources, mixing = mixture(3, 0, n_rows=200_000)
    sources[:, 20_000:] = 0
    sources[0, 200:] = 0
    samples = (mixing @ sources).T
    found = unmix(samples, algorithm=algorithm)
    assert found.converged
    assert worst_match(found.sources(samples), sources) > 0.995


@each_algorithm
def test_an_iteration_limit_is_reported(algorithm):
    found = unmix(mixture()[0], algorithm=algorithm, max_iterations=2)
    assert (found.converged, found.iterations) == (False, 2)
    assert "did not converge" in found.notes[0]


@each_algorithm
@pytest.mark.parametrize("shape", [(500, 2), (5000, 3), (5000, 10), (200_000, 2)])
def test_gaussian_sources_get_a_note(algorithm, shape):
    samples = np.random.default_rng(0).normal(size=shape)
    assert "cannot be told apart" in unmix(samples, algorithm=algorithm).notes[-1]


def test_one_gaussian_source_needs_no_note():
    _, sources, mixing = mixture()
    sources[0] = np.random.default_rng(1).normal(size=sources.shape[1])
    assert unmix((mixing @ sources).T).notes == ()


def test_bad_input_is_named():
    samples, _, _ = mixture()
    with pytest.raises(InputError, match="at least 1"):
        unmix(samples, 0)
    with pytest.raises(InputError, match="no algorithm 'jade'"):
        unmix(samples, algorithm="jade")
    with pytest.raises(InputError, match="silent or constant"):
        unmix(np.ones((100, 2)))
    with pytest.raises(InputError, match="more than 1 sample"):
        unmix(samples[:1])
    samples[17_000, 2] = np.inf
    with pytest.raises(InputError, match=r"Channel 3 .* sample 17,001"):
        unmix(samples)


def test_cancelling_stops_the_search():
    def cancel(fraction, *_):
        if fraction > 0.4:
            raise Cancelled

    with pytest.raises(Cancelled):
        unmix(mixture()[0], progress=Progress(cancel))


def test_amari_index_runs_from_separated_to_evenly_mixed():
    assert amari_index(np.array([[0, -2.0], [5, 0]]), np.eye(2)) == 0
    assert amari_index(np.ones((3, 3)), np.eye(3)) == 1
    assert amari_index(np.array([[1, 0.2], [0, 1]]), np.eye(2)) == pytest.approx(0.1)


def test_high_pass_takes_out_drift_and_shifts_nothing():
    time_s = np.arange(60_000) / 200
    kept = np.column_stack([np.sin(2 * np.pi * 2 * time_s), np.cos(2 * np.pi * 31 * time_s)])
    drift = 1e6 + 3 * np.sin(2 * np.pi * 0.1 * time_s) + time_s
    filtered = high_pass(kept + drift[:, None], 200)
    assert np.abs(filtered - kept)[400:-400].max() < 0.02
    assert np.abs(filtered - kept).max() < 1
    assert not high_pass(np.full((5, 2), 14.62), 200).any()
    with pytest.raises(InputError, match="half the sampling rate"):
        high_pass(kept, 2)
