"""`eigenlens stability`: perturb a table, refit it, and say which axes hold."""

import argparse
from dataclasses import replace

from engine.analysis.stability import Perturbation, axes_to_probe
from engine.analysis.stability.prober import MAX_AXES
from engine.analysis.stability.trials import own_trial_column
from engine.cli.out_folder import write_out
from engine.cli.table_flags import Name, add_table_flags, load_table, parse_numbers
from engine.cli.trial_flags import add_trial_flags, cut_as_asked
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import count
from engine.data.dataset import Dataset
from engine.project.work import Work
from engine.tasks.reduce import Reduce
from engine.tasks.report import Report
from engine.tasks.stability import REPLICATES, Probe

MIN_REPLICATES = 20


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_table_flags(parser)
    group = parser.add_argument_group("stability")
    group.add_argument("-k", type=int, help="components to keep (default: those that hold 90 %%)")
    how = group.add_mutually_exclusive_group()
    how.add_argument(
        "--noise",
        type=float,
        metavar="SIZE",
        help="instead of resampling rows, add noise of this share of each column's deviation",
    )
    how.add_argument("--round", type=int, metavar="DECIMALS", help="instead, round the values")
    how.add_argument(
        "--trials", metavar="NAME", help="resample together the rows that agree in this column"
    )
    how.add_argument(
        "--single-rows", action="store_true", help="resample single rows even if they run in time"
    )
    group.add_argument(
        "--replicates", type=int, default=REPLICATES, metavar="N", help=f"default: {REPLICATES}"
    )
    group.add_argument(
        "--flip", action="append", default=[], metavar="1,2", help="reverse these components"
    )
    add_trial_flags(parser)


def run(options: argparse.Namespace, report: Report, progress: Progress) -> Work:
    perturbation = _perturbation(options)
    if options.replicates < MIN_REPLICATES:
        raise InputError(f"A verdict needs at least {MIN_REPLICATES} replicates.")
    if options.trials is not None:
        options.label = [*options.label, Name(options.trials)]
    with report.timing("read"):
        dataset, recipe, upright = load_table(options, progress.part(0, 0.2), cut_as_asked)
    flipped = parse_numbers(options.flip, "--flip", "component", len(dataset.columns))
    recipe = replace(recipe, flipped=frozenset(flipped.tolist()))
    with report.timing("fit"):
        # Two components past K show whether K cuts a group, and where that group ends.
        recipe = replace(recipe, k=options.k, at_least=min(options.k or 1, MAX_AXES) + 2)
        result = Reduce(dataset, recipe).run(progress.part(0.2, 0.3))
        result.require_samples("Stability")
        k = result.k_for(recipe)
        column = None if options.single_rows else _trial_column(dataset, options.trials)
        report.notes += result.notes
        if options.k is None and k > MAX_AXES:
            report.notes.append(f"K is {MAX_AXES}, the most that can be probed.")
            k = MAX_AXES
        elif k > MAX_AXES:
            raise InputError(f"At most {MAX_AXES} axes can be probed; ask for a smaller -k.")
        elif options.k is not None and k < options.k:
            available = count(result.n_components, "component")
            report.notes.append(f"K is {k}, not {options.k}: the data have only {available}.")
        n_axes = axes_to_probe(result, k)
        probe = Probe(result, n_axes, perturbation, column, options.single_rows, options.replicates)
        found = probe.run(progress.part(0.3, 0.95, "Refitting"))
    work = Work(
        dataset,
        recipe,
        upright,
        perturbation=perturbation,
        trial_column=column,
        result=result,
        stability=found,
    )
    Probe.describe(work, report)
    if options.out is not None:
        write_out(options, Probe.files(work), report, progress.part(0.95, 1))
    return work


def _perturbation(options: argparse.Namespace) -> Perturbation:
    if options.noise is not None:
        return Perturbation("noise", size=options.noise)
    if options.round is not None:
        return Perturbation("rounding", decimals=options.round)
    return Perturbation("resampling")


def _trial_column(dataset: Dataset, name: str | None) -> int | None:
    if name is None:
        return own_trial_column(dataset)
    return [column.name for column in dataset.columns].index(name)
