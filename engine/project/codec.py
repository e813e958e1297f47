"""Objects as plain records and back, by `schema.toml`. What was shared is shared again.

A plain value is None, a bool, number, text or array, a list of plain values, or a dict of them.
A dict with a `KIND` is a record; any other is a map from names. Only listed classes are built.
"""

import math
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, get_origin

import numpy as np

from engine.core.arrays import Numbers
from engine.core.notes import About, Note
from engine.data.dataset import Dataset
from engine.data.preprocessing import STEPS
from engine.data.steps import Transform

Record = dict[str, Any]
KIND = "@kind"
SCHEMA: dict[str, Record] = tomllib.loads(Path(__file__).with_name("schema.toml").read_text())
"""For each kind of record, its `class`, and under each stored key the attribute that it holds."""

_KINDS = {layout["class"]: kind for kind, layout in SCHEMA.items()}
_ENGINE = __name__.removesuffix("project.codec")


class NotInSchema(Exception):
    """A kind or a key that only a later version can have written."""


@cache
def class_of(kind: str) -> Any:
    module, name = SCHEMA[kind]["class"].split(":")
    return getattr(import_module(_ENGINE + module), name)


@cache
def _kind_of(own: type) -> str:
    """A class that is not listed is stored as its nearest base that is."""
    places = (f"{each.__module__.removeprefix(_ENGINE)}:{each.__name__}" for each in own.__mro__)
    return _KINDS[next(filter(_KINDS.__contains__, places), own.__name__)]


def map_record(pairs: list[list[Any]]) -> Record:
    """Keys that JSON would change, or that could pass for a mark, keep the map as pairs."""
    if all(isinstance(key, str) and not key.startswith("@") for key, _ in pairs):
        return dict(pairs)
    return {KIND: "map", "pairs": pairs}


def memory_of(array: Numbers) -> object:
    """Equal for views of the very same cells."""
    return array.ctypes.data, array.shape, array.strides, array.dtype


def to_records(root: object, link: Callable[[Dataset], Record | None]) -> Any:
    """`link` gives a record to stand for a data set's values, or None to have them stored."""
    made: dict[object, Record] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, Enum | np.generic):
            return plain(value.value if isinstance(value, Enum) else value.item())
        if isinstance(value, Note):
            return {
                KIND: "note",
                "text": str(value),
                "about": value.about.value,
                "methods": value.methods,
            }
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {KIND: "float", "text": str(value)}
        if isinstance(value, np.ndarray):
            return made.get(memory_of(value), value)
        if is_dataclass(value):
            return made.get(id(value)) or made.setdefault(id(value), record(value))
        if isinstance(value, Mapping):
            return map_record([plain(pair) for pair in value.items()])
        if isinstance(value, Path):
            return str(value)
        if isinstance(value, bytes):
            return np.frombuffer(value, np.uint8)
        if isinstance(value, slice):
            return [value.start, value.stop]
        return [plain(each) for each in value]

    def record(value: object) -> Record:
        if isinstance(value, Transform):
            return {KIND: "step", "option": value.options[0].name, "fitted": plain(_fitted(value))}
        if isinstance(value, Dataset) and (linked := link(value)):
            made[memory_of(value.values)] = {KIND: "link", **linked}
        own: type = type(value)
        kind = _kind_of(own)
        return {KIND: kind, **filled(SCHEMA[kind], value)}

    def filled(layout: Record, value: object) -> Record:
        return {
            key: filled(held, value) if isinstance(held, dict) else plain(getattr(value, held))
            for key, held in layout.items()
            if key != "class"
        }

    return plain(root)


def from_records(root: Any, follow: Callable[[Record], Numbers]) -> Any:
    """Raises KeyError, TypeError or ValueError at a record that makes no sense."""
    built: dict[int, Any] = {}

    def value_of(node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(value_of, node))
        if not isinstance(node, dict):
            return node
        if KIND not in node:
            return {name: value_of(each) for name, each in node.items()}
        if id(node) not in built:
            built[id(node)] = build(node[KIND], node)
        return built[id(node)]

    def build(kind: str, record: Record) -> Any:
        if kind == "map":
            return dict(value_of(record["pairs"]))
        if kind == "float":
            return float(record["text"])
        if kind == "link":
            return follow(record)
        if kind == "note":
            return Note(record["text"], About(record["about"]), record["methods"])
        if kind == "step":
            return _step_of(record["option"])(**value_of(record["fitted"]))
        if kind not in SCHEMA:
            raise NotInSchema
        types, held = _field_types(kind), _attributes(SCHEMA[kind], record)
        return class_of(kind)(**{name: _as(types[name], value_of(each)) for name, each in held})

    return value_of(root)


def _fitted(step: Any) -> Record:
    return {each.name: getattr(step, each.name) for each in fields(step)}


def _step_of(option: str) -> Any:
    for step in STEPS:
        if issubclass(step, Transform) and step.options[0].name == option:
            return step
    raise NotInSchema


def _attributes(layout: Record, record: Record) -> Iterator[tuple[str, Any]]:
    for key, node in record.items():
        if isinstance(held := layout.get(key), dict):
            yield from _attributes(held, node)
        elif held:
            yield held, node
        elif key != KIND:
            raise NotInSchema


@cache
def _field_types(kind: str) -> dict[str, Any]:
    return {each.name: each.type for each in fields(class_of(kind))}


def _as(wanted: Any, value: Any) -> Any:
    """The types that the file does not tell apart come from the field's annotation."""
    kind = get_origin(wanted) or wanted
    if isinstance(value, str):  # which may stand for a member of an optional enum
        kind = next(filter(_is_enum, get_args(wanted)), kind)
    if kind in (Path, frozenset, list) or _is_enum(kind):
        return kind(value)
    if kind is tuple and _is_enum(member := get_args(wanted)[0]):
        return tuple(map(member, value))
    if kind is slice:
        return slice(*value)
    return value.tobytes() if kind is bytes else value


def _is_enum(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Enum)
