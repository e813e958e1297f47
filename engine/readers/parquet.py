"""Parquet, read a few columns at a time, so that neither its size nor its row groups matter."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.threads import cancellable, spans
from engine.core.wording import count, listing
from engine.data.dataset import Categories, Column, Dataset, Reason
from engine.data.mapped import Store, storing
from engine.data.roles import assemble

_BATCH_CELLS = 1 << 19
_MIN_COLUMNS_AT_ONCE = 8  # each holds a few megabytes of pages while it is being read
_BUFFER_BYTES = 1 << 18
_TEXT_CELL_BYTES = 16
_NAMES_AT_ONCE = 100_000
_LARGEST_EXACT = 2**53
_UNNAMED_INDEX = "__index_level_"
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(eq=False)
class _Field:
    """A column of the file, which fills `width` slots from `slot`; text has a width of 0.

    `copy` tells apart the columns that share a name.
    """

    name: str
    copy: int
    kind: Any
    is_list: bool
    width: int = 0
    slot: int = 0
    is_text: bool = False
    texts: list[Any] = field(default_factory=list)


def read(path: Path, progress: Progress) -> Dataset:
    with _opened(path, "the file") as file:
        has_ranges = _named_ranges(file.schema_arrow, file.metadata.num_rows)
        source = _Parts(path.parent, [path.name], progress.part(0, 0)) if has_ranges else file
        return _table(path.name, source, progress)


def read_parts(folder: Path, names: list[str], skipped: list[str], progress: Progress) -> Dataset:
    """The files at `names` within `folder`, one below another."""
    parts = _Parts(folder, names, progress.part(0, 0.1))
    dataset = _table(folder.resolve().name, parts, progress.part(0.1, 1), parts.keys)
    notes = [f"Read {count(len(names), 'Parquet part')}: {listing(names, 3)}."]
    notes += [f"Skipped what is not Parquet: {listing(skipped, 3)}."] if skipped else []
    return replace(dataset, notes=(*notes, *dataset.notes))


@contextmanager
def _opened(path: Path, subject: str) -> Iterator[Any]:
    try:
        with (
            path.open("rb"),  # for the system's own words if it cannot be opened
            pq.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
        ):
            yield file
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(
            f"{subject} is damaged, cut short or encrypted, or is not what its name says."
        ) from None
    finally:
        pa.default_memory_pool().release_unused()


def _named_ranges(schema: Any, n_rows: int) -> dict[str, range]:
    """pandas keeps an evenly spaced index in the metadata, and not as a column."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    named = [each for each in index if isinstance(each, dict) and each["name"] is not None]
    ranges = {str(e["name"]): range(e["start"], e["stop"], e["step"]) for e in named}
    return {key: e for key, e in ranges.items() if len(e) == n_rows and key not in schema.names}


class _Parts:
    """Files with the same columns, which answer as one `ParquetFile` does.

    Folders named key=value, and a named range of row numbers, become columns too.
    """

    def __init__(self, folder: Path, names: list[str], progress: Progress) -> None:
        self._folder = folder
        self._implied: dict[str, dict[str, str | range | None]] = {}
        self.keys: set[str] = set()
        schemas, n_rows = [], 0
        for name in progress.each(names):
            with _opened(folder / name, name) as file:
                schema, length = file.schema_arrow, file.metadata.num_rows
            if not length:
                continue
            pairs = [level.split("=", 1) for level in name.split("/")[:-1] if "=" in level]
            keys = {unquote(k): None if value == _NO_KEY else unquote(value) for k, value in pairs}
            self.keys |= keys.keys()
            implied = {key: e for key, e in keys.items() if key not in schema.names}
            self._implied[name] = {**implied, **_named_ranges(schema, length)}
            for key, value in self._implied[name].items():
                kind = pa.int64() if isinstance(value, range) else pa.string()
                schema = schema.append(pa.field(key, kind))
            schemas.append(_comparable(schema))
            n_rows += length
            if odd := sorted({*schema.names} ^ {*schemas[0].names}):
                raise InputError(
                    f"{next(iter(self._implied))} and {name} are not parts of one table: only one "
                    f"of them has {listing(odd, 3)}. Open one file."
                )
        if not schemas:
            raise InputError("it has no rows.")
        try:
            self.schema_arrow = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"its parts disagree. {error}. Open one file.") from None
        self.metadata = SimpleNamespace(num_rows=n_rows)

    def iter_batches(self, depth: int, columns: list[str]) -> Iterator[Any]:
        kinds = [self.schema_arrow.field(column).type for column in columns]
        for name, implied in self._implied.items():
            with _opened(self._folder / name, name) as file:
                start, stored = 0, [column for column in columns if column not in implied]
                for batch in file.iter_batches(
                    depth, columns=stored or file.schema_arrow.names[:1]
                ):
                    rows, cells = slice(start, start := start + len(batch)), []
                    for column, kind in zip(columns, kinds, strict=True):
                        if column not in implied:
                            cells.append(batch.column(column).cast(kind, safe=False))
                        elif isinstance(value := implied[column], range):
                            cells.append(pa.array(value[rows], kind))
                        else:
                            cells.append(pa.repeat(pa.scalar(value).cast(kind), len(batch)))
                    yield pa.record_batch(cells, names=columns)


def _comparable(schema: Any) -> Any:
    """Each part has its own dictionaries, and calls another set of rows' numbers its index."""
    fields = [
        each.with_type(each.type.value_type) if pa.types.is_dictionary(each.type) else each
        for each in schema
        if not (each.name.startswith(_UNNAMED_INDEX) and pa.types.is_integer(each.type))
    ]
    return pa.schema(fields, schema.metadata)


def from_arrow(name: str, table: Any, index: list[str], progress: Progress) -> Dataset:
    """An Arrow table, read as if it were in a file. The columns `index` name its rows."""

    def iter_batches(depth: int, columns: list[str]) -> Any:
        places = [at for each in columns for at in table.schema.get_all_field_indices(each)]
        return (batch for batch in table.select(places).to_batches(depth) if len(batch))

    table = table.replace_schema_metadata({"pandas": json.dumps({"index_columns": index})})
    file = SimpleNamespace(metadata=table, schema_arrow=table.schema, iter_batches=iter_batches)
    return _table(name, file, progress)


def _table(name: str, file: Any, progress: Progress, keys: Iterable[str] = ()) -> Dataset:
    """The columns `keys` are labels, whatever they hold."""
    n_rows = file.metadata.num_rows
    if n_rows == 0:
        raise InputError("it has no rows.")
    fields, unread = _fields(file)
    notes = [f"Left out, being neither numbers nor text: {listing(unread)}."] if unread else []
    numeric = [each for each in fields if each.width]
    if not numeric:
        raise InputError(" ".join(["no column holds numbers.", *notes]))
    n_text_cells = n_rows * (len(fields) - len(numeric))
    require_memory(n_text_cells * _TEXT_CELL_BYTES, "Its text", of=(n_rows, "rows"))
    is_narrow = all(each.kind == pa.float32() or each.kind.bit_width <= 16 for each in numeric)
    shape = (n_rows, numeric[-1].slot + numeric[-1].width)
    with storing(shape, np.dtype(np.float32 if is_narrow else np.float64), by_column=True) as store:
        for each, start, cells in _pieces(file, fields, progress.part(0, 0.85)):
            if each.width:
                _put(store, n_rows, each, start, cells)
            else:
                each.texts.append(_encoded(cells))
    # Whole numbers that float64 would round, such as long ids, keep their digits as text.
    huge = [each for each in numeric if each.is_text]
    for each, _, cells in _pieces(file, huge, progress.part(0.85, 0.9)):
        each.texts.append(_encoded(cells))
    reasons = dict.fromkeys(keys, "folder name") | _pandas_reasons(file.schema_arrow)
    has_amounts = any(not pa.types.is_boolean(each.kind) for each in numeric)
    columns = []
    for each in fields:
        reason = reasons.get(each.name, "")
        columns += _columns(each, reason, has_amounts, store, progress.part(0.9, 0.9))
    return assemble(name, store.array, columns, notes, progress.part(0.9, 1))


def _pandas_reasons(schema: Any) -> dict[str, str]:
    """Why columns are labels, as pandas tells it. Parquet stores numeric categories plainly."""
    told = schema.pandas_metadata or {}
    coded = [each for each in told.get("columns", []) if each.get("pandas_type") == "categorical"]
    index = [e if isinstance(e, str) else str(e["name"]) for e in told.get("index_columns", [])]
    reasons = {str(each.get("field_name", each["name"])): "category" for each in coded}
    return reasons | dict.fromkeys(index, Reason.ROW_NAMES)


def _fields(file: Any) -> tuple[list[_Field], list[str]]:
    """The columns that can be read, and the names of the others."""
    fields, unread, slot = [], [], 0
    copies: dict[str, int] = {}
    for column in file.schema_arrow:
        kind, types = column.type, pa.types
        copies[column.name] = copies.get(column.name, -1) + 1
        is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
        each = _Field(
            column.name, copies[column.name], kind.value_type if is_list else kind, is_list
        )
        tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)
        if any(test(each.kind) for test in tests):
            each.slot, each.width = slot, _list_length(file, each) if is_list else 1
            slot += each.width
        cells = kind.value_type if types.is_dictionary(kind) else kind
        tests = (types.is_string, types.is_large_string, types.is_string_view, types.is_temporal)
        if each.width or any(test(cells) for test in tests):
            fields.append(each)
        else:
            unread.append(column.name)
    return fields, unread


def _list_length(file: Any, column: _Field) -> int:
    """That of the first lists, as in a column of embeddings; 0 if they differ."""
    first = _cells_of(column, next(file.iter_batches(1000, columns=[column.name])))
    lengths = pc.list_value_length(first).drop_null().unique()
    return int(lengths[0].as_py()) if len(lengths) == 1 else 0


def _cells_of(column: _Field, batch: Any) -> Any:
    return batch.column(batch.schema.get_all_field_indices(column.name)[column.copy])


def _pieces(
    file: Any, fields: list[_Field], progress: Progress
) -> Iterator[tuple[_Field, int, Any]]:
    """Each stretch of each column, with the row at which it starts."""
    n_rows = file.metadata.num_rows
    at_once = max(_MIN_COLUMNS_AT_ONCE, _BATCH_CELLS // n_rows)
    for span, step in progress.parts(spans(len(fields), at_once)):
        depth = max(_BATCH_CELLS // sum(each.width or 1 for each in fields[span]), 1)
        names, start = list(dict.fromkeys(each.name for each in fields[span])), 0
        for batch in file.iter_batches(depth, columns=names):
            for each in fields[span]:
                step(start / n_rows)
                yield each, start, _cells_of(each, batch)
            start += len(batch)
        if start != n_rows:
            raise InputError(f"it is damaged: it promises {n_rows:,} rows, and holds {start:,}.")


def _put(store: Store, n_rows: int, column: _Field, start: int, cells: Any) -> None:
    flat = cells.flatten() if column.is_list else cells
    if pa.types.is_decimal(flat.type):
        flat = flat.cast(pa.string())  # Arrow's direct cast can miss the nearest float
    numbers = flat.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if not column.is_list:
        column.is_text |= pa.types.is_integer(flat.type) and (abs(numbers) >= _LARGEST_EXACT).any()
        store.put(column.slot * n_rows + start, numbers)
        return
    lengths = pc.list_value_length(cells).fill_null(column.width).to_numpy()
    if len(odd := np.flatnonzero(lengths != column.width)):
        raise InputError(
            f"in row {start + odd[0] + 1:,}, the list {column.name} has a length of "
            f"{lengths[odd[0]]:,}, not {column.width:,} like those above it."
        )
    lines = np.full((column.width, len(cells)), np.nan)
    lines[:, cells.is_valid().to_numpy(zero_copy_only=False)] = numbers.reshape(-1, column.width).T
    for offset, line in enumerate(lines):
        store.put((column.slot + offset) * n_rows + start, line)


def _encoded(cells: Any) -> Any:
    text = cells.cast(pa.large_string())
    return pc.if_else(pc.equal(text, ""), None, text).dictionary_encode()


def _columns(
    column: _Field, reason: str, has_amounts: bool, store: Store, progress: Progress
) -> list[Column]:
    if column.is_list:
        offsets = range(column.width)
        return [Column(f"{column.name} {at + 1}", slot=column.slot + at) for at in offsets]
    text = _categories(column.texts, progress) if column.texts else None
    reason = Reason.DATE if pa.types.is_temporal(column.kind) else reason
    if pa.types.is_boolean(column.kind) and has_amounts:
        codes = np.nan_to_num(store.array[:, column.slot], nan=-1).astype(np.int8)
        reason, text = "true or false", Categories(codes, ("false", "true"))
    name = "index" if column.name.startswith(_UNNAMED_INDEX) else column.name
    return [Column(name, reason=reason, slot=column.slot if column.width else None, text=text)]


def _categories(pieces: list[Any], progress: Progress) -> Categories:
    cells = cancellable(pa.chunked_array(pieces).combine_chunks, progress)
    pieces.clear()
    names: list[str] = []
    for span in spans(len(cells.dictionary), _NAMES_AT_ONCE):
        progress(0)
        names += cells.dictionary[span].to_pylist()
    return Categories(cells.indices.fill_null(-1).to_numpy(), tuple(names))
