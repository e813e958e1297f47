"""`eigenlens export`: the results that a project holds, with nothing refitted."""

import argparse
from pathlib import Path

from engine.cli.out_folder import write_out
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.project.archive import read_project
from engine.project.work import Work
from engine.report.methods import methods_paragraph
from engine.tasks.reduce import Reduce
from engine.tasks.report import Report
from engine.tasks.saved import TASKS, completed, panes_of, reports_of
from engine.tasks.trajectories import CrossValidate
from engine.writers.folder import Write


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="PROJECT", help="a file that the window saved")


def run(options: argparse.Namespace, report: Report, progress: Progress) -> Work:
    with report.timing("read"):
        work = read_project(options.file, progress.part(0, 0.3, f"Reading {options.file.name}"))
    work = completed(work, report.notes, progress.part(0.3, 0.7), options.out is not None)
    reports, panes = reports_of(work), panes_of(work)
    if not (reports or panes):
        raise InputError(
            f"{options.file.name} holds data and settings, but no finished result. Open it in the "
            "window, fit or separate the data, and save it again."
        )
    for name, part in reports.items():
        # Where two commands have a key in common, the first keeps it at the top.
        report.fields = part.fields | report.fields | {name: part.fields}
        report.summary += [*part.summary, ""]
        report.notes += part.notes
    if panes:
        report.fields["compare"] = [{"pane": at} | part.fields for at, (_, part) in panes.items()]
    for at, (_, part) in panes.items():
        report.summary += [f"Compare, pane {at}", *part.summary, ""]
        report.notes += [f"Pane {at}: {note}" for note in part.notes if note not in report.notes]
    report.notes = list(dict.fromkeys(report.notes))
    report.fields["methods"] = paragraph = methods_paragraph(work)
    report.summary.append(paragraph)
    if options.out is not None:
        files = _files(work)
        for at, (pane, _) in panes.items():
            files |= {f"compare_{at}_{name}": write for name, write in Reduce.files(pane).items()}
        sources = [each.provenance for each in (work.source, work.new_rows) if each]
        inputs = [path for source in sources if source for path in source.paths]
        write_out(options, files, report, progress.part(0.7, 1), inputs)
    return work


def _files(work: Work) -> dict[str, Write]:
    files = CrossValidate.files(work) if work.dimension else {}
    for name in work.commands:
        files |= TASKS[name].files(work)
    return files
