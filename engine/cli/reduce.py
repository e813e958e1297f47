"""`eigenlens reduce`: fit a table, and print or export its components."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.analysis.choosing_k import RULES, Suggestion, k_note, suggest_by, suggest_k
from engine.analysis.new_rows import Projected, project
from engine.analysis.outliers import Outliers, find_outliers
from engine.analysis.trustworthiness import Trust, trustworthiness
from engine.cli.option_flags import add_option_flags, given_options
from engine.cli.out_folder import write_out
from engine.cli.report import Report
from engine.cli.table_flags import add_table_flags, load_table, parse_numbers, reading_choices
from engine.cli.trial_flags import add_trial_flags, cut_as_asked
from engine.core.errors import InputError
from engine.core.options import Option, Options, flag_of
from engine.core.progress import Progress
from engine.core.wording import count, listing, percent
from engine.data.dataset import Dataset, Role
from engine.data.recipe import Recipe, Scale
from engine.data.transpose import transpose
from engine.methods.method import GROUPS
from engine.methods.metrics import as_json
from engine.methods.pipeline import reduce
from engine.methods.registry import METHODS
from engine.methods.result import Result
from engine.project.work import Work
from engine.readers import choices_for, read
from engine.report.page import write_report
from engine.writers.folder import Write
from engine.writers.tables import (
    tables_of,
    write_outliers,
    write_projected,
    write_rebuilt,
    write_table,
)

SHOWN_COMPONENTS = 10
OPTIONS = [option for method in METHODS.values() for option in method.options]


def describe(result: Result, report: Report) -> int:
    """Put the fit into the report, and return its K."""
    recipe = result.recipe
    k, available = result.k_for(recipe), count(result.n_components, "component")
    holder = "the data have" if result.nested else "the fit has"
    if recipe.at_least > result.n_components:
        raise InputError(f"Cannot flip component {recipe.at_least}: {holder} {available}.")
    report.notes += [
        *result.notes,
        *filter(None, [k_note(result, k) if result.on_principal else None]),
    ]
    if recipe.k is not None and k < recipe.k:
        report.notes.append(f"K is {k}, not {recipe.k}: {holder} only {available}.")
    elif recipe.k is not None and k > recipe.k:
        report.notes.append(f"K is {k}, not {recipe.k}: the method takes no fewer.")
    report.fields, report.summary = _fields(result, k), _summary(result, k)
    return k


def add_suggestions(suggestions: tuple[Suggestion, ...], report: Report) -> None:
    report.fields["suggestions"] = {
        each.rule: {"k": each.k, "meaning": each.meaning} for each in suggestions
    }
    report.summary += ["", "Suggested K"]
    for each in suggestions:
        report.summary.append(
            f"{each.title:<16}{'-' if each.k is None else each.k:>4}  {each.meaning}"
        )


def add_trust(trust: Trust | None, report: Report) -> None:
    report.fields["trustworthiness"] = trust and trust.value
    if trust:
        report.summary.append(f"Trustworthiness: {trust.value:.4f}.")
    report.notes.append(trust.basis if trust else "Trustworthiness needs at least three rows.")


def add_outliers(found: Outliers, result: Result, report: Report) -> None:
    beyond = result.rows[found.beyond] + 1
    report.fields["outliers"] = _limits(found) | {"beyond": beyond.tolist(), "notes": found.notes}
    which = f": {listing(beyond)}" if len(beyond) else ""
    report.summary += ["", found.basis, f"{count(len(beyond), 'row')} beyond a limit{which}."]
    report.summary += found.notes


def _limits(found: Outliers | Projected) -> dict[str, object]:
    return {"k": found.k, "t2_limit": found.t2_limit, "q_limit": found.q_limit}


def add_projected(projected: Projected, result: Result, report: Report) -> None:
    name, beyond = projected.dataset.name, projected.rows[projected.beyond] + 1
    report.notes += [f"{name}: {note}" for note in projected.notes]
    if not result.on_principal:
        report.fields["projected"] = {"n_rows": len(projected.rows)}
        report.summary += ["", f"Projected {count(len(projected.rows), 'row')} of {name}."]
        return
    report.fields["projected"] = {
        "n_rows": len(projected.rows),
        **_limits(projected),
        "beyond": beyond.tolist(),
    }
    which = f": {listing(beyond)}" if len(beyond) else ""
    report.summary += [
        "",
        f"Projected {count(len(projected.rows), 'row')} of {name}, with {len(beyond):,} beyond the "
        f"{100 * projected.confidence:g} % limits (K = {projected.k}){which}.",
    ]


def _fields(result: Result, k: int) -> dict[str, object]:
    roles = zip(result.dataset.columns, result.recipe.roles, strict=True)
    own = result.components
    fields: dict[str, object] = {
        "method": result.recipe.method,
        "scale": result.recipe.scale,
        "n_rows": len(result.rows),
        "columns": result.columns,
        "labels": [column.name for column, role in roles if role == Role.LABEL],
        "k": k,
        "total_variance": result.total_variance,
        "complete": result.complete,
        "converged": result.converged,
        "figures": as_json(own.metrics),
    }
    if result.has_explained_variance:
        fields["eigenvalues"] = result.variances.tolist()
        fields["variance_ratio"] = result.explained_variance_ratio.tolist()
    if own.clusters is not None:
        fields["cluster_sizes"] = np.bincount(own.clusters).tolist()
    return fields | {name: each.tolist() for name, each in own.per_column.items()}


def _summary(result: Result, k: int) -> list[str]:
    shape = f"{count(len(result.rows), 'row')}, {count(len(result.columns), 'column')}"
    scale = "standardised" if result.recipe.scale == Scale.STANDARD else "centred"
    if not result.method.centres:
        scale = "scaled, not centred" if result.recipe.scale == Scale.STANDARD else "as they are"
    lines = [f"{result.dataset.name}: {shape}, {scale}", ""]
    lines += (
        _shares(result, k)
        if result.has_explained_variance
        else [f"{result.method.title}, with K = {k}."]
    )
    if (clusters := result.components.clusters) is not None:
        lines.append(f"Rows in each cluster: {listing(np.bincount(clusters), 20)}.")
    return [*lines, *filter(None, [result.metrics_text])]


def _shares(result: Result, k: int) -> list[str]:
    cumulative = np.cumsum(result.explained_variance_ratio)
    lines = [_line("", "variance", "share", "sum")]
    for index in range(min(result.n_components, SHOWN_COMPONENTS)):
        shares = percent(result.explained_variance_ratio[index]), percent(cumulative[index])
        lines.append(
            _line(result.component_name(index), f"{result.variances[index]:#.5g}", *shares)
        )
    if result.n_components > SHOWN_COMPONENTS:
        lines.append(f"and {result.n_components - SHOWN_COMPONENTS:,} more")
    return [*lines, "", f"K = {k} keeps {percent(cumulative[k - 1])} of {result.method.share_of}."]


def _line(name: str, variance: str, share: str, cumulative: str) -> str:
    return f"{name:<6}{variance:>12}{share:>10}{cumulative:>10}"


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


def run(options: argparse.Namespace, progress: Progress) -> Report:
    report = Report()
    given = _method_options(options)
    for name in ("rebuild", "report"):
        if getattr(options, name) and options.out is None:
            raise InputError(f"--{name} writes a file, so it needs --out DIR.")
    with report.timing("read"):
        dataset, recipe, upright = load_table(options, progress.part(0, 0.3), cut_as_asked)
        other = options.project and _load_other(options, progress.part(0.3, 0.4))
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
    k = describe(result, report)
    if options.trust:
        with report.timing("trust"):
            add_trust(trustworthiness(result, k, progress.part(0.7, 0.7, "Judging")), report)
    suggestions: tuple[Suggestion, ...] = ()
    if options.suggest:
        with report.timing("suggest"):
            suggestions = suggest_k(result, progress.part(0.7, 0.75, "Choosing K"))
        add_suggestions(suggestions, report)
    writers: dict[str, Write] = {
        f"{name}.csv": partial(write_table, name, result, k) for name in tables_of(result)
    }
    outliers, projected = None, None
    if result.on_principal and options.out is not None:
        with report.timing("outliers"):
            outliers = find_outliers(result, progress.part(0.75, 0.77, "Looking for outliers"))
        add_outliers(outliers, result, report)
        writers["outliers.csv"] = partial(write_outliers, outliers, result)
    if other:
        with report.timing("project"):
            projected = project(result, other, k, progress.part(0.77, 0.8))
        add_projected(projected, result, report)
        writers["projected.csv"] = partial(write_projected, projected, result, k)
    if options.rebuild:
        writers["rebuilt.csv"] = partial(write_rebuilt, result, k)
    if options.report:
        work = Work(
            dataset,
            result.recipe,
            upright,
            k_rule=options.k if options.k in RULES else "",
            result=result,
            suggestions=suggestions,
            outliers=outliers,
            projected=projected,
        )
        writers["report.html"] = partial(write_report, work, ())
    if options.out is not None:
        write_out(options, writers, report, progress.part(0.8, 1))
    return report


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
    if method.supervised and len(options.label) == 1 and "," not in options.label[0]:
        given.setdefault(GROUPS.name, options.label[0])
    return given


def _load_other(options: argparse.Namespace, progress: Progress) -> Dataset:
    """The table to project. If it is to be turned, its labels and its columns to ignore are those
    that the flags name, where it has them.
    """
    other = read(options.project, progress, choices_for(options.project, reading_choices(options)))
    if not options.transpose:
        return other
    named = {
        name.strip(): role
        for role, texts in ((Role.LABEL, options.label), (Role.IGNORED, options.ignore))
        for text in texts
        for name in (text, *text.split(","))
    }
    return transpose(other, tuple(named.get(column.name, column.role) for column in other.columns))


def _fit(
    dataset: Dataset, recipe: Recipe, k: int | str | None, report: Report, progress: Progress
) -> Result:
    """Fit with `k` components, or with as many as the rule of that name suggests."""
    if not isinstance(k, str):
        return reduce(dataset, replace(recipe, k=k), progress)
    # A K of 1 gives the principal components with the least further work, whatever the method.
    result = reduce(dataset, replace(recipe, k=1), progress.part(0, 0.4))
    choosing = progress.part(0.4, 0.7, "Choosing K")
    while (found := suggest_by(k, result, choosing.part(0, 0.5))).needs_more:
        more = replace(result.recipe, at_least=2 * len(result.spectrum))
        result = reduce(dataset, more, choosing.part(0.5, 0.7), result)
        choosing = choosing.part(0.7, 1)
    if not found.k:
        reason = found.meaning if found.k is None else "It finds no component worth keeping."
        raise InputError(f"-k {k} gives no K. {reason}")
    report.notes.append(f"-k {k} gives {found.k}. {found.meaning}")
    return reduce(dataset, replace(recipe, k=found.k), progress.part(0.7, 1), result)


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
