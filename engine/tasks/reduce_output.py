"""The report and the files of a fit, apart from its task, which the window starts with."""

from functools import partial

import numpy as np

from engine.analysis.choosing_k import Suggestion, k_note
from engine.analysis.new_rows import Projected
from engine.analysis.outliers import Outliers
from engine.analysis.trustworthiness import Trust
from engine.core.wording import count, listing, percent
from engine.data.dataset import Role
from engine.data.recipe import Scale
from engine.methods.metrics import as_json
from engine.methods.result import Result
from engine.project.work import Judged, Work
from engine.tasks.report import Report
from engine.writers.folder import Write
from engine.writers.tables import tables_of, write_outliers, write_projected, write_table

SHOWN_COMPONENTS = 10


def files(work: Work) -> dict[str, Write]:
    result, k = work.result, work.k
    assert result
    names = [name for name in tables_of(result) if name != "outliers"]
    found: dict[str, Write] = {
        f"{name}.csv": partial(write_table, name, result, k) for name in names
    }
    if work.outliers:
        found["outliers.csv"] = partial(write_outliers, work.outliers, result)
    if work.projected:
        found["projected.csv"] = partial(write_projected, work.projected, result, k)
    return found


def describe(work: Work, report: Report, judged: Judged | None) -> None:
    result, k, asked = work.result, work.k, work.recipe.k
    assert result
    report.notes += [
        *result.notes,
        *filter(None, [k_note(result, k) if result.on_principal else None]),
    ]
    if asked is not None and k < asked:
        report.notes.append(f"K is {k}, not {asked}: {available(result, 'only ')}.")
    elif asked is not None and k > asked:
        report.notes.append(f"K is {k}, not {asked}: the method takes no fewer.")
    report.fields |= _fields(result, k)
    report.summary += _summary(result, k)
    if judged:
        _add_trust(judged.trust, report)
    if work.suggestions:
        _add_suggestions(work.suggestions, report)
    if work.outliers:
        _add_outliers(work.outliers, result, report)
    if work.projected:
        _add_projected(work.projected, result, report)


def available(result: Result, adverb: str = "") -> str:
    holder = "the data have" if result.nested else "the fit has"
    return f"{holder} {adverb}{count(result.n_components, 'component')}"


def _add_suggestions(suggestions: tuple[Suggestion, ...], report: Report) -> None:
    report.fields["suggestions"] = {
        each.rule: {"k": each.k, "meaning": each.meaning} for each in suggestions
    }
    report.summary += ["", "Suggested K"]
    for each in suggestions:
        report.summary.append(
            f"{each.title:<16}{'-' if each.k is None else each.k:>4}  {each.meaning}"
        )


def _add_trust(trust: Trust | None, report: Report) -> None:
    report.fields["trustworthiness"] = trust and trust.value
    if trust:
        report.summary.append(f"Trustworthiness: {trust.value:.4f}.")
    report.notes.append(trust.basis if trust else "Trustworthiness needs at least three rows.")


def _add_outliers(found: Outliers, result: Result, report: Report) -> None:
    beyond = result.rows[found.beyond] + 1
    report.fields["outliers"] = _limits(found) | {"beyond": beyond.tolist(), "notes": found.notes}
    which = f": {listing(beyond)}" if len(beyond) else ""
    report.summary += ["", found.basis, f"{count(len(beyond), 'row')} beyond a limit{which}."]
    report.summary += found.notes


def _limits(found: Outliers | Projected) -> dict[str, object]:
    return {"k": found.k, "t2_limit": found.t2_limit, "q_limit": found.q_limit}


def _add_projected(projected: Projected, result: Result, report: Report) -> None:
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
    if result.dataset.pairwise:
        fields["pairwise"] = result.dataset.pairwise
    if own.clusters is not None:
        fields["cluster_sizes"] = np.bincount(own.clusters).tolist()
    return fields | {name: each.tolist() for name, each in own.per_column.items()}


def _summary(result: Result, k: int) -> list[str]:
    shape = f"{count(len(result.rows), 'row')}, {count(len(result.columns), 'column')}"
    scale = "standardised" if result.recipe.scale == Scale.STANDARD else "centred"
    if not result.method.centres:
        scale = "scaled, not centred" if result.recipe.scale == Scale.STANDARD else "as they are"
    lines = [f"{result.dataset.name}: {shape}, {scale}", ""]
    if kind := result.dataset.pairwise:
        lines[0] = f"{result.dataset.name}: {kind}s between {count(len(result.rows), 'item')}"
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
