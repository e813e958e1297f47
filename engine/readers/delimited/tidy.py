"""Rewriting an untidy block as even rows: no comments, blank rows or notes below the table."""

import csv
import io
import re
from dataclasses import dataclass, field
from itertools import pairwise

from engine.core.errors import InputError
from engine.core.wording import count, listing
from engine.data.checks import Check
from engine.readers.choices import TOTALS
from engine.readers.delimited.layout import Layout, too_wide
from engine.readers.delimited.rows import SPACE, Row, rows_of
from engine.readers.delimited.source import Block
from engine.readers.delimited.spelling import Kind

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|합계|총계|계|평균):?", re.IGNORECASE)
_REMARK = re.compile(r"[*※(]|(sources?|notes?)\b|.*: |(\S+ ){4}", re.IGNORECASE)


@dataclass
class Repairs:
    """The lines on which something was done."""

    comments: list[int] = field(default_factory=list)
    headers: list[int] = field(default_factory=list)
    short: list[int] = field(default_factory=list)
    long: list[int] = field(default_factory=list)


def repair_notes(repairs: list[Repairs]) -> list[str]:
    sentences = {
        "Skipped the comment on {}.": [each.comments for each in repairs],
        "Skipped the repeated header on {}.": [each.headers for each in repairs],
        "Too few cells on {}: the last ones count as missing.": [each.short for each in repairs],
        "Too many cells on {}: the last ones were left out.": [each.long for each in repairs],
    }
    return [
        sentence.format(f"{'line' if len(lines) == 1 else 'lines'} {listing(lines)}")
        for sentence, groups in sentences.items()
        if (lines := [line for group in groups for line in group])
    ]


def may_be_untidy(block: Block, layout: Layout) -> bool:
    """A quick look for blank rows, comments and repeated headers."""
    separator = re.escape(layout.separator)
    starts = [f'[{separator} "]+\r?\n', ' *"?(#|%|//|!)']
    starts += [f'"?{re.escape(row.cells[0])}"?{separator}' for row in layout.header]
    return re.search(f"\n({'|'.join(starts)})".encode(), b"\n" + block.data + b"\n") is not None


def tidied(block: Block, layout: Layout) -> tuple[bytes, Repairs]:
    width = len(layout.names)
    headers = [row.filled for row in layout.header]
    repairs = Repairs()
    text = io.StringIO()
    writer = csv.writer(text, delimiter=layout.separator, lineterminator="\n")
    for row in rows_of(block, layout.separator):
        cells = row.cells
        if not any(cells):
            continue
        if _is_comment(row, layout):
            repairs.comments.append(row.line)
        elif row.filled in headers and Kind.WORD in row.kinds:
            repairs.headers.append(row.line)
        elif any(cells[width:]) and _may_be_shifted(row, layout):
            raise InputError(too_wide(row, width, layout.separator))
        elif len(cells) < width and layout.separator == SPACE:
            raise InputError(
                f"line {row.line:,} has {count(len(cells), 'cell')} of {width:,}, and spaces do "
                "not show which are missing. Write NA in each gap."
            )
        else:
            if any(layout.names[len(cells) :]) or (len(cells) < width and not layout.header):
                repairs.short.append(row.line)
            elif any(cells[width:]):
                repairs.long.append(row.line)
            writer.writerow(cells[:width] + [""] * (width - len(cells)))
    return text.getvalue().encode(), repairs


def _may_be_shifted(row: Row, layout: Layout) -> bool:
    """Whether a long row may have its extra cells in the middle, rather than at the end."""
    width, cells = len(layout.names), row.cells
    n_extra = max(at for at, cell in enumerate(cells) if cell) + 1 - width
    if row.tally(layout.numeric)[Kind.WORD] or cells[:width].count("") >= n_extra:
        return True
    if layout.separator == SPACE:  # a name such as Plot 1
        return any(column not in layout.numeric for column in range(width - 1))
    if layout.separator != ",":
        return False
    # Numbers cut at a comma: 1,395 anywhere, or 2,5 in a column that has decimals.
    n_cuts = sum(
        left.lstrip("-").isdecimal()
        and right.partition(".")[0].isdecimal()
        and (
            (len(left.lstrip("-")) <= 3 == len(right.partition(".")[0]))
            or any("." in cell for cell in layout.sample_cells(min(at, width - 1))[:20])
        )
        for at, (left, right) in enumerate(pairwise(cells[: width + n_extra]))
    )
    return n_cuts >= n_extra


def _is_comment(row: Row, layout: Layout) -> bool:
    if not row.is_marked:
        return False
    first_is_number = layout.numeric[:1] == [0]
    tally = row.tally(layout.numeric)
    is_data = len(row.cells) == len(layout.names) and tally[Kind.NUMBER] > tally[Kind.WORD]
    return first_is_number or not is_data


def without_footer(
    tail: Block, layout: Layout, keeps_totals: bool
) -> tuple[Block, list[str], list[Check]]:
    """The last block without the notes and totals below the table, and what there is to say."""
    rows = list(rows_of(tail, layout.separator))
    end = len(rows)
    while end and _is_footer(rows[end - 1], rows[: end - 1], layout):
        if keeps_totals and _is_summary(rows[end - 1], layout):
            break
        end -= 1
    if end == len(rows):
        _refuse_if_cut_short(rows, tail, layout)
        return tail, [], []
    kept = tail.data.split(b"\n")[: rows[end].line - tail.first_line]
    totals = [f"“{row.filled[0]}”" for row in rows[end:] if _is_summary(row, layout)]
    checks = []
    if totals:
        text = f"Left out below the data, as summing up the other rows: {listing(totals)}."
        action = "Keep it" if len(totals) == 1 else "Keep them"
        checks.append(Check("total", text, True, action, {TOTALS.name: "keep"}))
    footer = [row for row in rows[end:] if any(row.cells) and not _is_summary(row, layout)]
    notes = [
        f"Skipped {count(len(footer), 'line')} below the data: {row.excerpt}." for row in footer[:1]
    ]
    return Block(b"\n".join([*kept, b""]), tail.first_line), notes, checks


def _is_summary(row: Row, layout: Layout) -> bool:
    is_whole = row.n_numbers > 0 and len(row.cells) >= len(layout.sample[0].cells)
    return is_whole and _SUMMARY.fullmatch(row.filled[0]) is not None


def _is_footer(row: Row, before: list[Row], layout: Layout) -> bool:
    if not any(row.cells) or _is_comment(row, layout) or _SUMMARY.fullmatch(row.filled[0]):
        return True
    tally = row.tally(layout.numeric)
    is_short = len(row.cells) < len(layout.sample[0].cells)
    if tally[Kind.WORD] > tally[Kind.NUMBER] or (is_short and tally[Kind.WORD]):
        return True
    is_remark = row.kinds[0] is Kind.WORD and _REMARK.match(row.cells[0] + " ") is not None
    if tally[Kind.NUMBER]:
        return is_short and is_remark
    if is_short or (is_remark and len(row.filled) == 1) or _lacks_the_usual_labels(row, layout):
        return True
    # Otherwise it is a sample with no values, unless a blank row sets it apart from the data.
    for earlier in reversed(before):
        if earlier.n_numbers or not any(earlier.cells):
            return not any(earlier.cells)
    return False


def _lacks_the_usual_labels(row: Row, layout: Layout) -> bool:
    """Whether most of the text columns that the first rows always fill are empty here."""
    first_rows = [each for each in layout.sample[:20] if each.n_numbers]
    labels = set(range(len(row.cells))).difference(layout.numeric)
    usual = [
        row.cells[column]
        for column in labels
        if all(any(each.cells[column : column + 1]) for each in first_rows)
    ]
    return len(usual) > 1 and 2 * usual.count("") > len(usual)


def _refuse_if_cut_short(rows: list[Row], tail: Block, layout: Layout) -> None:
    if not rows or tail.data.endswith(b"\n"):
        return
    last = rows[-1]
    widths = [len(row.cells) for row in [*layout.sample, *rows] if row.line < last.line]
    if widths and len(last.cells) < min(width for width in widths if width):
        raise InputError(
            f"it stops in the middle of line {last.line:,}, so it seems to be cut short."
        )
