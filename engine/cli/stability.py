"""`eigenlens stability`: perturb a table, refit it, and say which axes hold."""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np

from engine.analysis.stability import Perturbation, Prober, Stability, axes_to_probe
from engine.analysis.stability.prober import MAX_AXES
from engine.analysis.stability.trials import own_trial_column, trial_codes
from engine.cli.out_folder import write_out
from engine.cli.report import Report
from engine.cli.table_flags import add_table_flags, load_table, parse_numbers
from engine.cli.trial_flags import add_trial_flags, cut_as_asked
from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import count
from engine.methods.pipeline import reduce
from engine.methods.result import Result
from engine.report.flags import name_lists
from engine.writers.tables import STABILITY_TABLES, write_stability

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
    group.add_argument("--replicates", type=int, default=200, metavar="N", help="default: 200")
    group.add_argument(
        "--flip", action="append", default=[], metavar="1,2", help="reverse these components"
    )
    add_trial_flags(parser)


def run(options: argparse.Namespace, progress: Progress) -> Report:
    report, perturbation = Report(), _perturbation(options)
    if options.replicates < MIN_REPLICATES:
        raise InputError(f"A verdict needs at least {MIN_REPLICATES} replicates.")
    if options.trials is not None:
        options.label += name_lists([options.trials], ())
    with report.timing("read"):
        dataset, recipe, _ = load_table(options, progress.part(0, 0.2), cut_as_asked)
    flipped = parse_numbers(options.flip, "--flip", "component", len(dataset.columns))
    recipe = replace(recipe, flipped=frozenset(flipped.tolist()))
    with report.timing("fit"):
        # Two components past K show whether K cuts a group, and where that group ends.
        recipe = replace(recipe, k=options.k, at_least=min(options.k or 1, MAX_AXES) + 2)
        result = reduce(dataset, recipe, progress.part(0.2, 0.3))
        k = result.k_for(recipe)
        units = None if options.single_rows else _trials(result, options.trials)
        report.notes += result.notes
        if options.k is None and k > MAX_AXES:
            report.notes.append(f"K is {MAX_AXES}, the most that can be probed.")
            k = MAX_AXES
        elif k > MAX_AXES:
            raise InputError(f"At most {MAX_AXES} axes can be probed; ask for a smaller -k.")
        elif options.k is not None and k < options.k:
            available = count(result.n_components, "component")
            report.notes.append(f"K is {k}, not {options.k}: the data have only {available}.")
        prober = Prober(
            result, axes_to_probe(result, k), options.seed, units, single_rows=options.single_rows
        )
        found = prober.probe(
            perturbation, options.replicates, progress.part(0.3, 0.95, "Refitting")
        )
    report.notes += found.notes
    report.fields, report.summary = _fields(result, found, k), _summary(result, found, k)
    if options.out is not None:
        files = {
            f"{name}.csv": partial(write_stability, name, result, found, k)
            for name in STABILITY_TABLES
        }
        write_out(options, files, report, progress.part(0.95, 1))
    return report


def _perturbation(options: argparse.Namespace) -> Perturbation:
    if options.noise is not None:
        return Perturbation("noise", size=options.noise)
    if options.round is not None:
        return Perturbation("rounding", decimals=options.round)
    return Perturbation("resampling")


def _trials(result: Result, name: str | None) -> Ints | None:
    names = [column.name for column in result.dataset.columns]
    if name is not None and name not in names:
        raise InputError(f"--trials takes the name of one column, not {name!r}.")
    index = own_trial_column(result.dataset) if name is None else names.index(name)
    return None if index is None else trial_codes(result, result.dataset.columns[index])


def _fields(result: Result, found: Stability, k: int) -> dict[str, object]:
    """Lists cover the first K axes; a group that K splits is given whole."""
    groups = [group for group in found.groups if group[0] < k]
    return {
        "perturbation": found.perturbation.description,
        "replicates": found.n_replicates,
        "scale": result.recipe.scale,
        "n_rows": len(result.rows),
        "columns": result.columns,
        "k": k,
        "axis_angles_deg": np.median(found.axis_angles_deg[:, :k], axis=0).tolist(),
        "subspace_angle_deg": float(np.median(found.subspace_angles_deg(k))),
        "groups": [[index + 1 for index in group] for group in groups],
        "open_ended": found.open_ended and len(groups) == len(found.groups),
        "eigenvalues": result.variances[:k].tolist(),
        "eigenvalue_intervals": found.eigenvalue_intervals.T[:k].tolist(),
        "resampled": found.drawing.unit if found.drawing else None,
        "verdict": found.verdict(k),
    }


def _summary(result: Result, found: Stability, k: int) -> list[str]:
    refits = f"{count(found.n_replicates, 'refit')} after {found.perturbation.description}"
    lines = [f"{result.dataset.name}: {refits}", "", _line("", "variance", "95 % interval", "turn")]
    angles = np.median(found.axis_angles_deg, axis=0)
    for index in range(min(k + 1, found.n_axes)):
        low, high = found.eigenvalue_intervals[:, index]
        figures = f"{result.variances[index]:#.5g}", f"{low:#.5g} to {high:#.5g}"
        lines.append(_line(result.component_name(index), *figures, f"{angles[index]:.3g} deg"))
    together = np.median(found.subspace_angles_deg(k))
    span = f"The span of the first {count(k, 'axis', 'axes')} turns by {together:.3g} deg (median)."
    return [*lines, "", span, found.verdict(k)]


def _line(name: str, variance: str, interval: str, turn: str) -> str:
    return f"{name:<6}{variance:>12}{interval:>27}{turn:>15}"
