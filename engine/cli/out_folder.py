"""The folder that `--out` names."""

import argparse
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from engine.core.progress import Progress
from engine.tasks.report import Report
from engine.writers.folder import Write, write_run


def input_paths(options: argparse.Namespace) -> list[Path]:
    """Every path on the command line but `--out`."""
    given = (value for name, value in vars(options).items() if name != "out")
    lists = (value if isinstance(value, list) else [value] for value in given)
    return [each for values in lists for each in values if isinstance(each, Path)]


def write_out(
    options: argparse.Namespace,
    files: Mapping[str, Write],
    report: Report,
    progress: Progress,
    inputs: Sequence[Path] = (),
) -> None:
    """`inputs` were read too, though no flag names them."""
    inputs = [*input_paths(options), *inputs]
    with ExitStack() as stack, report.timing("write"):
        unhandled = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        if unhandled and threading.current_thread() is threading.main_thread():
            # A plain `kill` then unwinds as Ctrl+C does, which puts the folder back.
            usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, usual)
        run = write_run(options.out, options.command, files, progress, inputs)
    report.notes += run.notes
    report.files += map(str, run.paths)
