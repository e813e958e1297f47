"""The data, and what the user has decided about it."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

from engine.core.options import Options
from engine.core.progress import SILENT, Progress
from engine.data.checks import Check
from engine.data.dataset import Cleaning, Dataset, Role
from engine.data.join import join
from engine.data.presets import PRESETS, RAW_COUNTS, holds_gene_counts, is_normalised, with_preset
from engine.data.provenance import Provenance
from engine.data.recipe import Recipe
from engine.data.transpose import naming_label, transpose


@dataclass(frozen=True)
class Contender:
    """A method in a comparison."""

    method: str
    options: Options = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Setup:
    """upright: the same before the data was transposed.
    separate: the time of the last request to separate.
    muted: the sources that are removed, from 0.
    new_rows: a second file to project onto the fit.
    dismissed: the keys of the checks that the user put away.
    answered: for each check that the user acted on, the one that takes that back.
    """

    dataset: Dataset
    recipe: Recipe
    upright: "Setup | None" = None
    separation_options: Options = field(default_factory=dict)
    separate: int | None = None
    muted: frozenset[int] = frozenset()
    new_rows: Dataset | None = None
    latent_options: Options = field(default_factory=dict)
    compared: tuple[Contender, ...] = ()
    dismissed: frozenset[str] = frozenset()
    answered: tuple[Check, ...] = ()

    @property
    def source(self) -> Dataset:
        """The data as it was read."""
        return (self.upright or self).dataset.raw

    @property
    def provenance(self) -> Provenance | None:
        return (self.upright or self).dataset.provenance

    @property
    def cleaning(self) -> Cleaning | None:
        return (self.upright or self).dataset.cleaning

    @property
    def before_trials(self) -> tuple[Dataset, tuple[Role, ...]] | None:
        """The recording or table that the trials on show were cut from, with its roles."""
        if not self.dataset.trials:
            return None
        from engine.trials.conversion import cut_from

        return cut_from(self.dataset)

    def turned(self, progress: Progress = SILENT) -> Self:
        """A fresh start on the transposed table, with the same preprocessing."""
        dataset = transpose(self.dataset, self.recipe.roles, progress)
        recipe = Recipe(dataset.roles, self.recipe.scale, self.recipe.steps)
        return type(self)(dataset, recipe, self, dismissed=self.dismissed, answered=self.answered)

    def turned_alike(self, other: Dataset) -> Dataset:
        """A second table the same way round as this one. Its columns that this one has too are
        labels, or ignored, as here."""
        if not (upright := self.upright):
            return other
        pairs = zip(upright.dataset.columns, upright.recipe.roles, strict=True)
        aside = {each.name: role for each, role in pairs if role is not Role.MEASUREMENT}
        return transpose(other, tuple(aside.get(each.name, each.role) for each in other.columns))

    @cached_property
    def holds_counts(self) -> bool:
        """Whether the data are raw gene counts."""
        upright = self.upright
        namer = upright and naming_label(upright.dataset, upright.recipe.roles)
        return holds_gene_counts(self.dataset, namer.name if namer else "")

    @property
    def preset_checks(self) -> tuple[Check, ...]:
        """That raw counts are being prepared as such, for as long as they are."""
        return (RAW_COUNTS,) if is_normalised(self.recipe) and self.holds_counts else ()

    def started(self, preset: str = "auto") -> Self:
        """With the steps of `preset`, or of the one that suits the data."""
        if preset == "auto":
            preset = "counts" if self.holds_counts else "none"
        return replace(self, recipe=with_preset(self.recipe, preset)) if PRESETS[preset] else self

    def labelled(self, sheet: Dataset) -> Self:
        """With the labels of a sample sheet."""
        dataset = join(self.dataset, sheet)
        roles = (*self.recipe.roles, *dataset.roles[len(self.recipe.roles) :])
        return replace(self, dataset=dataset, recipe=replace(self.recipe, roles=roles))

    @property
    def decided(self) -> dict[str, Any]:
        """The fields of `Setup` alone, to make one of its subclasses from."""
        return {each.name: getattr(self, each.name) for each in fields(Setup)}
