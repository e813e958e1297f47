"""Gaussian-process factor analysis (GPFA): factors that are smooth in time.

Yu, Cunningham, Santhanam, Ryu, Shenoy and Sahani (2009), "Gaussian-process factor analysis for
low-dimensional single-trial analysis of neural population activity".

The units are first reduced to k whitened signals that hold all they say about the latents. With
time as the outer index, a short trial's covariance is the top left corner of a long one's, and so
is its inverse Cholesky factor. One factorisation therefore serves trials of every length.
"""

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.progress import Progress
from engine.core.threads import single_threaded_blas
from engine.trials.latents.accelerated_em import EmRun, Limits, Model, accelerated_em
from engine.trials.latents.factors import LEAST_NOISE, LOG_TWO_PI, fit_factors

ROUGHNESS = 1e-3  # the share of a latent's variance that is independent from bin to bin
SHORT_SEGMENT = 20
_LONGEST_SEGMENT = 200
_LARGEST_COVARIANCE = 1000
_FIRST_TIMESCALE_BINS = 5.0
_LOG_TIMESCALE_RANGE = (np.log(0.1), np.log(10_000))
_LONGEST_LOG_STEP = 0.5
_STARTING_FIT = Limits(200, 1e-6)


def longest_segment(k: int) -> int:
    """The most bins that are solved as one piece."""
    return min(max(_LARGEST_COVARIANCE // k, SHORT_SEGMENT), _LONGEST_SEGMENT)


def cut(lengths: Ints, longest: int) -> Ints:
    """The lengths after cutting each trial into nearly equal pieces of at most `longest`."""
    pieces = -(-lengths // longest)
    place = np.arange(pieces.sum()) - np.repeat(pieces.cumsum() - pieces, pieces)
    return np.asarray((np.repeat(lengths, pieces) + place) // np.repeat(pieces, pieces))


class Posterior:
    """What `model` makes of `values` (n_rows, n_units): trials of `lengths`, one after another."""

    def __init__(self, model: Model, values: Floats, lengths: Ints) -> None:
        from scipy.linalg.lapack import dpotrf, dtrtri

        self._model, self._values = model, values
        n_bins, k = int(lengths.max()), model.loadings.shape[1]
        self._present = np.arange(n_bins) < lengths[:, None]
        deviations = np.exp(model.log_noise / 2)
        basis, self._mixing = np.linalg.qr(model.loadings / deviations[:, None])
        whitening = basis / deviations[:, None]
        self._signals = values @ whitening - model.offsets @ whitening

        bins = np.arange(n_bins)
        self._lags = np.abs(bins[:, None] - bins)
        self._squared_lags = (bins / np.exp(model.log_timescales)[:, None]) ** 2
        # Floored, as numbers near underflow slow the factorisation many times over.
        self._smooth = (1 - ROUGHNESS) * np.exp(-np.minimum(self._squared_lags / 2, 60))
        kernels = self._smooth + ROUGHNESS * (bins == 0)
        blocks = np.einsum("ai,bi,it->tab", self._mixing, self._mixing, kernels)
        blocks[0] += np.eye(k)
        covariance = blocks[self._lags].transpose(0, 2, 1, 3).reshape(n_bins * k, -1)
        factor = dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
        self._log_scales = np.log(factor.diagonal()).reshape(n_bins, k).sum(axis=1)
        self._inverse: Floats = dtrtri(factor, lower=True, overwrite_c=True)[0]

        padded = np.zeros((len(lengths), n_bins, k))
        padded[self._present] = self._signals
        surprises = (padded.reshape(len(lengths), -1) @ self._inverse.T).reshape(padded.shape)
        surprises *= self._present[:, :, None]
        self._surprises = surprises
        solved = (surprises.reshape(len(lengths), -1) @ self._inverse).reshape(-1, k)
        # (k, n_trials, n_bins): each latent's kernel turns its pulls into its posterior mean.
        self._pulls = (self._mixing.T @ solved.T).reshape(k, len(lengths), n_bins)
        means = self._pulls @ kernels[:, self._lags]
        self.latents: Floats = means.reshape(k, -1)[:, self._present.ravel()].T

    def log_likelihood(self, squares: Floats) -> float:
        """`squares` (n_units,) are the summed squares of the values about the model's offsets."""
        log_noise = self._model.log_noise
        misfit = (
            squares @ np.exp(-log_noise) - (self._signals**2).sum() + (self._surprises**2).sum()
        )
        constant = len(self._values) * (LOG_TWO_PI + log_noise).sum()
        return float(-0.5 * (constant + misfit) - self._present.sum(axis=0) @ self._log_scales)

    def improved(self, sums: Floats, squares: Floats) -> Model:
        """An EM step, given each unit's sum and its summed squares about zero."""
        n_rows, k = self.latents.shape
        n_present = self._present.sum(axis=0)
        n_bins = len(n_present)
        # The trials' inverse covariances add up to this factor's product with itself.
        summed = self._inverse.T * np.sqrt(np.repeat(n_present, k))
        summed = summed.reshape(n_bins, k, -1)
        same_bin = (summed @ summed.transpose(0, 2, 1)).sum(axis=0)
        unmixing = np.linalg.pinv(self._mixing, 1e-6)
        unseen = np.eye(k) - unmixing @ self._mixing
        uncertainty = unmixing @ (n_rows * np.eye(k) - same_bin) @ unmixing.T + n_rows * unseen

        mean, centre = self.latents.mean(axis=0), sums / n_rows
        centred = self.latents - mean
        cross = centred.T @ self._values
        loadings = np.linalg.solve(centred.T @ centred + uncertainty, cross).T
        variances = squares / n_rows - centre**2
        noise = variances - (loadings * cross.T).sum(axis=1) / n_rows
        log_noise = np.log(np.maximum(noise, LEAST_NOISE * variances))
        log_timescales = self._scored_timescales(summed, n_present)
        return Model(loadings, centre - loadings @ mean, log_noise, log_timescales)

    def _scored_timescales(self, summed: Floats, n_present: Ints) -> Floats:
        """A Fisher scoring step on the likelihood itself; EM would need hundreds of steps."""
        each = (self._mixing.T @ summed).transpose(1, 0, 2)
        precisions = each @ each.transpose(0, 2, 1)
        slopes = (self._smooth * self._squared_lags)[:, self._lags]
        observed = self._pulls.transpose(0, 2, 1) @ self._pulls
        gradient = ((observed - precisions) * slopes).sum(axis=(1, 2))
        typical = precisions / np.sqrt(np.outer(n_present, n_present)) @ slopes
        information = (typical * typical.transpose(0, 2, 1)).sum(axis=2) @ n_present
        step = np.clip(gradient / (information + 1), -_LONGEST_LOG_STEP, _LONGEST_LOG_STEP)
        return np.asarray(np.clip(self._model.log_timescales + step, *_LOG_TIMESCALE_RANGE))


# NumPy and SciPy each bring a pool of threads, and taking turns they would fight for the cores.
@single_threaded_blas()
def fit_gpfa(values: Floats, lengths: Ints, k: int, limits: Limits, progress: Progress) -> EmRun:
    """Fit k latents to trials of `lengths`, each as one piece, starting from factor analysis."""
    sums, squares = values.sum(axis=0), (values**2).sum(axis=0)

    def improve(model: Model) -> tuple[float, Model]:
        posterior = Posterior(model, values, lengths)
        about_offsets = squares - 2 * model.offsets * sums + len(values) * model.offsets**2
        height = posterior.log_likelihood(about_offsets) / values.size
        return height, posterior.improved(sums, squares)

    start = fit_factors(values, k, _STARTING_FIT, progress.part(0, 0.05)).model
    start = start._replace(log_timescales=np.full(k, np.log(_FIRST_TIMESCALE_BINS)))
    return accelerated_em(start, improve, limits, progress.part(0.05, 1))


def gpfa_log_likelihood(model: Model, values: Floats, lengths: Ints) -> float:
    squares = ((values - model.offsets) ** 2).sum(axis=0)
    return Posterior(model, values, lengths).log_likelihood(squares)


def gpfa_scores(model: Model, values: Floats, lengths: Ints) -> Floats:
    """(n_rows, k) posterior means. Long trials are blended from windows that overlap by half."""
    longest = longest_segment(model.loadings.shape[1])
    windows = []
    for start, length in zip(lengths.cumsum() - lengths, lengths, strict=True):
        size = min(length, longest)
        firsts = [*range(0, length - size, longest // 2), length - size]
        windows += [start + first + np.arange(size) for first in firsts]
    rows = np.concatenate(windows)
    latents = Posterior(model, values[rows], np.array([len(each) for each in windows])).latents
    weights = np.concatenate([np.hanning(len(each) + 2)[1:-1] ** 2 for each in windows])
    blended = np.column_stack([np.bincount(rows, weights * latent) for latent in latents.T])
    return np.asarray(blended / np.bincount(rows, weights)[:, None])
