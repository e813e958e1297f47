"""Whether one matrix explains a mixture, or the sources reach the microphones with delays."""

import numpy as np

from engine.arrays import Floats
from engine.audio.excerpt import excerpt
from engine.audio.stft import frame_near, short_time_spectra
from engine.progress import SILENT, Progress

FRAME_S = 0.064
EXCERPT_S = 20.0
LEAST_PERSISTENCE = 0.03
LEAST_STANDARD_ERRORS = 5.0
NOISE_FLOOR = 1e-5  # of the mean power: weaker directions are not amplified by whitening


def has_delays(samples: Floats, rate_hz: float, progress: Progress = SILENT) -> bool:
    """True for rooms and pure delays; False if (n_frames, n_channels) was mixed by one matrix."""
    persistence, error = phase_persistence(samples, rate_hz, progress)
    return persistence > max(LEAST_PERSISTENCE, LEAST_STANDARD_ERRORS * error)


def phase_persistence(samples: Floats, rate_hz: float, progress: Progress) -> tuple[float, float]:
    """How far the channels' imaginary cross-spectra repeat in later frames, and its standard error.

    A real matrix leaves only the chance phase between two sources, which is new in every frame.
    A delay leaves the same phase for as long as its source sounds.
    """
    frame = frame_near(FRAME_S, rate_hz)
    signals = excerpt(samples, int(EXCERPT_S * rate_hz), progress.part(0, 0.3))
    if len(signals) < 2 or signals.shape[1] < 8 * frame or not signals.any():
        return 0.0, 0.0
    spectra = short_time_spectra(signals, frame, frame, progress.part(0.3, 0.6))[2 : frame // 2]
    spectra = spectra[:512]  # about 8 kHz, below which voices have their power
    parts = spectra.view(np.float32).astype(float)
    powers, axes = np.linalg.eigh(parts @ parts.mT)
    sizes = np.sqrt(np.abs(powers) + NOISE_FLOOR * powers.mean() + 1e-30)
    white = ((axes / sizes[:, None]).mT @ parts).view(complex)
    power = (np.abs(white) ** 2).sum(axis=1)
    white /= np.sqrt(power + 0.1 * power.mean(axis=1, keepdims=True) + 1e-30)[:, None]
    repeats, total = np.zeros(white.shape[2] - 2), 1e-30
    for channel in range(1, len(signals)):
        progress(0.6 + 0.4 * channel / len(signals))
        cross = (white[:, :channel] * white[:, channel, None].conj()).imag
        repeats += (cross[..., 2:] * cross[..., :-2]).sum(axis=(0, 1))
        total += (cross**2).sum()
    return float(repeats.sum() / total), float(repeats.std() * np.sqrt(len(repeats)) / total)
