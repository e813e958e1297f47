"""The eigenvalues that chance alone gives to unrelated columns, for parallel analysis.

Horn (1965), "A rationale and test for the number of factors in factor analysis".
Surrogates: Theiler, Eubank, Longtin, Galdrikian and Farmer (1992), "Testing for nonlinearity in
time series: the method of surrogate data".
"""

from dataclasses import dataclass

import numpy as np

from engine.analysis.serial import Serial, evenly
from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.core.threads import spans
from engine.data.centred import Centred
from engine.methods.result import Result

LEVEL = 0.95
MARGIN = 2  # standard errors of a simulated quantile
MAX_SIDE = 300
MAX_CELLS = 400_000
MIN_ROWS = 12
BUDGET_CELLS = 1_000_000
MIN_TABLES, MAX_TABLES = 20, 500
MIN_SURROGATES = 39
SURROGATE_CELLS = 1 << 21
MAX_SURROGATE_SIDE = 500
TOWERING = 1.5  # times the next largest deviation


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
    factor = max(side / MAX_SIDE, np.sqrt(side * n_columns / MAX_CELLS))
    factor = max(min(factor, freedom / MIN_ROWS), 1)
    small_freedom = round(freedom / factor)
    factor = freedom / small_freedom
    width = round(n_columns / factor)
    # Each simulated column stands for a run of real ones, and has the variance of the middle one.
    kept = variances[((np.arange(width) + 0.5) * n_columns / width).astype(np.intp)]
    kept = kept * (n_columns / width / factor)
    cells = min(small_freedom, width) * width
    n_tables = int(np.clip(BUDGET_CELLS // cells, MIN_TABLES, MAX_TABLES))
    tables = progress.each(range(n_tables))
    limits = _limits([_random_spectrum(small_freedom, kept, random) for _ in tables])
    if factor > 1:
        # Shrinking loses the columns that tower over the rest, so only the excess is carried over.
        excess = limits - _along_columns(small_freedom, kept)
        places = (np.arange(side) + 0.5) / factor - 0.5
        excess = np.interp(places, np.arange(len(excess)), excess)
        # The excess of such a column is its sampling error, if that is more.
        excess = np.maximum(excess, variances[:side] * 2 / np.sqrt(freedom))
        limits = _along_columns(freedom, variances) + excess
    return NullSpectrum(limits, n_tables, factor > 1)


def serial_null_spectrum(
    data: Centred,
    serial: Serial,
    random: np.random.Generator,
    progress: Progress,
    most_cells: int = SURROGATE_CELLS,
) -> NullSpectrum:
    """Limits on the shares of variance, from surrogates that keep each column's autocorrelation.

    Each column's trials get random signs, which keeps any smoothing within them. In one series its
    cosine coefficients do: phase randomisation (Theiler et al. 1992) without the jump from the end
    to the start, which makes unrelated drifts look related. Large data are thinned, which leaves
    more to chance and so errs towards fewer components.
    """
    from scipy.fft import dct

    n_rows, n_columns = data.shape
    rows = evenly(n_rows, max(most_cells // n_columns, MAX_SURROGATE_SIDE))
    widest = max(most_cells // len(rows), 2)
    if min(len(rows), n_columns) > MAX_SURROGATE_SIDE:
        widest = MAX_SURROGATE_SIDE
    columns = np.argsort(-data.spread.round(9), kind="stable")[evenly(n_columns, widest)]
    table = np.empty((len(rows), len(columns)))
    for span in spans(len(rows), max(most_cells // n_columns, 1)):
        progress(0)
        table[span] = data.read(rows[span], np.sort(columns))
    table -= table.mean(axis=0)
    table /= np.linalg.norm(table) or 1
    if serial.trials is not None:
        units = np.unique(serial.trials[rows], return_inverse=True)[1]
    else:
        table, units = dct(table, axis=0, norm="ortho"), np.arange(len(rows))
    n_tables = int(np.clip(4 * BUDGET_CELLS // table.size, MIN_SURROGATES, MAX_TABLES))
    spectra = []
    for _ in progress.each(range(n_tables)):
        signs = 2 * random.integers(2, size=(units[-1] + 1, len(columns)), dtype=np.int8) - 1
        lines = table * signs[units]
        lines = lines if len(rows) > len(columns) else lines.T
        spectra.append(np.linalg.eigvalsh(lines.T @ lines)[::-1])
    limits = np.full(min(data.shape), np.inf)
    limits[: min(table.shape)] = _limits(spectra)
    return NullSpectrum(limits, n_tables, table.shape != data.shape)


def raised_for_gaps(limits: Floats, data: Centred) -> Floats:
    """Limits on the leading shares of a whole table, made good for one with filled gaps.

    A correlation is seen only in pairs of known cells, so chance takes it further by one over
    their columns' known share. Without chance, the shares would be the columns' own, or level.
    """
    matrix, n_rows = data.matrix, data.shape[0]
    if data.unseen is None or matrix.fills is None:
        return limits
    width = matrix.source.shape[1]
    gaps = np.bincount(matrix.fills.cells % width, minlength=width)[matrix.slots]
    own = np.sort(data.spread**2)[::-1][: len(limits)] / data.total_variance
    excess = np.maximum(limits - np.maximum(own, 1 / (n_rows - 1)), 0)
    return np.asarray(limits + excess * np.mean(gaps / (n_rows - gaps)))


def within_chance(result: Result, serial: Serial, progress: Progress) -> bool:
    """Whether surrogates give as large a first component, so that blocks may agree by chance.

    A column that towers over the rest makes a true axis although it is unrelated to them.
    """
    data = result.preprocessed.data
    if data.shape[1] < 2 or data.spread.max() > TOWERING * np.sort(data.spread)[-2]:
        return False
    # A thinned copy is quick and only harder to beat, so most data need no more.
    for most_cells in (SURROGATE_CELLS // 32, SURROGATE_CELLS):
        random = np.random.default_rng(result.recipe.seed)
        null = serial_null_spectrum(data, serial, random, progress.part(0, 0), most_cells)
        if result.spectrum[0] > raised_for_gaps(null.limits[:1], data)[0]:
            return False
        if not null.shrunk:
            break
    return True


def _limits(spectra: list[Floats]) -> Floats:
    """The `LEVEL` quantile, raised by its own error, lest one unlucky seed err on every table."""
    error = np.sqrt(LEVEL * (1 - LEVEL) / len(spectra))
    return np.asarray(np.quantile(spectra, min(LEVEL + MARGIN * error, 1), axis=0))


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
