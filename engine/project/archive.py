"""A project on disk: a ZIP file of JSON records and NPY arrays."""

import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from numpy.lib import format as npy_format

from engine.arrays import Numbers, read_only
from engine.data.provenance import SourceFile
from engine.errors import InputError
from engine.progress import SILENT, Progress
from engine.project.codec import Decoder, Encoder
from engine.project.links import Changed, blocks_of, follow, link_to
from engine.project.types import Types
from engine.readers.npy import read_array, read_header
from engine.writers.atomic import replacing

VERSION = 1
"""To raise it, rewrite older records as they are read, and add a file to tests/projects."""

LINKED_FROM_BYTES = 256 << 20
_HEADER, _RECORDS = "header.json", "records.jsonl"
# zipfile raises the last two for an unknown compression and for encryption.
_DAMAGE = (BadZipFile, EOFError, zlib.error, NotImplementedError, RuntimeError)
_NONSENSE = (KeyError, IndexError, TypeError, ValueError, AttributeError)


def write_project(
    path: Path,
    title: str,
    content: object,
    types: Types,
    progress: Progress = SILENT,
    linked_from_bytes: int | None = None,
) -> list[str]:
    """`content` is an object of one of `types`. If this fails, `path` is left as it was.

    Returns the files that were linked rather than copied.
    """
    from_bytes = linked_from_bytes or LINKED_FROM_BYTES
    folder, linking = path.absolute().parent, progress.part(0, 0.3)
    encoder = Encoder(types, lambda dataset: link_to(dataset, folder, from_bytes, linking))
    encoder.encode(content)
    total, done = max(1, sum(each.nbytes for each in encoder.arrays)), 0
    with replacing(path) as temporary, ZipFile(temporary, "w") as archive:
        header = {"format": "eigenlens", "version": VERSION, "title": title}
        archive.writestr(ZipInfo(_HEADER), json.dumps(header))
        records = ZipInfo(_RECORDS)
        records.compress_type = ZIP_DEFLATED
        with archive.open(records, "w", force_zip64=True) as raw, io.TextIOWrapper(raw) as lines:
            for record in encoder.records:
                progress(0.3)
                lines.write(json.dumps(record, separators=(",", ":"), allow_nan=False) + "\n")
        for index, array in enumerate(encoder.arrays):
            share = progress.part(0.3, 1).part(done / total, (done + array.nbytes) / total)
            with archive.open(f"arrays/{index}.npy", "w", force_zip64=True) as member:
                _write_array(member, array, share)
            done += array.nbytes
    links = [each["link"]["paths"] for each in encoder.records if "link" in each]
    return [each for paths in links for each in paths]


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
    path: Path,
    kind: type,
    types: Types,
    progress: Progress = SILENT,
    changed: list[Changed] | None = None,
) -> Any:
    """The object of class `kind` that the file holds. `changed` is as for `links.follow`."""
    with _opened(path) as (archive, _):
        total, done = sum(each.file_size for each in archive.infolist()), 0

        def array(index: int) -> Numbers:
            nonlocal done
            member = archive.getinfo(f"arrays/{index}.npy")
            share = progress.part(done / total, (done + member.file_size) / total)
            done += member.file_size
            with archive.open(member) as file:
                if read_header(file)[2].hasobject:
                    raise InputError("it holds Python objects, which are not safe to load.")
                file.seek(0)
                return read_only(read_array(file, share))

        linked = partial(follow, folder=path.absolute().parent, progress=progress, changed=changed)
        decoder = Decoder(types, array, linked)
        with archive.open(_RECORDS) as lines:
            for line in io.BufferedReader(lines):  # type: ignore[type-var]
                progress(done / total)
                decoder.add(json.loads(line))
        if not isinstance(decoder.built[-1], kind):
            raise TypeError
        return decoder.built[-1]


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
    except InputError as error:
        cause = str(error)
    except (*_DAMAGE, *_NONSENSE):
        cause = "it is damaged or cut short, or is not an Eigenlens project."
    except OSError as error:
        cause = f"{(error.strerror or str(error)).lower()}."
    else:
        return
    raise InputError(f"Cannot open {path.name}: {cause}")
