"""Reading and writing EDF and BDF, with edfio as the independent writer and reader."""

import edfio
import numpy as np
import pytest

from engine.core.errors import Cancelled, InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Role
from engine.ica import high_pass, unmix
from engine.project.archive import read_project
from engine.readers import read
from engine.signals.cleaning import cleaned_values
from engine.writers.edf import edf_suffix, write_edf
from engine.writers.separation import write_cleaned
from tests import stand_ins
from tests.engine.tables import table
from tests.projects.shown import FOLDER

KINDS = {
    ".edf": (edfio.Edf, edfio.EdfSignal, edfio.read_edf),
    ".bdf": (edfio.Bdf, edfio.BdfSignal, edfio.read_bdf),
}


@pytest.fixture(params=KINDS)
def path(request, tmp_path):
    """Ten seconds: two EEG channels, a slow one between them, triggers and an annotation."""
    file, signal, _ = KINDS[request.param]
    noise = np.random.default_rng(0).uniform(-1, 1, (3, 1000))
    codes = {"physical_range": (0, 255), "digital_range": (0, 255)}
    signals = [
        signal(90 * noise[0], 100, label="Fz", physical_dimension="uV", physical_range=(-99, 200)),
        signal(37 + noise[1, :10], 1, label="Temp", physical_dimension="degC"),
        signal(noise[2] / 1000, 100, label="Cz", physical_dimension="V"),
        signal(np.arange(1000.0) % 7, 100, label="Status", **codes),
    ]
    path = tmp_path / f"source{request.param}"
    file(signals, annotations=[edfio.EdfAnnotation(2.5, 1, "eyes shut")]).write(path)
    return path


def test_values_are_physical_and_other_rates_are_named(path):
    dataset, peer = read(path), KINDS[path.suffix][2](path)
    assert [column.name for column in dataset.columns] == ["Fz", "Cz", "Status"]
    assert dataset.roles == (Role.MEASUREMENT, Role.MEASUREMENT, Role.LABEL)
    assert (dataset.signal.rate_hz, dataset.signal.audible) == (100, False)
    for column in dataset.columns:
        expected = peer.get_signal(column.name).data
        error = np.abs(dataset.values[:, column.slot] - expected).max()
        assert error < 1e-7 * np.abs(expected).max()
    assert "Temp (1 Hz)" in dataset.notes[0]


def test_saving_no_change_gives_the_same_bytes(path):
    dataset, copy = read(path), path.with_stem("copy")
    assert write_edf(copy, dataset, dataset.values) == ()
    assert copy.read_bytes() == path.read_bytes()
    assert edf_suffix(dataset) == path.suffix


@pytest.mark.parametrize("factor", [0.5, -12.345678])
def test_a_changed_channel_is_never_clipped_and_the_rest_is_kept(path, factor):
    dataset, copy = read(path), path.with_stem("copy")
    values = dataset.values * [factor, 1, 1]
    notes = write_edf(copy, dataset, values)
    assert any("Fz was widened" in note for note in notes) == (abs(factor) > 1)
    before, after = (KINDS[path.suffix][2](each) for each in (path, copy))
    changed = after.get_signal("Fz")
    step = np.ptp(changed.physical_range) / np.ptp(changed.digital_range)
    assert np.abs(changed.data - values[:, 0]).max() <= 0.501 * step
    assert changed.physical_dimension == "uV"
    assert after.annotations == before.annotations
    for label in ("Temp", "Cz", "Status"):
        assert np.array_equal(after.get_signal(label).data, before.get_signal(label).data)


def test_a_file_cut_short_is_read_to_its_last_whole_record(path):
    whole = read(path)
    path.write_bytes(path.read_bytes()[:-5])
    dataset = read(path)
    assert np.array_equal(dataset.values, whole.values[:900])
    assert "9 s of 10 s" in dataset.notes[0]
    write_edf(path, dataset, dataset.values)
    assert KINDS[path.suffix][2](path).duration == 9


def test_a_recording_that_was_never_closed_is_read_whole(path):
    content = path.read_bytes()
    path.write_bytes(content[:236] + b"-1      " + content[244:])
    assert read(path).n_rows == 1000


@pytest.mark.parametrize(
    ("usual", "odd"), [(b"100     ", b"100\0\0\0\0\0"), (b"255     ", b"255.0   ")]
)
def test_oddly_written_header_numbers_give_the_same_values(path, usual, odd):
    whole, content = read(path), path.read_bytes()
    assert usual in content
    path.write_bytes(content.replace(usual, odd))
    assert np.array_equal(read(path).values, whole.values)


def test_pauses_are_reported(path):
    content = path.read_bytes().replace(b"DF+C", b"DF+D", 1)
    path.write_bytes(content.replace(b"+9\x14\x14\0\0", b"+14\x14\x14\0"))
    assert "1 pause, of 5 s" in read(path).notes[-1]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"a,b\n1,2\n", "not an EDF or BDF"),
        (lambda content: content[:300], "within its header"),
        (lambda content: content[:1600], "first whole record"),
        (lambda content: content[:244] + b"0       " + content[252:], "lasts 0 s"),
        (lambda content: content.replace(b"-99 ", b"low ", 1), "minimum of channel 1 is 'low'"),
    ],
)
def test_damage_is_named(path, damage, cause):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        read(path)


def test_a_refused_or_cancelled_save_leaves_no_file(path):
    def cancel(fraction, *_):
        if fraction >= 0.3:
            raise Cancelled

    dataset, copy = read(path), path.with_stem("copy")
    with pytest.raises(InputError, match="Cz has values that are missing"):
        write_edf(copy, dataset, dataset.values * [1, np.nan, 1])
    with pytest.raises(InputError, match="ends in"):
        write_edf(copy.with_suffix(".csv"), dataset, dataset.values)
    with pytest.raises(InputError, match="not an EDF or BDF"):
        write_edf(copy, table(dataset.values), dataset.values)
    with pytest.raises(Cancelled):
        write_edf(copy, dataset, dataset.values, Progress(cancel))
    assert list(path.parent.iterdir()) == [path]


def assert_only_blinks_go(path, tmp_path):
    dataset = read(path)
    names = [column.name for column in dataset.columns]
    front, back = names.index("Fp1."), [names.index(name) for name in ("O1..", "Oz..", "O2..")]
    before = high_pass(dataset.values, dataset.signal.rate_hz)
    found = unmix(before, unfiltered=dataset.values)
    blink = int(np.abs(found.mixing[front]).argmax())
    write_edf(tmp_path / "clean.edf", dataset, found.without(dataset.values, [blink]))
    after = high_pass(read(tmp_path / "clean.edf").values, dataset.signal.rate_hz)
    blinking = before[:, front] > 250
    assert found.converged
    assert blinking.sum() > 100
    assert abs(after[blinking, front].mean()) < 0.1 * before[blinking, front].mean()
    for channel in back:
        assert np.corrcoef(before[:, channel], after[:, channel])[0, 1] > 0.98


def test_removing_simulated_blinks(tmp_path):
    assert_only_blinks_go(stand_ins.blinking_eeg(tmp_path), tmp_path)


def test_removing_the_blink_component_cleans_the_forehead_and_spares_the_back(shared, tmp_path):
    assert_only_blinks_go(shared / "signals" / "S001R03.edf", tmp_path)


def test_a_released_project_exports_a_cleaned_edf_without_its_source_file(tmp_path):
    separation = read_project(FOLDER / "1-eeg.eigenlens").separation
    dataset, path = separation.channels.dataset, tmp_path / "cleaned.edf"
    write_cleaned(separation, [0], path, SILENT)
    expected, written = cleaned_values(separation, [0], SILENT), edfio.read_edf(path)
    assert not np.allclose(expected, dataset.values)
    for column in dataset.columns:
        signal = written.get_signal(column.name)
        step = np.ptp(signal.physical_range) / np.ptp(signal.digital_range)
        assert np.abs(signal.data - expected[:, column.slot]).max() <= 0.51 * step
