"""One channel made ready to draw at any zoom, in a time that does not depend on its length."""

import math

import numpy as np

from engine.core.arrays import Floats, Ints
from engine.core.progress import SILENT, Progress
from engine.core.threads import spans

BRANCHING = 32
CHUNK = BRANCHING << 15
HIGHEST_HZ = 8000  # speech has little above this
RANGE_DB = 60


class Trace:
    """`samples` (n_frames,), with their least and greatest values over ever longer blocks."""

    def __init__(self, samples: Floats, rate_hz: float, progress: Progress = SILENT) -> None:
        # Several times as fast as NumPy's on a batch, and imported here, off the GUI thread.
        from scipy.fft import rfft

        self._transform = rfft
        self.samples, self.rate_hz = samples, rate_hz
        self._levels = [(samples, samples)]
        while len(self._levels[-1][0]) > 1:
            lows, highs = self._levels[-1]
            coarser = _coarsen(lows, np.minimum, progress), _coarsen(highs, np.maximum, progress)
            self._levels.append(coarser)
        excerpt = samples[:: max(1, len(samples) // 20_000)]
        self.deviation = float(excerpt.std(dtype=np.float64))
        self.peak = max(-float(self._levels[-1][0][0]), float(self._levels[-1][1][0]))
        self.usual_peak = float(np.quantile(np.abs(excerpt - np.median(excerpt)), 0.998))
        # 32 ms suits sound, and a second suits slow signals such as EEG.
        self._frame = max(16, 1 << round(np.log2(rate_hz * (0.032 if rate_hz > 4000 else 1))))
        self.highest_hz = min(rate_hz / 2, HIGHEST_HZ if rate_hz > 4000 else 80)

    def envelope(
        self, start_s: float, stop_s: float, columns: int
    ) -> tuple[Floats, Floats, Floats]:
        """Times, lows and highs of at most about `columns` stretches. No peak is missed."""
        first = min(max(int(start_s * self.rate_hz), 0), len(self.samples) - 1)
        last = min(int(stop_s * self.rate_hz) + 2, len(self.samples))
        level = int(np.log(max((last - first) / columns / 2, 1)) / np.log(BRANCHING))
        block = BRANCHING**level
        lows, highs = (each[first // block : -(-last // block)] for each in self._levels[level])
        count = len(lows) if len(lows) < 2 * columns else columns
        edges: Ints = np.arange(count) * len(lows) // count
        times_s = (first // block + edges) * block / self.rate_hz
        return times_s, np.minimum.reduceat(lows, edges), np.maximum.reduceat(highs, edges)

    def spectrogram(self, start_s: float, stop_s: float, columns: int, rows: int) -> Floats:
        """(n_bins, columns) from 0 Hz up to `highest_hz`; 0 to 1 spans `RANGE_DB`.

        Each column is the spectrum of one frame at its middle. The frame is no longer than it
        takes to give about `rows` bins.
        """
        middles = (
            start_s + (np.arange(columns) + 0.5) / columns * (stop_s - start_s)
        ) * self.rate_hz
        useful = 1 << math.ceil(math.log2(max(rows, 8) * self.rate_hz / self.highest_hz))
        frame = min(self._frame, useful, len(self.samples))
        starts = (middles - frame // 2).astype(np.intp).clip(0, len(self.samples) - frame)
        frames = np.lib.stride_tricks.sliding_window_view(self.samples, frame)[starts]
        frames = frames - frames.mean(axis=1, keepdims=True)
        window = np.hanning(frame) / (0.3 * frame * (3 * self.deviation or 1))
        spectra = self._transform(frames * window.astype(frames.dtype))
        sizes = np.abs(spectra[:, : int(frame * self.highest_hz / self.rate_hz) + 1])
        return np.asarray(1 + np.log10(sizes + 1e-9).T * (20 / RANGE_DB)).clip(0, 1)


def _coarsen(values: Floats, pick: np.ufunc, progress: Progress) -> Floats:
    parts = []
    for chunk in spans(len(values), CHUNK):
        progress(0)
        starts = np.arange(0, chunk.stop - chunk.start, BRANCHING)
        parts.append(pick.reduceat(values[chunk], starts))
    return np.concatenate(parts)
