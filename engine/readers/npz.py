"""NumPy's .npz: the largest matrix, with the vectors beside it as labels or column names."""

import math
from pathlib import Path
from zipfile import ZipFile

from engine.arrays import Numbers
from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.options import Options
from engine.progress import Progress
from engine.readers.matrix import REAL_KINDS, TEXT_KINDS, dataset_from, dataset_from_vectors
from engine.readers.npy import read_array, read_header
from engine.words import listing


def read(path: Path, progress: Progress, choices: Options) -> Dataset:
    with ZipFile(path) as archive:
        headers = {}
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    headers[member.removesuffix(".npy")] = read_header(file)
        if {"format", "shape", "data"} <= headers.keys():
            raise InputError("it holds a sparse matrix. Save matrix.toarray() instead.")
        shapes = {key: shape for key, (shape, _, kind) in headers.items() if not kind.hasobject}
        vectors = {
            key: shape[0]
            for key, shape in shapes.items()
            if shape[1:] in ((), (1,)) and shape and headers[key][2].kind in REAL_KINDS + TEXT_KINDS
        }
        tables = [
            key
            for key in shapes.keys() - vectors.keys()
            if shapes[key] and headers[key][2].kind not in TEXT_KINDS
        ]

        def load(key: str, start: float = 0.8, stop: float = 0.9) -> Numbers:
            with archive.open(f"{key}.npy") as file:
                return read_array(file, progress.part(start, stop))

        def left_out(taken: list[str]) -> list[str]:
            left = [
                key if key in shapes else f"{key} (Python objects)"
                for key in headers
                if key not in taken
            ]
            return [f"Arrays that were not read: {listing(left)}."] if left else []

        if not tables:
            numeric = [size for key, size in vectors.items() if headers[key][2].kind in REAL_KINDS]
            if not numeric:
                raise InputError(" ".join(["it holds no array of numbers.", *left_out([])]))
            taken = [key for key, size in vectors.items() if size == max(numeric)]
            notes = [f"Each of these arrays is a column: {listing(taken)}.", *left_out(taken)]
            columns = {key: load(key).ravel() for key in taken}
            return dataset_from_vectors(path.name, columns, notes, progress.part(0.9, 1))

        main = max(sorted(tables), key=lambda key: math.prod(shapes[key]))
        n_rows, n_columns = shapes[main][0], math.prod(shapes[main][1:])
        namers = [key for key, size in vectors.items() if size == n_columns]
        if n_rows == n_columns:  # a vector would fit either way, so its name has to tell
            namers = [key for key in namers if key.lower().startswith(("col", "feature", "wave"))]
        namers = sorted(namers, key=lambda key: headers[key][2].kind not in TEXT_KINDS)[:1]
        labels = [key for key, size in vectors.items() if size == n_rows and key not in namers]
        note = f"Read the array {main} ({' × '.join(f'{size:,}' for size in shapes[main])})"
        note += "".join(f", with column names from {key}" for key in namers)
        return dataset_from(
            path.name,
            load(main, 0, 0.8),
            {key: load(key).ravel() for key in labels},
            [f"{note}.", *left_out([main, *namers, *labels])],
            progress.part(0.9, 1),
            load(namers[0]).ravel() if namers else None,
        )
