"""AuxIVA and ILRMA: two models of the sources' variances, and the unmixing that they steer.

In AuxIVA each source is Gaussian, with a variance in time that its frequencies share.
Ono (2011), "Stable and fast update rules for independent vector analysis based on auxiliary
function technique".
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from engine.core.arrays import Floats, Ints, Numbers
from engine.core.progress import SILENT, Progress
from engine.core.threads import cancellable, spans

RIDGE = 1e-6  # of a covariance's mean diagonal: above the rounding of float32 sums
EMPTY = 1e-11  # of the strongest bin's power: directions below this are not amplified further
FAINT = 1e-2  # of the mean bin's power: fainter bins count for less in an envelope
BLOCK_CELLS = 1 << 15

Model = Callable[["Demixer"], Floats]
"""Gives variances near 1: (n_bins, n_sources, n_steps), or (n_sources, n_steps) for all bins."""

QUIETEST = 3e-5  # of a source's mean variance, so that silence does not outweigh all else
NEIGHBORS = 13  # bins
TOLERANCE = 1e-2  # mean relative change of the variances in one iteration

N_SPECTRA = 32
FIRST_SWEEPS = 10  # the factors must describe the sources before they may steer the unmixing
SWEEPS = 2
SMALLEST = 1e-8  # keeps the factors out of float32's slow subnormal range


class Demixer:
    """One unmixing matrix for each frequency, improved against a model of the sources' variances.

    Iterative projection by pairs (IP2): Ono (2012), "Fast stereo independent vector analysis and
    its implementation on mobile phone".

    Small matrices are held with the bins last, so that each step of their algebra is one array
    operation over all the bins.

    Holds the whitened spectra as outer products, which make every pass a real matrix product.

    `rows` (n_sources, n_channels, n_bins) unmix the whitened channels, and `columns` is their
    pseudo-inverse. Whatever fewer sources than channels leave is a steady background, uncorrelated
    with them. The rows start at the principal components, strongest first.
    """

    def __init__(self, spectra: Numbers, n_sources: int, progress: Progress = SILENT) -> None:
        self.n_bins, self.n_channels, self.n_steps = spectra.shape
        self.n_sources = n_sources
        self._upper = np.triu_indices(self.n_channels, 1)
        blocks = spans(self.n_bins, max(1, BLOCK_CELLS // self.n_steps))
        covariance = np.empty((self.n_bins, self.n_channels, self.n_channels), complex)
        for bins in blocks:
            progress(0.0)
            exact = spectra[bins].astype(complex)
            covariance[bins] = exact @ exact.conj().mT / self.n_steps
        powers, axes = cancellable(lambda: np.linalg.eigh(covariance), progress)
        powers, axes = powers[:, ::-1], axes[:, :, ::-1]
        sizes = np.sqrt(np.maximum(powers, 0) + EMPTY * powers.max())[:, None, :]
        heard = powers[:, 0] / (powers[:, 0] + FAINT * powers[:, 0].mean())
        self._bin_weights = (heard / heard.sum()).astype(np.float32)[:, None]
        self._whitening: Numbers = (axes / sizes).conj().mT
        self._colouring: Numbers = axes * sizes
        self._products = np.empty((self.n_bins, self.n_channels**2, self.n_steps), np.float32)
        for bins in progress.each(blocks):
            self._store(bins, self._whitening[bins].astype(np.complex64) @ spectra[bins])
        start = np.eye(n_sources, self.n_channels, dtype=complex)[:, :, None]
        self.rows: Numbers = np.repeat(start, self.n_bins, axis=2)
        self.columns: Numbers = self.rows.swapaxes(0, 1).copy()

    def _store(self, bins: slice, white: Numbers) -> None:
        squares, real, imaginary = self._parts(self._products[bins].swapaxes(0, 1))
        squares[:] = (white.real**2 + white.imag**2).swapaxes(0, 1)
        for pair, (first, second) in enumerate(zip(*self._upper, strict=True)):
            cross = white[:, first] * white[:, second].conj()
            real[pair], imaginary[pair] = cross.real, cross.imag

    def _parts(self, packed: Floats) -> list[Floats]:
        return np.split(packed, [self.n_channels, self.n_channels + len(self._upper[0])])

    def reorder(self, order: Ints) -> None:
        """`order` (n_bins, n_sources) names the row that each source takes in each bin."""
        self.rows = np.take_along_axis(self.rows, order.T[:, None], axis=0)
        self.columns = np.take_along_axis(self.columns, order.T[None], axis=1)

    def unmixing(self) -> Numbers:
        """(n_bins, n_sources, n_channels), on the original channels."""
        return np.asarray(self.rows.transpose(2, 0, 1) @ self._whitening)

    def mixing(self) -> Numbers:
        """(n_bins, n_channels, n_sources): how each channel hears each source."""
        return np.asarray(self._colouring @ self.columns.transpose(2, 0, 1))

    def _forms(self) -> Floats:
        """(n_sources, n_bins, n_channels**2): what turns outer products into a source's power."""
        cross = 2 * self.rows[:, self._upper[0]] * self.rows[:, self._upper[1]].conj()
        parts = [self.rows.real**2 + self.rows.imag**2, cross.real, -cross.imag]
        return np.ascontiguousarray(np.concatenate(parts, axis=1).mT, np.float32)

    def powers(self) -> Floats:
        """(n_bins, n_sources, n_steps): each source's power, summed over the microphones."""
        heard = (np.abs(self.mixing()) ** 2).sum(axis=1).astype(np.float32)
        powers: Floats = (self._forms().swapaxes(0, 1) * heard[:, :, None]) @ self._products
        return np.abs(powers, out=powers)

    def envelopes(self) -> Floats:
        """(n_sources, n_steps): each source's whitened power, averaged over the bins."""
        flat = self._products.reshape(-1, self.n_steps)
        return np.abs([form.ravel() @ flat for form in self._forms() * self._bin_weights])

    def _covariances(self, weights: Floats) -> Numbers:
        """(n_sources, n_channels, n_channels, n_bins), of the whitened channels.

        `weights` is (n_bins, n_sources, n_steps), or (n_sources, n_steps) if all bins share them.
        """
        weights = weights.astype(np.float32, copy=False)
        if weights.ndim == 2:
            flat = self._products.reshape(-1, self.n_steps)
            sums = np.stack([flat @ row for row in weights])
            packed = sums.reshape(len(weights), self.n_bins, -1).transpose(2, 0, 1)
        else:
            packed = (self._products @ weights.mT).transpose(1, 2, 0)
        squares, real, imaginary = self._parts(np.ascontiguousarray(packed) / self.n_steps)
        full = np.empty((self.n_channels, *squares.shape), complex)
        diagonal = np.arange(self.n_channels)
        full[diagonal, diagonal] = squares + RIDGE * (squares.mean(axis=0) + 1e-3)
        cross = real + 1j * imaginary
        full[self._upper] = cross
        full[self._upper[::-1]] = cross.conj()
        return full.transpose(2, 0, 1, 3)

    def update(self, weights: Floats, turn: int) -> None:
        """Refit every row, two at a time, given the inverse variances of the sources.

        The pairs change with `turn`, so that every row meets every other.
        """
        covariances = self._covariances(weights)
        count = self.n_sources
        if count == 1:
            row = _solve(covariances[0], self.columns).conj().swapaxes(0, 1)
            self.rows = row / np.linalg.norm(row, axis=1, keepdims=True)
        else:
            fixed = 1 - count % 2
            seats = [*range(fixed), *np.roll(np.arange(fixed, count), turn)]
            for seat in range((count + 1) // 2):
                pair = [seats[seat], seats[-1 - seat if 2 * seat + 1 < count else 0]]
                self._update_pair(pair, covariances[pair])
        if count < self.n_channels:
            gram = _product(self.rows, self.rows.conj().swapaxes(0, 1))
            self.columns = _solve(gram, self.rows).conj().swapaxes(0, 1)

    def _update_pair(self, pair: list[int], covariances: Numbers) -> None:
        """The exact minimum over two rows: a 2 x 2 generalised eigenproblem in each bin."""
        columns = self.columns[:, pair]
        bases = [_solve(covariance, columns) for covariance in covariances]
        first, second = (_product(columns.conj().swapaxes(0, 1), basis) for basis in bases)
        vectors = _generalised_eigenvectors(first, second)
        for row, basis, gram, vector in zip(pair, bases, (first, second), vectors, strict=True):
            size = (vector.conj() * (gram * vector).sum(axis=1)).real.sum(axis=0)
            self.rows[row] = (basis * (vector / np.sqrt(size))).sum(axis=1).conj()
        change = _product(self.rows[pair], self.columns)
        (top_left, top_right), (low_left, low_right) = change[:, pair]
        inverse = np.array([[low_right, -top_right], [-low_left, top_left]])
        columns = _product(columns, inverse / (top_left * low_right - top_right * low_left))
        if self.n_sources > 2:
            self.columns -= _product(columns, change)
        self.columns[:, pair] = columns


def _product(left: Numbers, right: Numbers) -> Numbers:
    total: Numbers = left[:, 0, None] * right[0]
    for inner in range(1, len(right)):
        total += left[:, inner, None] * right[inner]
    return total


def _solve(matrix: Numbers, right: Numbers) -> Numbers:
    """Gauss-Jordan elimination; positive definite matrices need no pivoting."""
    work = np.concatenate([matrix, right], axis=1)
    for pivot in range(len(matrix)):
        row = work[pivot, pivot + 1 :] * (1 / work[pivot, pivot].real)
        work[:, pivot + 1 :] -= work[:, pivot, None] * row
        work[pivot, pivot + 1 :] = row
    return work[:, len(matrix) :]


def _generalised_eigenvectors(first: Numbers, second: Numbers) -> tuple[Numbers, Numbers]:
    """Of Hermitian (2, 2, n_bins) pairs: where `first` is largest against `second`, and least."""
    shear = second[0, 1] / second[0, 0].real
    top = 1 / np.sqrt(second[0, 0].real)
    low = 1 / np.sqrt((second[1, 1] - shear.conj() * second[0, 1]).real)
    cross = first[0, 1] - shear * first[0, 0].real
    corner = first[1, 1].real - (shear.conj() * (first[0, 1] + cross)).real
    size = np.abs(cross)
    angle = np.arctan2(2 * size * top * low, first[0, 0].real * top**2 - corner * low**2) / 2
    phase = np.divide(cross.conj(), size, out=np.ones_like(cross), where=size > 0) * low
    cosine, sine = np.cos(angle), np.sin(angle)
    most, least = sine * phase, cosine * phase
    largest = np.array([cosine * top - shear * most, most])
    return largest, np.array([-sine * top - shear * least, least])


def relative(powers: Floats) -> Floats:
    """Powers over their mean in time, and never below the floor. Works in place."""
    powers /= powers.mean(axis=-1, keepdims=True) + 1e-30
    powers += QUIETEST
    return powers


def whole_band(demixer: Demixer) -> Floats:
    """The textbook model. It holds a source's frequencies together from any start."""
    return relative(demixer.envelopes())


def narrow_bands(demixer: Demixer) -> Floats:
    """Only neighbouring bins share a variance. It fits voices better, but needs a good start."""
    return smoothed(demixer.powers())


def smoothed(powers: Floats) -> Floats:
    """The variances that `narrow_bands` takes from (n_bins, n_sources, n_steps) powers."""
    from scipy.ndimage import uniform_filter1d

    return relative(np.abs(uniform_filter1d(powers, NEIGHBORS, axis=0)))


def iterate(
    demixer: Demixer,
    model: Model,
    most: int,
    progress: Progress = SILENT,
    tolerance: float = TOLERANCE,
) -> tuple[int, bool]:
    """Improve `demixer` in place. Returns the iterations run, and whether they converged."""

    def step(turn: int, before: Floats | None) -> tuple[Floats, bool]:
        variances = model(demixer)
        weights = 1 / variances
        demixer.update(weights, turn)
        return variances, before is not None and np.abs(before * weights - 1).mean() < tolerance

    variances = None
    for turn, stage in progress.parts(range(most)):
        stage(0.0)
        variances, settled = cancellable(partial(step, turn, variances), stage)
        if settled:
            return turn + 1, True
    return most, False


class LowRank:
    """ILRMA: a source's variances are a few spectra, each with its own loudness in time.

    Independent low-rank matrix analysis: Kitamura, Ono, Sawada, Kameoka and Saruwatari (2016),
    "Determined blind source separation unifying independent vector analysis and nonnegative matrix
    factorization".

    A model for `iterate`: an Itakura-Saito factorisation that carries on from call to call.
    """

    def __init__(self, demixer: Demixer, seed: int) -> None:
        random = np.random.default_rng(seed)
        shape = (demixer.n_sources, N_SPECTRA)
        self._spectra = random.uniform(0.5, 1, (*shape, demixer.n_bins)).astype(np.float32).mT
        self._loudness = random.uniform(0.5, 1, (*shape, demixer.n_steps)).astype(np.float32)
        self._sweeps = FIRST_SWEEPS

    def __call__(self, demixer: Demixer) -> Floats:
        powers = relative(demixer.powers())
        for source in range(demixer.n_sources):
            spectra, loudness = self._spectra[source], self._loudness[source]
            target = np.ascontiguousarray(powers[:, source])
            for _ in range(self._sweeps):
                _refit(spectra, loudness, target)
                _refit(loudness.T, spectra.T, target.T)
            powers[:, source] = spectra @ loudness
        self._sweeps = SWEEPS
        return powers


def _refit(factor: Floats, other: Floats, target: Floats) -> None:
    """One multiplicative step of `factor`, in place, towards `factor @ other = target`."""
    inverse = 1 / np.matmul(factor, other, out=np.empty_like(target))
    factor *= ((target * inverse * inverse) @ other.T) / (inverse @ other.T)
    np.maximum(factor, SMALLEST, out=factor)
