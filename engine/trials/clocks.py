"""What a name says about time."""

from dataclasses import replace

from engine.core.options import Option, Options
from engine.data.names import words_of
from engine.trials.settings import TIME_UNIT, chosen

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs"), 1e-6),
    "ns": 1e-9,
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
    **dict.fromkeys(("day", "days"), 86_400.0),
}
_CLOCK = {"t", "time", "times", "timestamp", "timestamps", "spiketime", "spiketimes", "elapsed"}
_BESIDE_CLOCK = {"spike", "spikes", "in", "stamp", "bin", "trial"}
_EVENT = {"time", "times", "onset"}
_DURATION = {"reaction", "duration", "rt", "latency"}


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
