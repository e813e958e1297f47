"""Builds the wheel as one package, `eigenlens`, by prefixing the imports as pip does to vendor.

The checkout keeps plain names. An editable install is the checkout, and is left alone.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDERS = ("engine", "gui", "resources", "docs")
RENAMED = {"eigenlens.py": "__init__.py", "main.py": "__main__.py"}


def prefixed(source: str, parts: str) -> str:
    """`parts` is a pattern for the first two steps of our module names, such as `engine.core`."""
    for pattern, replacement in (
        (r"^( *from )(?=(engine|gui|resources)[. ])", r"\1eigenlens."),
        (r"^( *)import resources$", r"\1from eigenlens import resources"),
        (r"^( *from )main(?= import )", r"\1eigenlens.__main__"),
        (rf"""(["'])(?=({parts})[.:"'])""", r"\1eigenlens."),  # as given to import_module
    ):
        source = re.sub(pattern, replacement, source, flags=re.MULTILINE)
    if left := re.search(r"^ *import (engine|gui|resources|main)\b.*", source, re.MULTILINE):
        raise ValueError(f"{left[0].strip()!r} cannot be prefixed. Write 'from ... import ...'.")
    return source


def shipped(root: Path) -> Iterator[Path]:
    yield from (root / name for name in RENAMED)
    for folder in FOLDERS:
        for path in (root / folder).rglob("[!.]*"):
            if path.is_file() and "__pycache__" not in path.parts:
                yield path


class OneName(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._staging = TemporaryDirectory()
        if version == "editable":
            return
        root, staging = Path(self.root), Path(self._staging.name)
        children = (path for top in ("engine", "gui") for path in (root / top).glob("[a-z]*"))
        parts = "|".join(rf"{path.parent.name}\.{path.stem}" for path in children)
        for path in shipped(root):
            name, content = path.relative_to(root).as_posix(), path.read_bytes()
            if path.suffix == ".py":
                content = prefixed(path.read_text(encoding="utf-8"), parts).encode()
            target = staging / RENAMED.get(name, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        (staging / "py.typed").touch()
        build_data["force_include"][str(staging)] = "eigenlens"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging.cleanup()
