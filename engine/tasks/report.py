"""What a task says about its outcome, as JSON and as text."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Report:
    """`fields` go into the JSON, and `summary` holds the lines that are printed without it."""

    fields: dict[str, object] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[step] = time.perf_counter() - start

    def as_json(self) -> str:
        shared = {"notes": self.notes, "files": self.files, "seconds": self.seconds}
        return json.dumps(self.fields | shared, allow_nan=False)

    def as_text(self) -> str:
        notes = [f"Note: {note}" for note in self.notes]
        files = [f"Wrote {file}" for file in self.files]
        return "\n\n".join("\n".join(part) for part in (self.summary, notes, files) if part)
