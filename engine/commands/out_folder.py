"""The folder that `--out` names."""

from collections.abc import Sequence
from pathlib import Path

from engine.commands.report import Report
from engine.errors import InputError
from engine.words import listing


def claim(folder: Path, names: Sequence[str], inputs: Sequence[Path], report: Report) -> list[Path]:
    """Make the folder, and return a path for each name. An input file is never among them."""
    paths = [folder / name for name in names]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        existing = [path for path in paths if path.exists()]
    except OSError as error:
        raise InputError(f"Cannot use {folder} as a folder: {error.strerror}.") from error
    for path in existing:
        if any(path.samefile(source) for source in inputs):
            raise InputError(f"Writing {path} would replace the input. Choose another --out.")
    if existing:
        replaced = listing([path.name for path in existing], most=len(existing))
        report.notes.append(f"Replaced {replaced} in {folder}.")
    report.files += map(str, paths)
    return paths
