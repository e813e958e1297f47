"""Sound as a `Dataset`."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Floats, read_only
from engine.core.progress import SILENT, Progress
from engine.core.threads import spans
from engine.core.wording import count
from engine.data.dataset import Dataset, Signal, Truth, numeric_columns
from engine.data.names import unique_names

MAX_SAMPLES = 1 << 29
"""Frames times channels: 2 GiB of float32."""

_BLOCK_FRAMES = 1 << 15


def recording(
    name: str,
    samples: Floats,
    rate_hz: float,
    channel_names: Sequence[str] | None = None,
    notes: Sequence[str] = (),
    truth: Truth | None = None,
) -> Dataset:
    """`samples` is (n_frames, n_channels), with full scale at 1. It is shared, not copied."""
    if channel_names is None:
        channel_names = [f"Mic {channel + 1}" for channel in range(samples.shape[1])]
    names, renamed = unique_names(channel_names)
    signal = Signal(rate_hz, audible=True, truth=truth)
    return Dataset(name, read_only(samples), numeric_columns(names), (*notes, *renamed), signal)


def silence_broken(samples: Floats, progress: Progress = SILENT) -> list[str]:
    """Set NaN and infinite `samples` to 0 in place. Returns the note to say so, if any were."""
    n_broken = 0
    for span in progress.each(spans(len(samples), _BLOCK_FRAMES)):
        broken = ~np.isfinite(samples[span])
        samples[span][broken] = 0
        n_broken += int(np.count_nonzero(broken))
    return [f"Silence replaced {count(n_broken, 'NaN or infinite sample')}."] if n_broken else []
