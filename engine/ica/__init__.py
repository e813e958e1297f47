"""Instantaneous ICA: every channel is a weighted sum of the sources, with no delays."""

from engine.ica.amari import amari_index
from engine.ica.drift import high_pass
from engine.ica.fit import ALGORITHMS, unmix
from engine.ica.unmixing import Unmixing

__all__ = ["ALGORITHMS", "Unmixing", "amari_index", "high_pass", "unmix"]
