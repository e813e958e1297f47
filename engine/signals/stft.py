"""Short-time spectra, and filtering by one matrix for each frequency."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.arrays import Floats, Numbers
from engine.core.progress import SILENT, Progress
from engine.core.threads import in_threads, spans

BLOCK_SAMPLES = 1 << 17  # of each channel at a time: in cache, and quick to cancel


def frame_near(duration_s: float, rate_hz: float) -> int:
    """The nearest power of two, in samples."""
    return 1 << max(4, round(math.log2(duration_s * rate_hz)))


def hann(frame: int) -> Floats:
    return (np.sin(np.pi * np.arange(frame) / frame) ** 2).astype(np.float32)


def short_time_spectra(signals: Floats, frame: int, hop: int) -> Numbers:
    """(n_signals, n_samples) to complex64 (n_bins, n_signals, n_steps).

    Step `n` is centred on sample `n * hop`.
    """
    from scipy.fft import rfft

    padded = np.pad(signals.astype(np.float32, copy=False), ((0, 0), (frame // 2, frame // 2)))
    pieces = sliding_window_view(padded, frame, axis=1)[:, ::hop]
    window = hann(frame)
    spectra = np.empty((frame // 2 + 1, *pieces.shape[:2]), np.complex64)
    for steps in spans(pieces.shape[1], max(16, BLOCK_SAMPLES // frame)):
        spectra[:, :, steps] = rfft(pieces[:, steps] * window).transpose(2, 0, 1)
    return spectra


def impulse_responses(matrices: Numbers) -> Floats:
    """(n_bins, n_out, n_in) to centred taps (n_out, n_in, 2 * frame).

    Multiplying short-time spectra by the matrices and adding the frames up again comes to these
    filters, plus aliasing that varies with time. Convolving leaves the aliasing out.
    """
    frame = 2 * (len(matrices) - 1)
    overlap = np.fft.irfft(np.abs(np.fft.rfft(hann(frame).astype(float), 2 * frame)) ** 2)
    periodic = np.tile(np.fft.irfft(matrices.transpose(1, 2, 0)), 2)
    taps: Floats = periodic * np.fft.fftshift(overlap / overlap[0])
    return taps.astype(np.float32)


def filtered(samples: Floats, matrices: Numbers, progress: Progress = SILENT) -> Floats:
    """(n_samples, n_in) through (n_bins, n_out, n_in), to aligned float32 (n_out, n_samples)."""
    from scipy.fft import irfft, next_fast_len, rfft

    taps = impulse_responses(matrices)
    reach = taps.shape[2] // 2
    size = next_fast_len(min(len(samples), max(6 * reach, 1 << 15)) + 2 * reach, real=True)
    responses = rfft(taps, size)
    output = np.empty((len(taps), len(samples)), np.float32)

    def convolve(blocks: Iterator[slice]) -> None:
        for block in blocks:
            piece = samples[max(block.start - reach, 0) : block.stop + reach]
            spectrum = rfft(np.ascontiguousarray(piece.T, np.float32), size)
            first = reach + min(block.start, reach)
            whole = irfft((responses * spectrum).sum(axis=1), size)
            output[:, block] = whole[:, first : first + block.stop - block.start]

    in_threads(convolve, spans(len(samples), size - 2 * reach), progress)
    return output
