"""What every live source offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from engine.core.arrays import Floats
from engine.core.errors import InputError

MAX_CHANNELS = 1024


class SourceLost(InputError):
    """The source is out of reach, for the reason given. Reading again tries to get it back."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """`samples` is (n, n_channels), and the first of them arrived at `time.monotonic()` of
    `arrived_s`. `n_dropped` were newly found to be missing."""

    samples: Floats
    arrived_s: float
    n_dropped: int = 0


class Source(ABC):
    """Making one takes hold of nothing: the first `read` does. One thread reads and closes it."""

    audible = False
    repeatable = False
    """Whether the same samples can be had again, so that a capture needs no saving."""
    notes: tuple[str, ...] = ()
    """What the user should know while it runs. A capture repeats them."""
    inherited_notes: tuple[str, ...] = ()
    """Those of the data that it plays, which a capture keeps."""

    def __init__(
        self,
        name: str,
        rate_hz: float,
        channel_names: Sequence[str],
        dtype: DTypeLike = np.float32,
    ) -> None:
        if not 1 <= len(channel_names) <= MAX_CHANNELS:
            raise InputError(
                f"“{name}” has {len(channel_names):,} channels, and a live stream can have from "
                f"1 to {MAX_CHANNELS:,}."
            )
        self.name, self.rate_hz, self.channel_names = name, rate_hz, tuple(channel_names)
        self.dtype = np.dtype(dtype)

    @abstractmethod
    def read(self) -> Chunk | None:
        """What has arrived since the last call, without waiting for more. Raises `SourceLost`."""

    def idle(self) -> None:
        """Called in place of `read` during a pause."""
        self.read()

    def close(self) -> None:  # noqa: B027 (most sources hold nothing)
        """Let go of the device or the connection."""


def numbered_channels(n_channels: int, noun: str = "Channel") -> list[str]:
    return [f"{noun} {index + 1}" for index in range(n_channels)]
