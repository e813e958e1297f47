"""Parting a recording into its sources."""

from dataclasses import dataclass, field
from typing import Self

from engine.core.options import Options
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset, Role
from engine.project.setup import Setup
from engine.signals.separation import Channels, Separation, pick_channels, separate
from engine.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Separate(Task[Separation]):
    """requested: when it was last asked for.
    standing: the separation that sources were removed with, which is not made again.
    """

    slot = "separation"
    doing = "Separating"

    dataset: Dataset
    roles: tuple[Role, ...]
    options: Options
    seed: int = 0
    requested: int | None = None
    standing: Separation | None = field(default=None, compare=False)

    @classmethod
    def of(cls, setup: Setup) -> Self:
        """While sources are removed their separation stands, whichever channels are then fitted."""
        cleaning = setup.dataset.cleaning
        return cls(
            setup.dataset.raw,
            cleaning.roles if cleaning else setup.recipe.roles,
            setup.separation_options,
            setup.recipe.seed,
            setup.separate,
            cleaning.separation if cleaning else None,
        )

    def run(
        self,
        progress: Progress = SILENT,
        earlier: Separation | None = None,
        channels: Channels | None = None,
    ) -> Separation:
        """`channels` saves picking them again, which may take a copy of the recording."""
        return self.standing or separate(
            channels or pick_channels(self.dataset, self.roles), self.options, self.seed, progress
        )
