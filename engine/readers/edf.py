"""EDF, EDF+ and BDF recordings, in physical units."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Floats, read_only
from engine.core.errors import InputError
from engine.core.notes import did
from engine.core.progress import SILENT, Progress
from engine.core.threads import spans
from engine.core.wording import count, listing
from engine.data.dataset import Column, Dataset, Role, Signal
from engine.data.names import unique_names
from engine.signals.edf_file import (
    BDF_MARK,
    BLOCK_BYTES,
    HEADER_BYTES,
    RECORD_COUNT,
    Channel,
    EdfFile,
    number_of,
    parse_channels,
    text_of,
)

SINGLE_PRECISION_STEPS = 1 << 17  # up to here, float32 holds a value to a hundredth of a step
BIOSEMI_TRIGGER_BITS = 0xFFFF  # the higher ones report on the amplifier
_ONSET = re.compile(rb"[+-]\d+(\.\d*)?")


def read(path: Path, progress: Progress = SILENT) -> Dataset:
    with path.open("rb") as stream:
        header = _read_header(stream)
        channels = parse_channels(header)
        signals = [each for each in channels if each.per_record and not each.holds_annotations]
        if all(each.holds_triggers for each in signals):
            raise InputError("it holds annotations or triggers, but no signals.")
        record_s = number_of(header[244:252], "duration of a record")
        if record_s <= 0:
            raise InputError(f"its header is damaged: a record lasts {record_s:g} s.")
        n_bytes, record_bytes = path.stat().st_size - len(header), channels[-1].place.stop
        n_records, notes = _record_count(header, n_bytes, record_bytes, record_s)
        records = _read_records(stream, n_records, record_bytes, progress.part(0, 0.3))
    sizes = Counter(each.per_record for each in signals if not each.holds_triggers)
    size = max(sizes, key=lambda each: (sizes[each], each))
    file = EdfFile(header, records, tuple(each for each in signals if each.per_record == size))
    names, renamed = unique_names([each.label for each in file.shown])
    columns = tuple(
        Column(name, Role.LABEL, "triggers", slot)
        if channel.holds_triggers
        else Column(name, slot=slot)
        for slot, (name, channel) in enumerate(zip(names, file.shown, strict=True))
    )
    notes += [*renamed, *_channel_notes(signals, size, record_s)]
    notes += _pause_note(file, channels, record_s)
    values = read_only(_physical_values(file, progress.part(0.3, 1)))
    signal = Signal(size / record_s, audible=False, header=file)
    return Dataset(path.name, values, columns, tuple(notes), signal)


def _read_header(stream: BinaryIO) -> bytes:
    header = stream.read(HEADER_BYTES)
    if header[:8] != BDF_MARK and text_of(header[:8]) != "0":
        raise InputError("it is not an EDF or BDF file.")
    n_channels = int(number_of(header[252:], "number of channels"))
    if not 0 < n_channels < 10_000:
        raise InputError(f"its header is damaged: it has {n_channels} channels.")
    header += stream.read(n_channels * HEADER_BYTES)
    if len(header) < (n_channels + 1) * HEADER_BYTES:
        raise InputError("the file is cut short within its header.")
    return header


def _record_count(
    header: bytes, n_bytes: int, record_bytes: int, record_s: float
) -> tuple[int, list[str]]:
    """The records to read. A recorder that was never stopped leaves a count of -1, or 0."""
    stated = int(number_of(header[RECORD_COUNT], "number of records"))
    whole = n_bytes // record_bytes
    if whole == 0:
        raise InputError("the file ends before its first whole record.")
    if stated > whole:
        lengths = f"{whole * record_s:,g} s of {stated * record_s:,g} s"
        return whole, [f"The file is cut short: {lengths} could be read."]
    n_records = stated if stated > 0 else whole
    spare = n_bytes - n_records * record_bytes
    return n_records, [
        did(f"Left out {count(spare, 'byte')} after the last record.")
    ] if spare else []


def _read_records(
    stream: BinaryIO, n_records: int, record_bytes: int, progress: Progress
) -> NDArray[np.uint8]:
    content = np.empty(n_records * record_bytes, np.uint8)
    for cut in spans(len(content), BLOCK_BYTES):
        progress(cut.start / len(content))
        content[cut] = np.frombuffer(stream.read(cut.stop - cut.start), np.uint8)
    return read_only(content.reshape(n_records, record_bytes))


def _physical_values(file: EdfFile, progress: Progress) -> Floats:
    steps = max(max(map(abs, each.physical)) / abs(each.gain) for each in file.shown)
    single = file.suffix == ".edf" and steps <= SINGLE_PRECISION_STEPS
    blocks = file.blocks()
    shape = (len(file.shown), blocks[-1][1].stop)
    values: Floats = np.empty(shape, np.float32 if single else np.float64)
    for records, rows in blocks:
        progress(records.start / len(file.records))
        for slot, channel in enumerate(file.shown):
            stored = file.stored(records, channel)
            if file.suffix == ".bdf" and channel.label == "Status":
                values[slot, rows] = stored & BIOSEMI_TRIGGER_BITS
            else:
                values[slot, rows] = stored * channel.gain + channel.offset
    return values.T


def _channel_notes(signals: Sequence[Channel], size: int, record_s: float) -> list[str]:
    notes = []
    if others := [each for each in signals if each.per_record != size]:
        named = listing([f"{each.label} ({each.per_record / record_s:g} Hz)" for each in others])
        notes.append(
            f"Left out, as the other channels run at {size / record_s:g} Hz: {named}. "
            "A saved copy keeps them as they are."
        )
    if raw := [each.label for each in signals if each.per_record == size and not each.calibrated]:
        notes.append(f"The file gives no range for {listing(raw)}, so the values have no unit.")
    return notes


def _pause_note(file: EdfFile, channels: Sequence[Channel], record_s: float) -> list[str]:
    """In a discontinuous file, each record's annotations start with its time."""
    clock = next((each for each in channels if each.holds_annotations), None)
    if clock is None or file.header[195:197] != b"+D":
        return []
    stamps = (_ONSET.match(record.tobytes()) for record in file.records[:, clock.place])
    onsets = np.array([float(stamp[0]) if stamp else np.nan for stamp in stamps])
    pauses = np.diff(onsets) - record_s
    pauses = pauses[pauses > record_s / file.shown[0].per_record / 2]
    if len(pauses) == 0:
        return []
    return [
        f"The recording has {count(len(pauses), 'pause')}, of {pauses.sum():,g} s in all. Its "
        "parts are joined end to end here; a saved copy keeps their times."
    ]
