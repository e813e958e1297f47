"""What a task says about its outcome, as JSON and as text."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from engine.data.checks import Check


@dataclass
class Report:
    """`fields` go into the JSON, and `summary` holds the lines that are printed without it."""

    fields: dict[str, object] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    checks: tuple[Check, ...] = ()

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[step] = time.perf_counter() - start

    @property
    def details(self) -> dict[str, object]:
        """`fields`, with the checks."""
        keys = ("kind", "text", "applied", "flag")
        checks = [{key: getattr(each, key) for key in keys} for each in self.checks]
        return self.fields | {"checks": checks}

    def as_json(self) -> str:
        shared = {"notes": self.notes, "files": self.files, "seconds": self.seconds}
        return json.dumps(self.details | shared, allow_nan=False)

    def as_text(self) -> str:
        """Without the questions, which go to standard error."""
        done = [f"Check: {each.told(each.flag)}" for each in self.checks if each.applied]
        notes = [f"Note: {note}" for note in self.notes]
        files = [f"Wrote {file}" for file in self.files]
        return "\n\n".join("\n".join(part) for part in (self.summary, done, notes, files) if part)
