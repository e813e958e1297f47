"""The choice of a matrix, its labels and its column names, for files that hold several arrays."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from engine.core.arrays import Numbers
from engine.core.errors import InputError
from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.core.wording import listing
from engine.data.dataset import Dataset
from engine.data.provenance import Provenance, Unreadable
from engine.readers.matrix import (
    COMPLEX,
    REAL_KINDS,
    TEXT_KINDS,
    dataset_from,
    dataset_from_vectors,
)

_NAMER_STARTS = ("col", "feature", "wave")
_MAX_NAMES_LISTED = 30


@dataclass(frozen=True, eq=False)
class Stored:
    """An array that `load` will read. `group` starts its name and those of its neighbours."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[Progress], Numbers]
    group: str = ""
    notes: tuple[str, ...] = ()

    @property
    def is_vector(self) -> bool:
        is_plain = self.dtype.kind in REAL_KINDS + TEXT_KINDS
        return is_plain and bool(self.shape) and self.shape[1:] in ((), (1,))


@dataclass(frozen=True, eq=False)
class Candidate:
    """Something that can be opened. The one with the highest `merit` is the default."""

    caption: str
    merit: int
    open: Callable[[Progress], Dataset]


def open_chosen(
    candidates: Mapping[str, Candidate], choices: Options, progress: Progress
) -> Dataset:
    """The one that `choices` names, or else the best, with the others on offer."""
    names = sorted(candidates, key=lambda name: (-candidates[name].merit, name))
    wanted = str(choices.get("matrix") or names[0])
    # HDF5 tools print names with a slash in front.
    chosen = next((name for name in (wanted, wanted.lstrip("/")) if name in candidates), None)
    option = Option(
        "matrix",
        "Matrix",
        "Which of the file's arrays to open.",
        chosen or names[0],
        {name: candidates[name].caption for name in names},
    )
    provenance = Provenance(offered=(option,) if len(names) > 1 else ())
    if chosen is None:
        held = listing(names, _MAX_NAMES_LISTED)
        raise Unreadable(
            f"it has no matrix {wanted}. It has {held}.", Provenance(offered=(option,))
        )
    try:
        return replace(candidates[chosen].open(progress), provenance=provenance)
    except InputError as error:
        if not provenance.offered:
            raise
        raise Unreadable(str(error), provenance) from None


def open_archive(
    name: str, arrays: Mapping[str, Stored], unread: list[str], choices: Options, progress: Progress
) -> Dataset:
    """`unread` names what else the file holds, each with the reason why it cannot be read."""
    if not (candidates := tables_in(name, arrays, unread)):
        raise InputError(" ".join(["it holds no array of numbers.", *left_out([*arrays, *unread])]))
    return open_chosen(candidates, choices, progress)


def tables_in(name: str, arrays: Mapping[str, Stored], unread: list[str]) -> dict[str, Candidate]:
    """Each matrix, and each set of equally long vectors, which goes by the name of its first."""
    vectors: dict[tuple[str, int], list[str]] = defaultdict(list)
    for key, array in arrays.items():
        if array.is_vector and array.shape[0]:
            vectors[array.group, array.shape[0]].append(key)
    archive = _Archive(name, arrays, unread, vectors)
    tables, sides = {}, set()
    for key, array in arrays.items():
        is_table = array.dtype.kind in REAL_KINDS + "c" or array.dtype.names
        if is_table and array.shape and all(array.shape) and not array.is_vector:
            shape = (*array.shape, len(array.dtype.names)) if array.dtype.names else array.shape
            merit = 0 if array.dtype.kind == "c" else math.prod(shape)
            tables[key] = Candidate(f"{key} ({sizes(shape)})", merit, partial(archive.matrix, key))
            sides |= {(array.group, shape[0]), (array.group, math.prod(shape[1:]))}
    lone: dict[str, Candidate] = {}
    for (group, length), keys in vectors.items():
        if numeric := [key for key in keys if arrays[key].dtype.kind in REAL_KINDS]:
            # Vectors that fit a matrix describe it, however many they are.
            merit = 1 if (group, length) in sides else length * len(numeric)
            caption = f"{listing(keys, 3)} ({sizes((length, len(keys)))})"
            candidate = Candidate(caption, merit, partial(archive.side_by_side, keys))
            (tables if min(len(numeric), length) > 1 else lone)[numeric[0]] = candidate
    return tables or lone


def sizes(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{size:,}" for size in shape)


@dataclass(frozen=True, eq=False)
class _Archive:
    """`vectors` holds the names of the vectors of each group and length."""

    name: str
    arrays: Mapping[str, Stored]
    unread: list[str]
    vectors: Mapping[tuple[str, int], list[str]]

    def matrix(self, key: str, progress: Progress) -> Dataset:
        main = self.arrays[key]
        if main.dtype.kind == "c":
            raise InputError(f"{key} holds {COMPLEX}")
        n_rows, n_columns = main.shape[0], math.prod(main.shape[1:])
        namers = [] if main.dtype.names else self.vectors.get((main.group, n_columns), [])
        if n_rows == n_columns:  # a vector would fit either way, so its name has to tell
            namers = [
                each for each in namers if self._short(each).lower().startswith(_NAMER_STARTS)
            ]

        def merit(namer: str) -> tuple[bool, bool]:
            is_text = self.arrays[namer].dtype.kind in TEXT_KINDS
            return is_text, self._short(namer).split("_")[0] == self._short(key).split("_")[0]

        namers = sorted(namers, key=merit, reverse=True)[:1]
        labels = [each for each in self.vectors.get((main.group, n_rows), []) if each not in namers]
        note = f"Read the array {key} ({sizes(main.shape)})"
        note += "".join(f", with column names from {namer}" for namer in namers)
        return dataset_from(
            self.name,
            main.load(progress.part(0, 0.8)),
            self._load(labels, progress.part(0.8, 0.8)),
            [f"{note}.", *self._notes([key, *namers, *labels])],
            progress.part(0.8, 1),
            *self._load(namers, progress.part(0.8, 0.8)).values(),
        )

    def side_by_side(self, keys: list[str], progress: Progress) -> Dataset:
        notes = [f"Each of these arrays is a column: {listing(keys)}.", *self._notes(keys)]
        columns = self._load(keys, progress.part(0, 0.8))
        return dataset_from_vectors(self.name, columns, notes, progress.part(0.8, 1))

    def _load(self, keys: list[str], progress: Progress) -> dict[str, Numbers]:
        return {self._short(key): self.arrays[key].load(progress).ravel() for key in keys}

    def _short(self, key: str) -> str:
        return key.removeprefix(self.arrays[key].group)

    def _notes(self, taken: list[str]) -> list[str]:
        own, used = [note for key in taken for note in self.arrays[key].notes], set(taken)
        return own + left_out([*(key for key in self.arrays if key not in used), *self.unread])


def left_out(names: list[str]) -> list[str]:
    return [f"Arrays that were not read: {listing(names)}."] if names else []
