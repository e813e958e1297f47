"""The sound devices that PortAudio found when it was first used, and streams on them."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from engine.core.errors import InputError

# Callbacks wait for the GIL, so they need more slack than PortAudio's defaults leave.
BLOCK_S = 0.04
LATENCY_S = 0.2
_LOST_AFTER_S = 3.0


class SoundError(InputError):
    """Sound cannot be played or recorded. The message says why, in words meant for the user."""


@dataclass(frozen=True)
class Device:
    """`channels` is the most that it offers, and `rate_hz` the rate that it prefers."""

    index: int
    name: str
    channels: int
    rate_hz: float


def portaudio() -> Any:
    """The module sounddevice, imported on first use."""
    try:
        return import_module("sounddevice")
    except Exception as error:  # its own PortAudioError cannot be named if the import fails
        raise SoundError(
            f"Sound cannot be played or recorded: {error}. PortAudio is needed; on Debian and "
            "Ubuntu it is the package libportaudio2."
        ) from error


def output_devices() -> list[Device]:
    """The default comes first. Raises `SoundError` without PortAudio."""
    return _devices("output")


def input_devices() -> list[Device]:
    """The default comes first. Raises `SoundError` without PortAudio."""
    return _devices("input")


def _devices(direction: str) -> list[Device]:
    sounddevice = portaudio()
    devices = [
        Device(found["index"], found["name"], channels, found["default_samplerate"])
        for found in sounddevice.query_devices()
        if (channels := found[f"max_{direction}_channels"])
    ]
    default = sounddevice.default.device[direction]
    return sorted(devices, key=lambda device: device.index != default)


def open_stream(
    kind: Any,
    device: Device,
    channels: int,
    rates_hz: Iterable[float],
    callback: Callable[..., None],
) -> Any:
    """A float32 stream of class `kind`, not yet started, at the first rate that is accepted."""
    for rate_hz in dict.fromkeys(rates_hz):
        try:
            return kind(
                samplerate=rate_hz,
                blocksize=round(BLOCK_S * rate_hz),
                device=device.index,
                channels=channels,
                dtype="float32",
                latency=LATENCY_S,
                callback=callback,
            )
        except portaudio().PortAudioError as error:
            refusal = _refusal(device, error)
    raise refusal


def start_stream(stream: Any, device: Device) -> None:
    try:
        stream.start()
    except portaudio().PortAudioError as error:
        stream.close()
        raise _refusal(device, error) from error


def is_running(stream: Any, called_s: float) -> bool:
    """False once a stream has failed, or has not called back for long since `called_s`."""
    try:
        return bool(stream.active) and time.monotonic() - called_s < _LOST_AFTER_S
    except portaudio().PortAudioError:
        return False


def _refusal(device: Device, error: Exception) -> SoundError:
    cause = str(error.args[0]).rpartition(": ")[2]
    return SoundError(
        f"The sound device “{device.name}” cannot be opened ({cause}). It may be unplugged, or "
        "in use by another program."
    )
