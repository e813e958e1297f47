"""`eigenlens trajectories`: the latent paths of trials."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.cli.option_flags import add_option_flags, given_options
from engine.cli.out_folder import write_out
from engine.cli.report import Report
from engine.cli.table_flags import (
    add_reading_flags,
    add_role_flags,
    named_roles,
    parse_numbers,
    reading_choices,
)
from engine.cli.trial_flags import add_trial_flags, cut_as_asked, rows_of_trials
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import count
from engine.data.preprocessing import step_options
from engine.data.recipe import Recipe, Scale
from engine.readers import default_scale, read
from engine.trials.conversion import holds_spikes
from engine.trials.latents import OPTIONS, Dimension, Latents, choose_dimension, fit_latents
from engine.writers.tables import write_latents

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


def run(options: argparse.Namespace, progress: Progress) -> Report:
    report = Report()
    with report.timing("read"):
        dataset = read(options.file, progress.part(0, 0.1), reading_choices(options))
        dataset = cut_as_asked(options, dataset, progress.part(0.1, 0.2))
    assert dataset.trials
    usual = Scale.NONE if holds_spikes(dataset) else default_scale(options.file)
    excluded = rows_of_trials(options.exclude_trials, dataset.trials)
    recipe = Recipe(named_roles(dataset, options), usual, excluded=excluded, seed=options.seed)
    recipe = recipe.preprocessing_with(given_options(options, step_options(with_impute=False)))
    given, dimension = given_options(options, _METHOD_FLAGS), None
    with report.timing("fit"):
        if options.k == CROSS_VALIDATE:
            dimension = choose_dimension(dataset, recipe, given, progress.part(0.2, 0.6))
        given = {**given, "k": dimension.best if dimension else options.k}
        latents = fit_latents(dataset, recipe, given, progress.part(0.6 if dimension else 0.2, 0.9))
    latents = _arranged(latents, options)
    report.notes += [*latents.notes, *(dimension.notes if dimension else ())]
    _describe(latents, dimension, report)
    if options.out is not None:
        files = {"latents.csv": partial(write_latents, latents)}
        write_out(options, files, report, progress.part(0.9, 1))
    return report


def _arranged(latents: Latents, options: argparse.Namespace) -> Latents:
    k = len(latents.explained_variance_ratio)
    usual = [str(rank + 1) for rank in range(k)]
    ranks = [part.strip() for text in options.order for part in text.split(",")] or usual
    if sorted(ranks) != sorted(usual):
        raise InputError(f"--order takes each number from 1 to {k} once.")
    order, signs = np.array(ranks, np.intp) - 1, np.ones(k)
    signs[parse_numbers(options.flip, "--flip", "latent", k)] = -1
    return replace(
        latents,
        values=latents.values[:, order] * signs,
        axes=latents.axes[:, order] * signs,
        explained_variance_ratio=latents.explained_variance_ratio[order],
        means=tuple(replace(mean, values=mean.values[:, order] * signs) for mean in latents.means),
    )


def _describe(latents: Latents, dimension: Dimension | None, report: Report) -> None:
    trials = latents.dataset.trials
    assert trials
    report.fields = {
        "method": latents.method,
        "converged": latents.converged,
        "n_trials": len(latents.kept),
        "n_units": len(latents.unit_names),
        "conditions": list(trials.conditions.names),
        "bin_s": trials.bin_s,
        "k": len(latents.names),
        "shares": latents.explained_variance_ratio.tolist(),
    }
    if dimension:
        report.fields["cross_validation"] = {
            "score_name": dimension.score_name,
            "ks": dimension.ks.tolist(),
            "scores": dimension.scores.tolist(),
            "errors": dimension.errors.tolist(),
        }
    sizes = (
        count(len(latents.kept), "trial"),
        count(len(latents.unit_names), "unit"),
        count(len(trials.conditions.names), "condition"),
    )
    labels = map(latents.label, range(len(latents.names)))
    report.summary = [f"{latents.dataset.name}: {', '.join(sizes)}", latents.status, "", *labels]
