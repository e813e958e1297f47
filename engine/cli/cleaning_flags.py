"""The flags that take sources out of a recording before anything else is done with it."""

import argparse
from dataclasses import replace

from engine.cli.option_flags import add_option_flags, given_options
from engine.cli.table_flags import named_roles, parse_numbers
from engine.core.errors import InputError
from engine.core.options import flag_of
from engine.core.progress import Progress
from engine.data.dataset import Cleaning, Dataset
from engine.report.flags import FLAG_NAMES, SEPARATE
from engine.signals.cleaning import clean
from engine.signals.separation import OPTIONS
from engine.tasks.separate import Separate

_ROLES = ("columns", "label", "ignore")
_FLAGS = [replace(each, name=FLAG_NAMES[each.name]) for each in OPTIONS]


def add_cleaning_flags(parser: argparse.ArgumentParser) -> None:
    add_option_flags(parser, _FLAGS, "separating a recording, for --remove")
    group = parser.add_argument_group("removing sources from a recording")
    meaning = "first remove these sources, numbered as by 'eigenlens separate'"
    group.add_argument("--remove", action="append", default=[], metavar="1,2", help=meaning)
    for name in _ROLES:
        meaning = f"as --{name}, for the separation alone"
        group.add_argument(
            flag_of(SEPARATE + name), action="append", default=[], metavar="A,B", help=meaning
        )


def clean_as_asked(
    options: argparse.Namespace, dataset: Dataset, prefix: str, progress: Progress
) -> Dataset:
    """`dataset` itself without --remove. The channels that are separated are those of the flags
    for columns that start with `prefix`, unless the separation has its own."""
    flags = given_options(options, _FLAGS)
    own_roles = [SEPARATE + name for name in _ROLES if getattr(options, SEPARATE + name)]
    if not options.remove:
        for name in (*flags, *own_roles):
            raise InputError(f"{flag_of(name)} has no effect without --remove.")
        return dataset
    if not dataset.signal:
        raise InputError(f"--remove takes sources out of a recording, and {dataset.name} is none.")
    roles = named_roles(dataset, options, SEPARATE if own_roles else prefix)
    given = {name: flags[flag] for name, flag in FLAG_NAMES.items() if flag in flags}
    found = Separate(dataset, roles, given, options.seed).run(progress.part(0, 0.9))
    removed = parse_numbers(options.remove, "--remove", "source", len(found.sources))
    return clean(
        Cleaning(dataset, found, frozenset(removed.tolist()), roles, given), progress.part(0.9, 1)
    )
