"""What a file is, by its name or its first bytes, and what to do with one that is not read."""

import gzip
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from engine.core.errors import InputError

_GZIP = b"\x1f\x8b"
_END_BYTES = 16 << 10

# The first bytes of the formats that are read under any name, by their reader.
_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "hdf5": rb"\x89HDF\r\n",
    "parquet": rb"PAR1\x15",
    "labelled": rb"\$FL[23]@\(#\)|<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00|.{40}ASCII SPSS PORT",
    "mtx": rb"(?i:%%?MatrixMarket\s)",
    "arff": rb"(?:%[^\n]*\n|\s)*(?i:@relation\s)",
}
_TEXT = rb"[^\x00-\x08\x0e-\x19\n]*\n[^\x00-\x08\x0e-\x19]*\Z"
_NEVER_TEXT = ("npy", "npz", "mat", "nwb", "hdf5", "parquet", "labelled", "workbook")


@dataclass(frozen=True)
class _Kind:
    """`start` is a pattern for its bytes. The readers in `unless` do take a file with those."""

    what: str
    advice: str
    suffixes: str = ""
    start: bytes = b""
    unless: tuple[str, ...] = ()


_EXPORT = "Export the table as CSV, XLSX or Parquet."
_PASTE = "Copy the table's cells and paste them, or save them as CSV."
_UNPACK = "Unpack it, and open the file or folder inside."
_TO_WAV = "Convert the sound to WAV or FLAC."
COMPRESSED_SOUND = ".m4a .m4b .aac .mp4 .mov .3gp .amr .wma .webm .mka .mkv .ac3 .ape .wv"

_KINDS = (
    _Kind(
        "an AnnData file",
        'In Python, save anndata.read_h5ad(path).to_df().to_parquet("cells.parquet").',
        ".h5ad",
    ),
    _Kind("a single-cell file", "Export its matrix as Matrix Market.", ".loom .h5mu .h5seurat"),
    _Kind(
        "an R data file",
        'In R, get the table with readRDS() or load(), then write.csv(x, "table.csv").',
        ".rds .rdata .rda",
        rb"RD[XAB][23]\n|X\n\x00\x00\x00[\x02\x03]",
    ),
    _Kind(
        "a flow cytometry (FCS) file",
        "Export its events as CSV from your cytometry program.",
        ".fcs",
        rb"FCS\d\.\d {4}",
    ),
    _Kind(
        "a SAS data set",
        "In SAS, save it as CSV or Stata with PROC EXPORT; in Python, pandas.read_sas reads it.",
        ".sas7bdat .xpt",
        rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    ),
    _Kind(
        "an SQLite database",
        'Export a table: sqlite3 -header -csv FILE "SELECT * FROM name" > table.csv',
        ".sqlite .sqlite3",
        rb"SQLite format 3\x00",
    ),
    _Kind("a database", _EXPORT, ".mdb .accdb .dbf .duckdb", rb".{4}Standard (Jet|ACE)|.{8}DUCK@"),
    _Kind(
        "an Arrow (Feather) file",
        'In Python, save pandas.read_feather(path).to_parquet("table.parquet").',
        ".feather .arrow",
        rb"ARROW1\x00|FEA1\x00",
    ),
    _Kind(
        "a Python pickle",
        "Opening one can run any code. Save the table with to_parquet() or numpy.save().",
        ".pkl .pickle .joblib .pt .pth",
        rb"\x80[\x02-\x05][\x95c(\]}]",
    ),
    _Kind(
        "a classic netCDF file",
        "Convert it with nccopy -k nc4 FILE data.h5.",
        start=rb"CDF[\x01\x02\x05]",
    ),
    _Kind("an HDF4 file", "Convert it to HDF5 with h4toh5.", start=rb"\x0e\x03\x13\x01"),
    _Kind("an IDL save file", "In Python, scipy.io.readsav reads it.", start=rb"SR\x00[\x04\x06]"),
    _Kind(
        "a file in Octave's own format",
        "In Octave, save it with save -v7.",
        start=rb"# Created by Octave.*# type: |Octave-1-[LB]",
    ),
    _Kind("an EEG or MEG recording", "Export it as EDF.", ".fif .vhdr .vmrk .eeg .fdt .gdf .xdf"),
    _Kind(
        "a scientific image",
        "Export its slices as a folder of TIFF files, or as one NPY array.",
        ".nii .dcm .fits .czi .nd2 .lif",
        rb".{128}DICM\x02\x00|SIMPLE  = +T",
    ),
    _Kind("a PDF document", _PASTE, ".pdf", rb"%PDF-\d"),
    _Kind(
        "a document", _PASTE, ".doc .docx .odt .rtf .pptx", rb"\{\\rtf|PK\x03\x04.*word/document"
    ),
    _Kind("a Numbers spreadsheet", _EXPORT, ".numbers"),
    _Kind("a statistics program's own file", _EXPORT, ".jmp .mtw .mpx .pzfx .opju .spv .omv .jasp"),
    _Kind(
        "a web page (HTML)",
        f"If a download gave it, fetch the raw file instead. {_PASTE}",
        ".html .htm",
        rb"\s*(?i:<!doctype html|<html|<table[ >])",
    ),
    _Kind("an XML file", _EXPORT, ".xml", rb"\s*<\?xml.*>\s*\Z"),
    _Kind(
        "a JSON file",
        'In Python, save pandas.read_json(path).to_csv("table.csv").',
        ".json .jsonl .ndjson .geojson .ipynb",
        rb'\s*(\[\s*[\[{]|\{\s*").*[\]}]\s*\Z',
    ),
    _Kind(
        "a Git LFS pointer",
        "Fetch the file itself with git lfs pull.",
        start=rb"version https://git-lfs",
    ),
    _Kind(
        "an Excel workbook",
        "End its name in .xlsx.",
        start=rb"PK\x03\x04.*xl/workbook",
        unless=("workbook",),
    ),
    _Kind(
        "an older Microsoft Office file",
        "If it is a workbook, end its name in .xls.",
        start=rb"\xd0\xcf\x11\xe0",
        unless=("workbook",),
    ),
    _Kind("a ZIP archive", _UNPACK, ".zip", rb"PK\x03\x04", ("workbook", "npz")),
    _Kind(
        "a compressed archive",
        _UNPACK,
        ".bz2 .xz .zst .7z .rar .tar .tgz",
        rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\x00 ][0 ]",
    ),
    _Kind(
        "an image",
        "Open a folder of PNG, JPEG or TIFF images, each of which is a row.",
        ".heic .avif .svg",
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*",
    ),
    _Kind(
        "a sound file",
        "End its name in .wav, .flac or .ogg, whichever it is.",
        start=rb"RIFF.{4}WAVE|fLaC\x00|OggS\x00",
        unless=("sound",),
    ),
    _Kind("compressed sound or video", _TO_WAV, COMPRESSED_SOUND, rb"\x00\x00\x00.ftyp"),
)


def reader_for(path: Path, named: str) -> str:
    """The reader that the content calls for, or else the one that the file's name does."""
    ends, is_packed = _ends(path)
    found = next((key for key, start in _SIGNATURES.items() if _starts(start, ends)), None)
    if is_packed:
        return found if found in ("mtx", "arff") else named
    if found == "hdf5" and named in ("mat", "nwb"):
        return named
    is_text = named in _NEVER_TEXT and _starts(_TEXT, ends) and b"SPSS" not in ends[:200]
    return found or ("text" if is_text else named)


def refuse_foreign(path: Path, reader: str) -> None:
    """Raises, with what the file is and how to get at its data, if `reader` cannot read it."""
    name = path.name.lower()
    ends, is_packed = _ends(path)
    suffix = Path(name.removesuffix(".gz")).suffix
    by_bytes = (each for each in _KINDS if each.start and _starts(each.start, ends))
    by_name = (each for each in _KINDS if suffix in each.suffixes.split())
    kind = next(by_name, None)
    if kind is None and (kind := next(by_bytes, None)) and reader in kind.unless:
        kind = None
    if kind and kind.unless and not kind.suffixes:
        raise InputError(f"despite its name, it is {kind.what}. {kind.advice}")
    if kind:
        raise InputError(f"it is {kind.what}, which is not supported. {kind.advice}")
    if is_packed and reader not in ("mtx", "arff"):
        is_text = reader == "text" and not any(_starts(e, ends) for e in _SIGNATURES.values())
        if not (is_text and name.endswith(".gz")):
            raise InputError("it is compressed with gzip. Unpack it, and open the file inside.")


def _starts(pattern: bytes, ends: bytes) -> bool:
    return re.match(pattern, ends, re.DOTALL) is not None


def _ends(path: Path) -> tuple[bytes, bool]:
    """The first and last bytes, joined, and whether it is gzipped: then the first, unpacked."""
    ends = b""
    with suppress(OSError, EOFError, zlib.error):  # the reader will say what is wrong
        if path.is_file():  # a pipe can be read only once
            with path.open("rb") as file:
                ends = file.read(_END_BYTES)
                if ends.startswith(_GZIP):
                    file.seek(0)
                    return gzip.GzipFile(fileobj=file).read(_END_BYTES), True
                file.seek(max(len(ends), path.stat().st_size - _END_BYTES))
                ends += file.read(_END_BYTES)
    return ends.removeprefix(b"\xef\xbb\xbf"), False


def open_unpacked(path: Path) -> BinaryIO | gzip.GzipFile:
    """The file's bytes, whether or not it is gzipped."""
    return gzip.GzipFile(path) if _ends(path)[1] or path.suffix == ".gz" else path.open("rb")
