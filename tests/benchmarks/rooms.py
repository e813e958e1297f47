"""Rooms beside pyroomacoustics: `python -m tests.benchmarks.rooms [quality] [speed] [length]`."""

import sys
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import h5py
import numpy as np
import pyroomacoustics as pra
import soundfile
from scipy.signal import fftconvolve

from engine.data.dataset import Truth
from engine.signals.auxiva import Demixer, iterate, whole_band
from engine.signals.bss_eval import score
from engine.signals.rooms import separate_room
from engine.signals.stft import filtered, short_time_spectra
from tests.benchmarks.timing import best_of, longest_silence_s, machine, peak_bytes

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
RATE_HZ = 16_000
LENGTH = 14 * RATE_HZ
NOISE_DB = -60
RT60S_S = (0.1, 0.2, 0.3, 0.4)


def voices(held_out, count, random):
    """Four of the eight readers served for tuning; the other four are held out."""
    files = sorted((DATA / "speech").glob("*.flac"))[held_out::2]
    clips = [soundfile.read(files[index])[0][:LENGTH] for index in random.permutation(4)[:count]]
    return [clip / clip.std() for clip in clips]


def office_responses(held_out, count, random):
    """Directions from -90 to 90 degrees, at least 30 apart; every other one is held out."""
    with h5py.File(DATA / "rooms" / "UniS_Room_A_BRIR_16k.sofa") as file:
        responses = file["Data.IR"][held_out::2]
    while True:
        chosen = random.choice(len(responses), count, replace=False)
        if np.diff(np.sort(chosen)).min() >= 3:
            return responses[chosen]


def simulated_responses(rt60_s, n_microphones, count, random):
    """A random room, a ring of 4 to 12 cm radius, and voices 1 to 1.5 m from it."""
    size = random.uniform([4, 3.8, 2.4], [5, 4.4, 2.7] if rt60_s < 0.15 else [8, 6, 3.2])
    absorption, order = pra.inverse_sabine(rt60_s, size)
    room = pra.ShoeBox(size, RATE_HZ, materials=pra.Material(absorption), max_order=order)
    centre = np.array([*size[:2] / 2 + random.uniform(-0.3, 0.3, 2), 1.3])

    def around(angle, radius, height=0.0):
        return centre + np.array([radius * np.cos(angle), radius * np.sin(angle), height])

    turn, radius = random.uniform(0, 2 * np.pi), random.uniform(0.04, 0.12)
    ring = turn + 2 * np.pi * np.arange(n_microphones) / n_microphones
    room.add_microphone_array(np.transpose([around(angle, radius) for angle in ring]))
    for angle in turn + np.cumsum(random.uniform(0.6, 1.5, count)):
        room.add_source(around(angle, random.uniform(1, 1.5), random.uniform(0, 0.3)))
    room.compute_rir()
    return [[room.rir[mic][voice] for mic in range(n_microphones)] for voice in range(count)]


def scene(rt60_s, n_microphones, number, held_out=True, count=2):
    """The mixture, and each voice as the first microphone hears it. No RT60 means the office."""
    random = np.random.default_rng([held_out, int(100 * (rt60_s or 0)), n_microphones, number])
    if rt60_s is None:
        responses = office_responses(held_out, count, random)
    else:
        responses = simulated_responses(rt60_s, n_microphones, count, random)
    images = np.array(
        [
            [fftconvolve(voice, path)[:LENGTH] for path in paths]
            for voice, paths in zip(voices(held_out, count, random), responses, strict=True)
        ]
    )
    mixture = images.sum(axis=0).T
    mixture += random.normal(0, mixture.std() * 10 ** (NOISE_DB / 20), mixture.shape)
    return (0.9 * mixture / np.abs(mixture).max()).astype(np.float32), images[:, 0]


def peer(mixture, algorithm, frame, iterations=50, **options):
    """pyroomacoustics with its defaults, on Hann frames that overlap by three quarters."""
    hop, window = frame // 4, pra.hann(frame)
    padded = np.pad(mixture.astype(float), ((0, frame), (0, 0)))
    spectra = pra.transform.stft.analysis(padded, frame, hop, win=window)
    np.random.seed(0)  # noqa: NPY002 (its ILRMA draws from the global generator)
    separated = getattr(pra.bss, algorithm)(spectra, n_iter=iterations, **options)
    window = pra.transform.stft.compute_synthesis_window(window, hop)
    sources = pra.transform.stft.synthesis(separated, frame, hop, win=window)
    return sources[frame - hop :][: len(mixture)].T


def gain_db(images, mixture, sources):
    scores = score(Truth(("first", "second"), images), sources, mixture[:, 0])
    return np.mean([one.sdr_gain_db for one in scores])


def best_peer_gain_db(key, frames):
    """With spare microphones, AuxIVA runs both told of two voices and not; the best pair counts."""
    mixture, images = scene(*key)
    runs = [("auxiva", {"n_src": 2}), ("ilrma", {})] + [("auxiva", {})] * (mixture.shape[1] > 2)
    gains = []
    for (algorithm, options), frame in product(runs, frames):
        with suppress(np.linalg.LinAlgError):  # its ILRMA can meet a singular matrix
            gains.append(gain_db(images, mixture, peer(mixture, algorithm, frame, **options)))
    return max(gains)


def quality():
    groups = {"Measured office, 2 ears": [(None, 2, number) for number in range(6)]}
    for count in 2, 3, 4:
        keys = [(rt60_s, count, number) for rt60_s in RT60S_S for number in range(2)]
        groups[f"Simulated, {count} microphones"] = keys
    rows = {}
    for key in (key for keys in groups.values() for key in keys):
        mixture, images = scene(*key)
        sources = separate_room(mixture, RATE_HZ).sources
        short, long = (best_peer_gain_db(key, frames) for frames in [(2048, 4096), (8192,)])
        rows[key] = gain_db(images, mixture, sources), short, max(short, long), len(sources) == 2
    for rt60_s in RT60S_S:
        groups[f"Simulated, RT60 {rt60_s} s"] = [key for key in rows if key[0] == rt60_s]
    print("| Scenes | Number | Eigenlens | Peer | Least lead | Peer, also 8,192 | Two found |")
    for name, keys in (groups | {"All": list(rows)}).items():
        ours, short, long, found = np.transpose([rows[key] for key in keys])
        print(
            f"| {name} | {len(keys)} | {ours.mean():.1f} | {short.mean():.1f} "
            f"| {(ours - short).min():.1f} | {long.mean():.1f} | {found.sum():.0f} |"
        )


def textbook_auxiva(mixture, frame, iterations):
    demixer = Demixer(short_time_spectra(mixture.T, frame, frame // 4), mixture.shape[1])
    iterate(demixer, whole_band, iterations, tolerance=0)
    return filtered(mixture, demixer.unmixing() * demixer.mixing()[:, 0, :, None])


def speed():
    print("| Microphones | AuxIVA | Peer | Speed-up | SDR gain, ours and peer's | The default |")
    for count in 2, 3, 4:
        mixture, images = scene(0.3, count, 0)
        (ours_s, ours), (peer_s, theirs), (default_s, _) = best_of(
            2,
            partial(textbook_auxiva, mixture, 2048, 50),
            partial(peer, mixture, "auxiva", 2048, 50, model="gauss"),
            partial(separate_room, mixture, RATE_HZ),
        )
        print(
            f"| {count} | {ours_s:.2f} s | {peer_s:.2f} s | {peer_s / ours_s:.1f}x "
            f"| {gain_db(images, mixture, ours):.1f} and {gain_db(images, mixture, theirs):.1f} dB "
            f"| {default_s:.2f} s |"
        )


def length():
    mixture, images = scene(0.3, 4, 0)
    print("| Minutes | Time | Extra memory | SDR gain | Longest without progress |")
    for minutes in 1, 5, 10:
        call = partial(separate_room, np.resize(mixture, (minutes * 60 * RATE_HZ, 4)), RATE_HZ)
        [(seconds, result)] = best_of(1, call)
        silence_s = longest_silence_s(lambda progress, call=call: call(progress=progress))
        print(
            f"| {minutes} | {seconds:.1f} s | {peak_bytes(call) / 1e6:.0f} MB "
            f"| {gain_db(images, mixture, result.sources[:, :LENGTH]):.1f} dB | {silence_s:.2f} s |"
        )


if __name__ == "__main__":
    print(machine())
    parts = {"quality": quality, "speed": speed, "length": length}
    for part in sys.argv[1:] or parts:
        parts[part]() if DATA.is_dir() else print(f"{part}: the data in ../shared/data is absent")
