"""What `eigenlens reduce` prints about a fit, as text and as JSON."""

import numpy as np

from engine.analysis.choosing_k import Suggestion, k_note
from engine.analysis.new_rows import Projected
from engine.analysis.outliers import Outliers
from engine.analysis.trust import Trust
from engine.commands.report import Report
from engine.data.dataset import Role
from engine.errors import InputError
from engine.recipe import Scale
from engine.result import Result
from engine.words import count, listing, percent

SHOWN_COMPONENTS = 10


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
        "figures": dict(own.figures),
    }
    if result.has_shares:
        fields["eigenvalues"] = result.variances.tolist()
        fields["variance_ratio"] = result.variance_ratio.tolist()
    if own.clusters is not None:
        fields["cluster_sizes"] = np.bincount(own.clusters).tolist()
    return fields | {name.lower(): each.tolist() for name, each in own.per_column.items()}


def _summary(result: Result, k: int) -> list[str]:
    shape = f"{count(len(result.rows), 'row')}, {count(len(result.columns), 'column')}"
    scale = "standardised" if result.recipe.scale == Scale.STANDARD else "centred"
    if not result.method.centres:
        scale = "scaled, not centred" if result.recipe.scale == Scale.STANDARD else "as they are"
    lines = [f"{result.dataset.name}: {shape}, {scale}", ""]
    lines += _shares(result, k) if result.has_shares else [f"{result.method.title}, with K = {k}."]
    if (clusters := result.components.clusters) is not None:
        lines.append(f"Rows in each cluster: {listing(np.bincount(clusters), 20)}.")
    return [*lines, *filter(None, [result.figures_text])]


def _shares(result: Result, k: int) -> list[str]:
    cumulative = np.cumsum(result.variance_ratio)
    lines = [_line("", "variance", "share", "sum")]
    for index in range(min(result.n_components, SHOWN_COMPONENTS)):
        shares = percent(result.variance_ratio[index]), percent(cumulative[index])
        lines.append(
            _line(result.component_name(index), f"{result.variances[index]:#.5g}", *shares)
        )
    if result.n_components > SHOWN_COMPONENTS:
        lines.append(f"and {result.n_components - SHOWN_COMPONENTS:,} more")
    return [*lines, "", f"K = {k} keeps {percent(cumulative[k - 1])} of {result.method.share_of}."]


def _line(name: str, variance: str, share: str, cumulative: str) -> str:
    return f"{name:<6}{variance:>12}{share:>10}{cumulative:>10}"
