"""The flags, output and exit codes that all subcommands share."""

import argparse
import io
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TextIO

from engine.cli import COMMANDS
from engine.cli.out_folder import input_paths
from engine.core.errors import InputError
from engine.core.options import flag_of
from engine.core.progress import SILENT, Progress
from engine.data.provenance import SourceFile, Unreadable
from engine.project.work import Work
from engine.readers.missing_codes import MISSING
from engine.tasks.report import Report

WIDTH = 24
REDRAW_S = 0.1
BAD_INPUT = 2
INTERRUPTED = 130


@contextmanager
def progress_bar(stream: TextIO) -> Iterator[Progress]:
    """A one-line progress bar that appears only on a terminal, and only for slow work."""
    if not stream.isatty():
        yield SILENT
        return
    room = shutil.get_terminal_size().columns - 1
    drawn_at = time.monotonic()

    def draw(fraction: float, message: str, preview: object) -> None:
        nonlocal drawn_at
        if time.monotonic() - drawn_at >= REDRAW_S:
            drawn_at = time.monotonic()
            line = f"[{'#' * round(WIDTH * fraction):-<{WIDTH}}] {fraction:4.0%} {message}"
            print(f"\r{line:<{room}.{room}}", end="", file=stream, flush=True)

    try:
        yield Progress(draw)
    finally:
        print(f"\r{'':<{room}}\r", end="", file=stream, flush=True)


def add_flags(name: str, parser: argparse.ArgumentParser) -> None:
    """All those of the subcommand `name`."""
    import_module(f"engine.cli.{name}").add_flags(parser)
    if name != "export":  # a project has its own seed
        parser.add_argument("--seed", type=int, default=0, metavar="N", help="for random steps")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the results to this folder")
    parser.set_defaults(command=name)


def execute(options: argparse.Namespace, progress: Progress) -> tuple[Work, Report]:
    """Run a subcommand, for the command line and for Python alike."""
    report, sources = Report(), []
    with suppress(OSError):  # reading will say what is wrong
        sources = [SourceFile.at(path) for path in input_paths(options) if path.is_file()]
    work = import_module(f"engine.cli.{options.command}").run(options, report, progress)
    report.checks = work.checks
    report.notes += [
        f"{each.path.name} changed during the run. The results are of the file as it was read."
        for each in sources
        if not each.is_unchanged()
    ]
    return work, report


def explain(error: InputError | MemoryError) -> str:
    if isinstance(error, Unreadable):
        flags = ", ".join(flag_of(option.name) for option in error.provenance.offered)
        return f"{error} To say how it is read, use {flags}."
    return str(error) if isinstance(error, InputError) else "There is not enough memory."


def run_command(name: str, arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog=f"eigenlens {name}", description=COMMANDS[name])
    add_flags(name, parser)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a summary")
    options = parser.parse_args(_with_codes_joined(arguments))
    try:
        with progress_bar(sys.stderr) as progress:
            _, report = execute(options, progress)
    except (InputError, MemoryError) as error:
        print(f"{parser.prog}: {explain(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    _show(report.as_json() if options.json else report.as_text())
    for check in report.checks:
        if not check.applied:
            print(f"Question: {check.told(check.flag)}", file=sys.stderr)
    return 0


def _with_codes_joined(arguments: list[str]) -> list[str]:
    """argparse would take the -999,-200 after --missing for another flag."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == [flag_of(MISSING.name)] and re.match(r"-[\d.]", argument):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _show(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Keep the flush at exit from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
