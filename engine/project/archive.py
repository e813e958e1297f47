"""A project on disk: a ZIP file of one JSON document and its named NPY arrays."""

import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy_format

from engine.core.arrays import Numbers, read_only
from engine.core.atomic import replacing
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.provenance import SourceFile
from engine.project.codec import KIND, NotInSchema, Record, from_records, memory_of, to_records
from engine.project.links import Changed, blocks_of, follow, link_to, without_later_rules
from engine.project.migration import from_format_1
from engine.project.work import Work
from engine.readers.interpret import as_is
from engine.readers.npy import read_array, read_header

VERSION = 2
LINKED_FROM_BYTES = 256 << 20
_HEADER, _DOCUMENT = "header.json", "project.json"
_ARRAY, _SAME = "@array", "@same"
_PLAIN_KEY = re.compile(r"[a-z][a-z0-9.-]{0,40}")
# zipfile raises the last two for an unknown compression and for encryption.
_DAMAGE = (BadZipFile, EOFError, zlib.error, NotImplementedError, RuntimeError)
_NONSENSE = (KeyError, IndexError, TypeError, ValueError, AttributeError)


def write_project(
    path: Path, work: Work, progress: Progress = SILENT, linked_from_bytes: int | None = None
) -> list[str]:
    """If this fails, `path` is left as it was. Returns the files that were linked, not copied."""
    from_bytes = linked_from_bytes or LINKED_FROM_BYTES
    folder, linking = path.absolute().parent, progress.part(0, 0.3)
    records = to_records(work, lambda dataset: link_to(dataset, folder, from_bytes, linking))
    tree, arrays, linked = _as_tree(records, progress.part(0.3, 0.3))
    total, done = max(1, sum(each.nbytes for each in arrays.values())), 0
    with replacing(path) as temporary, ZipFile(temporary, "w") as archive:
        header = {"format": "eigenlens", "version": VERSION, "title": work.dataset.name}
        archive.writestr(ZipInfo(_HEADER), json.dumps(header | {"rules": list(as_is())}))
        document = ZipInfo(_DOCUMENT)
        document.compress_type = ZIP_DEFLATED
        with archive.open(document, "w", force_zip64=True) as raw, io.TextIOWrapper(raw) as text:
            json.dump(tree, text, separators=(",", ":"), allow_nan=False)
        for name, array in arrays.items():
            share = progress.part(0.3, 1).part(done / total, (done + array.nbytes) / total)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_array(member, array, share)
            done += array.nbytes
    return linked


def _children(node: Record | list[Any], place: str) -> Iterator[tuple[Any, Any, str]]:
    """Each key, value and place. Users' own keys may not suit a file name, so they are counted."""
    pairs = node.items() if isinstance(node, dict) else enumerate(node)
    for index, (key, value) in enumerate(pairs):
        step = key if isinstance(key, str) and _PLAIN_KEY.fullmatch(key) else index
        yield key, value, f"{place}/{step}".lstrip("/")


def _as_tree(root: Record, progress: Progress) -> tuple[Any, dict[str, Numbers], list[str]]:
    """JSON, its arrays and its linked files. What is shared is named by its first place."""
    places: dict[object, str] = {}
    arrays: dict[str, Numbers] = {}
    linked: list[str] = []

    def tree(node: Any, place: str) -> Any:
        if isinstance(node, np.ndarray):
            place = places.setdefault(memory_of(node), place)
            arrays[place] = node
            return {_ARRAY: place}
        if isinstance(node, list):
            return [tree(each, at) for _, each, at in _children(node, place)]
        if not isinstance(node, dict):
            return node
        if places.setdefault(id(node), place) != place:
            return {_SAME: places[id(node)]}
        progress(0)
        linked.extend(node["paths"] if node.get(KIND) == "link" else ())
        return {key: tree(each, at) for key, each, at in _children(node, place)}

    return tree(root, ""), arrays, linked


def _from_tree(root: Record, array: Callable[[str], Numbers]) -> Any:
    seen: dict[str, Record] = {}

    def plain(node: Any, place: str) -> Any:
        if isinstance(node, list):
            return [plain(each, at) for _, each, at in _children(node, place)]
        if not isinstance(node, dict):
            return node
        if _ARRAY in node or _SAME in node:
            return array(node[_ARRAY]) if _ARRAY in node else seen[node[_SAME]]
        seen[place] = {key: plain(each, at) for key, each, at in _children(node, place)}
        return seen[place]

    return plain(root, "")


def _write_array(file: IO[bytes], array: Numbers, progress: Progress) -> None:
    if array.dtype.hasobject:
        raise TypeError("A project cannot hold Python objects.")
    header = npy_format.header_data_from_array_1_0(array)
    npy_format.write_array_header_2_0(file, header)
    for block in blocks_of(array.T if header["fortran_order"] else array, progress):
        file.write(block.data)


def stamp_of(path: Path) -> object:
    """Differs between files with different contents, whatever their clocks. None for no file."""
    try:
        with ZipFile(path) as archive:
            return tuple((each.CRC, each.file_size) for each in archive.infolist())
    except _DAMAGE:
        return SourceFile.at(path)
    except OSError:
        return None


def read_title(path: Path) -> str:
    with _opened(path) as (_, header):
        return str(header["title"])


def read_project(
    path: Path, progress: Progress = SILENT, changed: list[Changed] | None = None
) -> Work:
    """The work that a project of any version holds. `changed` is as for `links.follow`."""
    with _opened(path) as (archive, header):
        total, done = sum(each.file_size for each in archive.infolist()), 0

        @cache
        def array(name: str) -> Numbers:
            nonlocal done
            member = archive.getinfo(f"{name}.npy")
            share = progress.part(done / total, (done + member.file_size) / total)
            done += member.file_size
            with archive.open(member) as file:
                if read_header(file)[2].hasobject:
                    raise InputError("it holds Python objects, which are not safe to load.")
                file.seek(0)
                return read_only(read_array(file, share))

        def noticed(record: Record) -> Record:
            progress(done / total)  # which also lets other threads run during a long parse
            return record

        parse = partial(json.loads, object_hook=noticed)
        if header["version"] == 1:
            lines = archive.read("records.jsonl").splitlines()
            records = from_format_1(map(parse, lines), lambda index: array(f"arrays/{index}"))
        else:
            records = _from_tree(parse(archive.read(_DOCUMENT)), array)
        without_later_rules(records, header.get("rules", ()))
        linked = partial(follow, folder=path.absolute().parent, progress=progress, changed=changed)
        if not isinstance(work := from_records(records, linked), Work):
            raise TypeError
        return work


@contextmanager
def _opened(path: Path) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
    """Any failure inside becomes one sentence about `path`."""
    try:
        with ZipFile(path) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["version"] > VERSION:
                raise InputError(
                    f"it was saved by a newer Eigenlens, in version {header['version']} of the "
                    f"project format. This one reads up to version {VERSION}. Update Eigenlens."
                )
            yield archive, header
    except NotInSchema:
        cause = (
            "it was saved by a newer Eigenlens, and holds what this one lacks. Update Eigenlens."
        )
    except InputError as error:
        cause = str(error)
    except (*_DAMAGE, *_NONSENSE):
        cause = "it is damaged or cut short, or is not an Eigenlens project."
    except OSError as error:
        cause = f"{(error.strerror or str(error)).lower()}."
    else:
        return
    raise InputError(f"Cannot open {path.name}: {cause}")
