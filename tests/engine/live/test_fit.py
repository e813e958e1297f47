"""The running fit against batch PCA, and the promise that its axes never flip or jump."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

from engine.live.fit import FASTEST_TURN_DEG_PER_S, RunningFit, RunningMoments
from engine.live.stream import RingBuffer

RATE_HZ, STEP = 1000, 10


def mixed(n_samples, deviations, n_channels=40, seed=0):
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.standard_normal((n_channels, len(deviations))))[0]
    latents = random.standard_normal((n_samples, len(deviations))) * deviations
    return latents @ axes.T + 0.3 * random.standard_normal((n_samples, n_channels))


def feed(fit, samples):
    """The axes after each chunk."""
    seen = []
    for start in range(0, len(samples), STEP):
        fit.moments.add(samples[start : start + STEP])
        fit.turn(STEP / RATE_HZ)
        seen.append(fit.axes)
    return np.array(seen)


@pytest.mark.parametrize("standardise", [False, True])
def test_it_converges_to_the_batch_fit(standardise):
    samples = mixed(4000, [6, 4, 2.5, 1]) + 1e6
    fit = RunningFit(40, RATE_HZ, np.inf, standardise)
    feed(fit, samples)
    for _ in range(300):
        fit.turn(0.03)
    scaled = (samples - samples.mean(axis=0)) / (samples.std(axis=0) if standardise else 1)
    batch = PCA(3, svd_solver="full").fit(scaled)
    signs = np.sign(np.sum(fit.axes * batch.components_.T, axis=0))
    assert fit.axes * signs == pytest.approx(batch.components_.T, abs=1e-7)
    assert fit.explained_variance_ratio == pytest.approx(batch.explained_variance_ratio_, rel=1e-7)
    assert fit.project(samples) * signs == pytest.approx(batch.transform(scaled), abs=1e-5)


def test_forgetting_is_an_exponential_weight_however_the_stream_is_cut():
    samples = mixed(900, [3, 1], 5)
    moments = RunningMoments(5, RATE_HZ, 0.2)
    for chunk in np.split(samples, [1, 1, 8, 500, 501]):
        moments.add(chunk)
    weights = np.exp(-np.arange(900)[::-1] / 200)
    assert moments.mean == pytest.approx(np.average(samples, 0, weights))
    expected = np.cov(samples.T, aweights=weights, ddof=0)
    assert moments.scatter / moments.weight == pytest.approx(expected)


@pytest.mark.parametrize("n_channels", [3, 40])
@pytest.mark.parametrize("seed", range(4))
def test_axes_glide_to_a_new_state_without_a_flip_or_a_jump(n_channels, seed):
    before, after = (mixed(7000, [9, 5, 2.5], n_channels, 2 * seed + each) for each in (0, 1))
    fit = RunningFit(n_channels, RATE_HZ, 0.7)
    seen = feed(fit, np.vstack([before[:2000], after]))
    turns_deg = np.degrees(np.arccos((seen[1:] * seen[:-1]).sum(axis=1).clip(-1, 1)))
    assert turns_deg.max() <= 1.01 * FASTEST_TURN_DEG_PER_S * STEP / RATE_HZ
    assert fit.axes.T @ fit.axes == pytest.approx(np.eye(3), abs=1e-12)
    assert np.abs(PCA(3).fit(after).components_ @ fit.axes).diagonal().min() > 0.98


def test_frozen_axes_hold_while_their_shares_fall():
    fit, probe = RunningFit(40, RATE_HZ, 0.3), mixed(5, [1])
    feed(fit, mixed(1000, [6, 4, 2]))
    fit.frozen, latents, share = True, fit.project(probe), fit.explained_variance_ratio.sum()
    feed(fit, mixed(2000, [6, 4, 2], seed=1) + 5)
    assert np.array_equal(fit.project(probe), latents)
    assert fit.explained_variance_ratio.sum() < share / 3


def test_a_channel_that_starts_dead_spoils_nothing():
    samples = mixed(2000, [6, 4, 2]) + 1000
    samples[:1000, 7] = np.nan
    fit = RunningFit(40, RATE_HZ, np.inf)
    feed(fit, samples)
    assert fit.moments.mean == pytest.approx(np.nanmean(samples, axis=0))
    filled = np.where(np.isnan(samples), fit.moments.mean, samples)
    assert np.abs(PCA(3).fit(filled).components_ @ fit.axes).diagonal().min() > 0.99
    assert np.abs(fit.project(samples[-100:])).max() < 30


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("n_channels", [1, 2, 20])
def test_constant_channels_give_zero(n_channels, standardise):
    fit, samples = RunningFit(n_channels, RATE_HZ, 1, standardise), np.full((200, n_channels), 0.1)
    feed(fit, samples)
    assert fit.project(samples) == pytest.approx(np.zeros((200, 3)), abs=1e-12)


def test_the_ring_keeps_the_newest_rows_in_order():
    ring, rows = RingBuffer(7, 2), np.arange(120.0).reshape(60, 2)
    for chunk in np.split(rows, [0, 3, 7, 9, 30, 37, 38]):
        ring.write(chunk)
        assert np.array_equal(ring.copy(), rows[: ring.n_written][-7:])
    assert ring.n_written == 60
