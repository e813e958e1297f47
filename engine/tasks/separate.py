"""Parting a recording into its sources."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from engine.core.options import Options
from engine.core.progress import SILENT, Progress
from engine.core.wording import count, percent
from engine.data.dataset import Dataset, Role
from engine.project.setup import Setup
from engine.signals.rooms import RoomUnmixing
from engine.signals.separation import Channels, Separation, pick_channels, separate
from engine.tasks.task import Task

if TYPE_CHECKING:
    from engine.project.work import Work
    from engine.tasks.report import Report
    from engine.writers.folder import Write

SHOWN_SOURCES = 10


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

    @staticmethod
    def describe(work: "Work", report: "Report") -> None:
        assert work.separation
        report.notes += work.separation.notes
        report.fields |= _fields(work.separation)
        report.summary += _summary(work.separation)

    @staticmethod
    def files(work: "Work") -> dict[str, "Write"]:
        from engine.writers.separation import separation_files

        assert work.separation
        return separation_files(work.separation, work.muted)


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
