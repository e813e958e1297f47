"""Frozen objects as plain records, and back. What was shared in memory is shared again.

Each record refers only to earlier ones. No code is stored, and only listed classes are built.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import Field, fields, is_dataclass
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from engine.arrays import Numbers
from engine.data.dataset import Dataset
from engine.project.types import Types

Record = dict[str, Any]
_PLAIN = (str, int, bool, type(None))


@cache
def stored_fields(kind: type) -> tuple[Field[Any], ...]:
    """All but caches, whose names start with an underscore, and those marked as not stored."""
    return tuple(
        each
        for each in fields(kind)
        if not each.name.startswith("_") and each.metadata.get("stored", True)
    )


def class_at(place: str) -> Any:
    module, name = place.split(":")
    return getattr(import_module(module), name)


def _memory_of(array: Numbers) -> object:
    """Equal for views of the very same cells."""
    return array.ctypes.data, array.shape, array.strides, array.dtype


class Encoder:
    """`link` gives a record to stand for a data set's values, or None to have them stored."""

    def __init__(self, types: Types, link: Callable[[Dataset], Record | None]) -> None:
        self.records: list[Record] = []
        self.arrays: list[Numbers] = []
        self._names = {place: name for name, place in types.items()}
        self._link = link
        # Each value is held too, so that nothing else can be given its address.
        self._seen: dict[object, tuple[object, Record]] = {}

    def encode(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, Enum):
            return {"enum": [self._name_of(value), value.value]}
        if isinstance(value, np.generic):
            return self.encode(value.item())
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if is_dataclass(value):
            return self._object(value)
        if isinstance(value, Mapping):
            return {"map": [self.encode(pair) for pair in value.items()]}
        if isinstance(value, Path):
            return {"path": str(value)}
        if isinstance(value, bytes):
            return {"bytes": value.hex()}
        if isinstance(value, slice):
            return {"slice": self.encode((value.start, value.stop, value.step))}
        if type(value) not in (tuple, list, frozenset):
            raise TypeError(f"A project cannot hold {type(value).__name__}.")
        items = [self.encode(each) for each in value]
        return items if isinstance(value, tuple) else {type(value).__name__: items}

    def _name_of(self, value: object) -> str:
        kind = type(value)
        if name := self._names.get(f"{kind.__module__}:{kind.__name__}"):
            return name
        raise TypeError(f"A project cannot hold {kind.__name__}.")

    def _add(self, key: object, value: object, record: Record) -> None:
        self._seen[key] = value, {"ref": len(self.records)}
        self.records.append(record)

    def _object(self, value: Any) -> Record:
        if id(value) not in self._seen:
            if isinstance(value, Dataset) and (link := self._link(value)):
                self._add(_memory_of(value.values), value.values, {"link": link})
            kind: type = type(value)
            names = [each.name for each in stored_fields(kind)]
            parts = {name: self.encode(getattr(value, name)) for name in names}
            self._add(id(value), value, {"type": self._name_of(value), "fields": parts})
        return self._seen[id(value)][1]

    def _array(self, array: Numbers) -> Record:
        key = _memory_of(array)
        if key not in self._seen:
            self._add(key, array, {"array": len(self.arrays)})
            self.arrays.append(array)
        return self._seen[key][1]


class Decoder:
    """Raises KeyError, IndexError, TypeError or ValueError at a record that makes no sense."""

    def __init__(
        self, types: Types, array: Callable[[int], Numbers], follow: Callable[[Record], Numbers]
    ) -> None:
        self.built: list[Any] = []
        self._class_of = cache(lambda name: class_at(types[name]))
        self._array, self._follow = array, follow
        self._builders: dict[str, Callable[[Any], Any]] = {
            "ref": self.built.__getitem__,
            "enum": lambda pair: self._class_of(pair[0])(pair[1]),
            "float": float,
            "path": Path,
            "bytes": bytes.fromhex,
            "slice": lambda items: slice(*self.decode(items)),
            "map": lambda items: dict(self.decode(items)),
            "list": lambda items: list(self.decode(items)),
            "frozenset": lambda items: frozenset(self.decode(items)),
        }

    def add(self, record: Record) -> None:
        if "array" in record:
            self.built.append(self._array(record["array"]))
        elif "link" in record:
            self.built.append(self._follow(record["link"]))
        else:
            parts = {name: self.decode(node) for name, node in record["fields"].items()}
            kind = self._class_of(record["type"])
            # A field that is newer than the file may name the value that keeps the old meaning.
            old = {f.name: f.metadata["formerly"] for f in fields(kind) if "formerly" in f.metadata}
            self.built.append(kind(**old | parts))

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(self.decode, node))
        if isinstance(node, dict):
            ((kind, content),) = node.items()
            return self._builders[kind](content)
        return node
