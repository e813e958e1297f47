"""The flags that cut a file into trials and bins, after any cleaning."""

import argparse

import numpy as np

from engine.cli.cleaning_flags import add_cleaning_flags, clean_as_asked
from engine.cli.option_flags import add_option_flags, given_options
from engine.cli.table_flags import named_roles, ranges_in
from engine.core.arrays import Ints
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset, Trials
from engine.report.flags import SOURCE
from engine.trials.conversion import TRIAL_FLAGS, as_trials
from engine.trials.latents.activity import rows_of


def add_trial_flags(parser: argparse.ArgumentParser, optional: bool = True) -> None:
    add_cleaning_flags(parser)
    add_option_flags(parser, TRIAL_FLAGS, "trials and bins")
    group = parser.add_argument_group("cutting a table or a recording into trials")
    if optional:
        meaning = "fit time bins; any flag for trials and bins implies it"
        group.add_argument("--as-trials", action="store_true", help=meaning)
    else:
        parser.set_defaults(as_trials=True)
    for flag in ("columns", "label", "ignore"):
        meaning = f"as --{flag}, for the file before it is cut"
        group.add_argument(
            f"--source-{flag}", action="append", default=[], metavar="A,B", help=meaning
        )


def cut_as_asked(options: argparse.Namespace, dataset: Dataset, progress: Progress) -> Dataset:
    """`dataset` itself, unless a flag asks to clean it, or for trials that it does not have."""
    binning = given_options(options, TRIAL_FLAGS)
    picked = options.source_columns or options.source_label or options.source_ignore
    if picked and dataset.trials:
        raise InputError(f"{dataset.name} comes in trials. Use --columns, --label or --ignore.")
    cutting = binning or picked or (options.as_trials and dataset.trials is None)
    share = 0.9 if options.remove else 0
    dataset = clean_as_asked(options, dataset, SOURCE if cutting else "", progress.part(0, share))
    if cutting:
        progress = progress.part(share, 1)
        return as_trials(dataset, named_roles(dataset, options, SOURCE), binning, progress)
    return dataset


def rows_of_trials(texts: list[str], trials: Trials) -> Ints:
    """The rows of the trials in lists such as '3,10-12', which use the file's own numbers."""
    chosen = np.zeros(len(trials), bool)
    for part, low, high in ranges_in(texts):
        if not (within := (trials.numbers >= low) & (trials.numbers <= high)).any():
            raise InputError(
                f"--exclude-trials takes trial numbers from {trials.numbers.min()} to "
                f"{trials.numbers.max()}, as in 1,3-5. There is no trial {part!r}."
            )
        chosen |= within
    return rows_of(trials, np.flatnonzero(chosen))
