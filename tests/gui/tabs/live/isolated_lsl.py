"""The Live tab against real pylsl outlets. Only test_live_lsl.py may run this."""

import os
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from tests.gui.streaming import choose, keep, open_live, wait_for_status
from tests.gui.user import click, wait_until

if os.environ.get("OUTER_NETWORK") in (None, str(Path("/proc/self/ns/net").readlink())):
    pytest.skip("must have a network namespace of its own", allow_module_level=True)

pylsl = import_module("pylsl")
RATE_HZ = 500
LABELS = ["Fz", "Cz", "Pz", "Oz"]


@pytest.mark.parametrize(("kind", "source_id"), [("float32", "amplifier"), ("int16", "")])
def test_a_stream_is_found_stalls_drops_disappears_and_returns(window, kind, source_id):
    samples = (1000 * np.random.default_rng(0).normal(size=(3000, 4))).astype(kind)
    stamps_s = pylsl.local_clock() + np.arange(len(samples)) / RATE_HZ
    sent = []

    def open_outlet():
        info = pylsl.StreamInfo("Bob's EEG", "EEG", 4, RATE_HZ, kind, source_id)
        info.set_channel_labels(LABELS)
        return pylsl.StreamOutlet(info)

    def send(outlet, rows):
        wait_until(outlet.have_consumers)
        for row in rows:
            outlet.push_sample(samples[row].tolist(), stamps_s[row])
        sent.extend(rows)
        wait_until(lambda: len(live.feed.stream.capture.ring) == len(sent))

    live = open_live(window)
    choose(live, "lsl")
    click(live.controls.choice.search)
    assert "No stream was found" in live.controls.status.text()
    outlet = open_outlet()
    click(live.controls.choice.search)
    assert live.controls.choice.which.currentText().startswith("Bob's EEG")
    click(live.controls.start)
    send(outlet, range(1000))
    wait_until(lambda: live.stage.head)
    wait_for_status(live, "has sent nothing")
    assert live.controls.metrics["Dropped"].text() == "0"
    send(outlet, range(1037, 2000))
    wait_until(lambda: live.controls.metrics["Dropped"].text() == "37")
    del outlet
    wait_for_status(live, "has disappeared")
    outlet = open_outlet()
    send(outlet, range(2100, 3000))
    wait_until(lambda: live.controls.metrics["Dropped"].text() == "137")
    dataset = keep(live)
    assert [column.name for column in dataset.columns] == LABELS
    assert dataset.signal.rate_hz == RATE_HZ
    assert np.array_equal(dataset.values, samples[sent])
    assert "The source was lost near 3.9 s" in " ".join(dataset.notes)
    window.close_without_asking()
    wait_until(lambda: not outlet.push_sample([0] * 4) and not outlet.have_consumers())
