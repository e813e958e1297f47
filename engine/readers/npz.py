"""NumPy's .npz: one of its matrices, with the vectors beside it as labels or column names."""

from functools import partial
from pathlib import Path
from zipfile import ZipFile

from engine.core.arrays import Numbers
from engine.core.errors import InputError
from engine.core.options import Options
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.readers.archive import Stored, open_archive
from engine.readers.npy import read_array, read_header


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    with ZipFile(path) as archive:
        arrays, unread = {}, []
        for member in archive.namelist():
            if (key := member.removesuffix(".npy")) == member:
                continue
            with archive.open(member) as file:
                shape, _, dtype = read_header(file)
            if dtype.hasobject:
                unread.append(f"{key} (Python objects)")
            else:
                arrays[key] = Stored(shape, dtype, partial(_load, archive, member))
        if {"format", "shape", "data"} <= arrays.keys():
            raise InputError("it holds a sparse matrix. Save matrix.toarray() instead.")
        return open_archive(path.name, arrays, unread, choices, progress)


def _load(archive: ZipFile, member: str, progress: Progress) -> Numbers:
    with archive.open(member) as file:
        return read_array(file, progress)
