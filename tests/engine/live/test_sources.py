"""Replay, the counting of dropped samples, and what a capture says and exports."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.live import paced, stream
from engine.live.lsl import Advert, DropCounter, LslSource, find_streams
from engine.live.paced import Replay, Simulation
from engine.readers import read_pasted
from engine.signals.separation import pick_channels, separate
from engine.writers.folder import write_run
from engine.writers.separation import separation_files


def replay(heading, times):
    values = np.random.default_rng(0).normal(size=(len(times), 2)).round(3)
    lines = [f"{time},{a},{b}" for time, (a, b) in zip(times, values, strict=True)]
    dataset = read_pasted("\n".join([f"{heading},knee,hip", *lines]), SILENT)
    return Replay(dataset, dataset.roles), values


@pytest.mark.parametrize(
    ("heading", "times", "rate_hz", "said"),
    [
        ("time_ms", np.arange(50) * 4, 250, ""),
        ("time (milliseconds)", np.arange(50) * 4, 250, ""),
        ("time_s", (np.arange(301) / 30).round(3), 30, ""),
        ("time", np.arange(50) / 8, 8, "taken to be in seconds"),
        ("time_s", np.delete(np.arange(50), [9, 10]) / 8, 8, "uneven"),
    ],
)
def test_a_table_plays_at_the_rate_of_its_time_column(heading, times, rate_hz, said):
    source, _ = replay(heading, times)
    assert (source.rate_hz, source.channel_names) == (rate_hz, ("knee", "hip"))
    assert [said in note for note in source.notes] == [True] * bool(said)


def test_a_table_without_time_is_refused():
    with pytest.raises(InputError, match="no rate"):
        replay("ankle", np.sin(np.arange(20)))


def test_replay_follows_the_clock_waits_in_a_pause_and_loops(monkeypatch):
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(paced, "time", clock)
    source, values = replay("time_s", np.arange(20) / 8)
    played = [source.read().samples]
    clock.now_s = 0.1
    assert source.read() is None
    clock.now_s = 1.5
    played.append(source.read().samples)
    source.idle()
    for clock.now_s in (3.0, 4.0):
        played.append(source.read().samples)
    assert [len(each) for each in played] == [1, 12, 1, 8]
    assert np.array_equal(np.vstack(played), np.vstack([values, values[:2]]))
    assert source.notes == ("The replay began again after every 20 samples.",)


@pytest.mark.parametrize(("jitter_s", "drift", "n_lost"), [(0, 1, 1), (0.004, 1.002, 150)])
def test_lost_samples_are_counted_but_jitter_and_drift_are_not(jitter_s, drift, n_lost):
    late_s = np.repeat(np.random.default_rng(0).exponential(jitter_s, 2000), 10)
    stamps_s = 5000 + np.arange(20_000) / 1000 * drift + late_s

    def counted(stamps_s):
        counter = DropCounter(1000)
        return sum(counter.count(chunk) for chunk in np.array_split(stamps_s, 700))

    assert counted(stamps_s) == 0
    assert counted(np.delete(stamps_s, range(7100, 7100 + n_lost))) == pytest.approx(n_lost, 0.02)


@pytest.mark.parametrize(
    ("n_channels", "rate_hz", "kind", "why"),
    [(1, 0.0, 3, "sends text"), (4, 0.0, 1, "no regular rate"), (5000, 10.0, 1, "1 to 1,024")],
)
def test_unusable_streams_are_refused_before_any_connection(n_channels, rate_hz, kind, why):
    with pytest.raises(InputError, match=why):
        LslSource(Advert("Odd", "", "", "", n_channels, rate_hz, kind))


def test_a_missing_pylsl_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    with pytest.raises(InputError, match="needs the package pylsl"):
        find_streams()


def test_a_full_capture_says_what_it_let_go_and_where_it_was_joined(monkeypatch):
    monkeypatch.setattr(stream, "MAX_BYTES", 4 * 4 * 300)
    kept = stream.Capture(Simulation(4, 100))
    for n_samples in (50, 300, 100):
        kept.ring.write(np.zeros((n_samples, 4)))
        kept.mark_break("The stream was paused")
    assert kept.notes()[1:] == [
        "These are the last 3 s, which is the limit; 150 earlier samples had been let go.",
        "The stream was paused near 2.0 s; the samples on either side are joined.",
    ]


def test_a_capture_fills_its_gaps_and_says_where():
    samples = np.array([[1, 2, np.nan], [2, np.nan, np.nan], [3, 6, np.nan]])
    dataset = stream.as_dataset(Simulation(3, 100), samples, [])
    assert dataset.values.tolist() == [[1, 2, 0], [2, 4, 0], [3, 6, 0]]
    assert "4 NaN or infinite values in Channel 2 and Channel 3" in dataset.notes[0]


def test_a_cleaned_capture_is_exported_as_csv(tmp_path):
    random = np.random.default_rng(0)
    samples = random.laplace(size=(2000, 3)) @ random.normal(size=(3, 3))
    dataset = stream.as_dataset(Simulation(3, 100), samples, [])
    separation = separate(pick_channels(dataset, dataset.roles), {})
    write_run(tmp_path, "separate", separation_files(separation, [0]), SILENT)
    written = np.loadtxt(tmp_path / "cleaned.csv", delimiter=",", skiprows=1)
    assert written[:, 0] == pytest.approx(np.arange(2000) / 100)
    assert written[:, 1:] == pytest.approx(separation.without([0]))
