"""Choices that change the picture but not the numbers, and so stand outside undo.

A tab declares its own as a frozen dataclass, a look. Each field has a default and is annotated
with `Kept`, from which saving it, opening it and forgetting it all follow.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Annotated, Any, NamedTuple, TypeVar

from engine.data.dataset import Column
from gui.model.colouring import ColourChoice

Look = TypeVar("Look")


class Until(IntEnum):
    """What ends a choice that points at a row, a column or a moment. Each implies those before."""

    REMADE = 1  # another version of the data, such as other bins
    FILE_CHANGED = 2  # a project opens on a linked file that has changed
    CLOSED = 3


class Kept(NamedTuple):
    """`id` is in saved projects, and so never changes. A decision that `Work` holds has none."""

    id: str | None
    until: Until = Until.CLOSED


def _choices(kind: type) -> Iterator[tuple[str, Kept]]:
    return ((name, hint.__metadata__[0]) for name, hint in kind.__annotations__.items())


@dataclass(frozen=True)
class Looks:
    """A look of every kind. Only those that differ from their defaults are held."""

    _changed: Mapping[type, Any] = field(default_factory=dict)

    def __getitem__(self, kind: type[Look]) -> Look:
        return self._changed.get(kind) or kind()

    def changing(self, kind: type, /, **choices: Any) -> "Looks":
        looks = {**self._changed, kind: replace(self[kind], **choices)}
        return Looks({each: look for each, look in looks.items() if look != each()})

    def after(self, event: Until) -> "Looks":
        looks = self
        for kind in self._changed:
            ended = (name for name, kept in _choices(kind) if kept.until <= event)
            looks = looks.changing(kind, **{name: getattr(kind(), name) for name in ended})
        return looks

    def by_id(self, kinds: Iterable[type]) -> dict[str, Any]:
        return {
            kept.id: getattr(self[kind], name)
            for kind in kinds
            for name, kept in _choices(kind)
            if kept.id
        }

    @staticmethod
    def take_from(views: dict[str, Any], kinds: Iterable[type]) -> "Looks":
        """The inverse of `by_id`. What it uses is removed from `views`."""
        looks = Looks()
        for kind in kinds:
            found = {name: views.pop(kept.id) for name, kept in _choices(kind) if kept.id in views}
            sets = (name for name in found if isinstance(getattr(kind(), name), frozenset))
            looks = looks.changing(kind, **found | {name: frozenset(found[name]) for name in sets})
        return looks


@dataclass(frozen=True)
class Display:
    """The look that several tabs share.

    components: those on the x, y and z axes.
    colour_by: a column of the data set, or None for one colour.
    clusters: the latest that were found, which stay on offer as a colouring for any method.
    hidden: colour codes of the groups switched off in the legend.
    image_shape: the user's own, in place of the data set's.
    trials: a label column; rows that agree in it are resampled together.
    """

    components: Annotated[tuple[int, ...], Kept("explore.components")] = (0, 1, 2)
    three_d: Annotated[bool, Kept("explore.three-d")] = False
    colour_by: Annotated[ColourChoice, Kept("explore.colour-by")] = "auto"
    clusters: Annotated[Column | None, Kept("explore.clusters", Until.REMADE)] = None
    hidden: Annotated[frozenset[int], Kept("explore.hidden", Until.FILE_CHANGED)] = frozenset()
    ellipses: Annotated[bool, Kept("explore.ellipses")] = False
    arrows: Annotated[bool, Kept("explore.arrows")] = False
    names: Annotated[bool, Kept("explore.names")] = False
    density: Annotated[bool, Kept("explore.density")] = False
    image_shape: Annotated[tuple[int, ...] | None, Kept("explore.image-shape")] = None
    trials: Annotated[int | None, Kept(None)] = None


def within(wanted: tuple[int, ...], available: int) -> tuple[int, ...]:
    """The components for the x, y and z axes, with spare ones for any that do not exist."""
    existing = [each for each in wanted if each < available]
    spare = [each for each in range(min(available, 3)) if each not in existing]
    return tuple((existing + spare)[: min(available, 3)])


def swapped_in(current: tuple[int, ...], axis: int, component: int) -> tuple[int, ...]:
    """Picking a component that is on another axis swaps the two."""
    chosen = [current[axis] if each == component else each for each in current]
    chosen[axis] = component
    return tuple(chosen)
