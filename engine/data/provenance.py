"""Where a data set came from and how it was read, so that it can be read again."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine.core.errors import InputError
from engine.core.options import Option, Options


@dataclass(frozen=True)
class SourceFile:
    """An absolute path, with the size and time of change that it had when it was read."""

    path: Path
    size: int
    modified_ns: int

    @classmethod
    def at(cls, path: Path) -> "SourceFile":
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    def is_unchanged(self) -> bool:
        try:
            return self == SourceFile.at(self.path)
        except OSError:
            return False


@dataclass(frozen=True, eq=False)
class Provenance:
    """`files`, `pasted` text, or the `table` that Python gave, as a data set that no rule has seen.

    `given` holds the reading choices that the user made.
    If `outdated`, an earlier version guessed the roles, and reading again may guess others.
    `offered` are those that apply to this source, each with what was used as its default.
    """

    files: tuple[SourceFile, ...] = ()
    pasted: str | None = None
    given: Options = field(default_factory=dict)
    offered: tuple[Option, ...] = ()
    table: Any = None
    outdated: bool = False

    @property
    def paths(self) -> list[Path]:
        return [each.path for each in self.files]


class Unreadable(InputError):
    """A source that other reading choices, among those that `provenance` offers, may open."""

    def __init__(self, cause: str, provenance: Provenance) -> None:
        super().__init__(cause)
        self.provenance = provenance
