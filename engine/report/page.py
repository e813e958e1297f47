"""One HTML page that needs no other file, and runs nothing."""

import itertools
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from html import escape
from importlib.metadata import version
from pathlib import Path

import numpy as np

import resources
from engine.analysis.choosing_k import k_note
from engine.analysis.stability import Stability
from engine.core.arrays import Floats
from engine.core.atomic import replacing
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, percent
from engine.methods.result import Result
from engine.project.work import Work
from engine.report.command import command_line, file_warning
from engine.report.methods import methods_paragraph

MAX_ROWS = 40
MAX_COMPONENTS = 8
HEADINGS = {
    "reduce": "Components",
    "stability": "Stability",
    "separate": "Sources",
    "trajectories": "Trajectories",
}
POLICY = "default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Table:
    """Columns hold figures, except the first and those in `wordy`. `marked` rows stand out."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    marked: int = 0
    wordy: tuple[int, ...] = ()


def tables_for(command: str, work: Work) -> Iterator[Table]:
    """The tables that go with one of `work.commands`."""
    if command == "reduce" and (result := work.result):
        if result.has_explained_variance:
            yield _variances(result, work.k)
        if result.has_axes:
            yield _loadings(result, work.k)
        if work.suggestions:
            rows = [
                (each.title, "–" if each.k is None else str(each.k), each.meaning)
                for each in work.suggestions
            ]
            yield Table("Rules for K", ("Rule", "K", "Meaning"), rows, wordy=(2,))
    if command == "stability" and work.result and work.stability:
        yield _stability(work.result, work.stability, work.k)
    if command == "separate" and (separation := work.separation):
        yield _shares(
            "Sources",
            "Source",
            separation.names,
            separation.model.explained_variance_ratio,
            "power",
        )
    if command == "trajectories" and (latents := work.latents):
        yield _shares(
            "Latents", "Latent", latents.names, latents.explained_variance_ratio, "variance"
        )


def _variances(result: Result, k: int) -> Table:
    shown = min(result.n_components, max(k + 2, 10), MAX_ROWS)
    total = np.minimum(np.cumsum(result.explained_variance_ratio), 1)
    rows = [
        (
            result.component_name(at),
            _figure(result.variances[at]),
            percent(result.explained_variance_ratio[at]),
            percent(total[at]),
        )
        for at in range(shown)
    ]
    caption = f"Shares are of {result.method.share_of}. Those kept are in bold. "
    caption += _cut(shown, result.n_components, "component")
    return Table("Variance", ("Component", "Variance", "Share", "Cumulative"), rows, caption, k)


def _loadings(result: Result, k: int) -> Table:
    components = range(min(k, MAX_COMPONENTS))
    loadings = result.loadings_on(components)
    longest = np.sort(np.argsort(-(loadings**2).sum(axis=1), kind="stable")[:MAX_ROWS])
    largest = float(np.abs(loadings).max())
    decimals = max(0, 3 - int(np.ceil(np.log10(largest))))
    style = f",.{decimals}f" if 1e-4 < largest < 1e7 else ".2e"
    rows = [
        (result.columns[at], *(_figure(value, style) for value in loadings[at])) for at in longest
    ]
    caption = f"{result.method.loadings_are} {_cut(len(components), k, 'component')}"
    if len(longest) < len(loadings):
        caption += f" The {len(longest)} of {len(loadings):,} columns that load most are shown."
    return Table("Loadings", ("Column", *map(result.component_name, components)), rows, caption)


def _stability(result: Result, found: Stability, k: int) -> Table:
    angles = np.median(found.axis_angles_deg, axis=0)
    groups = {at: order + 1 for order, group in enumerate(found.groups) for at in group}
    rows = [
        (
            result.component_name(at),
            _figure(result.variances[at]),
            " to ".join(map(_figure, found.eigenvalue_intervals[:, at])),
            f"{angles[at]:.3g}°",
            str(groups[at]),
        )
        for at in range(min(k + 1, found.n_axes, MAX_ROWS))
    ]
    header = ("Axis", "Variance", "95 % interval", "Median turn", "Group")
    caption = f"{found.verdict(k)} Axes in one group are stable only together."
    return Table("Stability", header, rows, caption, k)


def _shares(title: str, noun: str, names: Sequence[str], shares: Floats, of: str) -> Table:
    rows = [(name, percent(share)) for name, share in zip(names, shares, strict=True)][:MAX_ROWS]
    caption = _cut(len(rows), len(names), noun.lower())
    return Table(title, (noun, f"Share of the {of}"), rows, caption)


def _cut(shown: int, total: int, noun: str) -> str:
    return f"The first {shown} of {count(total, noun)} are shown." if shown < total else ""


def _figure(value: float, style: str = "#.4g") -> str:
    return format(value, f"z{style}").removesuffix(".").replace("-", "−")


@dataclass(frozen=True)
class Figure:
    """`command` names the section that it belongs to."""

    command: str
    title: str
    caption: str
    png: bytes


def write_report(
    work: Work, figures: Sequence[Figure], path: Path, progress: Progress = SILENT
) -> None:
    parts = []
    for part in _body(work, figures):
        progress(0.5)
        parts.append(part)
    body = "\n".join(parts)
    style = (resources.ROOT / "report.css").read_text(encoding="utf-8")
    if re.search(resources.HANGUL, body):
        font = _embedded("font/otf", resources.HANGUL_FONT.read_bytes())
        style += f'@font-face {{ font-family: "{resources.HANGUL_FAMILY}"; src: url({font}); }}\n'
    page = (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_tag('title', f'{work.dataset.name} – Eigenlens report')}\n"
        f"<style>\n{style}</style>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
    )
    with replacing(path) as temporary:
        # A file's name may hold bytes that are not text.
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _body(work: Work, figures: Sequence[Figure]) -> Iterator[str]:
    made = f"Eigenlens {version('eigenlens')} · {date.today().isoformat()}"
    yield f"<header>{_tag('h1', work.dataset.name)}{_tag('p', made)}</header>"
    yield _tag("h2", "Methods") + _tag("p", methods_paragraph(work), "methods")
    if checks := work.checks:
        told = (f"{'Done' if e.applied else 'Question'}: {e.told(e.flag)}" for e in checks)
        items = "".join(_tag("li", each) for each in told)
        yield f'{_tag("h2", "Checks")}<ul class="notes">{items}</ul>'
    if notes := _notes(work):
        items = "".join(_tag("li", note) for note in notes)
        yield f'{_tag("h2", "Notes")}<ul class="notes">{items}</ul>'
    figure_numbers, table_numbers = itertools.count(1), itertools.count(1)
    for command in work.commands:
        yield _tag("h2", HEADINGS[command])
        for figure in (each for each in figures if each.command == command):
            picture = _embedded("image/png", figure.png)
            caption = _caption(f"Figure {next(figure_numbers)}. {figure.title}.", figure.caption)
            yield (
                f'<figure><img src="{picture}" alt="{escape(figure.title)}">'
                f"<figcaption>{caption}</figcaption></figure>"
            )
        for table in tables_for(command, work):
            yield _table(table, next(table_numbers))
    yield _tag("h2", "To repeat this")
    yield from dict.fromkeys(_command(name, work) for name in work.commands)
    if warning := file_warning(work):
        yield _tag("p", warning)


def _notes(work: Work) -> list[str]:
    holders = (work.dataset, work.result, work.stability, work.separation, work.latents)
    notes = [note for each in (*holders, work.dimension) if each for note in each.notes]
    if work.result and (note := k_note(work.result, work.k)):
        notes.append(note)
    if projected := work.projected:
        notes += [f"{projected.dataset.name}: {note}" for note in projected.notes]
    return list(dict.fromkeys(notes))


def _command(name: str, work: Work) -> str:
    try:
        return _tag("pre", command_line(name, work))
    except InputError as error:
        return _tag("p", str(error))


def _table(table: Table, number: int) -> str:
    def line(tag: str, cells: Sequence[str], look: str = "") -> str:
        looks = ["" if at in (0, *table.wordy) else "figure" for at in range(len(cells))]
        inner = "".join(_tag(tag, *pair) for pair in zip(cells, looks, strict=True))
        return f"<tr{_class(look)}>{inner}</tr>\n"

    rows = (line("td", cells, "kept" * (at < table.marked)) for at, cells in enumerate(table.rows))
    return (
        f"<table><caption>{_caption(f'Table {number}. {table.title}.', table.caption)}</caption>\n"
        f"<thead>{line('th', table.header)}</thead><tbody>\n{''.join(rows)}</tbody></table>"
    )


def _caption(lead: str, rest: str) -> str:
    return f"{_tag('strong', lead)} {escape(rest)}".strip()


def _tag(name: str, text: str, look: str = "") -> str:
    return f"<{name}{_class(look)}>{escape(text)}</{name}>"


def _class(look: str) -> str:
    return f' class="{look}"' if look else ""


def _embedded(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
