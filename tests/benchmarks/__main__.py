"""Times every feature, small and ten times as large: `python -m tests.benchmarks [CASE ...]`.

It needs Linux and a display, and prints the figures behind docs/performance.md.
"""

import argparse
import contextlib
import io
import json
import os
import shutil
import tempfile
import warnings
from pathlib import Path

import main as eigenlens
from tests.benchmarks.cases import CASES
from tests.benchmarks.inputs import KINDS, input_file
from tests.benchmarks.timing import COMMAND, best_of, machine, run
from tests.benchmarks.window import launch_seconds

WINDOW = "from tests.benchmarks.gestures import measure; measure(*sys.argv[1:])"
VERSION = "import main; main.main(['--version']); print('{}')"
REPEAT_UNDER_S = 1.0
HEADINGS = (
    "Feature",
    "Input",
    "Window, s",
    "Command, s",
    "Engine, s",
    "Peer",
    "Peer, s",
    "Speed-up",
    "Window, MB",
    "Command, MB",
    "Stall, ms",
    "Growth: time, memory",
)


def engine_seconds(arguments, step):
    """The command's own timing of `step`, in this process, where the libraries are loaded."""

    def once():
        with contextlib.redirect_stdout(io.StringIO()) as output:
            assert not eigenlens.main(arguments)
        return json.loads(output.getvalue())["seconds"][step]

    return min(best_of(1, once)[0][1] for _ in range(3))


def peer_seconds(call):
    ((seconds, _),) = best_of(1, call)
    return min(seconds, best_of(2, call)[0][0]) if seconds < REPEAT_UNDER_S else seconds


def measure(case, path):
    """The figures for one size, by heading."""
    figures = {}
    if case.command:
        name, *flags = case.command.split()
        arguments, out = [name, str(path), *flags, "--json"], path.parent / "out"
        writes_only = {"--rebuild", "--report"} & set(flags)
        if not writes_only:  # first, so that any kernels are compiled
            figures["Engine, s"] = engine_seconds(arguments, case.step)
        command = run(COMMAND, *arguments, "--out", out)
        shutil.rmtree(out)
        figures |= {"Command, s": command["s"], "Command, MB": command["mb"]}
    window = run(WINDOW, path, json.dumps(case.gesture))
    figures |= {"Window, s": window["seconds"], "Window, MB": window["mb"]}
    figures["Stall, ms"] = window["stall_ms"]
    if case.peer:
        figures["Peer, s"] = peer_seconds(case.peer(path))
        figures["Speed-up"] = figures["Peer, s"] / figures["Engine, s"]
    return figures


def rounded(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:#.2g}"


def feature_cells(case, folder):
    sizes = case.size, 10 * case.size
    small, large = (measure(case, input_file(folder, case.kind, size)) for size in sizes)
    cells = {name: f"{rounded(small[name])} / {rounded(large[name])}" for name in small}
    time = "Engine, s" if "Engine, s" in small else "Window, s"
    memory = "Command, MB" if case.command else "Window, MB"
    return cells | {
        "Feature": case.title,
        "Input": KINDS[case.kind][2].format(f"{sizes[1]:,}"),
        "Peer": case.peer_name,
        "Growth: time, memory": ", ".join(
            f"{large[name] / small[name]:.1f}" for name in (time, memory)
        ),
    }


def launch_cells():
    ours, bare = launch_seconds()
    command = min((run(VERSION) for _ in range(3)), key=lambda each: each["s"])
    figures = {"Window, s": ours, "Peer, s": bare, "Speed-up": bare / ours}
    figures |= {"Command, s": command["s"], "Command, MB": command["mb"]}
    cells = {name: rounded(figure) for name, figure in figures.items()}
    return cells | {"Feature": "Launch", "Peer": "bare PlotWidget"}


def show(cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    names = ["launch", *CASES]
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(names))
    chosen = parser.parse_args().cases or names
    if unknown := [name for name in chosen if name not in names]:
        parser.error(f"no such case: {', '.join(unknown)}")
    warnings.simplefilter("ignore")  # the peers'
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed app keeps its bytecode
    print(f"{machine()}\n")
    show(HEADINGS)
    print("|---" * len(HEADINGS) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen:
            cells = launch_cells() if name == "launch" else feature_cells(CASES[name], Path(folder))
            show(cells.get(heading, "") for heading in HEADINGS)


if __name__ == "__main__":
    main()
