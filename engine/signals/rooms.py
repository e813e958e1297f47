"""Sources that reach the microphones with delays and echoes: telling so, and separating them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.core.arrays import Floats, Numbers, read_only
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.threads import cancellable, single_threaded_blas, spans
from engine.core.wording import count, listing, percent
from engine.signals.blind_metrics import steady_noises
from engine.signals.multiresolution import MIN_FRAMES, Fit, Multiresolution
from engine.signals.stft import BLOCK_SAMPLES, filtered, frame_near, short_time_spectra

SILENT_POWER = 1e-10  # of the loudest channel's
MIN_OWN_POWER = 1e-7  # of a channel's: a scaled copy differs by its 16-bit rounding
ALGORITHMS = {"auxiva": "AuxIVA", "ilrma": "ILRMA"}
MAX_CHANNELS = 16
MAX_ITERATIONS = 100
SHORTEST_FRAME = 64
SHORTEST_S = 1.0
MIN_SAMPLES = 2000
EXCERPT_S = (15.0, 60.0)
MAX_PRODUCTS = 32_000_000  # float32 values in the outer products that a fit holds

LISTENING_FRAMES_S = (0.064, 0.256)  # the short one gives many examples, the long spans long delays
LISTENED_S = 20.0
HIGHEST_HZ = 8000.0
MIN_LISTENED_FRAMES = 4
MIN_PERSISTENCE = 0.025
MIN_STANDARD_ERRORS = 6.0
NOISE_FLOOR = 1e-5  # of the mean power: weaker directions are not amplified by whitening

PIECES = 16


def distinct_channels(signals: Floats) -> tuple[list[int], Floats, list[str]]:
    """Of centred (n_channels, n_samples): the channels kept, and notes on the others.

    The matrix (n_channels, n_kept) in between rebuilds every channel from those kept.
    """
    exact = signals.astype(float)
    covariance = exact @ exact.T
    powers, own = covariance.diagonal(), covariance.copy()
    kept, silent, copies = [], [], []
    for channel, power in enumerate(powers):
        if power <= SILENT_POWER * powers.max():
            silent.append(channel + 1)
        elif own[channel, channel] <= MIN_OWN_POWER * power:
            copies.append(channel + 1)
        else:
            kept.append(channel)
            own -= np.outer(own[channel], own[channel]) / own[channel, channel]
    if not kept:
        raise InputError("The recording is silent, so there is nothing to separate.")
    if len(kept) == 1:
        raise InputError(
            f"Only channel {kept[0] + 1} holds sound of its own. "
            "Separating needs at least two microphones that hear different mixtures."
        )
    notes = [
        f"Channel{'s' * (len(numbers) > 1)} {listing(numbers)} "
        f"{'were' if len(numbers) > 1 else 'was'} left out, being {reason}."
        for numbers, reason in [(silent, "silent"), (copies, "a copy or a mix of the others")]
        if numbers
    ]
    return kept, np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[kept]).T, notes


@dataclass(frozen=True)
class RoomUnmixing:
    """`sources` (n_sources, n_frames) are as the first live microphone hears them, loudest first.

    `explained_variance_ratio` (n_sources,) divides their summed power. `unmixing` is (n_bins,
    n_sources, n_channels) and `mixing` (n_bins, n_channels, n_sources), at `frequencies_hz`.
    `iterations` and `converged` describe the last fit, at `frame` samples.
    """

    algorithm: str
    frame: int
    iterations: int
    converged: bool
    notes: tuple[str, ...]
    sources: Floats
    explained_variance_ratio: Floats
    frequencies_hz: Floats
    unmixing: Numbers
    mixing: Numbers

    def without(
        self, samples: Floats, muted: Collection[int], progress: Progress = SILENT
    ) -> Floats:
        """(n_frames, n_channels) less what each microphone hears of the `muted` sources."""
        chosen = sorted(set(muted))
        if not chosen:
            return samples
        images = self.mixing[:, :, chosen] @ self.unmixing[:, chosen]
        return filtered(samples, np.eye(samples.shape[1]) - images, progress).T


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
    """Separate (n_frames, n_channels). What is None, or "auto", is worked out from the sound."""
    _check_recording(samples, rate_hz)
    length, hops_per_frame = _affordable(len(samples), samples.shape[1], rate_hz)
    _check_settings(n_sources, algorithm, frame, max_iterations, length)
    algorithm = "auxiva" if algorithm == "auto" else algorithm
    signals = excerpt(samples, length, progress.part(0, 0.02, "Separating"))
    progress = progress.part(0.02, 1, "Separating")
    kept, rebuilding, notes = cancellable(lambda: distinct_channels(signals), progress)
    _check_sound(signals[kept[0]], rate_hz)
    if length < len(samples):
        notes.append(
            f"The room was learnt from {signals.shape[1] / rate_hz:.0f} s spread over the "
            "recording, and the result applied to all of it."
        )
    solver = Multiresolution(
        signals[kept], rate_hz, max_iterations or MAX_ITERATIONS, hops_per_frame
    )
    with single_threaded_blas():
        fit = solver.fit(n_sources, algorithm, frame, seed, progress.part(0, 0.85))
    notes += cancellable(
        lambda: _notes(solver, fit, n_sources, algorithm, frame), progress.part(0.85, 1)
    )
    unmixing = fit.unmixing @ np.eye(samples.shape[1])[kept]
    sources = filtered(samples, unmixing, progress.part(0.85, 0.97))
    order, shares = _sort_by_power(sources, progress.part(0.97, 1))
    return RoomUnmixing(
        algorithm,
        fit.frame,
        fit.iterations,
        fit.converged,
        tuple(notes),
        read_only(sources),
        read_only(shares),
        read_only(np.fft.rfftfreq(fit.frame, 1 / rate_hz)),
        read_only(unmixing[:, order]),
        read_only(rebuilding @ fit.mixing[:, :, order]),
    )


def _notes(
    solver: Multiresolution, fit: Fit, n_sources: int | None, algorithm: str, frame: int | None
) -> list[str]:
    rank, found, name = len(solver.signals), len(fit.sources), ALGORITHMS[algorithm]
    reason = "" if frame else ", the length at which the sources overlapped least"
    notes = [
        f"{name} used frames of {fit.frame:,} samples "
        f"({1000 * fit.frame / solver.rate_hz:,.0f} ms){reason}."
    ]
    if n_sources and n_sources > rank:
        notes.append(f"{rank} distinct channels give at most {rank} sources, not {n_sources}.")
    if found < rank:
        left = percent(float(solver.remainder(fit.sources).var() / solver.signals[0].var()))
        notes.append(
            f"{left} of the power is in no source, as fewer than {rank} were asked for."
            if n_sources
            else f"{found} sources were found in {rank} channels. The rest, {left} of the power, "
            "was taken for echoes and noise; ask for more sources if one is missing."
        )
    if len(steady := steady_noises(fit.sources, solver.rate_hz)) > 1:
        notes.append(
            f"Sources {listing(steady + 1)} are like steady Gaussian noise, "
            "so they cannot be told apart."
        )
    if not fit.converged:
        notes.append(f"{name} did not converge in {count(fit.iterations, 'iteration')}.")
    return notes


def _affordable(n_frames: int, n_channels: int, rate_hz: float) -> tuple[int, int]:
    """The samples to learn from and the hops in a frame, which bound the memory of a fit."""
    fitting = MAX_PRODUCTS / n_channels**2  # at two hops in a frame
    length = min(n_frames, int(np.clip(fitting, *np.multiply(EXCERPT_S, rate_hz))))
    return length, 4 if 2 * length <= min(fitting, EXCERPT_S[1] * rate_hz) else 2


def _sort_by_power(sources: Floats, progress: Progress) -> tuple[Numbers, Floats]:
    """Puts the loudest first, in place. Returns the order and the shares."""
    blocks = spans(sources.shape[1], BLOCK_SAMPLES)
    powers = np.zeros(len(sources))
    for block in progress.part(0, 0.5).each(blocks):
        powers += np.square(sources[:, block], dtype=float).sum(axis=1)
    order = np.argsort(-powers)
    for block in progress.part(0.5, 1).each(blocks):
        sources[:, block] = sources[order, block]
    return order, powers[order] / powers.sum()


def _check_recording(samples: Floats, rate_hz: float) -> None:
    if not 2 <= samples.shape[1] <= MAX_CHANNELS:
        raise InputError(
            f"Separating in a room takes 2 to {MAX_CHANNELS} channels; "
            f"this recording has {samples.shape[1]}."
        )
    needed = max(SHORTEST_S * rate_hz, MIN_SAMPLES)
    if len(samples) < needed:
        raise InputError(
            f"The recording is too short to separate in a room: it lasts "
            f"{len(samples) / rate_hz:.2f} s, and at least {needed / rate_hz:.3g} s are needed."
        )


def _check_sound(signal: Floats, rate_hz: float) -> None:
    sounding_s = np.count_nonzero(np.diff(signal)) / rate_hz
    if sounding_s < SHORTEST_S / 2:
        raise InputError(
            f"The sound is too short to separate in a room: all but {sounding_s:.2f} s is silence."
        )


def _check_settings(
    n_sources: int | None, algorithm: str, frame: int | None, iterations: int | None, length: int
) -> None:
    if algorithm != "auto" and algorithm not in ALGORITHMS:
        raise InputError(f"The algorithm must be auto, auxiva or ilrma, not {algorithm!r}.")
    for name, value in ("sources", n_sources), ("iterations", iterations):
        if value is not None and value < 1:
            raise InputError(f"The number of {name} must be at least 1, not {value}.")
    longest = length // MIN_FRAMES // 4 * 4
    if frame is not None and (frame % 4 or not SHORTEST_FRAME <= frame <= longest):
        raise InputError(
            f"For this recording the frame must be a multiple of 4 from {SHORTEST_FRAME} to "
            f"{longest:,} samples, not {frame:,}."
        )


def has_delays(samples: Floats, rate_hz: float, progress: Progress = SILENT) -> bool:
    """True for rooms and pure delays; False if (n_frames, n_channels) was mixed by one matrix."""
    signals = excerpt(samples, int(LISTENED_S * rate_hz), progress.part(0, 0.5))
    for frame_s in LISTENING_FRAMES_S:
        frame = frame_near(frame_s, rate_hz)
        if len(signals) > 1 and signals.shape[1] >= MIN_LISTENED_FRAMES * frame and signals.any():
            measure = partial(_phase_persistence, signals, frame, rate_hz)
            persistence, error = cancellable(measure, progress.part(0.5, 1))
            if persistence > max(MIN_PERSISTENCE, MIN_STANDARD_ERRORS * error):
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


def excerpt(samples: Floats, most: int, progress: Progress) -> Floats:
    """At most `most` of (n_frames, n_channels), as centred float32 (n_channels, n) near 1.

    A longer recording gives pieces spread evenly over the part that is not silent, so that
    whoever speaks only early or late is still heard.
    """
    if len(samples) > most:
        pieces = spans(len(samples), most // PIECES)
        levels = np.array([_peak(samples[piece]) for piece in progress.each(pieces)])
        audible = np.flatnonzero(levels >= 0.1 * np.sort(levels)[-PIECES])
        audible = audible[levels[audible] > 0] if levels.any() else audible
        chosen = np.unique(audible[np.linspace(0, len(audible) - 1, PIECES).round().astype(int)])
        samples = np.concatenate([samples[pieces[index]] for index in chosen])
    peak = _peak(samples) or 1.0
    signals = np.empty(samples.shape[::-1], np.float32)
    for signal, channel in zip(signals, samples.T, strict=True):
        progress(1.0)
        signal[:] = channel / peak
        signal -= signal.sum(dtype=float) / max(len(signal), 1)
    return signals


def _peak(samples: Floats) -> float:
    peak = float(np.abs(samples).max(initial=0))
    if not np.isfinite(peak):
        raise InputError("The recording holds samples that are not finite numbers.")
    return peak
