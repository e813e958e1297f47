"""The data sets that come with the app. `resources/CREDITS` names their sources."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import resources
from engine.core.arrays import read_only
from engine.core.notes import About, Note
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset, numeric_columns
from engine.data.recipe import Scale
from engine.readers import read
from engine.samples.shapes import concentric_rings, plane_cloud, spring, swiss_roll, two_circles

if TYPE_CHECKING:
    from engine.samples.party import Party


@dataclass(frozen=True)
class Sample:
    """`summary` is one short line for a card; `scale` is what the sample opens with."""

    key: str
    title: str
    summary: str
    scale: Scale
    source: Callable[[Progress], Dataset]

    def load(self, progress: Progress = SILENT) -> Dataset:
        return replace(self.source(progress), name=self.title)


def _stored(file_name: str) -> Callable[[Progress], Dataset]:
    return partial(read, resources.ROOT / "samples" / file_name)


@dataclass(frozen=True, eq=False)
class PlaneSample(Dataset):
    """`gap` is the share by which the second eigenvalue falls short of the first."""

    gap: float = 0.0


def plane_sample(gap: float) -> PlaneSample:
    note = Note("This data is simulated: points near a tilted plane.", About.SIMULATION)
    points = read_only(plane_cloud(gap))
    return PlaneSample("plane", points, numeric_columns("xyz"), (note,), gap=gap)


def stage_party(plan: Callable[[Progress], "Party"], progress: Progress) -> Dataset:
    """The party's recording, which remembers the party so that it can be changed."""
    from engine.samples.party import mix

    party = plan(progress.part(0, 0.2))
    dataset = mix(party, progress.part(0.2, 1))
    assert dataset.signal
    return replace(dataset, signal=replace(dataset.signal, header=party))


def _voices(progress: Progress) -> "Party":
    from engine.samples.party import Party, built_in_voices
    from engine.signals.room_simulation import default_room

    return Party(built_in_voices()[:2], None, default_room(2, 2))


def _uniform_noises(progress: Progress) -> "Party":
    from engine.samples.party import Party, Voice

    noises = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 64_000)).astype(np.float32)
    voices = tuple(
        Voice(f"Uniform noise {order}", each, 16_000) for order, each in enumerate(noises, 1)
    )
    return Party(voices, np.array([[1.0, 0.6], [0.25, 0.8]]), None)


def _reaching(progress: Progress) -> Dataset:
    from engine.samples.reaching import simulate_reaching

    return simulate_reaching().dataset


def sample(key: str) -> Sample:
    return next(each for each in SAMPLES if each.key == key)


SAMPLES: tuple[Sample, ...] = (
    Sample(
        "iris",
        "Iris",
        "150 flowers of three species, 4 measurements",
        Scale.STANDARD,
        _stored("iris.csv"),
    ),
    Sample(
        "wine",
        "Wine",
        "178 wines of three cultivars, 13 measurements",
        Scale.STANDARD,
        _stored("wine.csv"),
    ),
    Sample(
        "penguins",
        "Penguins",
        "344 penguins of three species, with gaps",
        Scale.STANDARD,
        _stored("penguins.csv"),
    ),
    Sample(
        "digits",
        "Digits",
        "1,797 handwritten digits of 8 × 8 pixels",
        Scale.NONE,
        _stored("digits.csv.gz"),
    ),
    Sample("spring", "Spring", "A simulated spring filmed by three cameras", Scale.NONE, spring),
    Sample(
        "plane",
        "Plane",
        "Simulated points whose axes cannot be trusted",
        Scale.NONE,
        lambda _: plane_sample(0.0),
    ),
    Sample(
        "party",
        "Cocktail party",
        "Real voices mixed in a simulated room",
        Scale.NONE,
        partial(stage_party, _voices),
    ),
    Sample(
        "square",
        "Uniform square",
        "Two simulated noises that show how ICA works",
        Scale.NONE,
        partial(stage_party, _uniform_noises),
    ),
    Sample(
        "reaching",
        "Reaching",
        "50 simulated neurons in reaches to 8 targets",
        Scale.NONE,
        _reaching,
    ),
    Sample("roll", "Swiss roll", "A simulated sheet that Isomap unrolls", Scale.NONE, swiss_roll),
    Sample("rings", "Rings", "Simulated rings that kernel PCA parts", Scale.NONE, concentric_rings),
    Sample(
        "circles",
        "Two circles",
        "Simulated in 4-D: PCA blurs them, t-SNE parts them",
        Scale.NONE,
        two_circles,
    ),
)
