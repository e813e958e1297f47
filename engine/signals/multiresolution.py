"""Fits at ever longer frames, each started from the sources of the one before.

Short frames give many examples, so a fit finds the sources from nothing, but they cut the echoes
off. Long frames hold the echoes, but from nothing they mix the sources up between frequencies.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.core.arrays import Floats, Numbers
from engine.core.progress import Progress
from engine.core.threads import Value, cancellable
from engine.signals.alignment import align_permutations
from engine.signals.auxiva import Demixer, LowRank, iterate, narrow_bands, smoothed, whole_band
from engine.signals.blind_metrics import holds_another_source, overlap
from engine.signals.stft import filtered, frame_near, short_time_spectra

FIRST_FRAME_S = 0.128
COUNTING_FRAME_S = 0.512
LONGEST_FRAME_S = 1.1
MIN_FIRST_FRAMES = 24  # that fit into the recording, end to end
MIN_FRAMES = 7
WHOLE_BAND_ITERATIONS = 30
GUIDED_ITERATIONS = 3
ALIGNING_ITERATIONS = 5
MIN_IMPROVEMENT = 0.01  # of the overlap, for a longer frame to be worth its smearing
INAUDIBLE_HZ = 20.0


@dataclass(frozen=True)
class Fit:
    """`sources` (n_sources, n_samples) are as the first channel hears them, loudest first."""

    frame: int
    unmixing: Numbers
    mixing: Numbers
    sources: Floats
    iterations: int = 0
    converged: bool = False


@dataclass(frozen=True)
class Multiresolution:
    """`signals` is (n_channels, n_samples), centred and of full rank."""

    signals: Floats
    rate_hz: float
    max_iterations: int
    hops_per_frame: int

    def fit(
        self, count: int | None, algorithm: str, frame: int | None, seed: int, progress: Progress
    ) -> Fit:
        """The `count` of sources and the last frame are found from the sound, unless given."""
        rank = len(self.signals)
        fewest, most = (min(count, rank),) * 2 if count else (2, rank)
        first = self._first(progress.part(0, 0.2))
        fit = self._counted(first, range(fewest, most + 1), progress.part(0.2, 0.5))
        longest = frame / 2 if frame else LONGEST_FRAME_S * self.rate_hz
        fit = self._refined(fit, longest, progress.part(0.5, 0.75))
        demixer = self._guided(fit.sources, frame or fit.frame, progress.part(0.75, 0.8))
        model = LowRank(demixer, seed) if algorithm == "ilrma" else narrow_bands
        steps, converged = iterate(demixer, model, self.max_iterations, progress.part(0.8, 0.975))
        fit = self._projected_back(demixer, progress.part(0.975, 1))
        return replace(fit, iterations=steps, converged=converged)

    def _first(self, progress: Progress) -> Fit:
        """One source for each channel, from nothing."""
        frame = frame_near(FIRST_FRAME_S, self.rate_hz)
        while frame * MIN_FIRST_FRAMES > self.signals.shape[1]:
            frame //= 2
        demixer = self._demixer(frame, len(self.signals), progress.part(0, 0.1))
        iterate(demixer, whole_band, self._capped(WHOLE_BAND_ITERATIONS), progress.part(0.1, 0.6))
        return self._aligned_fit(demixer, progress.part(0.6, 1))

    def _counted(self, first: Fit, counts: range, progress: Progress) -> Fit:
        """The fit with the fewest sources of `counts` that leaves only echoes and noise."""
        for attempt, count in enumerate(counts):
            stage = progress.part(1 - 0.5**attempt, 1 - 0.5 ** (attempt + 1))
            fit = replace(first, sources=first.sources[:count])
            if count == counts[-1]:
                break
            longest = frame_near(COUNTING_FRAME_S, self.rate_hz)
            fit = self._refined(fit, longest, stage.part(0, 0.9))
            if not _step(partial(self._leaves_a_source, fit.sources), stage.part(0.9, 1)):
                break
        return fit

    def _refined(self, fit: Fit, longest: float, progress: Progress) -> Fit:
        """`fit`, continued by doubling the frame up to `longest`, while the sources improve."""
        longest = min(longest, self.signals.shape[1] / MIN_FRAMES)
        n_doublings = int(np.log2(max(longest / fit.frame, 1)))
        for _, stage in progress.parts(range(n_doublings)):
            demixer = self._guided(fit.sources, 2 * fit.frame, stage.part(0, 0.4))
            longer = self._aligned_fit(demixer, stage.part(0.4, 0.9))
            before, after = (self._overlap(one, stage.part(0.9, 1)) for one in (fit, longer))
            if after > before * (1 - MIN_IMPROVEMENT):
                break
            fit = longer
        return fit

    def _capped(self, iterations: int) -> int:
        return min(iterations, self.max_iterations)

    def _spectra(self, signals: Floats, frame: int, progress: Progress) -> Numbers:
        hop = frame // self.hops_per_frame
        return _step(lambda: short_time_spectra(signals, frame, hop), progress)

    def _demixer(self, frame: int, n_sources: int, progress: Progress) -> Demixer:
        return Demixer(self._spectra(self.signals, frame, progress), n_sources, progress)

    def _guided(self, sources: Floats, frame: int, progress: Progress) -> Demixer:
        spectra = self._spectra(sources, frame, progress)
        variances = _step(lambda: smoothed(np.abs(spectra) ** 2), progress)
        demixer = self._demixer(frame, len(sources), progress.part(0, 0.5))
        # With two channels, one update is exact.
        iterations = self._capped(GUIDED_ITERATIONS) if len(self.signals) > 2 else 1
        iterate(demixer, lambda _: variances, iterations, progress.part(0.5, 1), tolerance=0)
        return demixer

    def _aligned_fit(self, demixer: Demixer, progress: Progress) -> Fit:
        iterate(demixer, narrow_bands, self._capped(ALIGNING_ITERATIONS), progress.part(0, 0.7))
        bin_hz = self.rate_hz / 2 / (demixer.n_bins - 1)
        order = _step(
            lambda: align_permutations(demixer.powers(), demixer.mixing(), bin_hz),
            progress.part(0.7, 1),
        )
        demixer.reorder(order)
        return self._projected_back(demixer, progress.part(0.9, 1))

    def _projected_back(self, demixer: Demixer, progress: Progress) -> Fit:
        frame = 2 * (demixer.n_bins - 1)
        mixing = demixer.mixing()
        least = 1e-6 * np.linalg.norm(mixing, axis=1)
        heard = np.where(np.abs(mixing[:, 0]) > least, mixing[:, 0], least)
        unmixing = demixer.unmixing() * heard[:, :, None]
        if self.rate_hz / frame < INAUDIBLE_HZ:
            unmixing[:2] = 0  # a constant offset lies in these bins, and belongs to no source
        sources = _step(lambda: filtered(self.signals.T, unmixing), progress)
        order = np.argsort(-sources.var(axis=1))
        return Fit(frame, unmixing[:, order], (mixing / heard[:, None])[..., order], sources[order])

    def remainder(self, sources: Floats) -> Floats:
        return np.asarray(self.signals[0] - sources.sum(axis=0))

    def _leaves_a_source(self, sources: Floats) -> bool:
        return holds_another_source(self.remainder(sources), sources, self.rate_hz)

    def _overlap(self, fit: Fit, progress: Progress) -> float:
        sources = fit.sources
        if len(sources) < len(self.signals):  # or a fit could look better by dropping the echoes
            sources = np.vstack([sources, self.remainder(sources)])
        return _step(lambda: overlap(sources, self.rate_hz), progress)


def _step(call: Callable[[], Value], progress: Progress) -> Value:
    """Reports first, since several calls too quick to be polled add up to a long silence."""
    progress(0.0)
    return cancellable(call, progress)
