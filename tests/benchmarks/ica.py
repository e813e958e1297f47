"""ICA against scikit-learn and picard: `python -m tests.benchmarks.ica [CASE ...]`."""

import itertools
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from picard import picard
from scipy.signal import resample_poly
from scipy.stats import differential_entropy
from sklearn.decomposition import FastICA

from engine.ica import ALGORITHMS, amari_index, high_pass, unmix
from engine.readers import read
from tests.benchmarks.timing import best_of, longest_silence_s, machine, peak_bytes

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def voices():
    return [soundfile.read(path)[0] for path in sorted((DATA / "speech").glob("*.flac"))]


def long_mixture(n_voices, rate_hz, seconds):
    """Voices of equal power, each repeated to length, under a random matrix."""
    clips = (resample_poly(voice, rate_hz, 16_000) for voice in voices()[:n_voices])
    sources = np.array([np.resize(np.float32(c / c.std()), rate_hz * seconds) for c in clips])
    mixing = np.random.default_rng(0).normal(size=(n_voices, n_voices)).astype(np.float32)
    return sources.T @ mixing.T, mixing


def ours(samples, algorithm, seed=0):
    return unmix(samples, algorithm=algorithm, seed=seed).unmixing


def scikit_learn(samples, seed=0, **settings):
    return FastICA(random_state=seed, **settings).fit(samples).components_


def by_picard(samples, seed=0, **settings):
    whitening, weights, _ = picard(samples.T, random_state=seed, **settings)
    return weights @ whitening


def five_voices():
    clips = np.array([voice[:220_000] for voice in voices()])
    for algorithm in ALGORITHMS:
        worst = []
        for seed, chosen in enumerate(itertools.combinations(range(len(clips)), 5)):
            sources = clips[list(chosen)]
            samples = sources.T @ np.random.default_rng(seed).normal(size=(5, 5))
            found = unmix(samples, algorithm=algorithm).sources(samples)
            worst.append(np.abs(np.corrcoef(sources, found)[:5, 5:]).max(axis=1).min())
        print(f"{algorithm}: least correlation {min(worst):.5f} in {len(worst)} sets of five")


def minute():
    samples, mixing = long_mixture(5, 44_100, 60)
    calls = {name: partial(ours, samples, name) for name in ALGORITHMS}
    calls["scikit-learn"] = partial(scikit_learn, samples)
    calls["scikit-learn, eigh"] = partial(scikit_learn, samples, whiten_solver="eigh")
    calls["scikit-learn, float64"] = partial(scikit_learn, samples.astype(np.float64))
    for name, (seconds, unmixing) in zip(calls, best_of(3, *calls.values()), strict=True):
        print(f"{name:<24}{seconds:7.3f} s   Amari index {amari_index(unmixing, mixing):.5f}")


def information_removed(unmixing, samples):
    """Mutual information of the channels less that of the sources, in nats: no solver's own."""
    before, after = (
        differential_entropy(each, axis=0, method="vasicek").sum()
        for each in (samples, samples @ unmixing.T)
    )
    return before - after + np.linalg.slogdet(unmixing).logabsdet


def eeg(calls):
    dataset = read(DATA / "signals" / "S001R03.edf")
    samples = high_pass(dataset.values, dataset.signal.rate_hz).astype(np.float64)
    for name, call in calls.items():
        ((seconds, unmixing),) = best_of(1, partial(call, samples))
        removed = information_removed(unmixing, samples)
        print(f"{name:<24}{seconds:7.3f} s   information removed {removed:.3f} nats", flush=True)


def ten_minutes():
    for minutes in (1, 10):
        fit = partial(unmix, long_mixture(4, 48_000, 60 * minutes)[0])
        ((seconds, _),) = best_of(2, fit)
        silence_s = longest_silence_s(lambda progress, fit=fit: fit(progress=progress))
        print(
            f"{minutes:>2} min: {seconds:.2f} s, {peak_bytes(fit) / 1e6:.0f} MB, "
            f"{1000 * silence_s:.0f} ms between reports at most"
        )


CASES = {
    "voices": five_voices,
    "minute": minute,
    "eeg": partial(eeg, {name: partial(ours, algorithm=name) for name in ALGORITHMS}),
    "eeg-scikit-learn": partial(eeg, {"scikit-learn": scikit_learn}),
    "eeg-picard": partial(eeg, {"picard": partial(by_picard, ortho=False, tol=1e-5)}),
    "ten-minutes": ten_minutes,
}

if __name__ == "__main__":
    warnings.simplefilter("always")
    print(machine())
    for case in sys.argv[1:] or CASES:
        print(f"\n{case}", flush=True)
        CASES[case]()
