"""Files and pasted text in, a `Dataset` out. Each format's module is imported on first use."""

import gzip
import zipfile
import zlib
from importlib import import_module
from pathlib import Path

from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.progress import SILENT, Progress

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")

# Each module has `read(path, progress) -> Dataset`.
_MODULES = {
    **dict.fromkeys(_TEXT, "text"),
    **dict.fromkeys((suffix + ".gz" for suffix in _TEXT), "text"),
    ".npy": "npy",
    ".npz": "npz",
}

SUFFIXES: tuple[str, ...] = tuple(_MODULES)

_UNSUPPORTED = (
    *(".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".parquet", ".feather", ".h5", ".hdf5", ".mat"),
    *(".sav", ".dta", ".rds", ".rdata", ".pkl", ".pickle", ".json", ".xml", ".html", ".pdf"),
    *(".docx", ".zip", ".bz2", ".xz", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".wav", ".mp3"),
)


def read(path: Path, progress: Progress = SILENT) -> Dataset:
    """The table in a file. A name with no known ending is read as text."""
    name = path.name.lower()
    module = next((module for end, module in _MODULES.items() if name.endswith(end)), "text")
    progress = progress.part(0, 1, f"Reading {path.name}")
    try:
        if path.is_dir():
            raise InputError("it is a folder. Choose a file in it.")
        if path.stat().st_size == 0 and path.is_file():
            raise InputError("the file is empty.")
        if name.endswith(_UNSUPPORTED):
            raise InputError(
                f"{path.suffix} files are not supported. Save the table as CSV, TSV, NPY or NPZ, "
                "or copy its cells and paste them."
            )
        dataset: Dataset = import_module(f"{__name__}.{module}").read(path, progress)
    except InputError as error:
        cause = str(error)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
        cause = "the file is damaged or cut short, or is not what its name says."
    except OSError as error:
        cause = f"{(error.strerror or str(error)).lower()}."
    except MemoryError:
        cause = "it does not fit in this computer's memory."
    else:
        return dataset
    raise InputError(f"Cannot read {path.name}: {cause}")


def read_pasted(text: str, progress: Progress = SILENT) -> Dataset:
    """The table in text from the clipboard, as a spreadsheet copies it."""
    from engine.readers.text import read_string

    try:
        return read_string("Pasted table", text.removeprefix("\ufeff"), progress)
    except InputError as error:
        raise InputError(f"Cannot read the pasted text: {error}") from None
