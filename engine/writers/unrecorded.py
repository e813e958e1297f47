"""Know a command's files by their names and first bytes, in a folder that has no record of them."""

import re
from pathlib import Path

_HEAD_BYTES = 1 << 20
_COMPONENTS = rb'.*,"[^"\n]+\d( \(did not converge\))?"\n'
_MATRIX = rb'("frequency_hz",)?"%b","'

# For each command, (name, start of the content). Every run writes the first.
_MARKS = {
    "reduce": (
        (r"scores\.csv", rb'"row"' + _COMPONENTS),
        (r"(axes|loadings)\.csv", rb'"column"' + _COMPONENTS),
        (r"variances\.csv", rb'"component","(eigenvalue|variance)","variance_ratio"'),
        (r"outliers\.csv", rb'"row".*,"t2","q","beyond"'),
        (r"projected\.csv", rb'"row"(%b|.*,"q_limit"\n)' % _COMPONENTS),
        (r"rebuilt\.csv", rb'"row(_number)*","'),
        (r"report\.html", rb"(?s:<!DOCTYPE html>.{,2000} Eigenlens report</title>)"),
    ),
    "stability": (
        (r"stability\.csv", rb'"component","group","eigenvalue"'),
        (r"loading_intervals\.csv", rb'"column","PC1","PC1_low"'),
    ),
    "trajectories": ((r"latents\.csv", rb'"trial","condition","time_s","'),),
    "separate": (
        (r"mixing\.csv", _MATRIX % b"channel" + b"Source 1"),
        (r"unmixing\.csv", _MATRIX % b"source"),
        (r"sources\.csv", rb'"time_s","Source 1"'),
        (r"source_\d+\.wav", rb"(?s:RIFF.{,2000}Separated by Eigenlens)"),
        (r"notes(_\d+)?\.txt", rb"Separated by Eigenlens"),
    ),
}


def unrecorded_run(command: str, files: list[Path]) -> list[Path]:
    """Those of `files` that `command` wrote, whether or not they have been edited since."""
    groups = [
        [path for path in files if re.fullmatch(name, path.name) and _starts(path, start)]
        for name, start in _MARKS.get(command, ())
    ]
    # One lesser file alone, such as a report, is more likely an export that the user named.
    if not (any(groups[:1]) or sum(map(bool, groups)) > 1):
        return []
    # The first comes last, so that the rest are still known if moving them is cut short.
    found = [path for group in reversed(groups) for path in group]
    # A cleaned recording bears no mark, but the notes tell of it.
    told = rb"(?s:.*\nThe cleaned recording is without)"
    if any(path.suffix == ".txt" and _starts(path, told) for path in found):
        suffixes = "wav" if any(path.suffix == ".wav" for path in found) else "edf|bdf|csv"
        return [
            path for path in files if re.fullmatch(rf"cleaned\.({suffixes})", path.name)
        ] + found
    return found


def _starts(path: Path, pattern: bytes) -> bool:
    with path.open("rb") as file:
        return re.match(rb"(\xef\xbb\xbf)?" + pattern, file.read(_HEAD_BYTES)) is not None
