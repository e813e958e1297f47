"""The one entry point: it runs a subcommand, or else opens the window."""

import argparse
import gc
import sys
from pathlib import Path

from engine.cli import COMMANDS


def main(argv: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    if arguments and arguments[0] in COMMANDS:
        from engine.cli.runner import run_command

        return run_command(arguments[0], arguments[1:])
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.version:
        from importlib.metadata import version

        print(f"eigenlens {version('eigenlens')}")
        return 0
    gc.disable()  # it would slow the imports; the window collects from a timer
    try:
        from gui.shell.app import run
    except ImportError as error:
        from gui.shell.startup import give_up

        give_up(str(error))
    return run(options.files)


def _parser() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:<10}  {summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="eigenlens",
        usage="%(prog)s [FILE ...]\n       %(prog)s COMMAND ...",
        description="Explore data with PCA and ICA. Without a command, the window opens.",
        epilog=f"commands:\n{commands}\n\n'eigenlens COMMAND --help' lists a command's flags.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="data to open")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    return parser


if __name__ == "__main__":
    sys.exit(main())
