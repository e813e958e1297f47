"""A private PulseAudio, through which tests hear what is played and speak into the microphones.

Importing this module points PortAudio and PulseAudio's clients away from every real device.
"""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

RATE_HZ = 48_000
MICROPHONE_MAP = "front-left,front-right,rear-left,rear-right"
N_MICROPHONES = 4

# Not pytest's folder: this is needed before any fixture, and a socket's path must be short.
FOLDER = Path(tempfile.mkdtemp(prefix="eigenlens-pulse-"))
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)

ALSA_CONFIG = """
pcm.default { type pulse }
ctl.default { type pulse }
pcm.spare { type pulse; device spare }
"""

assert "sounddevice" not in sys.modules, "PortAudio was started before it could be confined"
(FOLDER / "alsa.conf").write_text(ALSA_CONFIG)
(FOLDER / "client.conf").write_text("autospawn = no\n")
os.environ |= {
    "ALSA_CONFIG_PATH": str(FOLDER / "alsa.conf"),
    "PULSE_SERVER": f"unix:{FOLDER / 'socket'}",
    "PULSE_CLIENTCONFIG": str(FOLDER / "client.conf"),
    "PULSE_COOKIE": str(FOLDER / "cookie"),
    "JACK_NO_START_SERVER": "1",
    "JACK_DEFAULT_SERVER": FOLDER.name,
}


def wait_until(condition, timeout_s=10):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def _raw(channels, rate_hz):
    return ["--raw", "--format=float32le", f"--channels={channels}", f"--rate={rate_hz}"]


class Capture:
    """What an output has played since the capture began, at `rate_hz`."""

    def __init__(self, path, rate_hz):
        self.path = path
        self.rate_hz = rate_hz

    @property
    def samples(self):
        """(n_frames,): the left channel, with the silence before and after the sound."""
        return np.fromfile(self.path, "<f4", self.path.stat().st_size // 8 * 2)[::2]

    @property
    def sound(self):
        """`samples` from the first that is not silent to the last."""
        return np.trim_zeros(self.samples)

    def wait_for_silence(self):
        """Until some sound has come, and 0.3 s of silence after it."""
        n_quiet = round(0.3 * self.rate_hz)
        wait_until(lambda: (heard := self.samples).any() and not heard[-n_quiet:].any())


class SoundServer:
    """The default output, an output named "spare", and a default input of four channels."""

    rate_hz = RATE_HZ

    def start(self):
        sink = f"module-null-sink format=float32le rate={RATE_HZ} norewinds=1"
        script = FOLDER / "server.pa"
        script.write_text(
            f"load-module {sink} sink_name=speakers channels=2\n"
            f"load-module {sink} sink_name=spare channels=2\n"
            f"load-module {sink} sink_name=microphones channels={N_MICROPHONES} "
            f"channel_map={MICROPHONE_MAP}\n"
            "set-default-sink speakers\n"
            "set-default-source microphones.monitor\n"
            f"load-module module-native-protocol-unix socket={FOLDER}/socket auth-anonymous=1\n"
        )
        private = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(FOLDER))
        no_bus = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={FOLDER / 'no-bus'}"}
        flags = ["--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no", "--high-priority=no"]
        self._process = subprocess.Popen(
            ["pulseaudio", "-n", "-F", script, "--daemonize=no", "--disable-shm=yes", *flags],
            env=os.environ | private | no_bus,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: subprocess.run(["pactl", "info"], capture_output=True).returncode == 0)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    @contextmanager
    def unplugged(self):
        """Every device vanishes, and is back after the block."""
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def capture(self, output="speakers", rate_hz=RATE_HZ):
        """Yields a `Capture`. A track at 48 kHz, captured at 48 kHz, comes back bit for bit."""
        path = FOLDER / f"capture-{time.monotonic_ns()}.raw"
        command = ["parec", f"--device={output}.monitor", "--latency-msec=20", *_raw(2, rate_hz)]
        with path.open("wb") as file, subprocess.Popen(command, stdout=file) as process:
            try:
                wait_until(lambda: path.stat().st_size > 0)
                yield Capture(path, rate_hz)
            finally:
                process.terminate()

    @contextmanager
    def feed(self, samples, rate_hz=RATE_HZ):
        """Plays `samples` (n_frames, up to 4) once into the first microphones; the rest are silent.

        Yields a function that says whether all of it has been played.
        """
        channels = np.zeros((len(samples), N_MICROPHONES), "<f4")
        channels[:, : samples.shape[1]] = samples
        path = FOLDER / f"feed-{time.monotonic_ns()}.raw"
        channels.tofile(path)
        target = ["--device=microphones", f"--channel-map={MICROPHONE_MAP}", "--latency-msec=300"]
        with subprocess.Popen(["pacat", *target, *_raw(N_MICROPHONES, rate_hz), path]) as process:
            try:
                yield lambda: process.poll() is not None
            finally:
                process.terminate()


@cache
def running_server():
    """One for the process, however many conftest files import the fixture."""
    server = SoundServer()
    atexit.register(server.stop)
    server.start()
    # PortAudio lists devices once, and an earlier test may have started it with none.
    if sounddevice := sys.modules.get("sounddevice"):
        sounddevice._terminate()
        sounddevice._initialize()
    return server


@pytest.fixture(scope="session")
def sound_server():
    if sys.platform != "linux" or not all(map(shutil.which, ("pulseaudio", "pacat", "pactl"))):
        pytest.skip("needs pulseaudio, pulseaudio-utils and libasound2-plugins")
    return running_server()
