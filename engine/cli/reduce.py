"""`eigenlens reduce`: fit a table, and print or export its components."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.analysis.choosing_k import RULES, suggest_by, suggest_k
from engine.analysis.new_rows import project
from engine.analysis.outliers import find_outliers
from engine.analysis.trustworthiness import trustworthiness
from engine.cli.option_flags import add_option_flags, given_options
from engine.cli.out_folder import write_out
from engine.cli.table_flags import Name, add_table_flags, load_table, parse_numbers, reading_choices
from engine.cli.trial_flags import add_trial_flags, cut_as_asked
from engine.core.errors import InputError
from engine.core.options import Option, Options, flag_of
from engine.core.progress import Progress
from engine.core.wording import listing
from engine.data.dataset import Dataset, Role
from engine.data.recipe import Recipe
from engine.data.transpose import transpose
from engine.methods.method import GROUPS
from engine.methods.registry import METHODS
from engine.methods.result import Result
from engine.project.setup import Setup
from engine.project.work import Judged, Work
from engine.readers import choices_for, read
from engine.readers.interpret import interpret
from engine.report.page import write_report
from engine.tasks.reduce import Reduce
from engine.tasks.reduce_output import available
from engine.tasks.report import Report
from engine.writers.tables import tables_of, write_rebuilt

OPTIONS = [option for method in METHODS.values() for option in method.options]


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_table_flags(parser)
    group = parser.add_argument_group("components")
    group.add_argument(
        "--method",
        choices=list(METHODS),
        default="pca",
        metavar="NAME",
        help=f"{', '.join(METHODS)} (default: pca)",
    )
    size = group.add_mutually_exclusive_group()
    size.add_argument(
        "-k",
        type=_number_or_rule,
        help=f"components to keep, or a rule: {', '.join(RULES)} (default: those that hold 90 %%)",
    )
    size.add_argument(
        "--variance",
        type=_share,
        metavar="SHARE",
        help="keep the fewest components that hold this share, as in 0.95 or 95%%",
    )
    group.add_argument(
        "--flip", action="append", default=[], metavar="1,2", help="reverse these components"
    )
    group.add_argument("--suggest", action="store_true", help="show the K that each rule suggests")
    group = parser.add_argument_group("further results")
    group.add_argument(
        "--trust", action="store_true", help="say how well the K components keep neighbours"
    )
    group.add_argument(
        "--project", type=Path, metavar="OTHER", help="place this table's rows on the fitted axes"
    )
    group.add_argument(
        "--rebuild", action="store_true", help="also write the data as K components rebuild them"
    )
    group.add_argument(
        "--report", action="store_true", help="also write report.html, with methods and tables"
    )
    add_option_flags(parser, _flag_options())
    add_trial_flags(parser)


def _flag_options() -> Iterator[Option]:
    """One for each name, which says what each method that takes it starts with."""
    takers = defaultdict(list)
    for name, method in METHODS.items():
        for option in method.options:
            takers[option.name].append((name, option))
    for pairs in takers.values():
        uses = [name + f" ({each.default})" * (each.default is not None) for name, each in pairs]
        first = pairs[0][1]
        yield replace(first, meaning=f"{first.meaning} For {', '.join(uses)}.", default=None)


def run(options: argparse.Namespace, report: Report, progress: Progress) -> Work:
    given = _method_options(options)
    for name in ("rebuild", "report"):
        if getattr(options, name) and options.out is None:
            raise InputError(f"--{name} writes a file, so it needs --out DIR.")
    with report.timing("read"):
        dataset, recipe, upright = load_table(options, progress.part(0, 0.3), cut_as_asked)
        other = options.project and _load_other(options, upright, progress.part(0.3, 0.4))
    flipped = parse_numbers(options.flip, "--flip", "component", len(dataset.columns))
    recipe = replace(
        recipe,
        method=options.method,
        options=given,
        variance_target=options.variance,
        at_least=int(flipped.max(initial=0)) + 1,
        flipped=frozenset(flipped.tolist()),
    )
    with report.timing("fit"):
        result = _fit(dataset, recipe, options.k, report, progress.part(0.4, 0.7))
    if result.recipe.at_least > result.n_components:
        raise InputError(f"Cannot flip component {result.recipe.at_least}: {available(result)}.")
    k_rule = options.k if options.k in RULES else ""
    work, judged = Work(dataset, result.recipe, upright, k_rule=k_rule, result=result), None
    if options.trust:
        with report.timing("trust"):
            trust = trustworthiness(result, work.k, progress.part(0.7, 0.7, "Judging"))
        judged = Judged(result, trust)
    if options.suggest:
        with report.timing("suggest"):
            suggestions = suggest_k(result, progress.part(0.7, 0.75, "Choosing K"))
        work = replace(work, suggestions=suggestions)
    if options.rebuild:
        result.require_samples("--rebuild")
    if "outliers" in tables_of(result) and options.out is not None:
        with report.timing("outliers"):
            outliers = find_outliers(result, progress.part(0.75, 0.77, "Looking for outliers"))
        work = replace(work, outliers=outliers)
    if other:
        with report.timing("project"):
            work = replace(work, projected=project(result, other, work.k, progress.part(0.77, 0.8)))
    Reduce.describe(work, report, judged)
    if options.out is not None:
        files = Reduce.files(work)
        if options.rebuild:
            files["rebuilt.csv"] = partial(write_rebuilt, result, work.k)
        if options.report:
            files["report.html"] = partial(write_report, work, ())
        write_out(options, files, report, progress.part(0.8, 1))
    return work


def _method_options(options: argparse.Namespace) -> Options:
    """Refuses the flags that the method has no use for."""
    method, given = METHODS[options.method], dict(given_options(options, OPTIONS))
    unused = sorted(given.keys() - {option.name for option in method.options})
    if not method.on_principal:
        unused += [name for name in ("variance", "suggest", "rebuild") if getattr(options, name)]
    for name in unused:
        raise InputError(f"{flag_of(name)} does not apply to --method {options.method}.")
    if isinstance(options.k, str) and not method.on_principal:
        raise InputError(f"With --method {options.method}, -k takes a number and not a rule.")
    labels = options.label
    if (
        method.supervised
        and len(labels) == 1
        and (isinstance(labels[0], Name) or "," not in labels[0])
    ):
        given.setdefault(GROUPS.name, str(labels[0]))
    return given


def _load_other(options: argparse.Namespace, upright: Setup | None, progress: Progress) -> Dataset:
    """The table to project. If it is to be turned, its labels and its columns to ignore are those
    of the first table and those that the flags name, where it has them.
    """
    other: Path | Dataset = options.project
    if isinstance(other, Path):
        other = read(other, progress, choices_for(other, reading_choices(options)))
    else:
        other = interpret(other, reading_choices(options), progress)
    if not upright:
        return other
    named = {each.name: each.role for each in upright.dataset.columns if each.reason}
    named |= {
        name: role
        for role, texts in ((Role.LABEL, options.label), (Role.IGNORED, options.ignore))
        for text in texts
        for name in ([text] if isinstance(text, Name) else map(str.strip, (text, *text.split(","))))
    }
    return transpose(other, tuple(named.get(column.name, column.role) for column in other.columns))


def _fit(
    dataset: Dataset, recipe: Recipe, k: int | str | None, report: Report, progress: Progress
) -> Result:
    """Fit with `k` components, or with as many as the rule of that name suggests."""
    if not isinstance(k, str):
        return Reduce(dataset, replace(recipe, k=k)).run(progress)
    # A K of 1 gives the principal components with the least further work, whatever the method.
    result = Reduce(dataset, replace(recipe, k=1)).run(progress.part(0, 0.4))
    choosing = progress.part(0.4, 0.7, "Choosing K")
    while (found := suggest_by(k, result, choosing.part(0, 0.5))).needs_more:
        more = replace(result.recipe, at_least=2 * len(result.spectrum))
        result = Reduce(dataset, more).run(choosing.part(0.5, 0.7), result)
        choosing = choosing.part(0.7, 1)
    if not found.k:
        reason = found.meaning if found.k is None else "It finds no component worth keeping."
        raise InputError(f"-k {k} gives no K. {reason}")
    report.notes.append(f"-k {k} gives {found.k}. {found.meaning}")
    return Reduce(dataset, replace(recipe, k=found.k)).run(progress.part(0.7, 1), result)


def _number_or_rule(text: str) -> int | str:
    if (rule := text.replace("-", "_")) in RULES:
        return rule
    try:
        return int(text)
    except ValueError:
        message = f"{text!r} is neither a whole number nor one of {listing(list(RULES))}"
        raise argparse.ArgumentTypeError(message) from None


def _share(text: str) -> float:
    """0.95, 95 and 95% all mean the same; a bare 1 is the whole."""
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 0.95") from None
    return number / 100 if number > 1 or text.endswith("%") else number
