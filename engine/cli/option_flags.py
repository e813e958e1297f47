"""Flags for the options that methods declare."""

import argparse
from collections.abc import Iterable

from engine.core.options import Option, Options, flag_of


def add_option_flags(
    parser: argparse.ArgumentParser,
    declared: Iterable[Option],
    title: str = "options of the methods",
) -> None:
    """One flag for each name; the first to declare a name describes it."""
    group = parser.add_argument_group(title)
    first: dict[str, Option] = {}
    for option in declared:
        first.setdefault(option.name, option)
    for option in first.values():
        default = "" if option.default is None else f" Default: {option.default}."
        choices = None if option.choices is None else list(option.choices)
        kind, placeholder = (
            (str, "NAME") if option.free_text else (float if option.decimals else int, "N")
        )
        group.add_argument(
            flag_of(option.name),
            type=kind if choices is None else type(choices[0]),
            choices=choices,
            metavar=placeholder if choices is None else None,
            help=(option.meaning + default).replace("%", "%%"),
        )


def given_options(namespace: argparse.Namespace, declared: Iterable[Option]) -> Options:
    """The options whose flags were given."""
    values = {option.name: getattr(namespace, option.name) for option in declared}
    return {name: value for name, value in values.items() if value is not None}
