"""The flags that say which table to read and how to prepare it."""

import argparse
import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from engine.cli.option_flags import add_option_flags, given_options
from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.core.options import NO_OPTIONS, Options, flag_of
from engine.core.progress import Progress
from engine.core.wording import listing
from engine.data.dataset import Dataset, Role
from engine.data.join import join
from engine.data.orientation import opens_turned, without_question
from engine.data.preprocessing import step_options
from engine.data.presets import PRESET
from engine.data.recipe import Recipe
from engine.data.transpose import transpose
from engine.project.setup import Setup
from engine.readers import default_scale, read_many
from engine.readers.choices import READING_CHOICES
from engine.readers.interpret import interpret, rule_options
from engine.readers.sample_sheet import read_sheet

_ROLE_OF_FLAG = {"columns": Role.MEASUREMENT, "label": Role.LABEL, "ignore": Role.IGNORED}
_RANGE = re.compile(r"\s*(\d{1,18})(?:-(\d{1,18}))?\s*")


class Name(str):
    """One column's name, whatever commas or quotes it holds."""


class Positions(list[int]):
    """What Python gives in place of '3,10-12'. They count from 0."""


def read_input(
    sources: Sequence[Path | Dataset], progress: Progress, choices: Options = NO_OPTIONS
) -> Dataset:
    """Files are read. Python may give a data set in their place."""
    if not (sources and isinstance(given := sources[0], Dataset)):
        return read_many([each for each in sources if isinstance(each, Path)], progress, choices)
    for name in sorted(choices.keys() - {option.name for option in rule_options()}):
        raise InputError(f"{flag_of(name)} applies only to a file.")
    return interpret(given, choices, progress)


def add_table_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a table with a sample in each row")
    group = parser.add_argument_group("data")
    add_role_flags(parser)
    meaning = "leave out these rows, counted from 1, as in 3,10-12"
    group.add_argument("--exclude", action="append", default=[], metavar="ROWS", help=meaning)
    meaning = "whether the samples are in columns; worked out from the file unless given"
    group.add_argument("--transpose", action=argparse.BooleanOptionalAction, help=meaning)
    meaning = "label the rows from this sample sheet, matched by id in any order"
    group.add_argument(
        "--labels", action="append", default=[], type=Path, metavar="FILE", help=meaning
    )
    add_option_flags(parser, (PRESET, *step_options()), "preprocessing")
    add_reading_flags(parser)


def add_role_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("columns")
    for flag, metavar, meaning in (
        ("--columns", "A,B", "fit only these columns"),
        ("--label", "NAME", "keep this column out of the fit, as a label"),
        ("--ignore", "A,B", "leave these columns out altogether"),
    ):
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=meaning)


def named_roles(
    dataset: Dataset, options: argparse.Namespace, prefix: str = ""
) -> tuple[Role, ...]:
    """The roles that the flags for columns give, whose names start with `prefix`."""
    return _roles(dataset, _named(options, {column.name for column in dataset.columns}, prefix))


def _named(options: argparse.Namespace, own: set[str], prefix: str = "") -> dict[Role, list[str]]:
    return {
        role: _names(getattr(options, prefix + flag), own) for flag, role in _ROLE_OF_FLAG.items()
    }


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    add_option_flags(
        parser,
        (*READING_CHOICES, *rule_options()),
        "reading (worked out from the file unless given)",
    )


def reading_choices(options: argparse.Namespace) -> Options:
    return given_options(options, (*READING_CHOICES, *rule_options()))


def load_table(
    options: argparse.Namespace,
    progress: Progress,
    cut: Callable[[argparse.Namespace, Dataset, Progress], Dataset],
) -> tuple[Dataset, Recipe, Setup | None]:
    """If the table is turned, a name means a column of the file, or else one of the turned table.

    The third value is then the table before it was turned, with its roles.
    """
    dataset = read_input([options.file], progress.part(0, 0.9), reading_choices(options))
    dataset = cut(options, dataset, progress.part(0.9, 1))
    own = {column.name for column in dataset.columns}
    named = _named(options, own)
    upright, scale = None, default_scale(dataset)
    if options.transpose is not None:
        dataset = without_question(dataset)
    if options.transpose or opens_turned(dataset):
        before = {role: [name for name in named[role] if name in own] for role in named}
        named = {role: [name for name in named[role] if name not in own] for role in named}
        upright = Setup(dataset, Recipe(_roles(dataset, before)))
        dataset = transpose(dataset, upright.recipe.roles)
    for sheet in options.labels:
        is_file = isinstance(sheet, Path)
        dataset = join(dataset, read_sheet(sheet, progress.part(1, 1)) if is_file else sheet)
    recipe = Recipe(
        _roles(dataset, named),
        scale,
        excluded=parse_numbers(options.exclude, "--exclude", "row", dataset.n_rows),
        seed=options.seed,
    )
    recipe = Setup(dataset, recipe, upright).started(options.preset or "auto").recipe
    return dataset, recipe.preprocessing_with(given_options(options, step_options())), upright


def ranges_in(texts: list[str] | Positions) -> Iterator[tuple[str, int, int]]:
    """Each part of lists such as '3,10-12', with its ends from 1. One that is no range is empty."""
    if isinstance(texts, Positions):
        yield from ((str(each), each + 1, each + 1) for each in texts)
        return
    for part in (part for text in texts for part in text.split(",")):
        match = _RANGE.fullmatch(part)
        yield (part, int(match[1]), int(match[2] or match[1])) if match else (part, 1, 0)


def first_of(texts: list[str] | Positions) -> int:
    """Where the user counts from."""
    return 0 if isinstance(texts, Positions) else 1


def parse_numbers(texts: list[str] | Positions, flag: str, noun: str, last: int) -> Ints:
    """Sorted indices from 0, for lists such as '3,10-12' that count from 1."""
    chosen = np.zeros(last, bool)
    for part, low, high in ranges_in(texts):
        if not 1 <= low <= high <= last:
            raise InputError(
                f"{flag} takes {noun} numbers from 1 to {last}, as in 1,3-5, not {part!r}."
                if first_of(texts)
                else f"{flag} takes {noun} positions from 0 to {last - 1}, not {part}."
            )
        chosen[low - 1 : high] = True
    return np.flatnonzero(chosen)


def _names(texts: list[str], known: Collection[str]) -> list[str]:
    """Split at commas, unless the whole text is a column's name or the comma is in quotes."""
    names = []
    for text in texts:
        whole = isinstance(text, Name) or text in known or not text.isprintable() or not text
        names += [text] if whole else next(csv.reader([text], skipinitialspace=True))
    return names


def _roles(dataset: Dataset, named: dict[Role, list[str]]) -> tuple[Role, ...]:
    roles = {column.name: column.role for column in dataset.columns}
    if named[Role.MEASUREMENT]:
        roles = {name: role if role == Role.LABEL else Role.IGNORED for name, role in roles.items()}
    given: dict[str, Role] = {}
    for role, names in named.items():
        for name in names:
            if name not in roles:
                close = get_close_matches(name, roles, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"It has {listing(list(roles))}."
                raise InputError(f"{dataset.name} has no column {name!r}. {hint}")
            if given.setdefault(name, role) != role:
                raise InputError(f"{name} is in more than one of --columns, --label and --ignore.")
    return tuple((roles | given).values())
