"""NumPy's .npy."""

from pathlib import Path
import numpy as np
from engine.data.dataset import Column, Dataset
from engine.data.roles import assemble
from engine.progress import Progress


def read(path: Path, progress: Progress) -> Dataset:
    values = np.load(path)
    return assemble(path.name, values, [Column("", slot=slot) for slot in range(values.shape[1])])
