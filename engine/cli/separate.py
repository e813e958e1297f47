"""`eigenlens separate`: part a recording into its sources."""

import argparse
from pathlib import Path

from engine.cli.option_flags import add_option_flags, given_options
from engine.cli.out_folder import write_out
from engine.cli.report import Report
from engine.cli.table_flags import add_role_flags, named_roles, parse_numbers
from engine.core.progress import Progress
from engine.core.wording import count, percent
from engine.readers import read_many
from engine.signals.rooms import RoomUnmixing
from engine.signals.separation import OPTIONS, Separation, pick_channels, separate
from engine.writers.separation import separation_files

SHOWN_SOURCES = 10


def add_flags(parser: argparse.ArgumentParser) -> None:
    meaning = "one file with several channels (sound, EDF or BDF), or a sound file for each"
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help=meaning)
    add_role_flags(parser)
    add_option_flags(parser, OPTIONS)
    parser.add_argument(
        "--remove",
        action="append",
        default=[],
        metavar="1,2",
        help="with --out, also write the recording without these sources",
    )


def run(options: argparse.Namespace, progress: Progress) -> Report:
    report = Report()
    with report.timing("read"):
        dataset = read_many(options.files, progress.part(0, 0.1))
    with report.timing("fit"):
        channels = pick_channels(dataset, named_roles(dataset, options))
        given = given_options(options, OPTIONS)
        separation = separate(channels, given, options.seed, progress.part(0.1, 0.9))
    muted = parse_numbers(options.remove, "--remove", "source", len(separation.sources)).tolist()
    report.notes += separation.notes
    report.fields, report.summary = _fields(separation), _summary(separation)
    if options.out is not None:
        write_out(options, separation_files(separation, muted), report, progress.part(0.9, 1))
    return report


def _fields(separation: Separation) -> dict[str, object]:
    model, channels = separation.model, separation.channels
    return {
        "method": separation.method,
        "converged": bool(model.converged),
        "iterations": int(model.iterations),
        "frame": model.frame if isinstance(model, RoomUnmixing) else None,
        "rate_hz": channels.signal.rate_hz,
        "n_frames": len(channels.samples),
        "channels": channels.names,
        "n_sources": len(separation.sources),
        "shares": model.explained_variance_ratio.tolist(),
    }


def _summary(separation: Separation) -> list[str]:
    channels, shares = separation.channels, separation.model.explained_variance_ratio
    seconds = len(channels.samples) / channels.signal.rate_hz
    lines = [
        f"{channels.dataset.name}: {count(len(channels.names), 'channel')}, {seconds:.1f} s",
        separation.status,
        "",
    ]
    for name, share in list(zip(separation.names, shares, strict=True))[:SHOWN_SOURCES]:
        lines.append(f"{name:<10}{percent(share):>9} of the power")
    return lines + [f"and {len(shares) - SHOWN_SOURCES} more"] * (len(shares) > SHOWN_SOURCES)
