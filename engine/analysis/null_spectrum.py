"""The eigenvalues that chance alone gives to unrelated columns, for parallel analysis."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.progress import Progress

LEVEL = 0.95
MOST_SIDE = 300
MOST_CELLS = 400_000
FEWEST_ROWS = 12
BUDGET_CELLS = 1_000_000
FEWEST_TABLES, MOST_TABLES = 20, 500


@dataclass(frozen=True, eq=False)
class NullSpectrum:
    """`limits` has one entry for each possible component. `shrunk` if the tables were smaller."""

    limits: Floats
    n_tables: int
    shrunk: bool


def null_spectrum(
    n_rows: int, variances: Floats, random: np.random.Generator, progress: Progress
) -> NullSpectrum:
    """What each eigenvalue stays under in `LEVEL` of normal tables with these column `variances`.

    The spectrum's shape depends on the ratio of rows to columns, not on their number, so a large
    table is simulated by one that is smaller by the same factor on both sides.
    """
    variances = np.sort(variances)[::-1]
    freedom, n_columns = n_rows - 1, len(variances)
    side = min(freedom, n_columns)
    factor = max(side / MOST_SIDE, np.sqrt(side * n_columns / MOST_CELLS))
    factor = max(min(factor, freedom / FEWEST_ROWS), 1)
    small_freedom = round(freedom / factor)
    factor = freedom / small_freedom
    width = round(n_columns / factor)
    # Each simulated column stands for a run of real ones, and has the variance of the middle one.
    kept = variances[((np.arange(width) + 0.5) * n_columns / width).astype(np.intp)]
    kept = kept * (n_columns / width / factor)
    cells = min(small_freedom, width) * width
    n_tables = int(np.clip(BUDGET_CELLS // cells, FEWEST_TABLES, MOST_TABLES))
    spectra = []
    for done in range(n_tables):
        progress(done / n_tables)
        spectra.append(_random_spectrum(small_freedom, kept, random))
    limits = np.quantile(spectra, LEVEL, axis=0)
    if factor > 1:
        # Shrinking loses the columns that tower over the rest, so only the excess is carried over.
        excess = limits - _along_columns(small_freedom, kept)
        places = (np.arange(side) + 0.5) / factor - 0.5
        excess = np.interp(places, np.arange(len(excess)), excess)
        # The excess of such a column is its sampling error, if that is more.
        excess = np.maximum(excess, variances[:side] * 2 / np.sqrt(freedom))
        limits = _along_columns(freedom, variances) + excess
    return NullSpectrum(limits, n_tables, factor > 1)


def _along_columns(freedom: int, variances: Floats) -> Floats:
    """To first order, each eigenvalue is a column's variance plus its share of the smaller ones."""
    smaller = variances.sum() - np.cumsum(variances)
    return np.asarray(variances + smaller / freedom)[:freedom]


def _random_spectrum(freedom: int, variances: Floats, random: np.random.Generator) -> Floats:
    width = len(variances)
    table = random.standard_normal((min(freedom, width), width))
    if freedom > width:
        # The triangular factor of a tall normal table can be drawn directly (Bartlett).
        table = np.triu(table)
        np.fill_diagonal(table, np.sqrt(random.chisquare(freedom - np.arange(width))))
    table *= np.sqrt(variances / np.einsum("ij,ij->j", table, table))
    return np.linalg.eigvalsh(table @ table.T)[::-1]
