"""Keywords in place of flags. The command's own parser checks them, so the two cannot differ."""

import argparse
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NoReturn

import numpy as np

from engine.api.inputs import as_dataset, as_sheet, is_a, paths_in
from engine.cli.runner import add_flags, execute, explain
from engine.cli.table_flags import Name, Positions
from engine.core.errors import InputError
from engine.core.options import flag_of
from engine.core.progress import SILENT
from engine.data.dataset import Dataset
from engine.data.orientation import opens_turned
from engine.project.work import Work
from engine.readers.interpret import interpret, rule_options
from engine.readers.missing_codes import MISSING
from engine.report.flags import does_not_apply
from engine.tasks.report import Report

_NOT_FLAGS = {"file", "files", "command"}
_FLAG = re.compile(r"(?<![\w-])(?:--([a-z][a-z-]*)|-(k))\b")


class BadInput(InputError, ValueError):
    """As Python's own functions raise for a value that they cannot use."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message.removeprefix("argument "))


def call(command: str, data: Any, keywords: Mapping[str, Any]) -> tuple[Work, Report]:
    """Run `command`. A keyword that is None is a flag that was not given."""
    add_flags(command, parser := _Parser())
    defaults = {k: v for k, v in vars(parser.parse_args(["-"])).items() if k not in _NOT_FLAGS}
    known = [*defaults, "rate_hz", "audible"]
    for name in keywords.keys() - known:
        close = get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It takes {', '.join(sorted(known))}."
        raise TypeError(f"{command}() has no option {name!r}. {hint}")
    given = {name: value for name, value in keywords.items() if value is not None}
    timing = given.pop("rate_hz", None), given.pop("audible", None)
    try:
        sources = _sources(data, *timing)
        table = sources[0]
        if "exclude" in given and isinstance(table, Dataset):
            # A mask is of the rows that are fitted, and reading may turn or spread the table.
            choices = {each.name: given[each.name] for each in rule_options() if each.name in given}
            table = interpret(table, choices) if "transpose" in defaults else table
            turned = bool(given.get("transpose", opens_turned(table)))
            if table.n_rows == sources[0].n_rows:
                given["exclude"] = _aligned(given["exclude"], data, turned)
        sheets = given.pop("labels", [])
        options = _options(parser, defaults, given, table)
        sheets = sheets if isinstance(sheets, list | tuple) else [sheets]
        options.labels = [*map(as_sheet, sheets)]
        if "project" in given:
            options.project = _only(_sources(given["project"], None, None), "project")
        for name in does_not_apply(command, vars(options)):
            raise InputError(f"{name} does not apply to this method.")
        if command == "separate":
            options.files = sources
        else:
            options.file = _only(sources, f"{command}()")
        return execute(options, SILENT)
    except InputError as error:

        def keyword(flag: re.Match[str]) -> str:
            name = (flag[1] or flag[2]).replace("-", "_")
            return name if name in defaults else flag[0]

        raise BadInput(_FLAG.sub(keyword, explain(error))) from None


def _sources(data: Any, rate_hz: float | None, audible: bool | None) -> list[Any]:
    """Paths are left for the command to read, with its choices."""
    paths = paths_in(data) if rate_hz is None and audible is None else []
    return paths or [as_dataset(data, rate_hz, audible)]


def _aligned(mask: Any, data: Any, transposed: bool) -> Any:
    """A pandas mask goes by its index, as in `frame[mask]`: the frame may have been sorted."""
    is_mask = is_a(mask, "pandas", "Series") and mask.dtype.kind == "b"
    if not (is_mask and is_a(data, "pandas", "DataFrame")):
        return mask
    rows = data.columns if transposed else data.index
    if mask.index.equals(rows):
        return mask
    if not (mask.index.is_unique and rows.isin(mask.index).all()):
        raise InputError(
            "The mask's index does not match the frame's. To go by position, give its to_numpy()."
        )
    return mask.reindex(rows)


def _only(sources: list[Any], taker: str) -> Any:
    if len(sources) > 1:
        raise InputError(f"{taker} takes one file, not {len(sources)}.")
    return sources[0]


def _options(
    parser: _Parser, defaults: Mapping[str, Any], given: Mapping[str, Any], source: object
) -> argparse.Namespace:
    arguments, lists = [], {}
    for name, value in given.items():
        if isinstance(defaults[name], list):
            lists[name] = _list(name, value, source, given.get("transpose"))
        elif isinstance(defaults[name], bool) or name == "transpose":
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{name} is True or False, not {value!r}.")
            if bool(value) != defaults[name] and not defaults[name]:
                arguments.append(flag_of(name if value else f"no_{name}"))
        elif name == "out":
            arguments += [f"--out={path}" for path in paths_in(value)[:1] or _refuse(name, value)]
        elif name == MISSING.name and np.ndim(value):
            arguments.append(f"{flag_of(name)}={','.join(map(str, value)) or 'none'}")
        elif name != "project":
            is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
            flag = "-k" if name == "k" else flag_of(name)
            arguments.append(f"{flag}={int(value) if is_whole else value}")
    options = parser.parse_args(["-", *arguments])
    vars(options).update(lists)
    return options


def _refuse(name: str, value: object) -> NoReturn:
    raise InputError(f"{name} takes a path, not {value!r}.")


def _list(name: str, value: Any, source: object, transposed: bool | None) -> list[Any]:
    is_one = isinstance(value, str) or (isinstance(value, tuple) and _is_column(str(value), source))
    items = list(value) if isinstance(value, Iterable) and not is_one else [value]
    if name.rpartition("_")[2] in ("columns", "label", "ignore"):
        return [Name(_column(each, source)) for each in items]
    if name == "exclude" and items and all(isinstance(each, bool | np.bool_) for each in items):
        if isinstance(source, Dataset) and not transposed:
            turns = transposed is None and opens_turned(source)
            n_rows = len(source.starting_slots) if turns else source.n_rows
            if len(items) != n_rows:
                raise InputError(f"The mask has {len(items):,} entries, for {n_rows:,} rows.")
        items = np.flatnonzero(items).tolist()
    for each in items:
        if isinstance(each, bool) or not isinstance(each, int | np.integer):
            raise InputError(f"{name} takes a list of whole numbers, and {each!r} is not one.")
    return list(map(str, items)) if name == "exclude_trials" else Positions(map(int, items))


def _column(key: object, source: object) -> str:
    """An array's columns have no names of their own, so they go by position too."""
    columns = source.columns if isinstance(source, Dataset) and source.name == "ndarray" else ()
    if isinstance(key, int | np.integer) and not isinstance(key, bool) and 0 <= key < len(columns):
        return columns[key].name
    return str(key)


def _is_column(name: str, source: object) -> bool:
    return isinstance(source, Dataset) and any(each.name == name for each in source.columns)
