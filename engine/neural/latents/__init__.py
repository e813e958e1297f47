"""The few shared signals behind many units, as paths through time."""

from engine.neural.latents.dimension import Dimension, choose_dimension
from engine.neural.latents.fitting import Latents, fit_latents
from engine.neural.latents.means import ConditionMean
from engine.neural.latents.methods import OPTIONS

__all__ = ["OPTIONS", "ConditionMean", "Dimension", "Latents", "choose_dimension", "fit_latents"]
