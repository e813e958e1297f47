"""The commands as Python functions, on paths, arrays and data frames."""

from engine.api.functions import load, reduce, separate, stability, trajectories
from engine.api.inputs import as_dataset
from engine.api.results import Project, results_of

__all__ = [
    "Project",
    "as_dataset",
    "load",
    "reduce",
    "results_of",
    "separate",
    "stability",
    "trajectories",
]
