"""The Live tab, driven as a user would."""

import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from engine.live import stream as streams
from engine.live.paced import Simulation
from engine.live.source import SourceLost
from engine.samples.reaching import ReachingStream
from gui.audio.devices import input_devices
from gui.tabs.live import controls
from gui.tabs.live.tab import envelope, trail
from tests.gui.pulse import RATE_HZ
from tests.gui.streaming import choose, keep, open_live, start, wait_for_samples, wait_for_status
from tests.gui.user import (
    as_text,
    click,
    drag,
    has_colour,
    open_sample,
    open_tab,
    paste,
    pick,
    pixels,
    wait_until,
)


@pytest.fixture
def live(window):
    return open_live(window)


@pytest.fixture
def faulty(monkeypatch):
    """Set its `fault` to make the simulation misbehave."""

    class Faulty(Simulation):
        fault = ""

        def read(self):
            chunk = super().read()
            if self.fault == "lost":
                raise SourceLost("The cable is out.")
            if self.fault == "broken":
                raise MemoryError
            if chunk and self.fault == "nan":
                chunk.samples[:, 2] = np.inf
            if chunk and self.fault == "blank":
                chunk.samples[:] = np.nan
            return None if self.fault == "stalled" else chunk

    monkeypatch.setattr(controls, "Simulation", Faulty)
    return Faulty


def test_the_simulation_moves_and_can_be_orbited(live, session):
    start(live)
    head, yaw_deg = live.stage.head, live.stage.camera.yaw_deg
    wait_until(lambda: live.stage.head != head)
    drag(live.stage, [QPointF(300, 200), QPointF(380, 200)])
    assert live.stage.camera.yaw_deg == pytest.approx(yaw_deg + 32)
    click(live.space.buttons[False])
    wait_until(lambda: live.stage.camera.lift == 0)
    figures = live.controls.metrics
    wait_until(lambda: figures["Rate"].text() == "100 Hz")
    assert figures["Delay"].text().endswith(" ms")
    assert figures["Dropped"].text() == "0"
    assert figures["Captured"].text().endswith("of 600 s")
    click(live.controls.pause)
    picture = pixels(live.stage)
    x, y = np.round(live.stage.head).astype(int)
    assert has_colour(picture, session.theme.accent)[y, x]
    traces = pixels(live.traces)
    assert all(has_colour(traces, session.theme.group(axis), 70).any() for axis in range(3))


def test_a_pause_loses_nothing_and_the_capture_opens_as_data(live, qtbot):
    stream = start(live)
    click(live.controls.pause)
    qtbot.wait(100)
    held = stream.capture.seconds
    qtbot.wait(200)
    assert (stream.capture.seconds, live.controls.pause.text()) == (held, "Resume")
    click(live.controls.pause)
    wait_for_samples(live, 20)
    dataset = keep(live)
    assert (dataset.signal.rate_hz, dataset.signal.audible) == (100, False)
    expected = ReachingStream(50, 100.0, 0).next(dataset.n_rows)
    assert dataset.values == pytest.approx(expected, rel=1e-6)
    assert "simulated" in dataset.notes[0]
    assert f"paused near {held:.1f} s" in dataset.notes[1]


def test_axes_freeze_and_adapt_again(live):
    stream = start(live)
    click(live.controls.axes.buttons[True])
    wait_until(lambda: stream.fit.frozen)
    axes = stream.fit.axes
    wait_for_samples(live, 20)
    assert stream.fit.axes is axes
    pick(live.controls.forgetting, "2 s")
    assert stream.fit.moments.forgetting_s == 2
    click(live.controls.axes.buttons[False])
    wait_until(lambda: not np.allclose(stream.fit.axes, axes))


def test_axes_that_start_frozen_are_learnt_first(live, monkeypatch):
    monkeypatch.setattr(streams, "CALIBRATION_S", 1.0)
    click(live.controls.axes.buttons[True])
    stream = start(live)
    wait_for_status(live, "Learning the axes")
    wait_until(lambda: stream.fit.frozen)
    assert stream.capture.seconds >= 1


def test_every_fault_is_reported_and_outlived(faulty, live, window):
    start(live)
    for fault, words in (
        ("stalled", "has sent nothing for 1 s"),
        ("lost", "The cable is out. Waiting"),
        ("blank", "on every channel"),
        ("nan", "arriving on Channel 3."),
    ):
        faulty.fault = fault
        wait_for_status(live, words)
    faulty.fault = ""
    wait_for_status(live, "50 channels at 100 Hz")
    assert np.isfinite(live.stage.head).all()
    dataset = keep(live)
    notes = " ".join(dataset.notes)
    assert "The source was lost near" in notes
    assert "mean replaced" in notes
    assert np.isfinite(dataset.values).all()
    pixels(window)
    open_tab(window.workspace.tabs, window.workspace.explore)
    assert np.isfinite(window.session.result.scores).all()


def test_a_failure_ends_the_stream_but_keeps_the_capture(faulty, live, window):
    start(live)
    faulty.fault = "broken"
    wait_until(window.banner.isVisible)
    assert live.controls.start.text() == "Start"
    assert keep(live).n_rows >= 50


def test_a_timed_table_of_two_columns_is_replayed_flat(live, window):
    choose(live, "replay")
    assert not live.controls.start.isEnabled()
    values = np.random.default_rng(0).normal(size=(400, 2)).round(4)
    paste(window, as_text({"time_ms": 5 * np.arange(400), "a": values[:, 0], "b": values[:, 1]}))
    open_live(window)
    start(live)
    assert (live.feed.titles, live.space.value) == (["PC1", "PC2"], False)
    dataset = keep(live)
    assert dataset.signal.rate_hz == 200
    assert np.array_equal(dataset.values[:100], values[:100])


def test_trials_are_replayed_at_the_rate_of_their_bins(window):
    open_sample(window, "reaching")
    trials, live = window.session.dataset, open_live(window)
    start(live)
    dataset = keep(live)
    assert dataset.signal.rate_hz == 1 / trials.trials.bin_s
    assert np.array_equal(dataset.values, trials.values[: dataset.n_rows, trials.starting_slots])
    assert set(trials.notes) < set(dataset.notes)


def test_a_hidden_stream_is_kept_but_not_drawn_and_ends_with_the_window(wine, live, window, qtbot):
    stream = start(live)
    open_tab(window.workspace.tabs, window.workspace.data)
    snapshot, seconds = live.feed.snapshot, stream.capture.seconds
    wait_until(lambda: stream.capture.seconds > seconds + 0.3)
    assert live.feed.snapshot is snapshot
    open_live(window)
    wait_for_samples(live, 30)
    window.close()
    assert "live" not in [thread.name for thread in threading.enumerate()]


def test_lsl_is_left_alone_until_asked_and_its_absence_is_explained(live, monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    choose(live, "lsl")
    assert "Press Find streams" in live.controls.status.text()
    click(live.controls.choice.search)
    assert "needs the package pylsl" in live.controls.status.text()
    assert not live.controls.start.isEnabled()


def test_sound_comes_in_bit_for_bit_and_again_after_unplugging(sound_server, live, monkeypatch):
    device = replace(input_devices()[0], rate_hz=RATE_HZ)
    monkeypatch.setattr(controls, "input_devices", lambda: [device])
    choose(live, "sound")
    live.controls.choice.channels.setValue(4)
    start(live)
    with sound_server.unplugged():
        wait_for_status(live, "Waiting for it to return")
    wait_for_status(live, "4 channels at 48,000 Hz")
    sound = np.random.default_rng(0).uniform(-0.5, 0.5, (RATE_HZ // 4, 4)).astype(np.float32)
    with sound_server.feed(sound) as is_over:
        wait_until(is_over)
    wait_for_samples(live, RATE_HZ // 2)
    dataset = keep(live)
    assert dataset.signal.audible
    assert np.array_equal(dataset.values[dataset.values.any(axis=1)], sound)


def test_thinning_keeps_peaks_and_breaks():
    latents = np.zeros((1000, 3))
    latents[333], latents[604] = 7, np.nan
    assert envelope(latents, 5003, 20)[1].max() == 7
    assert np.isnan(trail(latents, 5003, 1000, 50, 0)[0]).sum() == 1
    assert np.nanmax(trail(latents, 5003, 1000, 1000, 3)) == pytest.approx(1)
