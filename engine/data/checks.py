"""Findings about the data or the fit, each with its evidence and a fix in one step."""

import shlex
from dataclasses import dataclass

from engine.core.options import Options, flag_of


@dataclass(frozen=True)
class Check:
    """`text` is the evidence in one sentence. If `applied` we acted on it, and otherwise we ask.

    `change` holds the options that undo it if it was applied, and else do it; a value of None
    goes back to automatic. `action` is the caption of the button that makes the change.
    `kind` is a stable name, as in "missing-code". As Python's keywords do, `change` counts
    rows from 0. A `text` that is a `Note` brings its own sentence for the methods paragraph.
    """

    kind: str
    text: str
    applied: bool
    action: str
    change: Options

    @property
    def flag(self) -> str:
        """`change` as it is typed. True is `--name` alone, and False is `--no-name`."""
        words = []
        for name, value in self.change.items():
            if isinstance(value, bool):
                words.append(flag_of(name if value else f"no_{name}"))
            elif value is not None:
                value = int(value) + 1 if name == "exclude" else value
                joint = "=" if str(value).startswith(("-", "=")) else " "
                words.append(flag_of(name) + joint + shlex.quote(str(value)))
        return " ".join(words)

    @property
    def keywords(self) -> str:
        """`change` as it is written in Python."""
        pairs = self.change.items()
        return ", ".join(f"{name}={value!r}" for name, value in pairs if value is not None)

    @property
    def key(self) -> str:
        """Tells it from the other checks, whatever their wording."""
        return f"{self.kind} {self.flag}"

    def told(self, how: str) -> str:
        """The evidence, and then `how` to make the change: its `flag` or its `keywords`."""
        return f"{self.text} {self.action}: {how}" if how else self.text
