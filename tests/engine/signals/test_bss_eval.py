import numpy as np
import pytest
from mir_eval.separation import bss_eval_sources

from engine.data.dataset import Truth
from engine.samples.party import Party, built_in_voices, mix
from engine.signals.bss_eval import LIMIT_DB, score
from engine.signals.room_simulation import default_room


@pytest.fixture(scope="module")
def truth():
    whole = mix(Party(built_in_voices()[:3], None, default_room(3, 3))).signal.truth
    return Truth(whole.names, whole.images[:, :40_000])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_scores_equal_those_of_mir_eval(truth):
    images, mixture = truth.images.astype(float), truth.images.sum(axis=0)
    estimates = np.array([[0.1, 1, 0.2], [0.02, 0.01, -2], [0.5, 0.2, 0.1]]) @ images
    estimates += 0.3 * np.roll(estimates, 40, axis=1) + 0.1 * np.roll(estimates, 900, axis=1)
    sdr, sir, _, matches = bss_eval_sources(images, estimates)
    sdr_before, sir_before, _, _ = bss_eval_sources(images, np.array([mixture] * 3), False)
    scores = score(truth, estimates, mixture)
    assert [each.estimate for each in scores] == list(matches) == [2, 0, 1]
    ours = [[each.sdr_db, each.sir_db, each.sdr_gain_db, each.sir_gain_db] for each in scores]
    assert np.transpose(ours) == pytest.approx(
        np.array([sdr, sir, sdr - sdr_before, sir - sir_before]), abs=0.001
    )


def test_too_few_estimates_leave_a_source_unmatched(truth):
    scores = score(truth, truth.images[[2, 0]], truth.images.sum(axis=0))
    assert [each.estimate for each in scores] == [1, None, 0]
    assert scores[0].sdr_db == LIMIT_DB


def test_silent_and_repeated_sources_and_silent_estimates_give_finite_scores(truth):
    images = truth.images[[0, 0, 1]] * np.float32([[1], [1], [0]])
    scores = score(Truth(truth.names, images), images[::-1], images[0])
    assert [each.sdr_db for each in scores] == [LIMIT_DB, LIMIT_DB, -LIMIT_DB]
    assert np.isfinite([each.sir_gain_db for each in scores]).all()
