"""SPSS, Stata, ARFF, Matrix Market, Parquet parts, MATLAB's odd values, and what is not read."""

import gzip
import io
import pickle
import sqlite3
import struct
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from PIL import Image
from scipy import sparse
from scipy.io import mmwrite, savemat

from engine.core.errors import Cancelled, InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Role
from engine.readers import labelled, mtx, read

CASES = Path(__file__).parents[2] / "cases"
X = np.random.default_rng(0).normal(size=(30, 4))
AGREE = {1: "Strongly disagree", 2: "Disagree", 3: "Neutral", 4: "Agree", 5: "Strongly agree"}


def fitted(dataset):
    return [column.name for column in dataset.columns if column.role is Role.MEASUREMENT]


def measured(dataset):
    return dataset.values[:, dataset.starting_slots]


def cells(dataset, name):
    column = next(each for each in dataset.columns if each.name == name)
    return [dataset.cell(row, column) for row in range(dataset.n_rows)]


def said(dataset):
    return " ".join(dataset.notes)


def survey():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({f"q{at}": rng.integers(1, 6, 60) for at in (1, 2, 3)}, dtype=float)
    frame["health"] = rng.integers(1, 5, 60).astype(float)
    frame["region"] = np.tile([1.0, 2, 3, 4], 15)
    frame["smoker"] = np.tile([0.0, 1], 30)
    frame["age"] = rng.integers(18, 90, 60).astype(float)
    frame["town"] = ["Ulm", "Bonn", ""] * 20
    frame.loc[0, "q1"], frame.loc[1, "age"], frame.loc[2, "q2"] = 9, 999, np.nan
    labels = {
        **{f"q{at}": AGREE | {9: "Refused"} for at in (1, 2, 3)},
        "health": {1: "sehr gut", 2: "gut", 3: "schlecht", 4: "sehr schlecht"},
        "region": {1: "Nord", 2: "Süd", 3: "Ost", 4: "West"},
        "smoker": {0: "no", 1: "yes"},
        "age": {89: "89 or older", 999: "No answer"},
    }
    return frame, labels


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.dta", {}),
        ("a.dta", {"version": 8}),
        ("a.sav", {}),
        ("a.zsav", {"compress": True, "missing_ranges": {"q1": [9], "age": [999]}}),
        ("a.sav", {"variable_measure": dict.fromkeys(("q1", "q2", "q3", "region"), "nominal")}),
        ("a.sav", {"variable_measure": dict.fromkeys(("q1", "region", "smoker"), "scale")}),
    ],
)
def test_ratings_are_fitted_and_nominal_codes_are_labels(tmp_path, name, options):
    frame, labels = survey()
    if options.get("version") == 8:  # which has no Unicode
        labels["region"][2] = "Sued"
    write = pyreadstat.write_dta if name.endswith("dta") else pyreadstat.write_sav
    write(frame, tmp_path / name, variable_value_labels=labels, **options)
    dataset = read(tmp_path / name)
    assert fitted(dataset) == ["q1", "q2", "q3", "health", "age"]
    np.testing.assert_array_equal(
        measured(dataset), frame[fitted(dataset)].replace([9, 999], np.nan)
    )
    assert cells(dataset, "region")[:4] == list(labels["region"].values())
    assert cells(dataset, "town")[:3] == ["Ulm", "Bonn", ""]
    assert "q1 (9 Refused)" in said(dataset)


@pytest.mark.parametrize(
    ("values", "labels", "gaps"),
    [
        (range(-2, 3), dict(zip(range(-2, 3), AGREE.values(), strict=True)), []),
        ([-9, *range(-3, 4)], {-9: "skipped", -3: "cold", 3: "hot"}, [-9]),
        ([-2, -1, *range(1, 6)], {-2: "refused", -1: "unsure", **AGREE}, [-2, -1]),
        (range(1, 10), {1: "left", 9: "right"}, []),
        ([*range(11), 98, 99], {0: "left", 10: "right", 98: "unsure", 99: "refused"}, [98, 99]),
        ([20, 35, 41, 60, 99], {99: "99 or older"}, []),
    ],
)
def test_only_codes_off_the_scale_are_gaps(tmp_path, values, labels, gaps):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "v": np.resize(values, 30).astype(float)})
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels={"v": labels})
    np.testing.assert_array_equal(measured(read(tmp_path / "a.dta")), frame.replace(gaps, np.nan))


@pytest.mark.parametrize(
    ("texts", "is_rating"),
    [
        ("Married|Widowed|Divorced|Separated|Never married", False),
        ("Protestant|Catholic|Jewish|None", False),
        ("Site A|Site B|Site C|Site D", False),
        ("North East|North West|Midlands|South West|South East", False),
        ("1. White|2. Black|3. Asian|4. Other", False),
        ("Male|Female|Other", False),
        ("Poor|Fair|Good|Very good|Excellent", True),
        ("Never|Rarely|Sometimes|Often", True),
        ("disagree|neutral|agree", True),
        ("muy insatisfecho|insatisfecho|satisfecho|muy satisfecho", True),
        ("매우 불만|불만|보통|만족|매우 만족", True),
    ],
)
def test_a_lone_labelled_variable_is_judged_by_its_words(tmp_path, texts, is_rating):
    labels = dict(enumerate(texts.split("|"), 1))
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "v": np.resize(list(labels), 30)})
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels={"v": labels})
    assert ("v" in fitted(read(tmp_path / "a.dta"))) == is_rating


def test_portable_files_dates_and_stata_s_lettered_gaps(tmp_path):
    frame = pd.DataFrame(X, columns=list("ABCD"))
    pyreadstat.write_por(frame, tmp_path / "a.por")
    np.testing.assert_allclose(measured(read(tmp_path / "a.por")), X)
    frame["seen"] = pd.date_range("2024-03-01", periods=30).date
    frame["A"] = ["a", *X[1:, 0].tolist()]
    pyreadstat.write_dta(frame, tmp_path / "a.dta", missing_user_values={"A": ["a"]})
    dataset = read(tmp_path / "a.dta")
    assert cells(dataset, "seen")[0] == "2024-03-01"
    np.testing.assert_array_equal(measured(dataset)[:2, 0], [np.nan, X[1, 0]])


def test_spss_can_be_cancelled_cut_short_or_lack_its_extra(tmp_path, monkeypatch):
    pyreadstat.write_sav(pd.DataFrame(np.tile(X, (99, 1)), columns=[*"abcd"]), tmp_path / "a.sav")

    def stop(fraction, *_):
        if fraction > 0.2:
            raise Cancelled

    with pytest.raises(Cancelled):
        read(tmp_path / "a.sav", Progress(stop))
    (tmp_path / "b.sav").write_bytes((tmp_path / "a.sav").read_bytes()[:-500])
    with pytest.raises(InputError, match="could not be read"):
        read(tmp_path / "b.sav")
    monkeypatch.setattr(labelled, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="extra 'spss'"):
        read(tmp_path / "a.sav")


def test_the_arff_case():
    dataset = read(CASES / "tables/names.arff")
    assert fitted(dataset) == ["girth", "weight", "sugar"]
    top = np.linalg.eigvalsh(np.corrcoef(measured(dataset).T))[-1]
    assert top / 3 == pytest.approx(0.739, abs=5e-4)


ARFF = """% a comment
@RELATION 'a b'
@attribute 'größe, cm' REAL
@ATTRIBUTE\tn\tinteger [0,9]
@attribute kind{'x, y', "it's", z}
@attribute note string
@data
1.5, ?, 'x, y', 'a \\' %b'
{0 2, 2 z, 3 c}
% more
{1 4, 3 ?}, {2}
3\t5\t"it's"\t'?' % last
"""


@pytest.mark.parametrize("name", ["a.arff", "a.txt", "a.arff.gz"])
def test_arff_quoting_gaps_and_sparse_rows(opened, name):
    data = ARFF.replace("\n", "\r\n").encode("utf-8-sig")
    dataset = opened(gzip.compress(data) if name.endswith("gz") else data, name)
    assert fitted(dataset) == ["größe, cm", "n"]
    np.testing.assert_array_equal(measured(dataset), [[1.5, np.nan], [2, 0], [0, 4], [3, 5]])
    assert cells(dataset, "kind") == ["x, y", "z", "x, y", "it's"]
    assert cells(dataset, "note") == ["a ' %b", "c", "", "?"]
    assert "weights of 1 row" in said(dataset)


def test_arff_takes_an_encoding(opened):
    text = ARFF.replace("größe", "długość")
    assert fitted(opened(text, "a.arff", "cp1250", {"encoding": "cp1250"}))[0] == "długość, cm"


@pytest.mark.parametrize("row", ["1,2", "1,x,z,a", "{7 1}", "{0 1"])
def test_a_bad_arff_row_is_named(opened, row):
    with pytest.raises(InputError, match="line 13"):
        opened(ARFF + row, "a.arff")


def test_the_matrix_market_case():
    values = measured(read(CASES / "tables/matrix.mtx"))
    assert values.shape == (6, 5)
    assert values[0].tolist() == [7, 0, 1, 0, 8]


@pytest.mark.parametrize(
    "matrix", [X, sparse.coo_array(X * (X > 0)), sparse.coo_array(X.T @ X + 0)]
)
@pytest.mark.parametrize("name", ["a.mtx.gz", "a.txt"])
def test_matrix_market(tmp_path, matrix, name):
    mmwrite(stream := io.BytesIO(), matrix)
    data = stream.getvalue().rstrip()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    dataset = mtx.read(tmp_path / name, SILENT)
    np.testing.assert_allclose(dataset.values, sparse.coo_array(matrix).toarray())
    assert read(tmp_path / name).n_rows == matrix.shape[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("real general\n9000000 8000000 1\n1 1 1\n", "9,000,000 × 8,000,000 needs"),
        ("real general\n3 3 2\n1 1 1\n", "Matrix Market"),
        ("real general\n3 3 1\n4 1 1\n", "Matrix Market"),
        ("complex general\n3 3 1\n1 1 1 2\n", "complex"),
    ],
)
def test_matrix_market_refusals(opened, body, message):
    with pytest.raises(InputError, match=message):
        opened(f"%%MatrixMarket matrix coordinate {body}", "a.mtx")


def test_a_10x_folder_points_to_its_matrix_which_has_cells_as_rows(tmp_path):
    counts = np.random.default_rng(0).poisson(2, (3, 5))
    mmwrite(tmp_path / "matrix.mtx", sparse.coo_array(counts))
    (tmp_path / "barcodes.tsv.gz").write_bytes(gzip.compress(b"AA\nAC\nAG\nAT\nCA\n"))
    (tmp_path / "genes.tsv").write_text("E1\tCD4\nE2\tCD8A\nE3\tLYZ\n")
    with pytest.raises(InputError, match=r"10x Genomics folder\. Open matrix\.mtx"):
        read(tmp_path)
    dataset = read(tmp_path / "matrix.mtx")
    assert fitted(dataset) == ["CD4", "CD8A", "LYZ"]
    np.testing.assert_array_equal(measured(dataset), counts.T)


def test_pandas_categories_and_named_ranges_are_labels():
    assert fitted(read(CASES / "arrays/category.parquet")) == list("abcd")
    dataset = read(CASES / "arrays/named_index.parquet")
    assert fitted(dataset) == list("abcd")
    assert cells(dataset, "subject") == [str(each) for each in range(1000, 1030)]


def test_a_partitioned_parquet_folder(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame["dose"], frame["site"] = (
        np.repeat([2, 10], 15),
        np.tile(np.repeat(["a/b", "ü", None], 5), 2),
    )
    frame.to_parquet(tmp_path / "t.parquet", partition_cols=["dose", "site"])
    (tmp_path / "t.parquet/_SUCCESS").touch()
    (tmp_path / "t.parquet/_temporary").mkdir()
    frame.to_parquet(tmp_path / "t.parquet/_temporary/x.parquet")
    dataset = read(tmp_path / "t.parquet")
    order = np.argsort(measured(dataset)[:, 0])
    frame = frame.sort_values("a").fillna("")
    np.testing.assert_array_equal(measured(dataset)[order], frame[list("abcd")])
    for key in ("dose", "site"):
        assert [cells(dataset, key)[row] for row in order] == [str(each) for each in frame[key]]


def test_parts_may_differ_in_types_and_order_but_not_in_columns(tmp_path):
    pd.DataFrame({"a": [1, 7], "b": [2.5, 1], "g": [None] * 2}).to_parquet(tmp_path / "part-2")
    pd.DataFrame({"g": ["x"], "b": [3], "a": [0.5]}).to_parquet(tmp_path / "part-10")
    pd.DataFrame().to_parquet(tmp_path / "part-11")
    assert measured(read(tmp_path)).tolist() == [[1, 2.5], [7, 1], [0.5, 3]]
    pd.DataFrame({"z": [1]}).to_parquet(tmp_path / "z.parquet")
    with pytest.raises(InputError, match="not parts of one table"):
        read(tmp_path)


def test_the_matlab_cases():
    with pytest.raises(InputError, match=r"train \(MATLAB table\).*writetable"):
        read(CASES / "arrays/mat73_tables.mat")
    with pytest.raises(InputError, match="Z holds complex"):
        read(CASES / "arrays/complex_beside_vector.mat")
    dataset = read(CASES / "arrays/mat73_complex_sparse.mat")
    assert measured(dataset).shape == (20, 3)
    assert "not read: S." in said(dataset)
    np.testing.assert_allclose(measured(read(CASES / "arrays/mat73_cells.mat")), X, atol=5e-4)
    assert cells(read(CASES / "arrays/char_labels.mat"), "species")[:3] == ["a", "bb", "c"]


def test_a_cell_array_with_a_header_and_a_huge_sparse_matrix_beside_it(tmp_path):
    rows = [["name", "h", "w"], *([f"s{at}", *row[:2]] for at, row in enumerate(X))]
    huge = sparse.csc_array((2 * 10**9, 1000))
    savemat(tmp_path / "a.mat", {"raw": np.array(rows, object), "S": huge})
    with pytest.raises(InputError, match="in full"):
        read(tmp_path / "a.mat")
    dataset = read(tmp_path / "a.mat", choices={"matrix": "raw"})
    assert fitted(dataset) == ["h", "w"]
    np.testing.assert_array_equal(measured(dataset), X[:, :2])


def test_objects_and_character_arrays_in_a_struct_of_matlab_7_3(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w") as file:
        file["s/X"] = X[:6].T
        file["s/group"] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32)
        file["s/group"].attrs["MATLAB_class"] = np.bytes_("categorical")
        file["s/kind"] = np.array([[*map(ord, text)] for text in ["é ", "bb"] * 3], np.uint16).T
        file["s/kind"].attrs["MATLAB_class"] = np.bytes_("char")
    dataset = read(tmp_path / "a.mat")
    assert cells(dataset, "kind")[:2] == ["é", "bb"]
    assert len(dataset.columns) == 5
    assert "s.group (MATLAB categorical)" in said(dataset)


def test_objects_of_matlab_5_are_each_named(tmp_path):
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def matrix(of_class, *parts):
        return element(14, element(6, struct.pack("<II", of_class, 0)) + b"".join(parts))

    handle = element(6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1))
    handle = matrix(13, element(5, struct.pack("<ii", 6, 1)), element(1, b""), handle)
    savemat(tmp_path / "a.mat", {"fs": np.arange(5.0)})
    with (tmp_path / "a.mat").open("ab") as file:
        for name, kind in ((b"T", b"table"), (b"names", b"string")):
            file.write(matrix(17, *(element(1, each) for each in (name, b"MCOS", kind)), handle))
    with pytest.raises(InputError, match=r"T \(MATLAB table\) and names \(MATLAB string\)"):
        read(tmp_path / "a.mat")


def test_signed_and_64_bit_tiffs():
    assert -7 in read(CASES / "arrays/signed_tiffs").values
    assert 3.0 in read(CASES / "arrays/float64_tiffs").values


@pytest.mark.parametrize("kind", [">i2", ">i4", ">f4", ">f8"])
def test_compressed_big_endian_tiffs(tmp_path, kind):
    pixels = np.array([-7, 3, 100, 0], kind)
    data = zlib.compress(pixels.tobytes())
    tags = {256: 2, 257: 2, 258: 8 * pixels.itemsize, 259: 8, 262: 1, 273: 110, 279: len(data)}
    tags[339] = 3 if "f" in kind else 2
    entries = b"".join(struct.pack(">HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    for name in ("a.tif", "b.tif"):
        (tmp_path / name).write_bytes(b"MM\0*\0\0\0\x08\0\x08" + entries + bytes(4) + data)
    assert read(tmp_path).values[0].tolist() == [-7, 3, 100, 0]


def zipped(name):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(name, "1,2\n3,4\n")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"\x89HDF\r\n\x1a\n", "a.h5ad", "AnnData"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "a.rds", "R data"),
        (gzip.compress(b"RDX3\nX\n\0\0"), "a.dat", "R data"),
        (b"FCS3.1    58", "a.001", "cytometry"),
        (b"\0\0", "a.sas7bdat", "SAS"),
        (b"%PDF-1.4\n1 0 obj\n2 0 obj\n", "a.csv", "PDF"),
        (pickle.dumps({"a": 1}), "model.sav", "pickle"),
        (b"<!DOCTYPE html>\n<p>1,2\n3,4", "a.xls", "web page"),
        (b'[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]\n', "a.txt", "JSON"),
        (zipped("xl/workbook.xml"), "a.csv", r"\.xlsx"),
        (zipped("a.csv"), "a.csv", "ZIP"),
        (gzip.compress(b"1,2\n3,4\n"), "a.csv", "gzip"),
        (b"\x0e\x03\x13\x01\0", "a.hdf", "HDF4"),
        (b"# Created by Octave 8\n# name: x\n# type: matrix\n 1 2\n", "a.mat", "Octave"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_for_what_they_are(opened, content, name, message):
    with pytest.raises(InputError, match=message) as refusal:
        opened(content, name)
    assert "damaged" not in str(refusal.value)


def test_a_database_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute("CREATE TABLE t (a)")
    with pytest.raises(InputError, match="SQLite"):
        read(tmp_path / "a.db")


@pytest.mark.parametrize("name", ["a.xls", "a.mat", "a.dta", "a.parquet"])
def test_text_is_read_under_any_name(opened, name):
    assert fitted(opened("a\tb\n1.5\t2\n3\t7\n2\t1\n", name)) == ["a", "b"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "empty"),
        (["a.csv", "b.csv", "plot.png"], r"2 CSV files and 1 PNG file.*such as a\.csv"),
        ([".zarray", "0.0"], "Zarr"),
        (["_delta_log", "a.parquet"], "Delta"),
        (["a.wav", "b.wav"], "sound files themselves"),
    ],
)
def test_other_folders_are_named_for_what_they_are(tmp_path, names, message):
    for name in names:
        Image.new("L", (2, 2)).save(tmp_path / name, "PNG")
    with pytest.raises(InputError, match=message):
        read(tmp_path)
