"""Files and pasted text in, a `Dataset` out. Each format's module is imported on first use."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from engine.core.errors import InputError
from engine.core.notes import About, is_about
from engine.core.options import NO_OPTIONS, Option, Options, flag_of
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset, Pairwise, Reason
from engine.data.images import with_image_shape
from engine.data.mapped import in_memory
from engine.data.provenance import Provenance, SourceFile, Unreadable
from engine.data.recipe import Scale
from engine.readers.choices import DECIMAL, ENCODING, HEADER_ROW, MATRIX, SHEET, TABLE, TEXT_CHOICES
from engine.readers.identify import COMPRESSED_SOUND, reader_for, refuse_foreign
from engine.readers.interpret import interpret, rule_options

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")

SOUND_SUFFIXES: tuple[str, ...] = (
    *(".wav", ".wave", ".bwf", ".w64", ".rf64", ".flac", ".mp3", ".mp2", ".ogg", ".oga", ".opus"),
    *(".aif", ".aiff", ".aifc", ".caf", ".au", ".snd", ".sph", ".nist", ".voc", ".ircam", ".sf"),
    *(".avr", ".htk", ".iff", ".svx", ".8svx", ".mpc", ".paf", ".pvf", ".sds", ".wve", ".xi"),
)

IMAGE_SUFFIXES: tuple[str, ...] = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".pgm", ".ppm", ".pbm", ".pnm"),
)

PROJECT_SUFFIX = ".eigenlens"
_SAMPLED_CELLS = 500_000

# Each module has `read(path, progress) -> Dataset`. Those in `_WITH_CHOICES` take the user's
# choices too, and say in the data set's provenance, or in `Unreadable`, which ones they offer.
_MODULES = {
    **dict.fromkeys(_TEXT, "text"),
    **dict.fromkeys((suffix + ".gz" for suffix in _TEXT), "text"),
    ".npy": "npy",
    ".npz": "npz",
    ".mat": "mat",
    ".nwb": "nwb",
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), "hdf5"),
    **dict.fromkeys((".sav", ".zsav", ".por", ".dta"), "labelled"),
    **dict.fromkeys((".arff", ".arff.gz"), "arff"),
    **dict.fromkeys((".mtx", ".mtx.gz"), "mtx"),
    **dict.fromkeys(SOUND_SUFFIXES, "sound"),
    **dict.fromkeys((".edf", ".bdf"), "edf"),
}

_WITH_CHOICES: dict[str, tuple[Option, ...]] = {
    "text": TEXT_CHOICES,
    "arff": (ENCODING,),
    "workbook": (SHEET, TABLE, DECIMAL, HEADER_ROW),
    **dict.fromkeys(("npz", "mat", "hdf5"), (MATRIX,)),
}

SUFFIXES: tuple[str, ...] = tuple(_MODULES)
ONE_AT_A_TIME = "Open one file, or one folder, at a time."


def read(path: Path, progress: Progress = SILENT, choices: Options = NO_OPTIONS) -> Dataset:
    """A file's table, trials, sound or signal, or a folder's. Unknown content is read as text."""
    name, module = path.name.lower(), module_for(path)
    progress = progress.part(0, 1, f"Reading {path.name}")
    try:
        origin = Provenance((SourceFile.at(path),), given=choices)
        if stray := sorted(choices.keys() - choices_for(path, choices).keys()):
            kind = "a folder" if path.is_dir() else "this kind of file"
            raise InputError(f"{flag_of(stray[0])} does not apply to {kind}.")
        if path.stat().st_size == 0 and path.is_file():
            raise InputError("the file is empty.")
        if name.endswith(PROJECT_SUFFIX):
            raise InputError("it is a project. Open it by itself, or use export or load().")
        if name.endswith(IMAGE_SUFFIXES) and module != "folder":
            raise InputError("one image is only one row. Open the folder that holds the images.")
        if module != "folder":
            refuse_foreign(path, module)
        given = (choices,) if module in _WITH_CHOICES else ()
        reading = progress.part(0, 0.95)
        dataset: Dataset = import_module(f"{__name__}.{module}").read(path, reading, *given)
        dataset = interpret(with_image_shape(dataset), choices, progress.part(0.95, 1))
        if path.is_file() and not origin.files[0].is_unchanged():
            raise InputError("it changed while it was being read. Try again once it is complete.")
    except InputError as error:
        raise _cannot_read(path.name, error, origin) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
        cause = "the file is damaged or cut short, or is not what its name says."
    except OSError as error:
        cause = f"{(error.strerror or str(error)).lower()}."
    except MemoryError:
        cause = "it does not fit in this computer's memory."
    else:
        return _marked(dataset, origin)
    raise InputError(f"Cannot read {path.name}: {cause}")


def _cannot_read(what: str, cause: InputError, origin: Provenance) -> InputError:
    message = f"Cannot read {what}: {cause}"
    if isinstance(cause, Unreadable):
        return Unreadable(message, replace(origin, offered=cause.provenance.offered))
    return InputError(message)


def module_for(path: Path) -> str:
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises if the path cannot be reached
        return "folder"
    name = path.name.lower()
    named = next((module for end, module in _MODULES.items() if name.endswith(end)), "text")
    return reader_for(path, named)


def choices_for(path: Path, choices: Options) -> Options:
    """Those of `choices` that apply to this kind of file."""
    options = _WITH_CHOICES.get(module_for(path), ())
    options += rule_options()
    return {option.name: choices[option.name] for option in options if option.name in choices}


def _marked(dataset: Dataset, origin: Provenance) -> Dataset:
    offered = dataset.provenance.offered if dataset.provenance else ()
    return replace(dataset, provenance=replace(origin, offered=offered))


def read_again(source: Provenance, choices: Options, progress: Progress = SILENT) -> Dataset:
    if source.table:
        dataset = interpret(source.table, choices, progress)
        return replace(dataset, provenance=replace(source, given=choices))
    if source.pasted is not None:
        return read_pasted(source.pasted, progress, choices)
    return read_many(source.paths, progress, choices)


def read_many(
    paths: Sequence[Path], progress: Progress = SILENT, choices: Options = NO_OPTIONS
) -> Dataset:
    """One file of any kind, or several sound files as the channels of one recording."""
    if not paths:
        raise InputError("Choose a file to open.")
    if len(paths) == 1:
        return read(paths[0], progress, choices)
    for path in paths:
        if not path.name.lower().endswith((*SOUND_SUFFIXES, *COMPRESSED_SOUND.split())):
            raise InputError(
                f"Only sound files can be opened together, and {path.name} is not one. "
                + ONE_AT_A_TIME
            )
    from engine.readers.sound import joint_format, side_by_side

    parts = []
    for path, step in progress.part(0, 0.6).parts(paths):
        parts.append(read(path, step))
        joint_format(parts)  # refuses too much sound before the rest is read
    joined = side_by_side(parts, progress.part(0.6, 1, "Joining the files"))
    return _marked(joined, Provenance(tuple(map(SourceFile.at, paths))))


def default_scale(dataset: Dataset) -> Scale:
    """Standardising would blow up the pixels that hardly change, or the units that hardly fire.

    A table's or a recording's columns may differ in their units. A bare 3-D array could be
    anything, and is taken for pixels or firing rates if it hardly goes below zero.
    """
    if dataset.pairwise in (Pairwise.COVARIANCE, Pairwise.DISTANCE):  # decomposed as it is given
        return Scale.NONE
    if dataset.trials:
        from engine.trials.conversion import cut_from, holds_spikes, is_from_a_bare_cube

        is_cube = is_from_a_bare_cube(dataset)
        is_alike = holds_spikes(dataset) or not (is_cube or cut_from(dataset))
    elif dataset.image_shape:
        is_cube = any(is_about(note, About.UNROLLING) for note in dataset.notes)
        is_alike = any(column.reason == Reason.FILE_NAME for column in dataset.columns)
    else:
        return Scale.STANDARD
    if is_cube and not is_alike:
        rows = dataset.values[:: max(1, dataset.values.size // _SAMPLED_CELLS)]
        sample = in_memory(rows)[:, dataset.starting_slots].astype(np.float64)
        is_alike = np.fmin.reduce(sample, None) >= -0.1 * np.fmax.reduce(sample, None)
    return Scale.NONE if is_alike else Scale.STANDARD


def read_pasted(text: str, progress: Progress = SILENT, choices: Options = NO_OPTIONS) -> Dataset:
    """The table in text from the clipboard, as a spreadsheet copies it."""
    from engine.readers.text import read_string

    origin = Provenance(pasted=text, given=choices)
    try:
        dataset = read_string("Pasted table", text.removeprefix("\ufeff"), progress, choices)
        dataset = interpret(dataset, choices, progress.part(1, 1))
    except InputError as error:
        raise _cannot_read("the pasted text", error, origin) from None
    return _marked(dataset, origin)
