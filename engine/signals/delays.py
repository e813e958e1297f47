"""Whether one matrix explains a mixture, or the sources reach the microphones with delays."""

from functools import partial

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import SILENT, Progress
from engine.core.threads import cancellable
from engine.signals.excerpt import excerpt
from engine.signals.stft import frame_near, short_time_spectra

FRAMES_S = (0.064, 0.256)  # the short one gives many examples; the long one spans long delays
EXCERPT_S = 20.0
HIGHEST_HZ = 8000.0
MIN_FRAMES = 4
LEAST_PERSISTENCE = 0.025
LEAST_STANDARD_ERRORS = 6.0
NOISE_FLOOR = 1e-5  # of the mean power: weaker directions are not amplified by whitening


def has_delays(samples: Floats, rate_hz: float, progress: Progress = SILENT) -> bool:
    """True for rooms and pure delays; False if (n_frames, n_channels) was mixed by one matrix."""
    signals = excerpt(samples, int(EXCERPT_S * rate_hz), progress.part(0, 0.5))
    for frame_s in FRAMES_S:
        frame = frame_near(frame_s, rate_hz)
        if len(signals) > 1 and signals.shape[1] >= MIN_FRAMES * frame and signals.any():
            measure = partial(_phase_persistence, signals, frame, rate_hz)
            persistence, error = cancellable(measure, progress.part(0.5, 1))
            if persistence > max(LEAST_PERSISTENCE, LEAST_STANDARD_ERRORS * error):
                return True
    return False


def _phase_persistence(signals: Floats, frame: int, rate_hz: float) -> tuple[float, float]:
    """How far the imaginary cross-spectra repeat in the next frame, and its standard error.

    A real matrix leaves only the chance phase between two sources, which is new in every frame.
    A delay leaves the same phase for as long as its source sounds. The error is taken across the
    bins, so two steady tones that share a pitch do not pass for a delay.
    """
    highest = min(frame // 2, int(HIGHEST_HZ / rate_hz * frame))
    parts = short_time_spectra(signals, frame, frame)[2:highest].view(np.float32).astype(float)
    powers, axes = np.linalg.eigh(parts @ parts.mT)
    sizes = np.sqrt(np.abs(powers) + NOISE_FLOOR * powers.mean() + 1e-30)
    white = ((axes / sizes[:, None]).mT @ parts).view(complex)
    power = (np.abs(white) ** 2).sum(axis=1)
    white /= np.sqrt(power + 0.3 * power.mean(axis=1, keepdims=True) + 1e-30)[:, None]
    repeats, totals = np.zeros((2, len(white)))
    for channel in range(1, len(signals)):
        cross = (white[:, :channel] * white[:, channel, None].conj()).imag
        repeats += (cross[..., 1:] * cross[..., :-1]).sum(axis=(1, 2))
        totals += (cross**2).sum(axis=(1, 2))
    # Faint bins hold mostly noise, or what a lossy codec made up.
    heard = powers[:, -1] / (powers[:, -1] + 0.3 * powers[:, -1].mean() + 1e-30)
    total = heard @ totals + 1e-6 * power.shape[1]
    return float(heard @ repeats / total), float(np.linalg.norm(heard * repeats) / total)
