"""Separation of sources that reach the microphones with delays and echoes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Numbers, read_only
from engine.audio.demixer import Demixer
from engine.audio.excerpt import excerpt
from engine.audio.iva import auxiva
from engine.audio.stft import filtered, short_time_spectra
from engine.errors import InputError
from engine.progress import SILENT, Progress


@dataclass(frozen=True)
class RoomUnmixing:
    algorithm: str
    frame: int
    iterations: int
    converged: bool
    notes: tuple[str, ...]
    sources: Floats
    shares: Floats
    frequencies_hz: Floats
    unmixing: Numbers
    mixing: Numbers

    def without(
        self, samples: Floats, muted: Collection[int], progress: Progress = SILENT
    ) -> Floats:
        if not muted:
            return samples
        chosen = sorted(set(muted))
        images = filtered(samples, self.mixing[:, :, chosen] @ self.unmixing[:, chosen], progress)
        return samples - images.T


def separate_room(
    samples: Floats,
    rate_hz: float,
    n_sources: int | None = None,
    algorithm: str = "auto",
    frame: int | None = None,
    max_iterations: int | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
) -> RoomUnmixing:
    frame = frame or 2 ** round(np.log2(0.128 * rate_hz))
    if len(samples) < 8 * frame:
        raise InputError("The recording is too short to separate.")
    signals = excerpt(samples, int(60 * rate_hz), progress.part(0, 0.1))
    demixer = Demixer(short_time_spectra(signals, frame, frame // 4))
    iterations, converged = auxiva(demixer, max_iterations or 100, progress.part(0.1, 0.9))
    mixing = demixer.mixing()
    unmixing = demixer.unmixing() * mixing[:, 0, :, None]
    mixing = mixing / mixing[:, :1]
    sources = filtered(samples, unmixing, progress.part(0.9, 1))
    powers = np.einsum("sn,sn->s", sources, sources, dtype=float)
    order = np.argsort(-powers)[:n_sources]
    return RoomUnmixing(
        "auxiva",
        frame,
        iterations,
        converged,
        () if converged else ("AuxIVA did not converge.",),
        read_only(sources[order]),
        powers[order] / powers.sum(),
        np.fft.rfftfreq(frame, 1 / rate_hz),
        unmixing[:, order],
        mixing[:, :, order],
    )
