"""Long recordings in the window: time, memory, zooming, and playback while a fit runs.

Run as `python -m tests.benchmarks.listening`, with a display.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from engine.samples.party import Party, built_in_voices, mix, random_mixing
from engine.signals.resample import resample
from engine.signals.room_simulation import default_room
from engine.signals.separation import pick_channels, separate
from gui.tabs.separate.lanes import duration_s, show_span
from tests.benchmarks.screen import frames_per_second, open_window, settle, watch_stalls
from tests.benchmarks.timing import machine, peak_bytes
from tests.gui.pulse import SoundServer

RATE_HZ = 44_100


def recording(in_room, seconds, n_voices=4, seed=3):
    """A microphone for each voice. Each voice loops at its own period, so no moment repeats."""
    voices = tuple(
        replace(
            voice,
            samples=np.resize(voice.samples[7001 * order :], seconds * int(voice.rate_hz)),
        )
        for order, voice in enumerate(built_in_voices()[:n_voices])
    )
    shape = n_voices, n_voices
    mixing, room = (None, default_room(*shape)) if in_room else (random_mixing(*shape, seed), None)
    mixed = mix(Party(voices, mixing, room))
    return 0.9 * np.transpose(
        [resample(each, mixed.signal.rate_hz, RATE_HZ) for each in mixed.values.T]
    )


def zoom_rate(window, view):
    whole_s = duration_s(window.session)

    def zoom(frame):
        length_s = whole_s * 0.9 ** abs(frame % 160 - 80)
        show_span(window.session, (whole_s - length_s) / 2, length_s)

    return frames_per_second(view.viewport(), zoom)


def measure(window, path):
    with watch_stalls() as opening:
        window.opener.open_paths([path])
        settle(window)
    panel = window.workspace.ica.content.listening
    panel.transport.play.click()
    with watch_stalls() as fitting:
        window.workspace.sidebar.separation.separate.click()
        settle(window)
    assert panel.sources.lanes and panel.transport.player.playing
    dropouts = panel.transport.player.dropouts
    panel.transport.play.click()
    dataset = window.session.dataset
    memory = peak_bytes(lambda: separate(pick_channels(dataset, dataset.roles), {}))
    stall_ms = max(opening.worst_ms, fitting.worst_ms)
    print(
        f"{path.stem}: opened in {opening.seconds:.1f} s, separated in {fitting.seconds:.1f} s "
        f"with {memory / 1e6:.0f} MB, longest stall {stall_ms:.0f} ms, "
        f"{dropouts} dropouts, zooming at {zoom_rate(window, panel.sources):.0f} frames a second"
    )


def main():
    print(machine())
    server = SoundServer()
    server.start()
    try:
        with tempfile.TemporaryDirectory() as folder, open_window() as window:
            for in_room in (False, True):
                for minutes in (1, 10):
                    path = Path(folder, f"{'room' if in_room else 'no delay'}, {minutes} min.wav")
                    soundfile.write(path, recording(in_room, 60 * minutes), RATE_HZ)
                    measure(window, path)
    finally:
        server.stop()


if __name__ == "__main__":
    main()
