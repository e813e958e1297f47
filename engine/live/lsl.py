"""Streams of Lab Streaming Layer. Nothing touches the network until `find_streams` is called."""

import time
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.live.source import Chunk, Source, SourceLost, numbered_channels

SEARCH_S = 1.0
RETRY_SEARCH_S = 0.5
CONNECT_S = 2.0
BUFFER_S = 30
# A sender whose computer died never closes the connection, so a long silence counts as a loss.
LONGEST_SILENCE_S = 10.0
_PULLED_VALUES = 1 << 19
_DTYPES = {1: "f4", 2: "f8", 4: "i4", 5: "i2", 6: "i1", 7: "i8"}  # by LSL's channel format


@dataclass(frozen=True)
class Advert:
    """What a stream says of itself, and what it is known again by when it returns."""

    name: str
    kind: str
    host: str
    source_id: str
    n_channels: int
    rate_hz: float
    channel_format: int


def find_streams() -> list[Advert]:
    return sorted(_search(SEARCH_S), key=lambda advert: (advert.name, advert.host))


def _pylsl() -> Any:
    try:
        return import_module("pylsl")
    except ImportError:
        raise InputError(
            "Lab Streaming Layer needs the package pylsl. Install Eigenlens with its extra “lsl”."
        ) from None
    except (RuntimeError, OSError) as error:
        raise InputError(f"pylsl could not load its library, liblsl: {error}") from error


def _search(wait_s: float) -> dict[Advert, Any]:
    return {
        Advert(
            info.name(),
            info.type(),
            info.hostname(),
            info.source_id(),
            info.channel_count(),
            info.nominal_srate(),
            info.channel_format(),
        ): info
        for info in _pylsl().resolve_streams(wait_s)
    }


class DropCounter:
    """Finds missing samples from their time stamps, within two windows of the loss.

    Stamps jitter, but are only ever late. So a loss is a lasting rise in the least lag behind the
    nominal rate, beyond what the scatter of the stamps and the drift of the clock explain.
    """

    WINDOW_S = 0.5
    SCATTERS = 6

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._window = max(round(self.WINDOW_S * rate_hz), 8)
        self._stamps_s: Floats = np.empty(0)
        self._n_counted = 0
        self._before: tuple[float, float] | None = None

    def count(self, stamps_s: Floats) -> int:
        self._stamps_s = np.concatenate([self._stamps_s, stamps_s])
        n_dropped = 0
        while len(self._stamps_s) >= self._window:
            window, self._stamps_s = np.split(self._stamps_s, [self._window])
            lags = window * self._rate_hz - (self._n_counted + np.arange(self._window))
            self._n_counted += self._window
            least, scatter = float(lags.min()), float(np.median(np.abs(lags - np.median(lags))))
            if self._before:
                rise = least - self._before[0]
                if 0.5 + self.SCATTERS * min(scatter, self._before[1]) < rise < np.inf:
                    n_dropped += round(rise)
            self._before = least, scatter
        return n_dropped


class LslSource(Source):
    def __init__(self, advert: Advert) -> None:
        if advert.channel_format not in _DTYPES:
            raise InputError(f"The stream “{advert.name}” sends text, not numbers.")
        if not 0 < advert.rate_hz < np.inf:
            raise InputError(f"The stream “{advert.name}” has no regular rate.")
        sent = np.dtype(_DTYPES[advert.channel_format])
        names = numbered_channels(advert.n_channels)
        super().__init__(advert.name, advert.rate_hz, names, np.result_type(sent, np.float32))
        self._advert = advert
        self._buffer = np.empty((_PULLED_VALUES // len(names), len(names)), sent)
        self._drops = DropCounter(advert.rate_hz)
        self._inlet: Any = None
        self._polled_s = self._heard_s = 0.0

    def read(self) -> Chunk | None:
        errors = _pylsl().util
        try:
            if self._inlet is None:
                self._connect()
            # Samples came at some time after the last poll, so the delay is never understated.
            arrived_s, self._polled_s = self._polled_s, time.monotonic()
            _, stamps_s = self._inlet.pull_chunk(0.0, len(self._buffer), self._buffer)
        except (errors.LostError, errors.TimeoutError):
            raise self._lost() from None
        if not len(stamps_s):
            if self._polled_s - self._heard_s > LONGEST_SILENCE_S + 3 / self.rate_hz:
                raise self._lost()
            return None
        self._heard_s = self._polled_s
        samples = self._buffer[: len(stamps_s)].astype(self.dtype)
        return Chunk(samples, arrived_s, self._drops.count(np.asarray(stamps_s)))

    def close(self) -> None:
        self._inlet = None  # pylsl disconnects as the inlet is destroyed

    def _connect(self) -> None:
        if (info := _search(RETRY_SEARCH_S).get(self._advert)) is None:
            raise self._lost()
        # liblsl's own recovery is silent, and works only for streams that have a source id.
        inlet = _pylsl().StreamInlet(info, max_buflen=BUFFER_S, recover=False)
        labels = inlet.info(CONNECT_S).get_channel_labels() or ()
        if len(labels) == len(self.channel_names):
            pairs = zip(labels, self.channel_names, strict=True)
            self.channel_names = tuple(label or name for label, name in pairs)
        inlet.open_stream(CONNECT_S)
        self._inlet = inlet
        self._polled_s = self._heard_s = time.monotonic()

    def _lost(self) -> SourceLost:
        self.close()
        return SourceLost(f"The stream “{self.name}” has disappeared.")
