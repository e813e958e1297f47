"""Delimited text."""

import gzip
from pathlib import Path
import numpy as np
import pyarrow as pa
from pyarrow import csv
from engine.data.dataset import Categories, Column, Dataset
from engine.data.roles import assemble
from engine.progress import Progress


def read(path: Path, progress: Progress) -> Dataset:
    data = path.read_bytes()
    return parse(path.name, gzip.decompress(data) if path.suffix == ".gz" else data, progress)


def parse(name: str, data: bytes, progress: Progress) -> Dataset:
    table = csv.read_csv(
        pa.BufferReader(data),
        parse_options=csv.ParseOptions(delimiter="\t" if b"\t" in data[:999] else ","),
        convert_options=csv.ConvertOptions(strings_can_be_null=True),
    )
    numbers, columns = [], []
    for title, cells in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            columns.append(Column(title, slot=len(numbers)))
            numbers.append(cells.to_numpy().astype(float))
        else:
            coded = cells.cast(pa.string()).combine_chunks().dictionary_encode()
            columns.append(
                Column(
                    title,
                    text=Categories(
                        coded.indices.fill_null(-1).to_numpy(), tuple(coded.dictionary.to_pylist())
                    ),
                )
            )
    return assemble(name, np.column_stack(numbers), columns)
