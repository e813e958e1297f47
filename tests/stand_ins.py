"""Simulated files, laid out like the real ones that we may not ship. Each function gives a path."""

import edfio
import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat


def blinking_eeg(folder):
    """125 s of eight channels at 160 Hz, with blinks that fade from the forehead backwards."""
    random, times_s = np.random.default_rng(0), np.arange(125 * 160) / 160
    names = ["Fp1.", "Fp2.", "Fz..", "Cz..", "Pz..", "O1..", "Oz..", "O2.."]
    blinks = sum(np.exp(-(((times_s - at) / 0.06) ** 2)) for at in np.arange(2, 124, 3.1))
    brain = (np.eye(8, 7) + random.normal(0, 0.3, (8, 7))) @ random.laplace(0, 12, (7, 20_000))
    channels = brain + np.outer([600, 550, 200, 60, 20, 5, 5, 5], blinks)
    signals = [
        edfio.EdfSignal(values, 160, label=name, physical_dimension="uV")
        for name, values in zip(names, channels, strict=True)
    ]
    edfio.Edf(signals).write(folder / "blinks.edf")
    return folder / "blinks.edf"


def _spike_trains():
    """Forty trials of 12 units x 1,000 ms. Odd trials drive one half, and even ones the other."""
    random, bump = np.random.default_rng(0), np.sin(np.linspace(0, np.pi, 1000))
    driven = [np.arange(12) % 2 == trial % 2 for trial in range(40)]
    return [random.random((12, 1000)) < 0.01 + 0.04 * np.outer(each, bump) for each in driven]


def _datahigh(path, matrices, epoch_starts):
    records = [(each, f"reach{at % 2 + 1}", epoch_starts) for at, each in enumerate(matrices)]
    fields = [(name, object) for name in ("data", "condition", "epochStarts")]
    savemat(path, {"D": np.array(records, fields)})
    return path


def spikes_mat(folder):
    trains = [each.astype(float) for each in _spike_trains()]
    return _datahigh(folder / "spikes.mat", trains, np.array([1, 201]))


def latents_mat(folder):
    """Thirty trials of eight smooth latents, in bins of 20 ms."""
    random = np.random.default_rng(0)
    paths = [random.normal(size=(8, 50 + trial)).cumsum(axis=1) for trial in range(30)]
    return _datahigh(folder / "latents.mat", paths, np.array([1, 11, 31]))


def tensor_mat(folder):
    """61 times x 20 neurons x 10 conditions."""
    rates = np.random.default_rng(0).normal(size=(61, 20, 10)).cumsum(axis=0)
    savemat(folder / "tensor.mat", {"dataTensor": rates, "t": np.arange(-50.0, 560, 10)})
    return folder / "tensor.mat"


def spikes_nwb(folder, with_trials=True):
    """The trials are 3 s apart and have no stop times. Their cues count from their starts."""
    trials, units, bins = np.nonzero(_spike_trains())
    with h5py.File(folder / "spikes.nwb", "w") as file:
        file["units/id"] = np.arange(12)
        file["units/spike_times"] = (3 * trials + bins / 1000)[np.argsort(units)]
        file["units/spike_times_index"] = np.bincount(units).cumsum()
        if with_trials:
            table = file.create_group("intervals/trials")
            table["id"], table["start_time"] = np.arange(40), 3.0 * np.arange(40)
            table["stop_time"], table["cue_start_time"] = np.full(40, np.nan), np.full(40, 0.5)
            table["type"] = ["lick left", "lick right"] * 20
    return folder / "spikes.nwb"


def unbroken_nwb(folder):
    return spikes_nwb(folder, with_trials=False)


def korean_table(folder):
    text = '관서명,발생,검거\n중부서,"1,395",477\n종로서,"1,070",413\n남대문서,946,382\n'
    (folder / "korean.csv").write_text(text, encoding="cp949")
    return folder / "korean.csv"


def image_folder(folder):
    for order, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (6, 12, 9), np.uint8)):
        (subject := folder / "faces" / f"s{order // 3 + 1}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(subject / f"{order % 3 + 1}.pgm")
    return folder / "faces"
