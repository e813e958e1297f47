"""The few shared signals behind many units, as paths through time."""

from engine.trials.latents.dimension import Dimension, choose_dimension
from engine.trials.latents.fitting import Latents, fit_latents
from engine.trials.latents.means import ConditionMean
from engine.trials.latents.methods import OPTIONS

__all__ = ["OPTIONS", "ConditionMean", "Dimension", "Latents", "choose_dimension", "fit_latents"]
