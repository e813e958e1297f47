"""What a table means, judged by its values and shape, whatever format it came in."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from engine.core.errors import InputError
from engine.core.options import NO_OPTIONS, Option, Options, flag_of, settle_options
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.data.orientation import find_orientation
from engine.readers.choices import TOTALS
from engine.readers.missing_codes import MISSING, blank_codes
from engine.readers.set_aside import SET_ASIDE, set_aside
from engine.readers.shape import READ_AS, find_shape
from engine.readers.totals import without_totals


@dataclass(frozen=True)
class Rule:
    """`apply` returns the table, changed or not, with what it found added to its `checks`.

    It gets a checked value for each of its `options`: None where the user left it to the rule.
    `as_is` has the values with which it changes nothing, as work saved before the rule needs.
    """

    options: tuple[Option, ...]
    apply: Callable[[Dataset, Options, Progress], Dataset]
    as_is: Options


# In the order in which they run: each sees the table as the one before left it.
RULES: tuple[Rule, ...] = (
    Rule((READ_AS,), find_shape, {READ_AS.name: "table"}),
    Rule((MISSING,), blank_codes, {MISSING.name: "none"}),
    Rule((TOTALS,), without_totals, {TOTALS.name: "named"}),
    Rule((), find_orientation, {}),
    Rule((SET_ASIDE,), set_aside, {SET_ASIDE.name: "none"}),
)


def rule_options() -> tuple[Option, ...]:
    return tuple(option for rule in RULES for option in rule.options)


def as_is() -> Options:
    """The choices with which no rule changes anything."""
    return {name: value for rule in RULES for name, value in rule.as_is.items()}


def interpret(
    dataset: Dataset, choices: Options = NO_OPTIONS, progress: Progress = SILENT
) -> Dataset:
    """Runs the rules on a plain table. Recordings, trials and images stay as they are."""
    if dataset.signal or dataset.trials or dataset.image_shape:
        for name, idle in as_is().items():
            if choices.get(name) not in (None, idle):
                raise InputError(f"{flag_of(name)} applies only to a table.")
        return dataset
    source = dataset.provenance
    for rule, step in progress.parts(RULES):
        dataset = rule.apply(dataset, {**choices, **settle_options(rule.options, choices)}, step)
        if dataset.pairwise:  # the other rules are about samples
            break
    return dataset if dataset.provenance else replace(dataset, provenance=source)
