"""How far principal axes move when the data are perturbed, and what follows for reading them."""

from engine.stability.outcome import Stability
from engine.stability.perturbation import Perturbation
from engine.stability.plane import plane_cloud
from engine.stability.prober import Prober, axes_to_probe, quick_verdict
from engine.stability.sweep import Sweep

__all__ = [
    "Perturbation",
    "Prober",
    "Stability",
    "Sweep",
    "axes_to_probe",
    "plane_cloud",
    "quick_verdict",
]
