import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from engine.core.errors import InputError
from engine.writers.separation import write_sound


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
@pytest.mark.parametrize("shape", [(100_000,), (70_000, 3)])
def test_samples_come_back_exactly_even_above_full_scale(tmp_path, shape):
    samples = np.asfortranarray(np.random.default_rng(0).normal(size=shape), np.float32)
    write_sound(tmp_path / "a.wav", samples, 44_100.0, comment="Did not converge – 회의")
    rate_hz, saved = wavfile.read(tmp_path / "a.wav")
    assert rate_hz == 44_100 and np.array_equal(saved, samples)
    with soundfile.SoundFile(tmp_path / "a.wav") as file:
        assert file.comment == "Did not converge – 회의"


def test_a_very_long_comment_keeps_its_beginning(tmp_path):
    write_sound(tmp_path / "a.wav", np.zeros(9), 8000, comment="회의" * 9000)
    with soundfile.SoundFile(tmp_path / "a.wav") as file:
        assert file.comment.startswith("회의" * 300) and file.comment.endswith("...")


@pytest.mark.parametrize("broken", [np.nan, np.inf, 1e300])
def test_nan_is_never_saved_and_the_old_file_stays(tmp_path, broken):
    path = tmp_path / "a.wav"
    path.write_text("old")
    with pytest.raises(InputError, match="NaN or infinite"):
        write_sound(path, np.array([0, broken]), 8000)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_missing_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_sound(tmp_path / "absent" / "a.wav", np.zeros(9), 8000)
