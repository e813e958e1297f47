"""Small recordings of known sources, for the tests of the ICA tab."""

import numpy as np
import soundfile

from tests.gui.pulse import RATE_HZ

MIXING = np.array([[1.0, 0.6, 0.3], [0.5, 1.0, -0.4], [-0.3, 0.5, 1.0]])


def noises(n_sources=2, seconds=1.0):
    """(n_sources, n_frames) uniform noises, each half as strong as the one before."""
    shape = (n_sources, round(seconds * RATE_HZ))
    return np.random.default_rng(0).uniform(-0.4, 0.4, shape) * 0.5 ** np.arange(n_sources)[:, None]


def save(path, samples, rate_hz=RATE_HZ):
    soundfile.write(path, samples, rate_hz, "FLOAT")
    return path


def save_mixture(path, sources):
    return save(path, (MIXING[: len(sources), : len(sources)] @ sources).T)


def likeness(first, second):
    return abs(np.corrcoef(first, second)[0, 1])
