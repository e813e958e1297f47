"""The Trajectories tab's choices, what it derives, and the gestures that change its trials."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np

from engine.core.arrays import Ints, read_only
from engine.core.options import Value
from engine.data.dataset import Dataset
from engine.data.recipe import Recipe, Scale
from engine.readers import default_scale
from engine.tasks.trajectories import CrossValidate, Trajectories
from engine.trials.conversion import as_trials, cut_from
from engine.trials.latents import Dimension, Latents
from gui.model.descriptions import trials_holding
from gui.model.looks import Kept, Until, within
from gui.model.scheduler import Derived
from gui.model.session import CLEANING, Session
from gui.tabs.trajectories.paths import Paths, lay_out


@dataclass(frozen=True)
class TrajectoryLook:
    """`heads` is on from playing or scrubbing until Stop; `hidden` holds colour codes."""

    components: Annotated[tuple[int, ...], Kept("trajectories.components")] = (0, 1, 2)
    three_d: Annotated[bool, Kept("trajectories.three-d")] = True
    by_epoch: Annotated[bool, Kept("trajectories.by-epoch")] = False
    trials: Annotated[bool, Kept("trajectories.trials")] = True
    means: Annotated[bool, Kept("trajectories.means")] = True
    heads: Annotated[bool, Kept("trajectories.heads")] = False
    hidden: Annotated[frozenset[int], Kept("trajectories.hidden", Until.FILE_CHANGED)] = frozenset()

    def components_of(self, available: int) -> tuple[int, ...]:
        return within(self.components, available)


def fitting_latents(session: Session) -> Derived[Latents]:
    """During a refit the value is the fit before, whose signs the new one follows."""
    document = session.document
    if not (document and document.dataset.trials):
        return Derived(None)
    return session.scheduler.run(Trajectories.of(document))


def cross_validating(session: Session) -> Derived[Dimension]:
    document = session.document
    if not (document and document.dataset.trials):
        return Derived(None)
    return session.scheduler.run(CrossValidate.of(document))


def set_latent_option(session: Session, name: str, value: Value) -> None:
    if document := session.document:
        session.revise("Change Method", latent_options={**document.latent_options, name: value})


def bin_again(session: Session, **changes: Value) -> None:
    """Bin the trials anew, or read an ordinary data set as trials."""
    if not (document := session.document):
        return
    if session.jobs.running(CLEANING):
        session.failed.emit("Sources are still being removed. Try again when that has finished.")
        return
    before, recipe = document.dataset, document.recipe
    options = {**(before.trials.options if before.trials else {}), **changes}
    make = partial(as_trials, before, recipe.roles, options)
    carry = partial(_carried_over, before, recipe)
    session.remake("Change Trials", make, keep=(Trajectories.slot, "paths"), carry=carry)


def bin_raw(session: Session) -> None:
    """Cut the same trials from the recording as it was before sources were removed."""
    before, recipe = session.dataset, session.recipe
    if before and before.trials and recipe and (origin := cut_from(before)):
        make = partial(as_trials, origin[0].raw, origin[1], before.trials.options)
        session.remake("Put Sources Back", make, carry=partial(_carried_over, before, recipe))


def _carried_over(before: Dataset, recipe: Recipe, after: Dataset) -> Recipe:
    """The same trials stay excluded, and the same units ignored."""
    if not (before.trials and after.trials):
        is_centred = default_scale(after) is Scale.NONE
        return Recipe(after.roles, Scale.NONE if is_centred else recipe.scale)
    roles = {column.name: role for column, role in zip(before.columns, recipe.roles, strict=True)}
    numbers = before.trials.numbers[trials_holding(before, recipe.excluded)]
    leaving = np.repeat(np.isin(after.trials.numbers, numbers), np.diff(after.trials.starts))
    return replace(
        recipe,
        roles=tuple(roles.get(column.name, column.role) for column in after.columns),
        excluded=read_only(np.flatnonzero(leaving)),
    )


def selected_trials(session: Session) -> Ints:
    dataset = session.dataset
    return (
        trials_holding(dataset, session.selected)
        if dataset and dataset.trials
        else np.empty(0, np.intp)
    )


def select_trials(session: Session, chosen: Ints) -> None:
    if session.dataset and (trials := session.dataset.trials):
        wanted = np.isin(np.arange(len(trials)), chosen)
        session.select(np.flatnonzero(np.repeat(wanted, np.diff(trials.starts))))


def inspected_trial(session: Session) -> int:
    """The first selected trial, or else the first one in the fit."""
    latents = fitting_latents(session).ready
    return int(
        next(iter([*selected_trials(session)[:1], *(latents.kept[:1] if latents else ())]), 0)
    )


def laid_out(session: Session) -> Paths | None:
    if not (latents := fitting_latents(session).value):
        return None
    return session.derive("paths", latents, lambda _: lay_out(latents)).value


def change_look(session: Session, **parts: Any) -> None:
    if session.looks.changing(TrajectoryLook, **parts) != session.looks:
        session.show(TrajectoryLook, **parts)


def scrub(session: Session, seconds: float) -> None:
    change_look(session, heads=True)
    session.playhead.seek(seconds)


def describe_trial(dataset: Dataset, trial: int) -> str:
    trials = dataset.trials
    assert trials
    condition = trials.conditions.names[trials.conditions.codes[trial]]
    return f"Trial {trials.numbers[trial]} · {'condition ' * condition.isdigit()}{condition}"
