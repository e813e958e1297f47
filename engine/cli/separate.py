"""`eigenlens separate`: part a recording into its sources."""

import argparse
from dataclasses import replace
from pathlib import Path

from engine.cli.option_flags import add_option_flags, given_options
from engine.cli.out_folder import write_out
from engine.cli.table_flags import add_role_flags, named_roles, parse_numbers, read_input
from engine.core.progress import Progress
from engine.data.recipe import Recipe
from engine.project.work import Work
from engine.signals.separation import OPTIONS
from engine.tasks.report import Report
from engine.tasks.separate import Separate


def add_flags(parser: argparse.ArgumentParser) -> None:
    meaning = "one file with several channels (sound, EDF or BDF), or a sound file for each"
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help=meaning)
    add_role_flags(parser)
    add_option_flags(parser, OPTIONS)
    parser.add_argument(
        "--remove",
        action="append",
        default=[],
        metavar="1,2",
        help="with --out, also write the recording without these sources",
    )


def run(options: argparse.Namespace, report: Report, progress: Progress) -> Work:
    with report.timing("read"):
        dataset = read_input(options.files, progress.part(0, 0.1))
    recipe = Recipe(named_roles(dataset, options), seed=options.seed)
    work = Work(dataset, recipe, separation_options=given_options(options, OPTIONS))
    with report.timing("fit"):
        separation = Separate.of(work).run(progress.part(0.1, 0.9))
    muted = parse_numbers(options.remove, "--remove", "source", len(separation.sources))
    work = replace(work, separation=separation, muted=frozenset(muted.tolist()))
    Separate.describe(work, report)
    if options.out is not None:
        write_out(options, Separate.files(work), report, progress.part(0.9, 1))
    return work
