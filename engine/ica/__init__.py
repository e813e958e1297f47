"""Instantaneous ICA: every channel is a weighted sum of the sources, with no delays."""

from engine.ica.drift import high_pass
from engine.ica.fit import ALGORITHMS, unmix
from engine.ica.model import Unmixing, amari_index

__all__ = ["ALGORITHMS", "Unmixing", "amari_index", "high_pass", "unmix"]
