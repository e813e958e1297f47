from itertools import permutations

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.data.dataset import Column, Dataset, Signal
from engine.readers import read, read_pasted
from engine.samples import sample
from engine.trials.conversion import as_trials, could_be_trials, raster, trial_options

RAW = {"smooth_ms": 0, "square_root": "no", "least_rate_hz": 0}


def table(header, rows):
    return read_pasted("\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def measured(dataset):
    return dataset.values[:, dataset.starting_slots]


def waves(n_trials=12, n_times=40, n_units=7):
    phases = np.random.default_rng(0).uniform(0, 6, (n_trials, 1, n_units))
    return np.sin(np.arange(n_times)[:, None] / 6 + phases)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_time_is_found_on_any_axis_and_any_order_can_be_chosen(tmp_path, order):
    np.save(tmp_path / "a.npy", waves().transpose(order))
    opened = read(tmp_path / "a.npy")
    axes = next(option for option in trial_options(opened) if option.name == "axes")
    assert "40 times" in axes.choices[axes.default]
    names = ",".join(("trial", "time", "unit")[axis] for axis in order)
    dataset = as_trials(opened, options={"axes": names})
    np.testing.assert_array_equal(measured(dataset), waves().reshape(-1, 7))
    assert raster(dataset, 0) is None


def test_padded_counts_with_labels(tmp_path):
    counts = np.random.default_rng(0).poisson(1, (6, 30, 5)).astype(float)
    counts[2, 20:] = np.nan
    np.savez(tmp_path / "a.npz", counts=counts, side=np.array(list("LRLRLR")))
    dataset = as_trials(read(tmp_path / "a.npz"))
    trials = dataset.trials
    assert np.diff(trials.starts).tolist() == [30, 30, 20, 30, 30, 30]
    assert trials.conditions.names == ("L", "R")
    np.testing.assert_allclose(trials.unsmoothed[trials.rows_of(2), :5] ** 2, counts[2, :20])
    assert len(raster(dataset, 2)[0]) == np.nansum(counts[2])


@pytest.mark.parametrize(("name", "factor"), [("time", 1), ("time", 1000), ("time_ms", 1000)])
def test_a_table_of_spikes(name, factor):
    spikes = [(9, "b", 12, 0.3), (4, "a", 3, 0.05), (4, "a", 12, 0.3), (9, "b", 3, 0.45)]
    spikes += [(4, "a", 12, 0.31), (9, "b", 3, 0.0)]
    rows = [(*spike[:3], spike[3] * factor) for spike in spikes]
    dataset = as_trials(table(f"trial,condition,unit,{name}", rows), None, RAW | {"bin_ms": 100})
    assert [column.name for column in dataset.columns[3:]] == ["unit 3", "unit 12"]
    assert dataset.trials.numbers.tolist() == [4, 9]
    assert [dataset.cell(row, dataset.columns[1]) for row in (0, 5)] == ["a", "b"]
    expected = [[1, 0, 0, 0, 0, 1, 0, 0, 0, 1], [0, 0, 0, 2, 0, 0, 0, 0, 1, 0]]
    assert measured(dataset).T.tolist() == expected


def test_a_short_trial_of_spikes_is_not_padded_with_silence():
    rows = [(trial, 1, step / 100) for trial, n in ((1, 100), (2, 51)) for step in range(n)]
    dataset = as_trials(table("trial,unit,time", rows), None, RAW)
    assert np.diff(dataset.trials.starts).tolist() == [50, 25]
    assert set(measured(dataset).ravel()) == {2}


def test_channels_with_gaps_missing_rows_and_an_event():
    rows = [
        (trial, step / 10, trial / 10, "" if step == 2 else trial * 100 + step, step / 2)
        for step in (5, 4, 2, 1, 0)
        for trial in (1, 2)
    ]
    dataset = as_trials(table("trial,time,go_time,knee,hip", rows))
    assert [column.name for column in dataset.columns[3:]] == ["knee", "hip"]
    np.testing.assert_allclose(measured(dataset)[:, 0], [*range(100, 106), *range(200, 206)])
    np.testing.assert_allclose(dataset.trials.times_s[[0, 6]], [-0.1, -0.2])
    assert any("Filled 6 gaps" in note for note in dataset.notes)


def test_trial_numbers_may_start_again_for_each_subject():
    rows = [(who, 1, step, step + 0.5, 2.5) for who in ("ann", "bo") for step in range(5)]
    assert len(as_trials(table("subject,trial,time,x,y", rows)).trials) == 2


def test_uneven_times_are_interpolated():
    times = [0, 0.1, 0.23, 0.3, 0.37, 0.5]
    dataset = as_trials(table("time,x,y", [(time, 2 * time, 1.5) for time in times]))
    np.testing.assert_allclose(measured(dataset)[:, 0], 2 * dataset.trials.times_s, atol=1e-8)


def test_dates_are_a_clock():
    rows = [(f"2024-03-01 10:0{minute}:00", minute + 0.5, 1.5) for minute in range(5)]
    dataset = as_trials(table("when,x,y", rows))
    assert dataset.trials.times_s.tolist() == [0, 60, 120, 180, 240]


def test_a_table_with_only_a_time_column_keeps_its_values():
    spring = sample("spring").load()
    np.testing.assert_array_equal(measured(as_trials(spring)), measured(spring))


def test_a_recording_is_one_trial_of_means():
    values = np.random.default_rng(0).normal(size=(1000, 2))
    columns = (Column("Fz", slot=0), Column("Cz", slot=1))
    dataset = as_trials(Dataset("eeg", values, columns, signal=Signal(500, False)))
    np.testing.assert_allclose(measured(dataset), values.reshape(100, 10, 2).mean(axis=1))


@pytest.mark.parametrize("key", ["iris", "digits"])
def test_other_data_is_told_what_is_needed(key):
    dataset = sample(key).load()
    assert not could_be_trials(dataset)
    assert trial_options(dataset) == ()
    with pytest.raises(InputError, match="a time column"):
        as_trials(dataset)


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("time,x", [(0, 1.5), (1, 2.5), (1, 3.5)], "Row 3 repeats a time"),
        ("time,x", [(0, 1.5), (1, 2.5), (2, 3.5), (1e8, 1)], "Split the table"),
        ("unit,time,rate", [(1, 0.1, 2.5), (2, 0.1, 3.5)], "each row must be one spike"),
        ("cell,time,x", [(c, t, t / 3) for c in "ab" for t in range(4)], "must be one spike"),
        ("unit,time_s", [(1, 0.1), (2, 1e8)], "Use wider bins"),
    ],
)
def test_tables_that_do_not_fit(header, rows, message):
    with pytest.raises(InputError, match=message):
        as_trials(table(header, rows))


def test_numbers_that_start_again_split_trials_of_spikes_but_a_typing_slip_does_not():
    header = "trial,condition,unit,time"
    rows = [(1, side, 1, step / 20) for side in ("left", "right") for step in range(20)]
    assert len(as_trials(table(header, rows)).trials) == 2
    with pytest.raises(InputError, match="Row 41 differs"):
        as_trials(table(header, [*rows, (1, "RIGHT", 1, 0.5)]))
