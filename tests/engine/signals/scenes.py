"""Small simulated rooms, with the voices that the app ships."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import fftconvolve

RATE_HZ = 16_000
VOICES = Path(__file__).resolve().parents[3] / "resources" / "voices"


@cache
def voices(count=2, seconds=6):
    """(count, n_frames), each of unit power."""
    names = ["english", "italian", "russian"][:count]
    clips = np.array(
        [soundfile.read(VOICES / f"{name}.flac", seconds * RATE_HZ)[0] for name in names]
    )
    return clips / clips.std(axis=1, keepdims=True)


def images(sources, n_channels=2, echo=0.01):
    """(n_sources, n_frames, n_channels): a direct path, then 100 ms of decaying echoes.

    Each source keeps its power at the first microphone.
    """
    random = np.random.default_rng(0)
    heard = []
    for source, step in zip(sources, (3, -4, 0), strict=False):
        paths = random.normal(0, echo, (1600, n_channels)) * np.exp(-np.c_[:1600] / 300)
        paths[20 + step * np.arange(n_channels), np.arange(n_channels)] = 1
        image = fftconvolve(source[:, None], paths, axes=0)[: len(source)]
        heard.append(image * source.std() / image[:, 0].std())
    return np.array(heard)


def mixture(heard):
    return heard.sum(axis=0).astype(np.float32)


def error_db(estimate, truth):
    """No delay, gain or filter is forgiven."""
    return 10 * np.log10(np.sum((estimate - truth) ** 2) / np.sum(truth**2))


def worst_error_db(sources, heard):
    return max(min(error_db(source, image[:, 0]) for source in sources) for image in heard)
