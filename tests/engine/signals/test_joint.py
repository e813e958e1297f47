import numpy as np
from numpy.testing import assert_allclose

from engine.samples import sample
from engine.signals.joint import joint_steps
from engine.signals.separation import pick_channels, separate


def test_a_square_becomes_a_parallelogram_and_returns():
    dataset = sample("square").load()
    channels = pick_channels(dataset, dataset.roles)
    truth, mixed, whitened, separated = joint_steps(channels, (0, 1), separate(channels, {}))
    for square in (truth, separated):
        assert_allclose(np.abs(square.points).max(axis=1), np.sqrt(3), rtol=0.04)
    assert np.corrcoef(mixed.points)[0, 1] > 0.5
    assert_allclose(np.cov(whitened.points), np.eye(2), atol=1e-3)

    def cosines(first, second):
        return np.abs(
            (first / np.linalg.norm(first, axis=0)).T @ (second / np.linalg.norm(second, axis=0))
        )

    assert_allclose(cosines(mixed.ica, dataset.signal.truth.mixing).max(axis=1), 1, atol=1e-3)
    assert cosines(mixed.pca, mixed.pca)[0, 1] < 1e-9
    assert cosines(whitened.ica, whitened.ica)[0, 1] < 0.05
