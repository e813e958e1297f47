import json
import re

import edfio
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import main
from engine.samples.party import Party, built_in_voices, mix
from engine.signals.room_simulation import default_room
from tests import stand_ins
from tests.engine.rebuilding import numbers, rebuilt, rebuilt_room, sources_in

RATE_HZ = 16_000
MIXING = np.array([[1.0, 0.6], [0.4, -0.9]])


@pytest.fixture(scope="module")
def voices():
    return np.array([voice.samples[: 8 * RATE_HZ] for voice in built_in_voices()[:2]])


@pytest.fixture
def save(tmp_path):
    def save(channels, name="mixed.wav", subtype="FLOAT"):
        soundfile.write(tmp_path / name, np.transpose(channels), RATE_HZ, subtype)
        return tmp_path / name

    return save


@pytest.fixture
def run(tmp_path, capsys):
    def run(*arguments):
        flags = ["--json", "--out", tmp_path / "out"]
        assert main.main(["separate", *map(str, (*arguments, *flags))]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def refusal(capsys):
    def refusal(*arguments):
        assert main.main(["separate", *map(str, arguments)]) == 2
        return capsys.readouterr().err

    return refusal


def written(folder, count=2):
    return np.array([soundfile.read(folder / f"out/source_{i + 1}.wav")[0] for i in range(count)])


def best_matches(truth, found):
    return np.abs(np.corrcoef(truth, found)[: len(truth), len(truth) :]).max(axis=1)


def test_a_mixture_without_delays_comes_apart_aligned(voices, save, run, tmp_path):
    report = run(save(MIXING @ voices))
    assert (report["frame"], report["converged"]) == (None, True)
    assert "without delays" in " ".join(report["notes"])
    assert best_matches(voices, written(tmp_path)).min() > 0.999


def test_mono_files_give_the_same_as_one_file(voices, save, run, tmp_path):
    run(save(MIXING @ voices))
    together = written(tmp_path)
    report = run(
        *(save(channel, f"{name}.wav") for name, channel in zip("ab", MIXING @ voices, strict=True))
    )
    assert len(report["channels"]) == 2
    assert_allclose(written(tmp_path), together, atol=1e-6)


def test_a_room_is_recognised_and_beats_textbook_ica(save, run, tmp_path):
    party = mix(Party(built_in_voices()[:2], None, default_room(2, 2)))
    path, images = save(party.values.T), party.signal.truth.images
    report = run(path)
    assert report["method"] in ("auxiva", "ilrma")
    assert report["frame"] >= 512
    automatic = best_matches(images, written(tmp_path))
    run(path, "--method", "fastica")
    assert automatic.min() > 0.9 > best_matches(images, written(tmp_path)).min()


def test_loud_sources_are_scaled_and_not_clipped(voices, save, run, tmp_path):
    run(save(20 * MIXING @ voices))
    sources = written(tmp_path)
    assert 0.99 < np.abs(sources).max() <= 1
    assert best_matches(voices, sources).min() > 0.999
    assert "so that none clips" in (tmp_path / "out/notes.txt").read_text()


def test_the_cleaned_recording_and_the_matrices(voices, save, run, tmp_path):
    run(save(MIXING @ voices), "--remove", 1)
    kept = int(np.abs(np.corrcoef(written(tmp_path)[1], voices)[0, 1:]).argmax())
    cleaned = soundfile.read(tmp_path / "out/cleaned.wav")[0].T
    assert_allclose(cleaned, np.outer(MIXING[:, kept], voices[kept]), atol=0.02)
    mixing, unmixing = (
        np.loadtxt(tmp_path / f"out/{name}.csv", delimiter=",", skiprows=1, usecols=(1, 2))
        for name in ("mixing", "unmixing")
    )
    assert_allclose(unmixing @ mixing, np.eye(2), atol=1e-6)


@pytest.mark.parametrize("loudness", [1, 20])
def test_sources_times_mixing_is_the_sound(voices, save, run, tmp_path, loudness):
    sound = loudness * (MIXING @ voices + [[0.2], [-0.05]])
    run(save(sound))
    out = tmp_path / "out"
    assert_allclose(rebuilt(out), sound.T, atol=1e-6 * loudness)
    assert_allclose(sound.T @ numbers(out / "unmixing.csv").T, sources_in(out), atol=1e-6)
    assert np.abs(sources_in(out)).max() <= 1


@pytest.mark.parametrize("flags", [[], ["--sources", 2], ["--ignore", "C1"]])
def test_sources_times_mixing_is_the_eeg_with_its_offsets_and_drifts(run, tmp_path, flags):
    random = np.random.default_rng(0)
    traces = 20 * random.laplace(size=(4000, 4)) @ random.normal(size=(4, 4))
    traces += np.linspace([900, -40, 0, 3000], [700, 60, 0, 3100], 4000)
    signals = [edfio.EdfSignal(each, 200, label=f"C{at}") for at, each in enumerate(traces.T)]
    edfio.Edf(signals).write(tmp_path / "eeg.edf")
    names, out = run(tmp_path / "eeg.edf", *flags)["channels"], tmp_path / "out"
    stored = edfio.read_edf(tmp_path / "eeg.edf")
    recorded = np.column_stack([stored.get_signal(name).data for name in names])
    rest = recorded - rebuilt(out)
    assert_allclose(numbers(out / "mixing.csv").max(axis=0), 1)
    if "--sources" in flags:
        rest -= numbers(out / "baseline.csv").T
        said = float(re.search(r"about ([\d.]+)", (out / "notes.txt").read_text())[1])
        assert said == pytest.approx(100 * np.mean(rest**2) / recorded.var(axis=0).mean(), abs=0.1)
    else:
        assert_allclose(rest, 0, atol=1e-3)


def test_a_flat_channel_is_rebuilt_from_the_baseline(voices, save, run, tmp_path):
    sound = np.vstack([MIXING @ voices + 0.1, np.full(voices.shape[1], 0.25)])
    run(save(sound))
    out = tmp_path / "out"
    assert_allclose(rebuilt(out) + numbers(out / "baseline.csv").T, sound.T, atol=1e-6)


def test_a_loud_room_is_rebuilt_frequency_by_frequency(save, run, tmp_path):
    sound = 10 * mix(Party(built_in_voices()[:2], None, default_room(2, 2))).values
    run(save(sound.T))
    missed = np.sum((rebuilt_room(tmp_path / "out", 2) - sound) ** 2, 0) / np.sum(sound**2, 0)
    assert missed[0] < 1e-6 and missed[1] < 0.01


def test_not_converging_is_said_in_the_exports(voices, save, run, tmp_path):
    assert not run(save(MIXING @ voices), "--max-iterations", 2)["converged"]
    assert "did not converge" in (tmp_path / "out/notes.txt").read_text()
    with soundfile.SoundFile(tmp_path / "out/source_1.wav") as file:
        assert "did not converge" in file.comment


@pytest.mark.parametrize(
    ("base", "flags"),
    [
        (["--method", "infomax"], ["--method", "fastica"]),
        (["--method", "auxiva"], ["--method", "ilrma"]),
        ([], ["--sources", 1]),
        ([], ["--max-iterations", 1]),
        (["--method", "auxiva", "--frame", 512], ["--frame", 1024]),
    ],
)
def test_every_option_changes_the_result(voices, save, run, tmp_path, base, flags):
    path = save(MIXING @ voices[:, : 3 * RATE_HZ])
    run(path, *base)
    before = written(tmp_path, 1)
    run(path, *base, *flags)
    assert not np.allclose(written(tmp_path, 1), before, atol=1e-6)


@pytest.mark.parametrize(
    ("gains", "words"),
    [([1], "only one channel"), ([1, 1], "copies"), ([1, -0.5], "copies"), ([1, 0], "Mic 2")],
)
def test_one_channel_or_copies_are_explained(voices, save, refusal, gains, words):
    assert words in refusal(save(np.outer(gains, voices[0]), subtype="PCM_16"))


def test_silence_and_tables_are_refused(save, refusal, tmp_path):
    assert "Traceback" not in refusal(save(np.zeros((2, RATE_HZ))))
    (tmp_path / "table.csv").write_text("a,b\n1,2\n3,5\n4,4\n")
    assert "reduce --method ica" in refusal(tmp_path / "table.csv")


def assert_blinks_leave(path, run, tmp_path):
    run(path, "--remove", 1)
    recorded = np.column_stack([each.data for each in edfio.read_edf(path).signals])
    assert_allclose(rebuilt(tmp_path / "out"), recorded, atol=1e-3)

    def steepest(file, name):
        trace = edfio.read_edf(file).get_signal(name).data
        return np.quantile(np.abs(trace[16:] - trace[:-16]), 0.995)

    assert steepest(tmp_path / "out/cleaned.edf", "Fp1.") < 0.5 * steepest(path, "Fp1.")
    assert steepest(tmp_path / "out/cleaned.edf", "Oz..") > 0.9 * steepest(path, "Oz..")


def test_simulated_blinks_leave_the_eeg(run, tmp_path):
    assert_blinks_leave(stand_ins.blinking_eeg(tmp_path), run, tmp_path)


def test_blinks_leave_the_eeg(shared, run, tmp_path):
    assert_blinks_leave(shared / "signals/S001R03.edf", run, tmp_path)
