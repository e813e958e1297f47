"""One run in a folder: its files appear together, and take the place only of our own.

They are written in a hidden folder, and then renamed into place. A hidden record for each command
holds the checksums of its files, which is how the next run knows what it may remove.
"""

import hashlib
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import listing

Notes = tuple[str, ...]
Write = Callable[[Path, Progress], Notes | None]

_STAGE = ".eigenlens-run-"
# People read these, and can follow another name. A script would read the wrong scores.csv.
_PROSE = (".txt", ".html")

_HEAD_BYTES = 1 << 20
_COMPONENTS = rb'.*,"[^"\n]+\d( \(did not converge\))?"\n'
_MATRIX = rb'("frequency_hz",)?"%b","'

# For each command, (name, start of the content). Every run writes the first.
_MARKS = {
    "reduce": (
        (r"scores\.csv", rb'"row"' + _COMPONENTS),
        (r"(axes|loadings)\.csv", rb'"column"' + _COMPONENTS),
        (r"variances\.csv", rb'"component","(eigenvalue|variance)","variance_ratio"'),
        (r"outliers\.csv", rb'"row".*,"t2","q","beyond"'),
        (r"projected\.csv", rb'"row"(%b|.*,"q_limit"\n)' % _COMPONENTS),
        (r"rebuilt\.csv", rb'"row(_number)*","'),
        (r"report\.html", rb"(?s:<!DOCTYPE html>.{,2000} Eigenlens report</title>)"),
    ),
    "stability": (
        (r"stability\.csv", rb'"component","group","eigenvalue"'),
        (r"loading_intervals\.csv", rb'"column","PC1","PC1_low"'),
    ),
    "trajectories": ((r"latents\.csv", rb'"trial","condition","time_s","'),),
    "separate": (
        (r"mixing\.csv", _MATRIX % b"channel" + b"Source 1"),
        (r"unmixing\.csv", _MATRIX % b"source"),
        (r"sources\.csv", rb'"time_s","Source 1"'),
        (r"source_\d+\.wav", rb"(?s:RIFF.{,2000}Separated by Eigenlens)"),
        (r"notes(_\d+)?\.txt", rb"Separated by Eigenlens"),
    ),
}


@dataclass
class Run:
    """Write into `stage`. `paths` and `notes` are complete once `new_run` has ended."""

    stage: Path
    paths: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def write_run(
    folder: Path,
    command: str,
    files: Mapping[str, Write],
    progress: Progress,
    inputs: Sequence[Path] = (),
) -> Run:
    """Write `files` by name. Each writer may return what it had to change to fit its format."""
    with new_run(folder, command, progress.part(0.9, 1), inputs) as run:
        for (name, write), step in progress.part(0, 0.9).parts(files.items()):
            run.notes += write(run.stage / name, step.part(0, 1, f"Writing {name}")) or ()
            run.paths.append(folder / name)
    return run


@contextmanager
def new_run(
    folder: Path, command: str, progress: Progress, inputs: Sequence[Path] = ()
) -> Iterator[Run]:
    """What the block writes appears in `folder` if it succeeds. Otherwise nothing changes there.

    Of the files written, those that the block lists in `paths` are recorded.
    """
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"Cannot use {folder} as a folder: a file has that name.")
    home = folder if folder.is_dir() else folder.parent
    run = Run(home / f"{_STAGE}{os.urandom(6).hex()}" / "new")
    try:
        with ExitStack() as stack:
            home.mkdir(parents=True, exist_ok=True)
            with _locked(home, progress):
                _sweep(home)
                stack.callback(shutil.rmtree, run.stage.parent, ignore_errors=True)
                run.stage.mkdir(parents=True)
                stack.enter_context(_locked(run.stage.parent, progress))
            yield run
            sums = {path.name: _checksum(run.stage / path.name, progress) for path in run.paths}
            _write_record(run.stage, command, sums)
            progress(1)
            if not os.path.lexists(folder):
                with suppress(OSError):  # another run may have just made it
                    run.stage.rename(folder)
                    return
                folder.mkdir(exist_ok=True)
            with _locked(folder, progress):
                _take_over(folder, command, run, sums, inputs, progress)
    except OSError as error:
        place = str(error.filename or folder).replace(str(run.stage), str(folder))
        place = str(folder) if _STAGE in place else place
        cause = f"Cannot write {place}: {error.strerror or error}. Nothing was changed."
        raise InputError(cause) from error
    except InputError as error:
        raise InputError(str(error).replace(str(run.stage), str(folder))) from error


def _take_over(
    folder: Path,
    command: str,
    run: Run,
    sums: dict[str, str],
    inputs: Sequence[Path],
    progress: Progress,
) -> None:
    """Swap the command's earlier files for those in the stage."""
    record = _record(folder, command)
    recorded = _read_record(record)
    plain = [path for path in sorted(folder.iterdir()) if path.is_file() and not path.is_symlink()]
    if recorded is None:
        earlier = unrecorded_run(command, plain)
    else:
        earlier = [path for path in plain if path.name in recorded]
    leaving = [
        path
        for path in earlier
        if not _is_among(path, inputs)
        and (recorded is None or _checksum(path, progress) == recorded[path.name])
    ]
    names = {name: _name_for(folder / name, leaving, inputs, run) for name in sums}
    _write_record(run.stage, command, {names[name]: sums[name] for name in sums})
    for path in leaving:
        if path.name in sums:
            with suppress(OSError):  # not every file system has modes
                shutil.copymode(path, run.stage / path.name)

    # Without a record, an edited file cannot be told from the rest, so none is deleted.
    keeps = recorded is None and bool(leaving)
    aside = _free(folder / "earlier_run") if keeps else run.stage.with_name("old")
    # All go out before any comes in, so that even a kill leaves no mix, and a record that fits.
    moves = [(path, aside / path.name) for path in leaving]
    moves += [(record, run.stage.with_name(record.name))] * record.exists()
    moves += [(run.stage / record.name, record)]
    moves += [(run.stage / name, folder / names[name]) for name in sums]
    aside.mkdir()
    try:
        _move_all(moves)
    finally:
        with suppress(OSError):
            aside.rmdir()

    run.paths = [folder / name for name in names.values()]
    if staying := [path for path in earlier if path not in leaving]:
        run.notes.append(f"Left {_names(staying)} of an earlier run, as edited or read since.")
    if keeps:
        run.notes.append(f"Moved {_names(leaving)} of an earlier run to {aside}.")
        return
    if stale := [path for path in leaving if path not in run.paths]:
        run.notes.append(f"Removed {_names(stale)} of an earlier run.")
    if replaced := [path for path in run.paths if path in leaving]:
        run.notes.append(f"Replaced {_names(replaced)} in {folder}.")


def _name_for(path: Path, leaving: list[Path], inputs: Sequence[Path], run: Run) -> str:
    if path in leaving or not os.path.lexists(path):
        return path.name
    if path.suffix in _PROSE:
        name = _free(path, leaving).name
        run.notes.append(f"{path} is not this command's to replace, so it wrote {name}.")
        return name
    if _is_among(path, inputs):
        raise InputError(f"Writing {path} would replace the input. Choose another --out.")
    raise InputError(
        f"{path} was not written by this command, or has been edited since, so nothing was "
        "written. Move it, or choose another --out."
    )


def _free(path: Path, leaving: Sequence[Path] = ()) -> Path:
    places = (path.with_stem(path.stem + f"_{order}" * (order > 1)) for order in count(1))
    return next(place for place in places if place in leaving or not os.path.lexists(place))


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))  # first, as Ctrl+C may come just after the rename
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                with suppress(OSError):
                    target.rename(source)
        raise


def _is_among(path: Path, inputs: Sequence[Path]) -> bool:
    return path.exists() and any(each.exists() and path.samefile(each) for each in inputs)


def _names(paths: list[Path]) -> str:
    return listing([path.name for path in paths], most=len(paths))


def _checksum(path: Path, progress: Progress) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(8 << 20):
            progress(0)
            digest.update(block)
    return digest.hexdigest()


def _record(folder: Path, command: str) -> Path:
    return folder / f".eigenlens-{command}.json"


def _write_record(folder: Path, command: str, sums: dict[str, str]) -> None:
    if sums:
        _record(folder, command).write_text(json.dumps({"sha256": sums}, indent=1), "ascii")


def _read_record(path: Path) -> dict[str, str] | None:
    try:
        return dict(json.loads(path.read_bytes())["sha256"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def _sweep(folder: Path) -> None:
    """Delete the stages of runs that were killed. One that is alive holds its lock."""
    for stage in folder.glob(f"{_STAGE}*"):
        with suppress(OSError):
            os.close(_lock(stage))
            shutil.rmtree(stage)


@contextmanager
def _locked(folder: Path, progress: Progress) -> Iterator[None]:
    """Wait for other runs, if the file system has locks."""
    with ExitStack() as stack:
        while True:
            try:
                stack.callback(os.close, _lock(folder))
            except (BlockingIOError, FileExistsError):
                progress(0)
                time.sleep(0.02)
                continue
            except OSError:
                pass
            break
        yield


def _lock(folder: Path) -> int:
    """A descriptor that holds the lock until it is closed, or the process dies."""
    if sys.platform == "win32":
        return os.open(folder / ".eigenlens-lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def unrecorded_run(command: str, files: list[Path]) -> list[Path]:
    """Those of `files` that `command` wrote, whether or not they have been edited since."""
    groups = [
        [path for path in files if re.fullmatch(name, path.name) and _starts(path, start)]
        for name, start in _MARKS.get(command, ())
    ]
    # One lesser file alone, such as a report, is more likely an export that the user named.
    if not (any(groups[:1]) or sum(map(bool, groups)) > 1):
        return []
    # The first comes last, so that the rest are still known if moving them is cut short.
    found = [path for group in reversed(groups) for path in group]
    # A cleaned recording bears no mark, but the notes tell of it.
    told = rb"(?s:.*\nThe cleaned recording is without)"
    if any(path.suffix == ".txt" and _starts(path, told) for path in found):
        suffixes = "wav" if any(path.suffix == ".wav" for path in found) else "edf|bdf|csv"
        cleaned = [path for path in files if re.fullmatch(rf"cleaned\.({suffixes})", path.name)]
        return cleaned + found
    return found


def _starts(path: Path, pattern: bytes) -> bool:
    with path.open("rb") as file:
        return re.match(rb"(\xef\xbb\xbf)?" + pattern, file.read(_HEAD_BYTES)) is not None
