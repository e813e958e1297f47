"""The covariance or correlation matrix of the fitted data, for display."""

import numpy as np

from engine.core.arrays import Floats, Ints, read_only
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.centred import Centred
from engine.methods.result import Result


def covariance(
    result: Result, correlation: bool, progress: Progress = SILENT, most: int = 1000
) -> tuple[Floats, Ints]:
    """The matrix (m, m), and the positions (m,) in `result.columns` that it covers.

    Covariance is in original units. Past `most` columns, `most` evenly spaced ones are taken.
    """
    data = result.preprocessed.data
    n_rows, n_columns = data.shape
    positions = np.linspace(0, n_columns - 1, min(most, n_columns)).round().astype(np.intp)
    chosen = np.isin(np.arange(n_columns), positions)
    moments = data.moments.keeping(chosen)
    matrix = moments.correlation
    if matrix is None:
        standardised = Centred(data.matrix.keeping_columns(chosen), moments, moments.deviation)
        if standardised.matrix.tall:
            matrix = standardised.cross_products(progress)
        else:
            block = standardised.read()
            matrix = block.T @ block / (n_rows - 1)
    matrix = np.clip((matrix + matrix.T) / 2, -1, 1)
    np.fill_diagonal(matrix, 1)
    if not correlation:
        if moments.deviation.max() > np.sqrt(np.finfo(np.float64).max):
            name = result.columns[positions[moments.deviation.argmax()]]
            raise InputError(f"The variance of {name} is too large to show; use the correlation.")
        matrix *= np.outer(moments.deviation, moments.deviation)
    return read_only(matrix), read_only(positions)
