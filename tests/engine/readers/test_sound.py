import numpy as np
import pytest
import soundfile

from engine.core.errors import Cancelled, InputError
from engine.core.progress import Progress
from engine.readers import read, read_many


def tones(rate_hz=16_000, seconds=1.0, frequencies_hz=(300, 700)):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    return (0.4 * np.sin(2 * np.pi * np.outer(time_s, frequencies_hz))).astype(np.float32)


def saved(path, samples, rate_hz=16_000, **settings):
    soundfile.write(path, samples, rate_hz, **settings)
    return path


@pytest.mark.parametrize("suffix", ["wav", "WAV", "flac", "aiff", "caf", "w64", "au", "ogg", "mp3"])
def test_each_format_gives_its_channels(tmp_path, suffix):
    sound = read(saved(tmp_path / f"회의.{suffix}", tones(seconds=9)))
    error = (sound.values - tones(seconds=9)).std()
    assert error < (0.02 if suffix in ("ogg", "mp3") else 1e-4)
    assert [column.name for column in sound.columns] == ["Mic 1", "Mic 2"]
    assert (sound.signal.rate_hz, sound.signal.audible, sound.notes) == (16_000, True, ())


def test_broken_samples_become_silence_and_loud_ones_stay(tmp_path):
    sound = read(saved(tmp_path / "a.wav", np.array([np.nan, 3, -np.inf]), subtype="FLOAT"))
    assert sound.values.ravel().tolist() == [0, 3, 0]
    assert sound.notes == ("Silence replaced 2 NaN or infinite samples.",)


@pytest.mark.parametrize("order", [1, -1])
def test_an_mp3_that_states_no_length_is_read_to_its_end(tmp_path, order):
    samples = np.append(np.random.default_rng(0).uniform(-0.5, 0.5, 20_000), np.zeros(200_000))
    path = saved(tmp_path / "a.mp3", samples[::order], 44_100, bitrate_mode="VARIABLE")
    whole = path.read_bytes()
    path.write_bytes(whole[whole.index(whole[:2], 100) :])  # the first frame holds the length
    sound = read(path)
    assert sound.n_rows == pytest.approx(len(samples), abs=2500)
    assert sound.notes == ()


@pytest.mark.parametrize("suffix", ["wav", "aiff", "mp3", "flac", "ogg", "w64", "rf64", "au"])
def test_a_file_cut_short_never_passes_for_whole(tmp_path, suffix):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 80_000)
    path = saved(tmp_path / f"a.{suffix}", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    try:
        said = " ".join(read(path).notes)
    except InputError as error:
        said = str(error)
    assert "cut short" in said


@pytest.mark.parametrize(
    ("name", "message"), [("a.m4a", "Convert the sound"), ("a.wav", "damaged")]
)
def test_what_cannot_be_decoded_is_explained(tmp_path, name, message):
    (tmp_path / name).write_text("not sound at all")
    with pytest.raises(InputError, match=f"Cannot read {name}.*{message}"):
        read(tmp_path / name)


def test_no_frames_and_too_many_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no sound"):
        read(saved(tmp_path / "none.wav", np.zeros(0)))
    monkeypatch.setattr("engine.readers.sound.MAX_SAMPLES", 40_000)
    with pytest.raises(InputError, match="limit for 2 channels"):
        read(saved(tmp_path / "long.wav", tones(seconds=2)))
    with pytest.raises(InputError, match="limit for 4 channels"):
        read_many([saved(tmp_path / "short.wav", tones())] * 2)


def test_reading_can_be_cancelled(tmp_path):
    def cancel(fraction, message, preview):
        if fraction > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        read(saved(tmp_path / "a.wav", tones(seconds=9)), Progress(cancel))


def test_several_files_become_aligned_channels(tmp_path):
    left = saved(tmp_path / "left.flac", tones(16_000, 0.5, [300]))
    pair = saved(tmp_path / "pair.wav", tones(44_100), 44_100)
    sound = read_many([left, pair])
    assert [column.name for column in sound.columns] == ["left", "pair 1", "pair 2"]
    assert (sound.signal.rate_hz, sound.n_rows) == (44_100, 44_100)
    assert abs(sound.values[200:21_800, 0] - sound.values[200:21_800, 1]).max() < 1e-3
    assert not sound.values[22_050:, 0].any()
    assert sound.notes[1:] == (
        "Resampled to 44,100 Hz: left.flac (16,000 Hz).",
        "Filled with silence to 1.00 s: left.flac (0.50 s).",
    )


def test_only_sound_files_open_together(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("a,b\n1,2\n3,5\n")
    assert read_many([table]).n_rows == 2
    with pytest.raises(InputError, match=r"table\.csv is not one"):
        read_many([saved(tmp_path / "a.wav", tones()), table])
