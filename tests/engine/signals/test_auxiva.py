import numpy as np
import pytest

from engine.signals.alignment import align_permutations
from engine.signals.auxiva import Demixer, iterate, whole_band
from engine.signals.stft import short_time_spectra
from tests.engine.signals.scenes import RATE_HZ, voices


def known_mixture(n_sources, n_channels):
    """Spectra that follow AuxIVA's model, and their mixing matrices."""
    random = np.random.default_rng(0)

    def normal(*shape):
        return random.normal(size=(*shape, 2)) @ [1, 1j]

    sources = normal(40, n_sources, 800) * random.exponential(size=(n_sources, 800))
    mixing = normal(40, n_channels, n_sources)
    spectra = mixing @ sources + 1e-3 * normal(40, n_channels, 800)
    return spectra.astype(np.complex64), mixing


@pytest.mark.parametrize(("n_sources", "n_channels"), [(2, 2), (3, 3), (4, 4), (5, 5), (2, 4)])
def test_auxiva_inverts_known_matrices(n_sources, n_channels):
    spectra, mixing = known_mixture(n_sources, n_channels)
    demixer = Demixer(spectra, n_sources)
    assert iterate(demixer, whole_band, 100)[1]
    passed = np.abs(demixer.unmixing() @ mixing) ** 2
    passed /= passed.sum(axis=2, keepdims=True)
    assert passed.mean(axis=0).max(axis=1).min() > 0.995
    identity = np.tile(np.eye(n_sources), (40, 1, 1))
    np.testing.assert_allclose(demixer.unmixing() @ demixer.mixing(), identity, atol=1e-8)


def test_powers_match_the_unmixed_spectra():
    spectra, _ = known_mixture(3, 3)
    demixer = Demixer(spectra, 3)
    iterate(demixer, whole_band, 2)
    heard = demixer.mixing()[..., None] * (demixer.unmixing() @ spectra)[:, None]
    expected = (np.abs(heard) ** 2).sum(axis=1)
    np.testing.assert_allclose(demixer.powers(), expected, atol=1e-5 * expected.max())


def test_alignment_undoes_swapped_bands():
    powers = np.abs(short_time_spectra(voices(), 1024, 256)) ** 2
    delays = np.array([[0, 0], [3, -4]])
    mixing = np.exp(-2j * np.pi * np.fft.rfftfreq(1024)[:, None, None] * delays)
    swapped = np.zeros(513, bool)
    swapped[12:24] = swapped[100:140] = swapped[258:] = True  # whole bands
    powers[swapped], mixing[swapped] = powers[swapped, ::-1], mixing[swapped, :, ::-1]
    order = align_permutations(powers, mixing, RATE_HZ / 1024)
    np.testing.assert_array_equal(order[8:, 0], swapped[8:])
