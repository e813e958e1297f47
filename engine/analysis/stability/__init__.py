"""How far principal axes move when the data are perturbed, and what follows for reading them."""

from engine.analysis.stability.outcome import Stability
from engine.analysis.stability.perturbation import Perturbation
from engine.analysis.stability.prober import Prober, Sweep, axes_to_probe, quick_verdict

__all__ = [
    "Perturbation",
    "Prober",
    "Stability",
    "Sweep",
    "axes_to_probe",
    "quick_verdict",
]
