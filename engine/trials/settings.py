"""The options for making trials, and their defaults for one source, from its names and shapes."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from engine.core.options import Option, Options, Value, settle_options
from engine.data.dataset import Categories
from engine.data.names import words_of
from engine.trials.source import Samples, TrialSource

NO_CONDITION = "none"
EACH_TRIAL = "trial"
TRIAL_START = "start"
_LONGEST_MS = 2_000_000_000

CONDITION = Option(
    "condition", "Condition", "The column that groups the trials, or none.", free_text=True
)
ALIGN = Option("align", "Align to", "The event at time 0, or start.", free_text=True)
FROM = Option(
    "from_ms",
    "From (ms)",
    "Where the window starts, counted from the aligning event.",
    least=-_LONGEST_MS,
    most=_LONGEST_MS,
)
TO = replace(
    FROM,
    name="to_ms",
    title="To (ms)",
    meaning="Where the window ends, counted from the aligning event.",
)
BIN = Option("bin_ms", "Bin (ms)", "The width of a time bin.", most=_LONGEST_MS)
SMOOTH = Option(
    "smooth_ms",
    "Smooth (ms)",
    "The standard deviation of the Gaussian that smooths each trial; 0 for none.",
    least=0,
    most=_LONGEST_MS,
)
AXES = Option(
    "axes",
    "Axes",
    "What the array's axes are, in order, such as trial,time,unit.",
    free_text=True,
)
ARRAY = Option("array", "Array", "The array in the file that holds the trials.", free_text=True)
STEP = Option(
    "step_ms",
    "Step (ms)",
    "The time from one sample to the next, where the file does not give it.",
    most=_LONGEST_MS,
)
TIME_UNIT = Option(
    "time_unit",
    "Times in",
    "The unit of the file's times, where their name does not give it.",
    choices={"s": "Seconds", "ms": "Milliseconds"},
)
ROOT = Option(
    "square_root",
    "Square root",
    "Take square roots of spike counts, so that fast units are no noisier than slow ones.",
    choices={"yes": "Yes", "no": "No"},
)
LEAST_RATE = Option(
    "least_rate_hz",
    "Least (Hz)",
    "Units with fewer spikes a second than this are left out.",
    least=0,
    most=1000,
)
TRIAL_FLAGS: tuple[Option, ...] = (
    *(CONDITION, ALIGN, FROM, TO, BIN, SMOOTH),
    *(AXES, ARRAY, STEP, TIME_UNIT, ROOT, LEAST_RATE),
)

_BIN_MS = 20
_SMOOTH_MS = 40
_FINEST_KEPT_STEP_S = 0.005
_MAX_CONDITIONS = 200
_MAX_DEFAULT_CONDITIONS = 32
_FEW_AVERAGES = 20
_CONDITION_WORDS = (
    *("condition", "conditions", "cond", "type", "target", "direction", "stimulus", "class"),
    *("label", "labels", "group", "choice"),
)
_EVENT_WORDS = ("movement", "move", "go", "cue", "stimulus", "stim", "target", "onset")

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs"), 1e-6),
    "ns": 1e-9,
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
    **dict.fromkeys(("day", "days"), 86_400.0),
    **dict.fromkeys(("week", "weeks"), 604_800.0),
}
_CLOCK = {"t", "time", "times", "timestamp", "timestamps", "spiketime", "spiketimes", "elapsed"}
_BESIDE_CLOCK = {"spike", "spikes", "in", "stamp", "bin", "trial"}
_EVENT = {"time", "times", "onset"}
_DURATION = {"reaction", "duration", "rt", "latency"}


def choice(option: Option, names: Iterable[str], default: str) -> Option:
    return replace(option, choices={name: name for name in names}, default=default)


def chosen(option: Option, given: Options) -> Value:
    """The checked value of one option. None asks for the default."""
    value = given.get(option.name)
    return settle_options([option], {} if value is None else {option.name: value})[option.name]


def conditions_on_offer(source: TrialSource) -> dict[str, Categories]:
    n_trials = len(source.numbers)
    offer = {
        name: label for name, label in source.labels.items() if len(label.names) <= _MAX_CONDITIONS
    }
    if 1 < n_trials <= _MAX_CONDITIONS:
        names = tuple(str(number) for number in source.numbers)
        offer.setdefault(EACH_TRIAL, Categories(np.arange(n_trials), names))
    offer.setdefault(NO_CONDITION, Categories(np.zeros(n_trials, np.intp), ("all",)))
    return offer


def options_for(source: TrialSource) -> tuple[Option, ...]:
    """The options that apply to `source`, most important first."""
    options = []
    if len(offer := conditions_on_offer(source)) > 1:
        options.append(choice(CONDITION, offer, _default_condition(source, offer)))
    if source.events:
        options.append(choice(ALIGN, [TRIAL_START, *source.events], _default_event(source)))
    options += [
        FROM,
        TO,
        replace(BIN, default=_default_bin_ms(source)),
        replace(SMOOTH, default=_SMOOTH_MS if source.has_spikes else 0),
        *source.options,
    ]
    if source.has_spikes:
        options += [replace(ROOT, default="yes"), replace(LEAST_RATE, default=1)]
    return tuple(options)


def _rank(name: str, telling_words: tuple[str, ...]) -> int:
    words = words_of(name)
    ranks = (rank for rank, word in enumerate(telling_words) if word in words)
    return next(ranks, len(telling_words))


def _default_condition(source: TrialSource, offer: dict[str, Categories]) -> str:
    """A telling name wins, and then the most even groups."""
    n_trials = len(source.numbers)
    scores = {}
    for name, label in source.labels.items():
        sizes = np.unique(label.codes, return_counts=True)[1]
        rank = _rank(name, _CONDITION_WORDS)
        is_telling = rank < len(_CONDITION_WORDS)
        most = _MAX_CONDITIONS if is_telling else min(_MAX_DEFAULT_CONDITIONS, n_trials // 2)
        if name in offer and (1 < len(sizes) <= most or rank == 0):
            scores[name] = (rank, -sizes.min() / sizes.max())
    if scores:
        return min(scores, key=scores.__getitem__)
    may_be_averages = not source.has_spikes and 1 < n_trials <= _FEW_AVERAGES
    return EACH_TRIAL if may_be_averages else NO_CONDITION


def _default_event(source: TrialSource) -> str:
    """Only an event that nearly every trial has, as the other trials are left out."""
    usual = [
        name
        for name, times_s in source.events.items()
        if np.isfinite(times_s).mean() >= 0.9 and _rank(name, _EVENT_WORDS) < len(_EVENT_WORDS)
    ]
    return min(usual, key=lambda name: _rank(name, _EVENT_WORDS), default=TRIAL_START)


def _default_bin_ms(source: TrialSource) -> int:
    bin_s = _BIN_MS / 1000
    if isinstance(source.data, Samples):
        step_s = source.data.step_s
        is_kept = step_s >= _FINEST_KEPT_STEP_S and not source.data.are_counts
        longest_s = np.diff(source.spans_s).max()
        bin_s = step_s if is_kept or longest_s < 10 * bin_s else max(bin_s, step_s)
    return max(1, min(round(bin_s * 1000), _LONGEST_MS))


def names_a_clock(name: str) -> bool:
    """'t', 'Time (ms)' and 'spike_time' do; 'reaction time' does not."""
    words = set(words_of(name))
    return bool(words & _CLOCK) and words <= _CLOCK | _BESIDE_CLOCK | _SECONDS.keys()


def names_an_event(name: str) -> bool:
    words = set(words_of(name))
    return bool(words & _EVENT) and not words & _DURATION


def named_unit_s(name: str) -> float | None:
    return next((_SECONDS[word] for word in words_of(name)[::-1] if word in _SECONDS), None)


def clock_unit(
    name: str, looks_like_ms: bool, given: Options, notes: list[str]
) -> tuple[float, tuple[Option, ...]]:
    """Seconds in one unit of the clock `name`, and the option to correct a guess."""
    if unit_s := named_unit_s(name):
        return unit_s, ()
    option = replace(TIME_UNIT, default="ms" if looks_like_ms else "s")
    unit = str(chosen(option, given))
    notes.append(f"{name} was taken to be in {'seconds' if unit == 's' else 'milliseconds'}.")
    return _SECONDS[unit], (option,)
