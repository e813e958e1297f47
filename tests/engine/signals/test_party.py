from itertools import combinations, product
from math import dist

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve

from engine.core.errors import InputError
from engine.samples.party import Party, built_in_voices, mix, random_mixing, read_voice
from engine.signals.bss_eval import score
from engine.signals.room_simulation import default_room, impulse_responses


def test_five_unrelated_voices_speak_for_twelve_seconds():
    voices = built_in_voices()
    samples = np.array([voice.samples for voice in voices])
    assert samples.shape == (5, 12 * voices[0].rate_hz)
    assert abs(np.corrcoef(samples) - np.eye(5)).max() < 0.03
    half_seconds = samples.reshape(5, 24, -1).std(axis=2)
    assert (half_seconds > 0.1 * samples.std(axis=1, keepdims=True)).all()


@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (3, 3), (5, 5), (8, 5)])
def test_random_matrices_are_seeded_short_and_well_conditioned(shape):
    matrices = np.array([random_mixing(*shape, seed) for seed in range(20)])
    assert np.array_equal(matrices[3], random_mixing(*shape, 3))
    assert np.array_equal(matrices, matrices.round(2))
    assert len(np.unique(matrices, axis=0)) == 20
    assert np.linalg.cond(matrices).max() < 5


def test_a_matrix_party_is_the_matrix_times_the_voices_and_never_clips():
    voices, mixing = built_in_voices()[:3], 9 * random_mixing(4, 3, 0)
    party = mix(Party(voices, mixing, None))
    truth = party.signal.truth
    sources = truth.images / mixing[0][:, None]
    assert abs(party.values - (mixing @ sources).T).max() < 1e-6
    assert np.corrcoef(sources[1], voices[1].samples)[0, 1] > 0.999_999
    assert 0.5 < abs(party.values).max() <= 1
    assert np.array_equal(truth.mixing, mixing)
    assert party.name == "Cocktail party" and "simulated" in party.notes[0]


def test_a_room_party_is_the_voices_convolved_with_the_room():
    voices, room = built_in_voices()[:2], default_room(2, 3)
    party = mix(Party(voices, None, room))
    responses, images = impulse_responses(room, 16_000), party.signal.truth.images
    dry = np.array([voice.samples for voice in voices])
    wet = fftconvolve(dry[None], responses, axes=2)[..., : party.n_rows]
    gains = images.std(axis=1) / wet[0].std(axis=1)
    assert abs(party.values - np.einsum("s,mst->tm", gains, wet)).max() < 1e-4
    assert abs(images.sum(axis=0) - party.values[:, 0]).max() < 1e-5
    assert party.signal.truth.mixing is None


def test_everything_in_a_default_room_is_inside_and_far_enough_apart_to_drag():
    for n_speakers, n_microphones in product(range(1, 6), range(1, 9)):
        room = default_room(n_speakers, n_microphones)
        points = room.speakers_m + room.microphones_m
        assert min(dist(*pair) for pair in combinations(points, 2)) > 0.45
        assert np.all((np.array(points) > 0.3) & (np.array(points) < np.array(room.size_m) - 0.3))


def test_a_voice_that_the_first_channel_misses_can_still_be_scored():
    party = mix(Party(built_in_voices()[:2], np.eye(2), None))
    scores = score(party.signal.truth, party.values.T, party.values[:, 0])
    assert [(each.estimate, each.sdr_db > 80) for each in scores] == [(0, True), (1, True)]


def test_an_own_clip_joins_the_party_and_the_notes_say_how(tmp_path):
    clip = np.sin(2 * np.pi * 440 * np.arange(44_100) / 44_100)[:, None] * [0.01, 0.5]
    soundfile.write(tmp_path / "me.wav", clip, 44_100)
    party = mix(Party((built_in_voices()[0], read_voice(tmp_path / "me.wav")), np.eye(2), None))
    assert party.signal.truth.names == ("English", "me")
    assert abs(np.fft.rfft(party.values[:16_000, 1])).argmax() == 440
    assert all(word in " ".join(party.notes) for word in ("channel 2", "Resampled", "silence"))


def test_a_long_clip_is_cut_and_silence_or_a_table_is_no_voice(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.full(61_000, 0.1), 1000)
    long = read_voice(tmp_path / "long.wav")
    assert len(long.samples) == 60_000 and "first 60 s" in long.notes[0]
    soundfile.write(tmp_path / "quiet.wav", np.zeros(1000), 8000)
    (tmp_path / "table.csv").write_text("a,b\n1,2\n3,5\n")
    for name, message in (("quiet.wav", "is silent"), ("table.csv", "not a sound file")):
        with pytest.raises(InputError, match=message):
            read_voice(tmp_path / name)


@pytest.mark.parametrize("mixing", [np.eye(3), np.array([[1, np.nan], [0, 1]])])
def test_an_unfit_matrix_is_refused(mixing):
    with pytest.raises(InputError, match="mixing matrix"):
        mix(Party(built_in_voices()[:2], mixing, None))
