"""A recording from the files that its separation exported, by the manual's recipe."""

import csv

import numpy as np
import soundfile
from scipy.signal import istft, stft


def numbers(path, skipped=1):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return np.array([row[skipped:] for row in list(csv.reader(file))[1:]], float)


def sources_in(folder):
    """(n_frames, n_sources)"""
    if (folder / "sources.csv").exists():
        return numbers(folder / "sources.csv")
    n_sources = len(list(folder.glob("source_*.wav")))
    paths = [folder / f"source_{order + 1}.wav" for order in range(n_sources)]
    return np.column_stack([soundfile.read(path)[0] for path in paths])


def rebuilt(folder):
    return sources_in(folder) @ numbers(folder / "mixing.csv").T


def rebuilt_room(folder, n_channels):
    sources, parts = sources_in(folder), numbers(folder / "mixing.csv", 2)
    mixing = (parts[:, ::2] + 1j * parts[:, 1::2]).reshape(-1, n_channels, sources.shape[1])
    frame = 2 * (len(mixing) - 1)
    framing = {"nperseg": frame, "noverlap": frame * 3 // 4}
    spectra = np.einsum("fcs,sft->cft", mixing, stft(sources.T, **framing)[2])
    return istft(spectra, **framing)[1].T[: len(sources)]
