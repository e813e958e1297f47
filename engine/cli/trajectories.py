"""`eigenlens trajectories`: the latent paths of trials."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.cli.option_flags import add_option_flags, given_options
from engine.cli.out_folder import write_out
from engine.cli.table_flags import (
    add_reading_flags,
    add_role_flags,
    first_of,
    named_roles,
    parse_numbers,
    ranges_in,
    read_input,
    reading_choices,
)
from engine.cli.trial_flags import add_trial_flags, cut_as_asked, rows_of_trials
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.preprocessing import step_options
from engine.data.recipe import Recipe
from engine.project.work import Work
from engine.readers import default_scale
from engine.tasks.report import Report
from engine.tasks.trajectories import CrossValidate, Trajectories
from engine.trials.latents import OPTIONS, Latents

CROSS_VALIDATE = "cv"
_METHOD_FLAGS = tuple(option for option in OPTIONS if option.name != "k")


def add_flags(parser: argparse.ArgumentParser) -> None:
    meaning = "trials (NWB, MAT, NPY or NPZ), a table of spikes or channels, or a recording"
    parser.add_argument("file", type=Path, metavar="FILE", help=meaning)
    meaning = f"how many latents to find, or {CROSS_VALIDATE} to choose by cross-validation"
    parser.add_argument("-k", type=_k_or_rule, metavar="K", help=meaning)
    add_option_flags(parser, step_options(with_impute=False), "preprocessing")
    for flag, metavar, meaning in (
        ("--exclude-trials", "3,10-12", "leave the trials with these numbers out of the fit"),
        ("--order", "2,1,3", "put the latents, ranked by variance, in this order"),
        ("--flip", "1,2", "then reverse these latents"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=meaning)
    add_role_flags(parser)
    add_option_flags(parser, _METHOD_FLAGS)
    add_trial_flags(parser, optional=False)
    add_reading_flags(parser)


def _k_or_rule(text: str) -> int | str:
    if text != CROSS_VALIDATE and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"use a whole number or {CROSS_VALIDATE}, not {text}")
    return text if text == CROSS_VALIDATE else int(text)


def run(options: argparse.Namespace, report: Report, progress: Progress) -> Work:
    with report.timing("read"):
        dataset = read_input([options.file], progress.part(0, 0.1), reading_choices(options))
        dataset = cut_as_asked(options, dataset, progress.part(0.1, 0.2))
    assert dataset.trials
    usual = default_scale(dataset)
    excluded = rows_of_trials(options.exclude_trials, dataset.trials)
    recipe = Recipe(named_roles(dataset, options), usual, excluded=excluded, seed=options.seed)
    recipe = recipe.preprocessing_with(given_options(options, step_options(with_impute=False)))
    work = Work(dataset, recipe, latent_options=given_options(options, _METHOD_FLAGS))
    with report.timing("fit"):
        k, dimension = options.k, None
        if k == CROSS_VALIDATE:
            dimension = CrossValidate.of(work).run(progress.part(0.2, 0.6))
            k = dimension.best
        work = replace(work, latent_options={**work.latent_options, "k": k}, dimension=dimension)
        latents = Trajectories.of(work).run(progress.part(0.6 if dimension else 0.2, 0.9))
    work = replace(work, latents=_arranged(latents, options))
    Trajectories.describe(work, report)
    if options.out is not None:
        write_out(options, Trajectories.files(work), report, progress.part(0.9, 1))
    return work


def _arranged(latents: Latents, options: argparse.Namespace) -> Latents:
    k = len(latents.explained_variance_ratio)
    order = np.array([low - 1 for _, low, _ in ranges_in(options.order)] or range(k), np.intp)
    is_plain = all(low == high for _, low, high in ranges_in(options.order))
    if not is_plain or sorted(order) != list(range(k)):
        first = first_of(options.order)
        raise InputError(f"--order takes each number from {first} to {k - 1 + first} once.")
    signs = np.ones(k)
    signs[parse_numbers(options.flip, "--flip", "latent", k)] = -1
    return replace(
        latents,
        values=latents.values[:, order] * signs,
        axes=latents.axes[:, order] * signs,
        explained_variance_ratio=latents.explained_variance_ratio[order],
        means=tuple(replace(mean, values=mean.values[:, order] * signs) for mean in latents.means),
    )
