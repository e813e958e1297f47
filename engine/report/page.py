"""One HTML page that needs no other file, and runs nothing."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from html import escape
from importlib.metadata import version
from itertools import count
from pathlib import Path

import resources
from engine.analysis.choosing_k import k_note
from engine.errors import InputError
from engine.progress import SILENT, Progress
from engine.project.work import Work
from engine.report.command import command_line, file_warning
from engine.report.methods import methods_paragraph
from engine.report.tables import Table, tables_for
from engine.writers.atomic import replacing

HEADINGS = {
    "reduce": "Components",
    "stability": "Stability",
    "separate": "Sources",
    "trajectories": "Trajectories",
}
POLICY = "default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'"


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
    if notes := _notes(work):
        items = "".join(_tag("li", note) for note in notes)
        yield f'{_tag("h2", "Notes")}<ul class="notes">{items}</ul>'
    figure_numbers, table_numbers = count(1), count(1)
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
