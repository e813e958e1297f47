"""One unmixing matrix for each frequency, improved against a model of the sources' variances.

Small matrices are held with the bins last, so that each step of their algebra is one array
operation over all the bins.
"""

import numpy as np

from engine.arrays import Floats, Numbers
from engine.parallel import spans
from engine.progress import SILENT, Progress

RIDGE = 1e-6  # of a covariance's mean diagonal: above the rounding of float32 sums
EMPTY = 1e-11  # of the strongest bin's power: directions below this are not amplified further
BLOCK_CELLS = 1 << 15


class Demixer:
    """Holds the whitened spectra as outer products, which make every pass a real matrix product.

    `rows` (n_channels, n_channels, n_bins) unmix the whitened channels; `columns` is its inverse.
    Both start at the principal components, strongest first.
    """

    def __init__(self, spectra: Numbers, progress: Progress = SILENT) -> None:
        self.n_bins, self.n_channels, self.n_steps = spectra.shape
        self._upper = np.triu_indices(self.n_channels, 1)
        blocks = spans(self.n_bins, max(1, BLOCK_CELLS // self.n_steps))
        covariance = np.empty((self.n_bins, self.n_channels, self.n_channels), complex)
        for bins in blocks:
            progress(0.0)
            exact = spectra[bins].astype(complex)
            covariance[bins] = exact @ exact.conj().mT / self.n_steps
        powers, axes = np.linalg.eigh(covariance)
        powers, axes = powers[:, ::-1], axes[:, :, ::-1]
        sizes = np.sqrt(np.maximum(powers, 0) + EMPTY * powers.max())[:, None, :]
        self.whitening: Numbers = (axes / sizes).conj().mT
        self.colouring: Numbers = axes * sizes
        self._products = np.empty((self.n_bins, self.n_channels**2, self.n_steps), np.float32)
        for bins in blocks:
            progress(bins.start / self.n_bins)
            self._store(bins, self.whitening[bins].astype(np.complex64) @ spectra[bins])
        self.start_from(self.whitening)

    def _store(self, bins: slice, white: Numbers) -> None:
        squares, real, imaginary = self._parts(self._products[bins].swapaxes(0, 1))
        squares[:] = (white.real**2 + white.imag**2).swapaxes(0, 1)
        for pair, (first, second) in enumerate(zip(*self._upper, strict=True)):
            cross = white[:, first] * white[:, second].conj()
            real[pair], imaginary[pair] = cross.real, cross.imag

    def _parts(self, packed: Floats) -> list[Floats]:
        return np.split(packed, [self.n_channels, self.n_channels + len(self._upper[0])])

    def start_from(self, unmixing: Numbers) -> None:
        """Take (n_bins, n_channels, n_channels) matrices that act on the original channels."""
        rows = unmixing @ self.colouring
        self.rows: Numbers = np.ascontiguousarray(rows.transpose(1, 2, 0))
        self.columns: Numbers = np.ascontiguousarray(np.linalg.inv(rows).transpose(1, 2, 0))

    def unmixing(self) -> Numbers:
        """(n_bins, n_outputs, n_channels), on the original channels."""
        return np.asarray(self.rows.transpose(2, 0, 1) @ self.whitening)

    def mixing(self) -> Numbers:
        """(n_bins, n_channels, n_outputs), the inverse of `unmixing`."""
        return np.asarray(self.colouring @ self.columns.transpose(2, 0, 1))

    def _forms(self, rows: Numbers) -> Floats:
        """(n_rows, n_bins, n_channels**2): what turns outer products into each row's power."""
        cross = 2 * rows[:, self._upper[0]] * rows[:, self._upper[1]].conj()
        parts = [rows.real**2 + rows.imag**2, cross.real, -cross.imag]
        return np.ascontiguousarray(np.concatenate(parts, axis=1).mT, np.float32)

    def powers(self, rows: Numbers) -> Floats:
        """(n_bins, n_rows, n_steps): the power that each of `rows` lets through."""
        powers: Floats = self._forms(rows).swapaxes(0, 1) @ self._products
        return np.abs(powers, out=powers)

    def envelopes(self, rows: Numbers) -> Floats:
        """(n_rows, n_steps): `powers`, averaged over the bins."""
        flat = self._products.reshape(-1, self.n_steps)
        return np.stack([np.abs(form.ravel() @ flat) for form in self._forms(rows)]) / self.n_bins

    def covariances(self, weights: Floats) -> Numbers:
        """(n_rows, n_channels, n_channels, n_bins), of the whitened channels.

        `weights` is (n_bins, n_rows, n_steps), or (n_rows, n_steps) if all bins share them.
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
        covariances = self.covariances(weights)
        count = self.n_channels
        others = np.roll(np.arange(1, count), turn)
        seats = [0, *others] if count % 2 == 0 else list(np.roll(np.arange(count), turn))
        for seat in range((count + 1) // 2):
            partner = seats[-1 - seat] if 2 * seat + 1 < count else seats[0]
            pair = [seats[seat], partner]
            self._update_pair(pair, covariances[pair])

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
        if self.n_channels > 2:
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
    """Of Hermitian (2, 2, n_bins) pairs: the vector where `first` most exceeds `second`, and least."""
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
    return np.array([cosine * top - shear * most, most]), np.array(
        [-sine * top - shear * least, least]
    )
