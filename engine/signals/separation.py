"""From a recording to its sources, by whichever kind of separation it needs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Floats, read_only
from engine.core.errors import InputError
from engine.core.options import Option, Options, settle_options
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, listing
from engine.data.dataset import Dataset, Role, Signal
from engine.ica import Unmixing, amari_index, high_pass, unmix
from engine.signals.bss_eval import Score, score
from engine.signals.rooms import ALGORITHMS, RoomUnmixing, has_delays, separate_room

TITLES = {"infomax": "Infomax", "fastica": "FastICA", **ALGORITHMS}
ROOM_METHODS = tuple(ALGORITHMS)
HIGH_PASS_HZ = 1.0
ARBITRARY = (
    "A mixture stays the same if its sources are reordered, turned upside down, or made louder "
    "and mixed in more weakly, so none of these can be recovered. Sources are listed strongest "
    "first."
)
OPTIONS = (
    Option(
        "method",
        "Method",
        "Infomax and FastICA undo mixtures without delays; AuxIVA and ILRMA undo rooms",
        "auto",
        dict([("auto", "Automatic"), *TITLES.items()]),
    ),
    Option("sources", "Sources", "how many to find; at most one for each channel", most=1024),
    Option(
        "frame",
        "Frame",
        "samples in each short-time spectrum, for rooms",
        choices={2**power: f"{2**power:,}" for power in range(8, 16)},
    ),
    Option("max_iterations", "Iterations", "the most iterations to run", most=100_000),
)


@dataclass(frozen=True, eq=False)
class Channels:
    """The measurement columns of a recording. `samples` is (n_frames, n_channels)."""

    dataset: Dataset
    signal: Signal
    names: tuple[str, ...]
    slots: list[int]
    samples: Floats


@dataclass(frozen=True, eq=False)
class Separation:
    """`sources` (n_sources, n_frames) are in the units of a channel that picks them up.

    `scores` and `amari` are known only for simulated mixtures.
    """

    channels: Channels
    method: str
    model: Unmixing | RoomUnmixing
    sources: Floats
    notes: tuple[str, ...]
    scores: tuple[Score, ...] = ()
    amari: float | None = None

    @property
    def names(self) -> list[str]:
        return [f"Source {index + 1}" for index in range(len(self.sources))]

    @property
    def status(self) -> str:
        """What was used, and how it ended."""
        model, how = self.model, TITLES[self.method]
        if isinstance(model, RoomUnmixing):
            how += f" with frames of {model.frame:,}"
        ending = "converged" if model.converged else "did not converge"
        return f"{how} {ending} in {count(model.iterations, 'iteration')}."

    def without(self, muted: Collection[int], progress: Progress = SILENT) -> Floats:
        """(n_frames, n_channels) the recording with these sources taken out."""
        return self.model.without(self.channels.samples, muted, progress)


def pick_channels(dataset: Dataset, roles: Sequence[Role]) -> Channels:
    if dataset.signal is None:
        raise InputError(
            f"{dataset.name} is a table, not a recording. For its independent components, use "
            "'eigenlens reduce --method ica'."
        )
    chosen = {
        column.name: column.slot
        for column, role in zip(dataset.columns, roles, strict=True)
        if role == Role.MEASUREMENT and column.slot is not None
    }
    slots = list(chosen.values())
    whole = slots == list(range(dataset.values.shape[1]))
    samples = dataset.values if whole else read_only(dataset.values[:, slots])
    return Channels(dataset, dataset.signal, tuple(chosen), slots, samples)


def separate(
    channels: Channels, options: Options, seed: int = 0, progress: Progress = SILENT
) -> Separation:
    given = settle_options(OPTIONS, options)
    method = str(given["method"])
    n_sources, frame, limit = (
        _whole(given[name]) for name in ("sources", "frame", "max_iterations")
    )
    _check(channels, method, seed)
    signal, notes = channels.signal, list(channels.dataset.notes)
    in_room = method in ROOM_METHODS
    if method == "auto" and signal.audible:
        listening = progress.part(0, 0.1, "Listening for echoes")
        in_room = has_delays(channels.samples, signal.rate_hz, listening)
        notes.append(
            "The channels hear the sources with delays or echoes, so this is treated as a room."
            if in_room
            else "The channels are mixed without delays, so one matrix undoes it."
        )
    fitting = progress.part(0.1, 0.9 if signal.truth else 1, "Separating")
    model: Unmixing | RoomUnmixing
    if in_room:
        model = separate_room(
            channels.samples, signal.rate_hz, n_sources, method, frame, limit, seed, fitting
        )
        method, sources = model.algorithm, model.sources
    else:
        method = "infomax" if method == "auto" else method
        model, sources = _unmix_at_once(channels, method, n_sources, limit, seed, fitting)
        if not signal.audible:
            notes.append(
                f"Fitted on a copy high-passed at {HIGH_PASS_HZ:g} Hz, as drifts mislead ICA."
            )
        if frame:
            notes.append(f"{TITLES[method]} uses no frames, so the frame length has no effect.")
    separation = Separation(channels, method, model, read_only(sources), (*notes, *model.notes))
    return _scored(separation, progress.part(0.9, 1, "Scoring"))


def _whole(value: object) -> int | None:
    return value if isinstance(value, int) else None


def _check(channels: Channels, method: str, seed: int) -> None:
    why = (
        "Separation compares what different microphones pick up, so it needs at least two, and "
        "one for each source."
    )
    samples = channels.samples
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if samples.shape[1] < 2:
        which = "only one channel" if samples.shape[1] else "no channel that is a measurement"
        raise InputError(f"{channels.dataset.name} has {which}. {why}")
    if method in ROOM_METHODS and not channels.signal.audible:
        raise InputError(f"{TITLES[method]} is for sound in rooms. Use Infomax or FastICA.")
    excerpt = samples[:: max(1, len(samples) // 100_000)].astype(np.float64)
    live = excerpt.std(axis=0) > 0
    if not live.any():
        return  # the solvers look at every sample before they call a recording silent
    if live.sum() == 1:
        silent = listing([name for name, on in zip(channels.names, live, strict=True) if not on])
        raise InputError(f"Only one channel carries a signal; there is none on {silent}. {why}")
    # Rounding to 16 bits leaves copies at different volumes about this far apart.
    if np.abs(np.corrcoef(excerpt[:, live].T)).min() > 1 - 1e-6:
        raise InputError(f"The channels of {channels.dataset.name} are copies of one. {why}")


def _unmix_at_once(
    channels: Channels,
    method: str,
    n_sources: int | None,
    limit: int | None,
    seed: int,
    progress: Progress,
) -> tuple[Unmixing, Floats]:
    samples, signal = channels.samples, channels.signal
    if signal.audible:
        model = unmix(samples, n_sources, method, limit, seed, progress.part(0, 0.9))
    else:
        steady = high_pass(samples, signal.rate_hz, HIGH_PASS_HZ, progress.part(0, 0.1))
        model = unmix(steady, n_sources, method, limit, seed, progress.part(0.1, 0.9), samples)
    sources = model.sources(samples, progress.part(0.9, 1))
    sources *= model.peak_gains.astype(sources.dtype)[:, None]
    return model, sources


def _scored(separation: Separation, progress: Progress) -> Separation:
    channels, model = separation.channels, separation.model
    truth = channels.signal.truth
    if truth is None:
        return separation
    scores = score(truth, separation.sources, channels.dataset.values[:, 0], progress)
    amari = None
    if truth.mixing is not None and isinstance(model, Unmixing):
        square = len(model.unmixing) == truth.mixing.shape[1]
        amari = amari_index(model.unmixing, truth.mixing[channels.slots]) if square else None
    return replace(separation, scores=scores, amari=amari)
