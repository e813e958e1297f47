import numpy as np
import pytest
from scipy.signal import resample_poly

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.signals.rooms import separate_room
from tests.engine.signals.scenes import RATE_HZ, error_db, images, mixture, voices, worst_error_db


@pytest.fixture(scope="module")
def heard():
    return images(voices() * [[1], [3]])


@pytest.fixture(scope="module")
def result(heard):
    return separate_room(mixture(heard), RATE_HZ)


def says(result, words):
    return any(words in note for note in result.notes)


def test_sources_are_what_the_first_microphone_hears_loudest_first(heard, result):
    assert result.sources.dtype == np.float32
    assert error_db(result.sources[0], heard[1, :, 0]) < -20
    assert error_db(result.sources[1], heard[0, :, 0]) < -12
    np.testing.assert_allclose(result.explained_variance_ratio, [0.9, 0.1], atol=0.01)
    assert result.converged
    assert says(result, f"frames of {result.frame:,} samples")
    assert result.frequencies_hz[-1] == RATE_HZ / 2
    assert result.unmixing.shape == result.mixing.shape == (len(result.frequencies_hz), 2, 2)


def test_muting_leaves_the_other_source_at_every_microphone(heard, result):
    samples = mixture(heard)
    np.testing.assert_array_equal(result.without(samples, []), samples)
    assert error_db(result.without(samples, [1]), heard[1]) < -20


@pytest.mark.parametrize("gain", [1e-20, 1e20])
def test_gain_changes_nothing(heard, result, gain):
    scaled = separate_room(mixture(heard * gain), RATE_HZ)
    assert error_db(scaled.sources / gain, result.sources) < -50


def test_an_offset_belongs_to_no_source(heard):
    sources = separate_room(mixture(heard) + np.float32([2, -1]), RATE_HZ).sources
    assert worst_error_db(sources[:, 8000:-8000], heard[:, 8000:-8000]) < -12


def test_ilrma_at_a_given_frame_repeats_with_its_seed(heard):
    first, second = (
        separate_room(mixture(heard), RATE_HZ, algorithm="ilrma", frame=4000) for _ in range(2)
    )
    assert (first.algorithm, first.frame) == ("ilrma", 4000)
    assert worst_error_db(first.sources, heard) < -10
    np.testing.assert_array_equal(first.sources, second.sources)


@pytest.mark.parametrize(("n_sources", "n_channels"), [(2, 3), (2, 4), (3, 3), (3, 4)])
def test_the_sources_are_counted(n_sources, n_channels):
    heard = images(voices(n_sources), n_channels)
    result = separate_room(mixture(heard), RATE_HZ)
    assert len(result.sources) == n_sources
    assert worst_error_db(result.sources, heard) < -10
    assert says(result, "sources were found") == (n_sources < n_channels)


def test_stronger_echoes():
    heard = images(voices(), echo=0.03)
    assert worst_error_db(separate_room(mixture(heard), RATE_HZ).sources, heard) < -12


def test_one_source_can_be_asked_for(heard):
    result = separate_room(mixture(heard), RATE_HZ, n_sources=1)
    assert len(result.sources) == 1
    assert error_db(result.sources[0], heard[1, :, 0]) < -12
    assert says(result, "of the power is in no")


def test_silent_and_copied_channels_cap_the_sources(heard):
    def widened(pair):
        return np.c_[0 * pair[:, 0], pair, -0.5 * pair[:, 1]]

    samples = widened(mixture(heard))
    result = separate_room(samples, RATE_HZ, n_sources=4)
    assert len(result.sources) == 2
    assert worst_error_db(result.sources, heard) < -12
    assert error_db(result.without(samples, [1]), widened(heard[1])) < -20
    assert says(result, "Channel 1 was left out, being silent")
    assert says(result, "Channel 4 was left out, being a copy")
    assert says(result, "at most 2 sources, not 4")


FAINT = pytest.mark.xfail(reason="the faint voice is given the loud one's band at 80 to 130 Hz")


@pytest.mark.parametrize("louder", [1, pytest.param(3, marks=FAINT)])
def test_empty_bands_and_digital_silence(louder):
    heard = images(voices() * [[1], [louder]])
    heard = np.pad(resample_poly(heard, 3, 1, axis=1), ((0, 0), (100_000, 50_000), (0, 0)))
    assert worst_error_db(separate_room(mixture(heard), 48_000).sources, heard) < -12


def test_pure_tones_give_finite_sources():
    phases = 2 * np.pi * np.arange(2 * RATE_HZ) / RATE_HZ
    samples = np.sin(np.c_[500 * phases, 500 * phases + 1, 2000 * phases])
    for algorithm in "auxiva", "ilrma":
        assert np.abs(separate_room(samples, RATE_HZ, algorithm=algorithm).sources).max() < 10


def test_a_long_recording_is_learnt_from_an_excerpt():
    heard = images(
        np.array(
            [
                np.resize(voice[cut:], 90 * RATE_HZ)
                for cut, voice in zip((0, 9001), voices(), strict=True)
            ]
        )
    )
    result = separate_room(mixture(heard), RATE_HZ)
    assert worst_error_db(result.sources, heard) < -20
    assert says(result, "learnt from 60 s")


@pytest.mark.parametrize("algorithm", ["auto", "ilrma"])
def test_two_iterations_do_not_converge(heard, algorithm):
    result = separate_room(mixture(heard), RATE_HZ, algorithm=algorithm, max_iterations=2)
    assert (result.converged, result.iterations) == (False, 2)
    assert says(result, "did not converge")


def test_gaussian_sources_get_a_note(result):
    noises = np.random.default_rng(0).normal(size=(2, 3 * RATE_HZ))
    assert says(separate_room(mixture(images(noises)), RATE_HZ), "cannot be told apart")
    assert not says(result, "cannot be told apart")


@pytest.mark.parametrize(
    ("spoil", "settings", "words"),
    [
        (lambda samples: samples[:4000], {}, "too short"),
        (lambda samples: np.pad(samples[9000:9500], ((0, 50_000), (0, 0))), {}, "too short"),
        (lambda samples: samples[:, :1], {}, "2 to 16 channels"),
        (lambda samples: samples[:, [0, 0]], {}, "Only channel 1"),
        (lambda samples: samples * 0, {}, "silent"),
        (lambda samples: samples * np.nan, {}, "not finite"),
        (np.asarray, {"frame": 32_768}, "frame must be"),
        (np.asarray, {"n_sources": 0}, "at least 1"),
        (np.asarray, {"algorithm": "pca"}, "auxiva or ilrma"),
    ],
)
def test_refusals_name_the_cause(heard, spoil, settings, words):
    with pytest.raises(InputError, match=words):
        separate_room(spoil(mixture(heard)), RATE_HZ, **settings)


def test_progress_never_falls_and_can_cancel():
    samples, seen = mixture(images(voices(), 3)), []
    separate_room(samples, RATE_HZ, progress=Progress(lambda done, *_: seen.append(done)))
    assert np.diff(seen).min() > -1e-9
    assert seen[-1] > 0.95

    def cancel(done, *_):
        if done > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        separate_room(samples, RATE_HZ, progress=Progress(cancel))
