"""`eigenlens reduce`: fit a table, and print or export its components."""

import argparse
from dataclasses import replace

import numpy as np

from engine.commands.option_flags import add_option_flags, flag_of, given_options
from engine.commands.out_folder import claim
from engine.commands.report import Report
from engine.commands.table_flags import add_table_flags, load_table, parse_numbers
from engine.data.dataset import Role
from engine.errors import InputError
from engine.methods.table import METHODS
from engine.pipeline import reduce
from engine.progress import Progress
from engine.recipe import Scale
from engine.result import Result
from engine.words import count, percent
from engine.writers.tables import TABLES, write_table

SHOWN_COMPONENTS = 10
OPTIONS = [option for method in METHODS.values() for option in method.options]


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_table_flags(parser)
    group = parser.add_argument_group("components")
    group.add_argument("--method", choices=list(METHODS), default="pca", help="default: pca")
    size = group.add_mutually_exclusive_group()
    size.add_argument("-k", type=int, help="components to keep (default: those that hold 90 %%)")
    size.add_argument(
        "--variance",
        type=_share,
        metavar="SHARE",
        help="keep the fewest components that hold this share, as in 0.95 or 95%%",
    )
    group.add_argument(
        "--flip", action="append", default=[], metavar="1,2", help="reverse these components"
    )
    add_option_flags(parser, OPTIONS)


def run(options: argparse.Namespace, progress: Progress) -> Report:
    report = Report()
    given = given_options(options, OPTIONS)
    for name in given.keys() - {option.name for option in METHODS[options.method].options}:
        raise InputError(f"{flag_of(name)} does not apply to --method {options.method}.")
    with report.timing("read"):
        dataset, recipe = load_table(options, progress.part(0, 0.4))
    flipped = parse_numbers(options.flip, "--flip", "component", len(dataset.columns))
    recipe = replace(
        recipe,
        method=options.method,
        options=given,
        k=options.k,
        variance_target=options.variance,
        at_least=int(flipped.max(initial=0)) + 1,
        flipped=frozenset(flipped.tolist()),
    )
    with report.timing("fit"):
        result = reduce(dataset, recipe, progress.part(0.4, 0.8 if options.out else 1))
    k, available = result.k_for(recipe), count(result.n_components, "component")
    holder = "the data have" if result.nested else "the fit has"
    if recipe.at_least > result.n_components:
        raise InputError(f"Cannot flip component {recipe.at_least}: {holder} {available}.")
    report.notes += result.notes
    if recipe.k is not None and k < recipe.k:
        report.notes.append(f"K is {k}, not {recipe.k}: {holder} only {available}.")
    report.fields, report.summary = _fields(result, k), _summary(result, k)
    if options.out is not None:
        paths = claim(options.out, [f"{name}.csv" for name in TABLES], [options.file], report)
        with report.timing("write"):
            for index, (name, path) in enumerate(zip(TABLES, paths, strict=True)):
                step = progress.part(0.8, 1).part(index / len(paths), (index + 1) / len(paths))
                write_table(name, result, k, path, step)
    return report


def _share(text: str) -> float:
    """0.95, 95 and 95% all mean the same; a bare 1 is the whole."""
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 0.95") from None
    return number / 100 if number > 1 or text.endswith("%") else number


def _fields(result: Result, k: int) -> dict[str, object]:
    roles = zip(result.dataset.columns, result.recipe.roles, strict=True)
    return {
        "method": result.recipe.method,
        "scale": result.recipe.scale,
        "n_rows": len(result.rows),
        "columns": result.columns,
        "labels": [column.name for column, role in roles if role == Role.LABEL],
        "k": k,
        "eigenvalues": result.variances.tolist(),
        "variance_ratio": result.variance_ratio.tolist(),
        "total_variance": result.total_variance,
        "complete": result.complete,
        "converged": result.converged,
    }


def _summary(result: Result, k: int) -> list[str]:
    shape = f"{count(len(result.rows), 'row')}, {count(len(result.columns), 'column')}"
    scale = "standardised" if result.recipe.scale == Scale.STANDARD else "centred"
    cumulative = np.cumsum(result.variance_ratio)
    lines = [f"{result.dataset.name}: {shape}, {scale}", "", _line("", "variance", "share", "sum")]
    for index in range(min(result.n_components, SHOWN_COMPONENTS)):
        shares = percent(result.variance_ratio[index]), percent(cumulative[index])
        lines.append(
            _line(result.component_name(index), f"{result.variances[index]:#.5g}", *shares)
        )
    if result.n_components > SHOWN_COMPONENTS:
        lines.append(f"and {result.n_components - SHOWN_COMPONENTS:,} more")
    return [*lines, "", f"K = {k} keeps {percent(cumulative[k - 1])} of the variance."]


def _line(name: str, variance: str, share: str, cumulative: str) -> str:
    return f"{name:<6}{variance:>12}{share:>10}{cumulative:>10}"
