"""Settings as flags and as keywords: the inverse of `engine.cli.table_flags`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.arrays import Ints
from engine.core.options import Option, Options, flag_of
from engine.data.dataset import Dataset, Role
from engine.signals.separation import OPTIONS, ROOM_METHODS
from engine.trials.latents.methods import ITERATIONS, METHODS

ITEMS_IN_A_FLAG = 500  # systems limit the length of one argument


SOURCE = "source_"


SEPARATE = "separate_"


FLAG_NAMES = {
    each.name: SEPARATE * (each.name in ("method", "max_iterations")) + each.name
    for each in OPTIONS
}
"""Those of `eigenlens separate`, with a prefix where the fit has a flag of the same name."""


@dataclass(frozen=True)
class Setting:
    """The keyword `name` with its Python `value`, and the `arguments` that mean the same."""

    name: str
    value: Any
    arguments: list[str]


def flag(name: str, value: object) -> Setting:
    """True is a flag that takes no value."""
    return Setting(name, value, [flag_of(name)] if value is True else _arguments(name, [value]))


def _arguments(name: str, values: Sequence[object]) -> list[str]:
    """Joined by '=' where argparse would take the value for a flag, or zsh for a program."""
    name = "-k" if name == "k" else flag_of(name)
    return [
        part
        for text in map(str, values)
        for part in ([f"{name}={text}"] if text.startswith(("-", "=")) else [name, text])
    ]


def option_flags(options: Options, declared: Sequence[Option] | None = None) -> list[Setting]:
    """Those that were given; with `declared`, only those among them."""
    names = options if declared is None else [each.name for each in declared]
    return [flag(name, options[name]) for name in names if options.get(name) is not None]


def does_not_apply(command: str, given: Mapping[str, object]) -> list[str]:
    """The options that a command would pass over for its method, which Python refuses."""
    method = str(given.get("method") or "")
    idle = []
    if command == "separate" and method not in ("", "auto", *ROOM_METHODS):
        idle = ["frame"]
    elif command == "trajectories" and ITERATIONS not in METHODS[method or "pca"].options:
        idle = [ITERATIONS.name]
    return [name for name in idle if given.get(name) is not None]


def ranges(numbers: Ints) -> list[str]:
    """['1', '3-5'] for the ascending numbers 1, 3, 4 and 5."""
    if not len(numbers):
        return []
    breaks = np.flatnonzero(np.diff(numbers) != 1)
    firsts, lasts = numbers[np.append(0, breaks + 1)], numbers[np.append(breaks, -1)]
    return [
        str(first) if first == last else f"{first}-{last}"
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
    ]


def number_flags(name: str, values: Ints, first: int = 1) -> list[Setting]:
    """Python takes `values` as they are, and a flag with `first` added."""
    texts = [",".join(batch) for batch in _batches(ranges(values + first))]
    return [Setting(name, values.tolist(), _arguments(name, texts))] if texts else []


def changed_roles(dataset: Dataset, roles: tuple[Role, ...]) -> dict[str, list[str]]:
    """The names to give to `columns`, `label` and `ignore`, so that `dataset` gets `roles`."""
    pairs = list(zip(dataset.columns, roles, strict=True))

    is_known = not (dataset.provenance and dataset.provenance.outdated and not dataset.trials)

    def having(wanted: Role, only_changed: bool = is_known) -> list[str]:
        return [
            column.name
            for column, role in pairs
            if role == wanted and not (only_changed and column.role == role)
        ]

    # Only --columns makes a measurement, and it then has to name them all.
    measured = having(Role.MEASUREMENT, False) if having(Role.MEASUREMENT) else []
    return {"columns": measured, "label": having(Role.LABEL), "ignore": having(Role.IGNORED)}


def role_flags(
    named: dict[str, list[str]], known: Collection[str], prefix: str = ""
) -> list[Setting]:
    """`known` are the names that the command will take whole, commas and all."""
    return [
        Setting(prefix + role, names, _arguments(prefix + role, name_lists(names, known)))
        for role, names in named.items()
        if names
    ]


def name_lists(names: list[str], known: Collection[str]) -> list[str]:
    plain = [name for name in names if _is_plain(name)]
    texts = []
    for batch in _batches(plain):
        joined = ",".join(batch)
        texts += batch if joined in known else [joined]
    for name in (name for name in names if not _is_plain(name)):
        whole = name != "--" and (name in known or not name.isprintable())
        texts.append(name if whole else '"' + name.replace('"', '""') + '"')
    return texts


def _is_plain(name: str) -> bool:
    """argparse swallows a value of '--'."""
    special = "," in name or '"' in name or name == "--"
    return name.isprintable() and name == name.strip() and not special


def _batches(items: list[str]) -> list[list[str]]:
    return [items[at : at + ITEMS_IN_A_FLAG] for at in range(0, len(items), ITEMS_IN_A_FLAG)]
